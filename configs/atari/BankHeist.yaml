# Q(lambda) stalls near 1,000 points here, and its random actions in evaluation cost it more.
algo: ppo
