"""Finishes one run in a process of its own, so that a crash takes nothing else with it."""

import os
import sys
from pathlib import Path
from threading import Event

from threadpoolctl import threadpool_limits

from felice.bridge.child import TICK, Child, die_with_parent
from felice.cli import main as felice_main
from felice.errors import in_words
from felice.runs.folder import RunFolder

ATTEMPTS = 2
_CANCELLED = "cancelled"
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def finish_run(path: str, directory: str, cores: int, cancelled: Event | None = None) -> str | None:
    """Return None once the run is finished, or else what went wrong. Paths start from `directory`."""
    run = Path(directory, path)
    if not RunFolder.exists(run):
        return f"a worker cannot see {run}; the cluster must share that folder"
    command, problem = [sys.executable, "-P", "-m", __name__, path, directory, str(cores)], None
    try:
        for _ in range(ATTEMPTS):
            if (problem := _attempt(run, command, cancelled or Event())) in (None, _CANCELLED):
                break
        return problem
    except OSError as error:
        return in_words(error)


def _attempt(run: Path, command: list[str], cancelled: Event) -> str | None:
    log = run / "sweep.log"
    earlier_bytes = log.stat().st_size if log.exists() else 0
    child = Child(command, log)
    try:
        while (ending := child.ending(TICK)) is None:
            if cancelled.is_set():
                return _CANCELLED
    finally:
        child.stop()
    if RunFolder(run).finished:
        return None
    lines = log.read_bytes()[earlier_bytes:].decode(errors="replace").splitlines()
    complaints = [line for line in lines if line.startswith("felice: ")]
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
