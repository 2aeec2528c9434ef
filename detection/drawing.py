"""Draws detections on an image."""

import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw

from felice.detection.detector import Detections, Image, check_image

MAX_CAPTIONS = 6
"""A label with more boxes than this is captioned once, or the captions would hide the picture."""


def label_colour(index: int) -> tuple[int, int, int]:
    """Return a bright colour; steps of the golden ratio keep any number of hues apart."""
    red, green, blue = colorsys.hsv_to_rgb((0.33 + index * 0.618) % 1, 0.65, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def draw_detections(
    image: Image, detections: Detections, labels: Sequence[str], scale: int = 1, captions: bool = True
) -> Image:
    """Return a copy of an RGB image, enlarged `scale` times, with a box around each object."""
    check_image(image)
    picture = Pillow.fromarray(image.repeat(scale, axis=0).repeat(scale, axis=1))
    pen = ImageDraw.Draw(picture)
    for index in np.unique(detections.labels).tolist():
        boxes = (detections.boxes[detections.labels == index] * scale).tolist()
        colour, name = label_colour(index), labels[index]
        for x, y, width, height in boxes:
            pen.rectangle((x - 1, y - 1, x + width, y + height), outline=colour)
        if captions:
            for x, y, _, height in boxes[: 1 if len(boxes) > MAX_CAPTIONS else None]:
                left = max(1, min(x, picture.width - pen.textlength(name) - 1))
                top = y - 14 if y >= 14 else y + height + 1
                pen.text((left, top), name, colour, stroke_width=1, stroke_fill="black")
    return np.array(picture)
