"""Stores a taught attention model as one safetensors file."""

from pathlib import Path

from felice.attention.drive import Weights
from felice.attention.model import AttentionModel
from felice.configs.loader import StrPath
from felice.storage import load_arrays, save_arrays

KIND, FORMAT = "attention model", 1


def save_model(model: AttentionModel, path: StrPath) -> None:
    """Write the model, replacing any file at `path` only once all of it is written."""
    facts = {"labels": model.labels, "sizes": model.sizes}
    save_arrays(Path(path), KIND, FORMAT, model.weights._asdict(), facts)


def load_model(path: StrPath) -> AttentionModel:
    """Read a model that `felice teach` or `save_model` wrote."""
    arrays, facts = load_arrays(Path(path), KIND, FORMAT)
    try:
        smallest, largest = facts["sizes"]
        return AttentionModel(tuple(facts["labels"]), Weights(**arrays), (smallest, largest))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error}); teach the model again") from None
