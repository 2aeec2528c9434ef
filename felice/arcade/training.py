"""Trains an Atari agent into a run folder."""

import time
from collections.abc import Mapping
from typing import Any

from felice.arcade.report import write_report as write_report
from felice.arcade.report import write_saliency_picture
from felice.arcade.scores import COMMAND, describe_scores, score
from felice.atari.agent import new_agent
from felice.atari.config import AtariConfig
from felice.atari.console import FRAMES_PER_STEP
from felice.atari.trainer import Trainer
from felice.configs.loader import StrPath, load_config, preset_names
from felice.detection.detector import Detector
from felice.runs.folder import RunFolder
from felice.runs.learning import learn


def atari_train(
    game: str | None = None,
    *,
    out: StrPath | None = None,
    preset: str | None = None,
    config: StrPath | None = None,
    detector: Detector | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Train an agent, evaluate it, and return the run's summary with its folder as `run`.

    Args:
        game: its name, unless the `config` file gives it.
        out: the run folder; the default is a new one in runs/.
        preset: a named set of settings, which the `config` file and then `settings` override. The
            default is the game's own preset, if it has one.
        detector: fills the object channels in place of the game's sprites.
        settings: any flag of `felice atari train`, with underscores.
    """
    started = time.perf_counter()
    if game is not None:
        settings["game"] = game
    if detector is not None:
        settings["matcher"] = "own"
    checked = load_config(AtariConfig, "atari", preset or "default", config, settings)
    if preset is None and checked.game in preset_names("atari"):
        checked = load_config(AtariConfig, "atari", checked.game, config, settings)
    trainer = Trainer(new_agent(checked, detector))
    with RunFolder.create(out, COMMAND, trainer.config) as folder:
        return _finish(folder, trainer, started)


def complete(folder: RunFolder, detector: Detector | None = None, **unusable: Any) -> dict[str, Any]:
    """Go on from the last checkpoint, with the user's own `detector` if the run began with one."""
    if unusable:
        raise ValueError(f"an Atari run takes no {', '.join(unusable)}")
    started = time.perf_counter()
    return _finish(folder, Trainer(new_agent(folder.config(AtariConfig), detector)), started)


def describe(result: Mapping[str, Any]) -> str:
    speed = f"{result['steps']:,} steps at {result['steps_per_second']:,.0f} a second"
    return f"{describe_scores(result)}\nLearned from {speed}."


def _finish(folder: RunFolder, trainer: Trainer, started: float) -> dict[str, Any]:
    earlier_seconds = folder.checkpoint()[1].get("seconds", 0) if folder.checkpoint_path.exists() else 0
    learn(folder, trainer, ("steps", "steps_per_second", "score"), trainer.config.checkpoint_seconds)
    summary = {
        **score(trainer.agent),
        "steps": trainer.steps,
        "frames": trainer.steps * FRAMES_PER_STEP,
        "steps_per_second": trainer.steps / trainer.seconds,
    }
    write_saliency_picture(folder, trainer.agent)
    write_report(folder, summary)
    return folder.finish({**summary, "seconds": earlier_seconds + time.perf_counter() - started})
