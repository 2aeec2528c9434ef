"""Opens the scene that an address names."""

import dataclasses
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from felice.bridge import zmq_client
from felice.bridge.scene import Scene
from felice.configs.loader import StrPath, build_config
from felice.console import notice
from felice.scenes.config import ConnectionConfig, split_flags
from felice.unity_env.config import SceneConfig


def connect(scene: StrPath = "mock", **settings: Any) -> AbstractContextManager[Scene]:
    """Open a scene for a `with` block: `with felice.connect("mock", objects=5) as scene`.

    Args:
        scene: "mock", "inprocess", "tcp://HOST:PORT", "editor", or the path of a Unity build.
        settings: Any that `felice check --help` lists.
    """
    return open_scene(build_config(ConnectionConfig, {"scene": scene, **settings}))


def open_scene(config: ConnectionConfig, log_folder: Path | None = None) -> AbstractContextManager[Scene]:
    """Open `config.scene`. A process that this starts logs into `log_folder`, and ends with the block."""
    settings = {field.name: getattr(config, field.name) for field in dataclasses.fields(SceneConfig)}
    if config.scene == "inprocess":
        from felice.unity_env.mock import MockScene

        return nullcontext(MockScene(config))
    if config.scene == "mock":
        command = [sys.executable, "-P", "-m", "felice.unity_env.child"]
        return zmq_client.launch(command, settings, config.deadline, config.start_deadline, log_folder)
    if "://" in config.scene:
        zmq_client.check_address(config.scene)
        return zmq_client.connect(config.scene, settings, config.deadline)

    from felice.bridge.unity.player import find_build, open_unity

    target: int | list[str] = config.editor_port
    if config.scene == "editor":
        notice(f"Press Play in the Unity editor; listening on port {target}.")
    else:
        target = [str(find_build(Path(config.scene))), *split_flags(config.player_flags)]
    settings["values"] = config.rewards
    return open_unity(target, settings, config.deadline, config.start_deadline, log_folder)
