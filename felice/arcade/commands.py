"""The command line of `felice atari train` and `felice atari eval`."""

import json
from argparse import ArgumentParser
from typing import Any

import felice
from felice.atari.config import AtariConfig, EvaluationConfig
from felice.cli import Handler
from felice.flags import add_learning_flags, add_setting_flags
from felice.runs.commands import printing_result


def train(parser: ArgumentParser) -> Handler:
    parser.add_argument(
        "game", metavar="GAME", nargs="?", help="such as MsPacman; a --config may name it instead"
    )
    add_learning_flags(parser, AtariConfig, "atari", "game")
    return printing_result(parser, lambda **arguments: felice.atari_train(**arguments))


def evaluate(parser: ArgumentParser) -> Handler:
    parser.add_argument("run", metavar="RUN", help="a run folder, finished or not")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the scores as JSON")
    add_setting_flags(parser, EvaluationConfig)

    def handle(as_json: bool = False, **arguments: Any) -> None:
        from felice.arcade.scores import describe_scores

        result = felice.atari_eval(**arguments)
        print(json.dumps(result) if as_json else describe_scores(result))

    return handle
