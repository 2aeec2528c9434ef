"""Turns a few views of each object into an endless supply of labelled practice scenes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from felice.attention import clutter, v1
from felice.attention.drive import OBJECT_PIXELS, resize
from felice.attention.v1 import CELL, FIRST_CENTRE, Floats
from felice.detection.detector import Image

BACKGROUND = -1
_SLOT = 64
_JITTER = 0.30
"""The log of the largest factor by which an object that must be found differs from OBJECT_PIXELS."""
_TOO_DIFFERENT = 0.65
"""The log of the factor from which it is left to another zoom."""
_DECOYS, _WRONG_SIZES = 0.25, 0.08


@dataclass(frozen=True, eq=False)
class Example:
    """One view of an object.

    Attributes:
        label: The object's index.
        cutout: RGBA, cropped to the object.
        aim: x and y in the cut-out of the point that a saccade should land on.
        scene: The RGB picture that it came from, if the rest of that is scenery worth learning.
        corner: x and y of the cut-out in that picture.
    """

    label: int
    cutout: Image
    aim: NDArray[np.float64]
    scene: Image | None
    corner: NDArray[np.float64]

    @classmethod
    def of(cls, label: int, view: Image, with_scenery: bool = False) -> "Example":
        """Prepare an RGBA view in which alpha marks the object."""
        longer = max(cv2.boundingRect((view[..., 3] > 127).view(np.uint8))[2:])
        if not longer:
            raise ValueError("a teaching view shows no object: its mask is empty")
        zoom = min(1, 1.5 * OBJECT_PIXELS / longer)
        view = resize(view, view.shape[1] * zoom, view.shape[0] * zoom)
        solid = (view[..., 3] > view[..., 3].max() // 2).view(np.uint8)
        x, y, width, height = cv2.boundingRect(solid)
        # The middle of a ring or a banana is not on it, so aim at the nearest point that is well inside.
        depth = cv2.distanceTransform(np.pad(solid[y : y + height, x : x + width], 1), cv2.DIST_L2, 3)
        inside = np.argwhere(depth >= 0.7 * depth.max())[:, ::-1] - 0.5
        aim = inside[np.linalg.norm(inside - (width / 2, height / 2), axis=1).argmin()]
        scene = view[..., :3].copy() if with_scenery else None
        return cls(label, view[y : y + height, x : x + width].copy(), aim, scene, np.array([x, y], float))


class Lesson(NamedTuple):
    """V1's rates for one scene, and for each cell the two answers that count as right (often the same)."""

    cells: Floats
    answers: NDArray[np.intp]  # [rows, columns, 2] labels or BACKGROUND
    log_extents: Floats  # [rows, columns, 2]


class _Placed(NamedTuple):
    label: int
    aim: NDArray[np.float64]
    extent: NDArray[np.float64]


def lessons(examples: Sequence[Example], rng: Generator) -> Iterator[Lesson]:
    """Yield scenes crowded with objects and decoys, each object as often as any other."""
    groups = [[e for e in examples if e.label == label] for label in sorted({e.label for e in examples})]
    palette = np.concatenate([rng.choice(_solid_pixels(e.cutout), 50) for e in examples])
    in_scenes = [example for example in examples if example.scene is not None]
    pictures = clutter.backgrounds(palette, 24 if in_scenes else 120, rng)
    while True:
        if in_scenes and rng.random() < 0.8:
            canvas, first = _own_scene(in_scenes[rng.integers(len(in_scenes))], rng)
            placed, crowding = [first], 0.4
        else:
            canvas, placed, crowding = clutter.cut_from(pictures, rng), [], rng.uniform(0.4, 1)
        slots = np.argwhere(rng.random((canvas.shape[1] // _SLOT, canvas.shape[0] // _SLOT)) < crowding)
        for slot in rng.permutation(slots):
            group = groups[rng.integers(len(groups))]
            _add_object(
                canvas,
                placed,
                group[rng.integers(len(group))],
                (slot + rng.uniform(0.3, 0.7, 2)) * _SLOT,
                rng,
            )
        if rng.random() < 0.25:
            canvas = np.asarray(cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 1.6)), np.uint8)
        yield _label(v1.complex_cells(canvas), placed)


def _solid_pixels(cutout: Image) -> Image:
    pixels: Image = cutout[cutout[..., 3] > cutout[..., 3].max() // 2][:, :3]
    return pixels


def _own_scene(example: Example, rng: Generator) -> tuple[Image, _Placed]:
    """Return part of the picture that a view came from, with its object, shadow and all, in place."""
    assert example.scene is not None
    size = np.array(example.cutout.shape[1::-1])
    zoom = OBJECT_PIXELS / size.max() * np.exp(rng.uniform(-_JITTER, _JITTER))
    whole = np.array(example.scene.shape[1::-1]) * zoom
    window = whole.clip(_SLOT, clutter.SIDE).astype(int)
    aim = (example.corner + example.aim) * zoom
    corner = (aim - window * rng.uniform(0.1, 0.9, 2)).clip(0, np.maximum(whole - window, 0))
    canvas = cv2.warpAffine(example.scene, np.c_[zoom * np.eye(2), (zoom - 1) / 2 - corner], window)
    return np.asarray(canvas, np.uint8), _Placed(example.label, aim - corner, size * zoom)


def _add_object(
    canvas: Image, placed: list[_Placed], example: Example, at: NDArray[np.float64], rng: Generator
) -> None:
    """Paste the view, or a decoy made from it, unless it would hide another."""
    label, cutout, log_size, kind = (
        example.label,
        example.cutout,
        rng.uniform(-_JITTER, _JITTER),
        rng.random(),
    )
    if kind < _DECOYS:
        label, cutout = BACKGROUND, _decoy(cutout, rng)
    elif kind < _DECOYS + _WRONG_SIZES:
        log_size = rng.choice([-1, 1]) * rng.uniform(_TOO_DIFFERENT, 1.2)
    angle = rng.normal(0, 0.1)
    # Turning an object in depth mostly stretches and shears its picture.
    warp = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ np.array(
        [[rng.choice([-1, 1]) * np.exp(rng.normal(0, 0.15)), rng.normal(0, 0.06)], [rng.normal(0, 0.06), 1]]
    )
    size = np.array(cutout.shape[1::-1])
    extent = np.linalg.norm(warp * size, axis=1)
    zoom = OBJECT_PIXELS * np.exp(log_size) / extent.max()
    aim = at + zoom * warp @ (example.aim - size / 2)
    if any((np.abs(aim - other.aim) < 0.4 * (zoom * extent + other.extent)).all() for other in placed):
        return
    _paste(canvas, _relight(cutout, rng), zoom * warp, at)
    placed.append(_Placed(label if abs(log_size) < _TOO_DIFFERENT else BACKGROUND, aim, zoom * extent))


def _relight(cutout: Image, rng: Generator) -> Image:
    gains = np.exp(rng.normal(0, 0.13) + rng.normal(0, 0.025, 3))
    haze = rng.normal(0, 5)
    return np.asarray(cv2.transform(cutout, np.c_[np.diag([*gains, 1]), [haze, haze, haze, 0]]), np.uint8)


def _decoy(cutout: Image, rng: Generator) -> Image:
    """Return something that is not the object: its shape in other colours, or its colours in another shape."""
    pixels = _solid_pixels(cutout)[::7].astype(np.float32)
    if rng.random() < 0.6:
        while True:
            change = np.c_[np.eye(3) + rng.normal(0, 0.15, (3, 3)), rng.normal(0, 20, 3)]
            shift = (pixels @ change[:, :3].T + change[:, 3]).clip(0, 255) - pixels
            if np.linalg.norm(shift - shift.mean(axis=1, keepdims=True), axis=1).mean() > 28:
                return np.dstack([cv2.transform(cutout[..., :3], change), cutout[..., 3]])
    decoy = np.zeros((OBJECT_PIXELS, OBJECT_PIXELS, 4), np.uint8)
    cv2.fillPoly(decoy, [rng.integers(OBJECT_PIXELS, size=(rng.integers(4, 8), 2))], (0, 0, 0, 255))
    side = rng.integers(1, 7)
    decoy[..., :3] = resize(rng.choice(pixels, (side, side)).astype(np.uint8), OBJECT_PIXELS, OBJECT_PIXELS)
    return decoy


def _paste(canvas: Image, cutout: Image, warp: NDArray[np.float64], centre: NDArray[np.float64]) -> None:
    size = np.array(cutout.shape[1::-1])
    reach = np.abs(warp) @ size / 2 + 1
    low, high = np.clip([centre - reach, centre + reach], 0, canvas.shape[1::-1]).astype(int)
    warped = cv2.warpAffine(cutout, np.c_[warp, centre - low - 0.5 - warp @ (size - 1) / 2], high - low)
    alpha = warped[..., 3] * np.float32(1 / 255)
    patch = canvas[low[1] : high[1], low[0] : high[0]]
    patch[:] = cv2.blendLinear(cv2.cvtColor(warped, cv2.COLOR_RGBA2RGB), patch, alpha, 1 - alpha)


def _label(cells: Floats, placed: Sequence[_Placed]) -> Lesson:
    """Cells at an object's aim must name it, those near it may, and all others must not."""
    ys, xs = (np.arange(count) * CELL + FIRST_CENTRE for count in cells.shape[:2])
    answers = np.full((*cells.shape[:2], 2), BACKGROUND)
    log_extents = np.zeros(answers.shape, np.float32)
    for label, (x, y), extent in placed:
        if label != BACKGROUND:
            distance = np.hypot(xs - x, ys[:, None] - y)
            answers[distance < 2.4 * CELL, 1] = label
            answers[distance < 1.2 * CELL] = label
            log_extents[distance < 1.2 * CELL] = np.log(extent / OBJECT_PIXELS)
    return Lesson(cells, answers, log_extents)
