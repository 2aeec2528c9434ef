"""The command line of `felice atari explain`."""

from argparse import ArgumentParser
from typing import Any

import felice
from felice.cli import Handler, printing


def explain(parser: ArgumentParser) -> Handler:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run folder")
    add("--against", metavar="RUN", help="a second run, to compare on the same states")
    add("--actions", metavar="FILE", help="a recording to follow: an action's name or number for each step")
    add("--start", type=int, metavar="N", help="the first step to explain (default: 0)")
    add("--steps", type=int, metavar="N", help="the most steps to explain (default: 1000)")
    add("--seed", type=int, metavar="N", help="chooses the game that is played (default: 0)")
    add("--out", metavar="DIR", help="where the picture, video and JSON go (default: RUN/explanation)")
    return printing(parser, lambda **arguments: felice.atari_explain(**arguments), _describe)


def _describe(result: dict[str, Any]) -> str:
    text = f"Explained {result['states']:,} states of {result['game']} for {' and '.join(result['agents'])}."
    if result["agreement"] is not None:
        text += f" They choose the same action in {result['agreement']:.1%}."
    return f"{text}\nPicture (step {result['pictured_step']}), video and JSON: {result['out']}"
