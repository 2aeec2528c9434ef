# Random play never gets the chicken across, so Q-learning may never see a reward. A policy finds one.
algo: ppo
