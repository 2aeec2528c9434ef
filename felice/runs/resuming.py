"""`felice resume`, for a run of either stack."""

from typing import Any

from felice.configs.loader import StrPath
from felice.runs.folder import RunFolder
from felice.runs.stacks import STACKS


def resume(run: StrPath, **given: Any) -> dict[str, Any]:
    """Continue a run from its last checkpoint and return its summary. A finished run is left as it is.

    A robot run takes `scene`, if its scene has moved. A run that began with a `scene` or `detector`
    object needs it again.
    """
    folder = RunFolder(run)
    if folder.finished:
        return folder.result()
    with folder.locked():
        result: dict[str, Any] = STACKS[folder.command].load().complete(folder, **given)
    return result
