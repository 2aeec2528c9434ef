"""Teaches the attention model a scene's objects, from views that the scene renders."""

import cv2
import numpy as np

from felice.attention.learning import Course, learn
from felice.attention.model import AttentionModel
from felice.bridge.scene import Pose, Scene, SceneError
from felice.detection.detector import Image

VIEWS_PER_PLACE = 32
# One known room is far easier than any photograph, and the robot searches a thousand times.
COURSE = Course(object_pixels=42, widths=(16, 24, 32, 40), rounds=(16, 7), with_scenery=True)
# At the very end of the range searched, a small object is lost beside a close neighbour.
SIZE_MARGINS = (0.85, 1.05)


def teach_from_scene(scene: Scene, seed: int) -> AttentionModel:
    """Return a model that knows the scene's objects, at the sizes that they have from each place."""
    description, rng = scene.describe(), np.random.default_rng(seed)
    views: dict[str, list[Image]] = {}
    for name in description.objects:
        poses = [Pose(place, int(rng.integers(2**31))) for place in [*description.places] * VIEWS_PER_PLACE]
        shown = (scene.show(name, pose) for pose in poses)
        views[name] = [
            np.dstack([view.image, view.mask * np.uint8(255)]) for view in shown if view.mask.any()
        ]
        if not views[name]:
            raise SceneError(f"the scene's teaching views of {name!r} all have empty masks")
    sides = [max(cv2.boundingRect(view[..., 3])[2:]) for group in views.values() for view in group]
    smallest, largest = (np.quantile(sides, [0.02, 0.98]) * SIZE_MARGINS / description.width).tolist()
    # One more view each round, so that a scene that dies during practice is reported at once.
    model = learn(views, COURSE, seed, lambda _: scene.show(name, poses[0]))
    return model.with_sizes(smallest, largest)
