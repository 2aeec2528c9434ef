"""The settings that say where a scene is and how long to wait for it."""

import shlex
from typing import Annotated

from pydantic import ConfigDict, Field, field_validator
from pydantic.dataclasses import dataclass

from felice.unity_env.config import SceneConfig


@dataclass(
    frozen=True,
    kw_only=True,
    config=ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False),
)
class ConnectionConfig(SceneConfig):
    """A scene's settings and its address."""

    scene: Annotated[str, Field(min_length=1)] = "mock"
    """The scene: mock, inprocess, tcp://HOST:PORT, editor, or the path of a Unity build."""
    deadline: Annotated[float, Field(gt=0, le=86_400)] = 10.0
    """Seconds to wait for each answer of the scene."""
    start_deadline: Annotated[float, Field(gt=0, le=86_400)] = 120.0
    """Seconds to wait for the mock or a build to start, or for Play in the editor."""
    editor_port: Annotated[int, Field(ge=1, le=65_535)] = 5004
    """The port that the Unity editor dials."""
    player_flags: str = ""
    """More arguments for a Unity build, as in --player-flags=-force-vulkan."""

    @field_validator("player_flags")
    @classmethod
    def _keep_graphics(cls, flags: str) -> str:
        if "-nographics" in shlex.split(flags.lower()):
            raise ValueError("-nographics blanks the cameras; use a virtual display (xvfb-run) instead")
        return flags
