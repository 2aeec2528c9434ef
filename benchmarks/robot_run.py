"""Time, memory and results of whole `felice run` commands with real vision, one after another."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from felice.configs.loader import load_config
from felice.robot.config import RunConfig


def measure(flags):
    """Return the summary, the wall time, and the most memory that the run and its scene held together."""
    with tempfile.TemporaryDirectory() as out:
        began, peak = time.perf_counter(), 0
        line = [sys.executable, "-m", "felice", "run", "--json", "--out", out, *flags]
        process = psutil.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
            time.sleep(0.2)
        return json.loads(process.communicate()[0]), time.perf_counter() - began, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--vision", default="attention")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    config = load_config(RunConfig, "robot", args.preset)
    best = sorted(config.rewards)[-config.collect :]
    measure(["--trials", "1", "--vision", args.vision])  # Compiles, if this is the first run.
    print("seed | greedy return | the most valuable | searches | on target | seconds | MB")
    for seed in range(1, args.seeds + 1):
        run, seconds, peak = measure(["--preset", args.preset, "--vision", args.vision, "--seed", str(seed)])
        taken = sorted(config.rewards[run["objects"].index(name)] for name in run["greedy_collected"])
        print(
            f"{seed} | {run['greedy_return']:g} | {'yes' if taken == best else 'no'} | {run['searches']} | "
            f"{run['correct_searches'] / run['searches']:.1%} | {seconds:.1f} | {peak / 1e6:.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
