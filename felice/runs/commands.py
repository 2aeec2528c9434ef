"""The command line of `felice resume` and `felice report`."""

import json
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

import felice
from felice.cli import Handler
from felice.runs import stacks


def printing_result(parser: ArgumentParser, command: Callable[..., dict[str, Any]]) -> Handler:
    """Give a learning command `--json`, and print its result in that form or in words."""
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the summary as JSON")

    def handle(as_json: bool = False, **arguments: Any) -> None:
        result = command(**arguments)
        print(json.dumps(result) if as_json else stacks.describe(result))

    return handle


def resume(parser: ArgumentParser) -> Handler:
    parser.add_argument("run", metavar="RUN", help="the run folder")
    parser.add_argument("--scene", help="for a robot run whose scene has moved: where it is now")
    return printing_result(parser, stacks.resume)


def report(parser: ArgumentParser) -> Handler:
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run; or several, or a sweep, to compare")
    parser.add_argument("--out", metavar="FILE.html", help="where to write the comparison")
    return lambda runs, **arguments: print(felice.report(*runs, **arguments))
