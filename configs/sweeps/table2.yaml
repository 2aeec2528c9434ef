# Table 2 and figure 3 of Li et al.: 40 runs of 10 million steps. Add seeds to get intervals.
command: atari train
settings:
  preset: paper
  eval_every_steps: 500_000
grid:
  game: [Freeway, Riverraid, SpaceInvaders, BankHeist, MsPacman]
  algo: [dqn, ddqn, dueling, a3c]
  input: [pixels, pixels+objects]
  seed: [1]
