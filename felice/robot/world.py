"""Puts a scene, a detector and the task together, from a config or from the user's own objects."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from felice.agent.task import Task
from felice.bridge.calls import guarded
from felice.bridge.scene import Scene
from felice.detection.detector import Detector
from felice.robot.config import RunConfig
from felice.robot.sight import JudgedSight, make_detector
from felice.scenes.config import OWN
from felice.scenes.connect import open_scene

MODEL_FILE = "model.safetensors"


class World:
    def __init__(self, config: RunConfig, scene: Scene, detector: Detector | None) -> None:
        self.scene, self.detector = scene, detector
        self.judge = JudgedSight(scene, detector)
        self.task = Task(scene, self.judge, config.miss_rate)


def as_settings(scene: str | Path | Scene | None, detector: Detector | None) -> dict[str, Any]:
    """Return the settings that a function's `scene` and `detector` arguments stand for."""
    settings: dict[str, Any] = {} if detector is None else {"vision": OWN, "model": None}
    if scene is not None:
        settings["scene"] = scene if isinstance(scene, str | Path) else OWN
    return settings


@contextmanager
def open_world(
    config: RunConfig,
    scene: str | Path | Scene | None,
    detector: Detector | None,
    log_folder: Path | None = None,
    stored_model: Path | None = None,
) -> Iterator[World]:
    """Open what the config names, except for a Scene or Detector object that the user handed over."""
    own = None if isinstance(scene, str | Path) else scene
    if own is None and config.scene == OWN:
        raise ValueError("this run uses a scene of your own; hand it over from Python, or give --scene")
    with open_scene(config, log_folder) if own is None else nullcontext(guarded(own)) as opened:
        if detector is None:
            detector = make_detector(config, opened, stored_model)
        yield World(config, opened, detector)
