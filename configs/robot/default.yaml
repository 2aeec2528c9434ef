# Every setting has its default; `felice run --help` lists them.
