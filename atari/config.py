"""Every setting of an Atari run."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator
from pydantic.dataclasses import dataclass

from felice.atari.games import game_name

Algorithm = Literal["dqn", "ddqn", "dueling", "a2c", "a3c"]
Architecture = Literal["nature", "paper"]
Device = Literal["auto", "cpu", "cuda"]
Scaling = Literal["sqrt", "largest", "clip"]
Count = Annotated[int, Field(ge=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]

SMALLEST_FRAME = {"nature": 36, "paper": 52}
_STRICT = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class EvaluationConfig:
    """How an agent is scored. Two scores are comparable only if they share these."""

    games: Annotated[int, Field(ge=1, le=100_000)] = 50
    """Whole games in an evaluation."""
    sticky_actions: Annotated[float, Field(ge=0, lt=1)] = 0.25
    """The chance, each frame, that the console repeats its last action."""
    max_frames: Annotated[int, Field(ge=4, lt=2**31)] = 108_000
    """Frames after which a game is cut short."""
    eval_epsilon: Annotated[float, Field(gt=0, le=1)] = 0.01
    """A Q-learner's chance of a random action when it is scored; a policy is sampled instead."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The source of all randomness."""
    device: Device = "auto"
    """Where the network runs; auto takes CUDA if there is one."""


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class AtariConfig(EvaluationConfig):
    game: str
    """The game, spelt as in ALE."""
    algo: Algorithm = "a2c"
    """The learner."""
    input: Literal["pixels", "pixels+objects"] = "pixels+objects"
    """What the network sees: four frames, with or without a channel for each kind of object."""
    network: Architecture = "nature"
    """The convolutional layers: Mnih et al.'s three, or Li et al.'s four."""
    steps: Count = 1_000_000
    """Agent steps to learn from, over all games; a step is 4 frames."""
    matcher: Literal["exact", "coefficient", "correlation", "difference", "own"] = "exact"
    """What finds the objects: the fast matcher, one of the paper's OpenCV measures, or a Python detector."""
    frames: Literal["grey", "rgb"] = "grey"
    """The frames' colours."""
    frame_size: Annotated[int, Field(ge=36, le=160, multiple_of=4)] = 84
    """The side of the square to which frames are shrunk."""
    subtract_background: bool = True
    """Subtract the game's opening screen from each frame, which makes the first layer sparse and fast."""
    rewards: Scaling = "sqrt"
    """Scaling: the root of the ratio to the smallest reward seen, the ratio to the largest, or clipping."""
    life_ends_return: bool = True
    """Treat a lost life as the end of the return. The game itself goes on."""
    discount: Fraction = 0.99
    """The weight of the next step's return."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 5e-4
    """Adam's step size at the start; it falls linearly to zero."""
    max_gradient_norm: Annotated[float, Field(gt=0)] = 1.0
    """Longer gradients are shortened to this."""
    workers: Annotated[int, Field(ge=1, le=64)] = 2
    """Threads that each play their own games and compute gradients; the cores are shared among them."""
    games_per_worker: Annotated[int, Field(ge=1, le=256)] = 16
    """Games that each worker plays side by side."""
    bf16: bool = True
    """Learn in bfloat16 if the processor has instructions for it."""

    batch_size: Annotated[int, Field(ge=1, le=4096)] = 128
    """Q-learners: samples in an update, over all workers."""
    samples_per_step: Annotated[float, Field(gt=0, le=1024)] = 8
    """Q-learners: samples trained for each step played."""
    return_steps: Annotated[int, Field(ge=1, le=100)] = 5
    """Q-learners: real rewards in a target before it bootstraps."""
    replay_steps: Count = 200_000
    """Q-learners: steps that the replay memory holds, over all workers."""
    warmup_steps: Annotated[int, Field(ge=0)] = 4_000
    """Q-learners: steps played into an empty memory before learning begins; a tenth of the run at most."""
    target_steps: Count = 2_000
    """Q-learners: steps between copies to the target network."""
    final_epsilon: Fraction = 0.01
    """Q-learners: the chance of a random action, once it has fallen from 1."""
    exploration: Annotated[float, Field(gt=0, le=1)] = 0.1
    """Q-learners: the share of the run over which that chance falls."""

    rollout_steps: Annotated[int, Field(ge=1, le=256)] = 5
    """Actor-critics: steps of each game in an update."""
    entropy_weight: Annotated[float, Field(ge=0)] = 0.01
    """Actor-critics: the bonus for an undecided policy."""
    value_weight: Annotated[float, Field(gt=0)] = 0.25
    """Actor-critics: the weight of the critic's squared error."""

    eval_every_steps: Annotated[int, Field(ge=0)] = 0
    """Also evaluate after every so many steps, as in the paper's figure 3; 0 is never."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 30
    """Time between checkpoints."""

    @field_validator("game")
    @classmethod
    def _spell_as_ale(cls, game: str) -> str:
        return game_name(game)

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.frame_size < (smallest := SMALLEST_FRAME[self.network]):
            raise ValueError(f"the {self.network} network needs a frame_size of {smallest} or more")
        if self.uses_replay and self.replay_steps < (least := self.least_replay_steps):
            raise ValueError(
                f"replay_steps must be {least} or more for this many games, got {self.replay_steps}"
            )
        return self

    @property
    def uses_replay(self) -> bool:
        return self.algo in ("dqn", "ddqn", "dueling")

    @property
    def least_replay_steps(self) -> int:
        """Room for a few stacks of frames from each game."""
        return 16 * self.workers * self.games_per_worker

    @property
    def agent_name(self) -> str:
        """The agent's name in the paper, such as O-DDQN."""
        return ("" if self.input == "pixels" else "O-") + self.algo.upper().replace("DUELING", "Dueling")
