"""Writes files whole or not at all, and stores arrays with a kind and a format version."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

SCRATCH = ".partial-"

Arrays = Mapping[str, NDArray[Any]]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that becomes `path` if the block succeeds."""
    scratch = path.with_name(SCRATCH + path.name)
    try:
        with naming(path):
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            _rename(scratch, path)
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make the system's errors name `path` if they name its scratch copy or, as on a full disk, nothing."""
    try:
        yield
    except OSError as error:
        if error.strerror and (not error.filename or Path(error.filename).name == SCRATCH + path.name):
            error.filename = str(path)
        raise


def _rename(scratch: Path, path: Path) -> None:
    # Windows refuses for as long as a reader, such as a virus scanner, holds the old file.
    for _ in range(20):
        with suppress(PermissionError):
            scratch.replace(path)
            return
        time.sleep(0.05)
    scratch.replace(path)


def check_writable(path: Path) -> None:
    """Refuse, before any work is done, a file that cannot be written."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    scratch = path.with_name(SCRATCH + path.name)
    with naming(path):
        scratch.touch()
        scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def save_arrays(path: Path, kind: str, version: int, arrays: Arrays, facts: Mapping[str, Any]) -> None:
    """Write a safetensors file whose header holds `facts` as JSON."""
    header = {"kind": kind, "format": str(version), "facts": json.dumps(facts)}
    with replacing(path) as scratch:
        scratch.write_bytes(
            save({name: np.asarray(array, order="C") for name, array in arrays.items()}, header)
        )


def load_arrays(path: Path, kind: str, version: int) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Read what `save_arrays` wrote, refusing another kind of file or a newer format."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no {kind} at {path}")
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if header.get("kind") != kind:
                raise ValueError(f"{path} is not a Felice {kind}")
            if header["format"] != str(version):
                raise ValueError(f"{path} has format {header['format']}, not {version}; upgrade Felice")
            return {name: file.get_tensor(name) for name in file.keys()}, json.loads(header["facts"])  # noqa: SIM118
    except (SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise ValueError(f"{path} is damaged, or is not a Felice {kind} ({error})") from None
