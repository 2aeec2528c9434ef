"""Gives each field of a config class a command-line flag."""

import argparse
import dataclasses
from collections import defaultdict
from typing import Any

from pydantic import TypeAdapter

from felice.configs.loader import parse_yaml, preset_names


def add_learning_flags(parser: argparse.ArgumentParser, kind: type, family: str, *skip: str) -> None:
    """Add `--out`, `--preset`, `--config` and a flag for each setting."""
    parser.add_argument("--out", metavar="DIR", help="the run folder (default: a new one in runs/)")
    parser.add_argument("--preset", choices=preset_names(family), help="a named set of settings")
    parser.add_argument("--config", metavar="FILE.yaml", help="settings that override the preset")
    add_setting_flags(parser, kind, *skip)


def add_setting_flags(parser: argparse.ArgumentParser, kind: type, *skip: str) -> None:
    """Add `--some-name` for each field `some_name` not in `skip`, with its docstring as help."""
    schemas: dict[str, dict[str, Any]] = defaultdict(dict)
    # pydantic reads only a class's own docstrings, not those of the fields that it inherits.
    for base in filter(dataclasses.is_dataclass, reversed(kind.__mro__)):
        for name, schema in TypeAdapter(base).json_schema()["properties"].items():
            schemas[name] |= schema
    group = parser.add_argument_group("settings")
    for field in dataclasses.fields(kind):
        if field.name not in skip:
            group.add_argument("--" + field.name.replace("_", "-"), **_flag(schemas[field.name]))


def _flag(schema: dict[str, Any]) -> dict[str, Any]:
    text = schema.get("description", "").replace("%", "%%")
    if schema.get("default") not in (None, ""):
        text += f" (default: {schema['default']})"
    form = schema.get("anyOf", [schema])[0]
    if form.get("type") == "boolean":
        return {"help": text, "action": argparse.BooleanOptionalAction}
    if form.get("type") == "array":
        return {"help": text, "nargs": "+", "type": value, "metavar": "X"}
    if form.get("type") == "string":
        return {"help": text, "metavar": "|".join(form.get("enum", ["TEXT"]))}
    return {"help": text, "type": value, "metavar": "N"}


def value(text: str) -> Any:
    """Read a flag's value as a config file would, so that `1e6` and `1_000` work in both."""
    try:
        return parse_yaml(text, "the value")
    except ValueError:
        raise argparse.ArgumentTypeError(f"should be a number, got {text!r}") from None


def whole_number(text: str) -> int:
    try:
        return TypeAdapter(int).validate_python(value(text))
    except ValueError:
        raise argparse.ArgumentTypeError(f"should be a whole number, got {text!r}") from None
