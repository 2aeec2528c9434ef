"""Stores a taught attention model as one safetensors file."""

from pathlib import Path

from felice.attention.drive import Stage
from felice.attention.model import AttentionModel
from felice.configs.loader import StrPath
from felice.storage import load_arrays, save_arrays

KIND, FORMAT = "attention model", 1


def check_model_path(path: StrPath) -> None:
    """Refuse, before any teaching, a path that cannot take a model or that holds something else."""
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if Path(path).exists():
        try:
            load_model(path)
        except (OSError, ValueError):
            raise FileExistsError(f"{path} exists and is not an {KIND}; choose another name") from None


def save_model(model: AttentionModel, path: StrPath) -> None:
    """Write the model, replacing any file at `path` only once all of it is written."""
    facts = {"labels": model.labels, "object_pixels": model.object_pixels, "sizes": model.sizes}
    arrays = {
        f"{part}{n}": array
        for n, stage in enumerate(model.weights)
        for part, array in stage._asdict().items()
    }
    save_arrays(Path(path), KIND, FORMAT, arrays, facts)


def load_model(path: StrPath) -> AttentionModel:
    """Read a model that `felice teach` or `save_model` wrote."""
    arrays, facts = load_arrays(Path(path), KIND, FORMAT)
    try:
        smallest, largest = facts["sizes"]
        weights = tuple(Stage(arrays[f"weights{n}"], arrays[f"bias{n}"]) for n in range(len(arrays) // 2))
        return AttentionModel(
            tuple(facts["labels"]), weights, int(facts["object_pixels"]), (smallest, largest)
        )
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error}); teach the model again") from None
