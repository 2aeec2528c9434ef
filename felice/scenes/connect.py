"""Opens the scene that an address names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from felice.bridge.scene import Scene
from felice.scenes.config import ConnectionConfig


@contextmanager
def open_scene(config: ConnectionConfig, log_folder: Path | None = None) -> Iterator[Scene]:
    from felice.unity_env.mock import MockScene

    yield MockScene(config)
