"""The command line of `felice sweep`."""

from argparse import ArgumentParser
from typing import Any

import felice
from felice.cli import Handler, printing
from felice.configs.loader import preset_names
from felice.flags import whole_number


def sweep(parser: ArgumentParser) -> Handler:
    shipped = ", ".join(preset_names("sweeps"))
    parser.add_argument("file", metavar="FILE.yaml", help=f"a sweep file, or a shipped one: {shipped}")
    parser.add_argument("--out", metavar="DIR", help="the folder that gets the runs (default: runs/FILE)")
    parser.add_argument(
        "--jobs", type=whole_number, metavar="N", help="runs at a time (default: one for each core)"
    )
    parser.add_argument("--cluster", metavar="tcp://HOST:PORT", help="the address of a Dask scheduler")
    return printing(
        parser, lambda **arguments: felice.sweep(**arguments), _describe, lambda result: result["failed"]
    )


def _describe(result: dict[str, Any]) -> str:
    counts = ", ".join(f"{len(result[name])} {name}" for name in ("finished", "skipped", "failed"))
    return f"Runs: {counts}.\nCompare them: felice report {result['out']}"
