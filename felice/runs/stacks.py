"""Commands that work on a run of either stack."""

from importlib import import_module
from pathlib import Path
from typing import Any

from felice.configs.loader import StrPath
from felice.runs.folder import RunFolder

# Each module has complete(folder, **given) -> result, write_report(folder, summary) and describe(result).
STACKS = {"run": "felice.robot.training", "atari train": "felice.arcade.training"}


def resume(run: StrPath, **given: Any) -> dict[str, Any]:
    """Continue a run from its last checkpoint and return its summary. A finished run is left as it is.

    A robot run takes `scene`, if its scene has moved, and the `scene` or `detector` object it began with.
    """
    folder = RunFolder(run)
    if folder.finished:
        return folder.result()
    with folder.locked():
        result: dict[str, Any] = import_module(STACKS[folder.command]).complete(folder, **given)
    return result


def report(run: StrPath) -> Path:
    """Write a finished run's report.html again, and return its path."""
    folder = RunFolder(run)
    import_module(STACKS[folder.command]).write_report(folder, folder.summary())
    return folder.report_path


def describe(result: dict[str, Any]) -> str:
    """Put a run's result into words."""
    folder = RunFolder(result["run"])
    return f"{import_module(STACKS[folder.command]).describe(result)}\nReport: {folder.report_path}"
