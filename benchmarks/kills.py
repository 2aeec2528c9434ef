"""Kills each kind of run with kill -9 at 20 random moments, going on after each as a user would.

Usage: python benchmarks/kills.py [robot] [qlambda] [ddqn] [sweep]

After every kill all stored files must open and no process may be left. A robot run must end exactly as one
that was never killed. A run that finishes before the last kill is followed by another.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from PIL import Image
from safetensors.numpy import load_file

from felice.configs.loader import read_settings
from felice.runs.folder import RunFolder

KILLS = 20
ATARI = "atari train MsPacman --games 1 --max-frames 2000 --checkpoint-seconds 0.1"
SWEEP = {"command": "run", "settings": {"vision": "oracle", "trials": 100}, "grid": {"seed": [1, 2, 3]}}
# For each: the command, and the longest wait before a kill.
KINDS = {
    "robot": ("run --vision template --trials 300", 4),
    "qlambda": (f"{ATARI} --steps 12000 --parallel-games 8", 6),
    "ddqn": (f"{ATARI} --steps 3000 --algo ddqn --input pixels+objects --parallel-games 4", 6),
    "sweep": ("sweep sweep.yaml", 4),
}
READERS = {
    ".safetensors": load_file,
    ".yaml": read_settings,
    ".json": lambda path: json.loads(path.read_bytes()),
    ".png": lambda path: Image.open(path).load(),
    ".webp": lambda path: Image.open(path).load(),
}


def attempt(words, out, seconds):
    """Start or resume a run. Return whether it finished within so many seconds, and else kill it."""
    words = ["resume", out] if RunFolder.exists(out) else [*words.split(), "--out", out]
    command = [sys.executable, "-P", "-m", "felice", *words]
    with subprocess.Popen(
        command, cwd=out.parent, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        with suppress(subprocess.TimeoutExpired):
            assert process.wait(seconds) == 0, process.stderr.read().decode()
            return True
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    deadline = time.monotonic() + 10
    for member in family:
        with suppress(psutil.NoSuchProcess):
            while member.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline, f"{member} outlived the run"
                time.sleep(0.02)
    for path in out.rglob("[!.]*"):
        READERS.get(path.suffix, Path.exists)(path)
    return False


def learned(out):
    runs = [RunFolder(path.parent) for path in sorted(out.rglob("run.json"))]
    return [
        (run.metrics(), run.checkpoint()[0]["values"].tolist(), run.summary()["greedy_returns"])
        for run in runs
    ]


def trial(kind, folder):
    (words, longest), rng, kills, runs = KINDS[kind], random.Random(0), 0, 0
    (folder / "sweep.yaml").write_text(json.dumps(SWEEP))
    if is_robot := not words.startswith("atari"):
        attempt(words, folder / "whole", None)
    while kills < KILLS:
        runs += 1
        while not attempt(
            words, out := folder / str(runs), rng.uniform(0, longest) if kills < KILLS else None
        ):
            kills += 1
        if is_robot:
            assert learned(out) == learned(folder / "whole")
        else:
            steps = [row["steps"] for row in RunFolder(out).metrics()]
            assert steps == sorted(set(steps))
    print(f"{kind}: {kills} kills; all {runs} runs finished{', as if never killed' * is_robot}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or KINDS:
        with tempfile.TemporaryDirectory() as scratch:
            trial(name, Path(scratch))
