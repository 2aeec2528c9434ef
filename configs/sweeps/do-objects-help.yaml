# One learner, equal seeds and an equal budget; only the input differs.
command: atari train
settings:
  game: MsPacman
  algo: qlambda
  steps: 500_000
grid:
  input: [pixels, pixels+objects, objects]
  seed: [1, 2, 3]
