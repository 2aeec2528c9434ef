# The defaults that `felice atari train --help` lists. A game with a preset of its own name gets that instead.
