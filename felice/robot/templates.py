"""Template matching as the robot's vision: the Atari paper's detector, with templates cut from the scene."""

from collections.abc import Sequence

import cv2
import numpy as np

from felice.bridge.scene import Scene, SceneError
from felice.detection.detector import Detections, Image
from felice.detection.templates import TemplateMatcher
from felice.vision.views import teaching_views

VIEWS_PER_PLACE = 6
SHRINK = 4
"""Coarse images are quicker to search, and forgive the difference between two views."""
THRESHOLD = 0.86


class CoarseMatcher:
    """A Detector that matches shrunken templates against the shrunken image."""

    def __init__(self, scene: Scene, seed: int) -> None:
        description, rng = scene.describe(), np.random.default_rng(seed)
        self.labels = tuple(description.objects)
        templates = {name: _templates(scene, name, rng) for name in self.labels}
        self._matcher = TemplateMatcher(templates, "difference", threshold=THRESHOLD)

    def detect(self, image: Image, labels: Sequence[str] | None = None) -> Detections:
        found = self._matcher.detect(_shrunk(image), labels)
        return Detections(found.boxes * SHRINK, found.labels, found.scores)


def _templates(scene: Scene, name: str, rng: np.random.Generator) -> list[Image]:
    templates = []
    for view in teaching_views(scene, name, VIEWS_PER_PLACE, rng):
        x, y, width, height = cv2.boundingRect(view.mask.astype(np.uint8))
        if min(width, height) >= 2 * SHRINK:
            patch = _shrunk(view.image[y : y + height, x : x + width])
            templates.append(np.dstack([patch, np.full(patch.shape[:2], 255, np.uint8)]))
    if not templates:
        raise SceneError(f"the {name} is under {2 * SHRINK} pixels across in every teaching view")
    return templates


def _shrunk(image: Image) -> Image:
    return np.asarray(
        cv2.resize(image, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA), np.uint8
    )
