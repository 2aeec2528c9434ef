# Settings that learn quickly on a laptop. They are the defaults that `felice atari train --help` lists.
