"""Fetches the teaching views of a scene's objects."""

from collections.abc import Iterator

import numpy as np

from felice.bridge.arguments import random_seed
from felice.bridge.scene import Pose, Scene, SceneError, View


def teaching_views(scene: Scene, name: str, per_place: int, rng: np.random.Generator) -> Iterator[View]:
    """Yield so many views of an object from each place, less those in which it does not show."""
    shown = False
    for place in [*scene.describe().places] * per_place:
        view = scene.show(name, Pose(place, random_seed(rng)))
        if view.mask.any():
            shown = True
            yield view
    if not shown:
        raise SceneError(f"the scene's teaching views of {name!r} all have empty masks")
