"""Every setting of a robot run."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from felice.agent.config import AgentConfig
from felice.scenes.config import ConnectionConfig

OWN = "own"
"""Stands in config.yaml for a scene or a detector that was handed over from Python."""


@dataclass(
    frozen=True,
    kw_only=True,
    config=ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False),
)
class RunConfig(AgentConfig, ConnectionConfig):
    trials: Annotated[int, Field(ge=1)] = 200
    """How many trials to learn from."""
    seed: Annotated[int, Field(ge=0)] = 0
    """The same seed and settings give the same run."""
    vision: Literal["attention", "template", "oracle", "own"] = "attention"
    """What finds the objects. The oracle asks the scene where they are; `own` is a Detector from Python."""
    model: str | None = None
    """A model from `felice teach`, to use instead of teaching from the scene."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model is not None and self.vision != "attention":
            raise ValueError(f"setting 'model' needs vision 'attention', got {self.vision!r}")
