"""The command line of `felice run` and `felice play`."""

from argparse import ArgumentParser
from dataclasses import fields
from typing import Any

import felice
from felice.agent.config import AgentConfig
from felice.cli import Handler, printing
from felice.flags import add_learning_flags, add_setting_flags, whole_number
from felice.robot.config import RunConfig
from felice.runs import stacks


def run(parser: ArgumentParser) -> Handler:
    add_learning_flags(parser, RunConfig, "robot")
    return printing(parser, lambda **arguments: felice.run(**arguments), stacks.describe)


def play(parser: ArgumentParser) -> Handler:
    parser.epilog = "A setting that is not given keeps the value that it had in the run."
    parser.add_argument("run", metavar="RUN", help="the folder of a `felice run`")
    parser.add_argument(
        "--trials", type=whole_number, metavar="N", help="how many trials to play (default: 5)"
    )
    parser.add_argument("--movie", metavar="FILE", help="film the median trial: .mp4, .gif or .webp")
    learning = {field.name for field in fields(AgentConfig)} - {"miss_rate", "max_actions", "max_failures"}
    add_setting_flags(parser, RunConfig, "trials", *learning)
    return printing(parser, lambda **arguments: felice.play(**arguments), _describe)


def _describe(result: dict[str, Any]) -> str:
    from felice.robot.playing import describe_greedy

    return describe_greedy(result)
