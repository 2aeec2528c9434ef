# Games that Felice has no sprites for: discovered objects against pixels, in equal time.
command: atari train
settings:
  minutes: 10
grid:
  game: [Pong, Breakout, Seaquest, Asterix, Boxing]
  input: [objects, pixels]
