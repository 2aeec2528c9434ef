"""Finishes one run in a process of its own, so that a crash takes nothing else with it."""

import os
import sys
from pathlib import Path
from threading import Event

from threadpoolctl import threadpool_limits

from felice.bridge.child import TICK, Child, die_with_parent
from felice.cli import main as felice_main
from felice.runs.folder import RunFolder

ATTEMPTS = 2
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def finish_run(path: str, directory: str, cores: int, cancelled: Event | None = None) -> str | None:
    """Return None once the run is finished, or else what went wrong. Paths start from `directory`."""
    run = Path(directory, path)
    if not RunFolder.exists(run):
        return f"a worker cannot see {run}; the cluster must share that folder"
    log, cancelled = run / "sweep.log", cancelled or Event()
    for _ in range(ATTEMPTS):
        child = Child([sys.executable, "-P", "-m", __name__, path, directory, str(cores)], log)
        try:
            while (ending := child.ending(TICK)) is None:
                if cancelled.is_set():
                    return "cancelled"
        finally:
            child.stop()
        if RunFolder(run).finished:
            return None
    complaints = [
        line for line in log.read_text("utf-8", "replace").splitlines() if line.startswith("felice: ")
    ]
    return complaints[-1].removeprefix("felice: ") if complaints else f"it {ending}"


def main(path: str, directory: str, cores: str) -> int:
    die_with_parent()
    os.chdir(directory)
    if int(cores):
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, cores))
        threadpool_limits(int(cores))
    # The process that a lost worker had started may still be on its way out.
    RunFolder(path).wait_until_free()
    return felice_main(["resume", path])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
