"""Template matching as the robot's vision: the Atari paper's detector, with templates cut from the scene."""

from collections.abc import Sequence

import cv2
import numpy as np

from felice.bridge.scene import Pose, Scene, SceneError
from felice.detection.detector import Detections, Image
from felice.detection.templates import TemplateMatcher

VIEWS_PER_PLACE = 6
SHRINK = 4
"""Coarse images are quicker to search, and forgive the difference between two views."""
THRESHOLD = 0.86


class CoarseMatcher:
    """A Detector that matches shrunken templates against the shrunken image."""

    def __init__(self, scene: Scene, seed: int) -> None:
        description, rng = scene.describe(), np.random.default_rng(seed)
        self.labels = tuple(description.objects)
        poses = [
            Pose(p, int(n)) for p in description.places for n in rng.integers(2**31, size=VIEWS_PER_PLACE)
        ]
        templates = {name: _templates(scene, name, poses) for name in self.labels}
        self._matcher = TemplateMatcher(templates, "difference", threshold=THRESHOLD)

    def detect(self, image: Image, labels: Sequence[str] | None = None) -> Detections:
        found = self._matcher.detect(_shrunk(image), labels)
        return Detections(found.boxes * SHRINK, found.labels, found.scores)


def _templates(scene: Scene, name: str, poses: Sequence[Pose]) -> list[Image]:
    templates = []
    for view in (scene.show(name, pose) for pose in poses):
        x, y, width, height = cv2.boundingRect(view.mask.astype(np.uint8))
        if min(width, height) >= 2 * SHRINK:
            patch = _shrunk(view.image[y : y + height, x : x + width])
            templates.append(np.dstack([patch, np.full(patch.shape[:2], 255, np.uint8)]))
    if not templates:
        raise SceneError(f"no teaching view shows the {name}; `felice check` tests the scene")
    return templates


def _shrunk(image: Image) -> Image:
    return np.asarray(
        cv2.resize(image, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA), np.uint8
    )
