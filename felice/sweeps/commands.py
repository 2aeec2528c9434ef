"""The command line of `felice sweep`."""

import json
from argparse import ArgumentParser
from typing import Any

import felice
from felice.cli import Handler
from felice.configs.loader import preset_names


def sweep(parser: ArgumentParser) -> Handler:
    shipped = ", ".join(preset_names("sweeps"))
    parser.add_argument("file", metavar="FILE.yaml", help=f"a sweep file, or a shipped one: {shipped}")
    parser.add_argument("--out", metavar="DIR", help="the folder that gets the runs (default: runs/FILE)")
    parser.add_argument("--jobs", type=int, metavar="N", help="runs at a time (default: one for each core)")
    parser.add_argument("--cluster", metavar="tcp://HOST:PORT", help="the address of a Dask scheduler")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the result as JSON")

    def handle(as_json: bool = False, **arguments: Any) -> int:
        result = felice.sweep(**arguments)
        counts = ", ".join(f"{len(result[name])} {name}" for name in ("finished", "skipped", "failed"))
        print(
            json.dumps(result) if as_json else f"Runs: {counts}.\nCompare them: felice report {result['out']}"
        )
        return 1 if result["failed"] else 0

    return handle
