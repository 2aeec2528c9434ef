"""Turns a few views of each object into an endless supply of labelled practice scenes."""

import math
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
_WARP_SPREADS = (0.1, 0.15, 0.06, 0.06)
LIGHT = (0.13, 0.025, 5)
_OTHER_HUE = 16
_MUST_AND_MAY = (1.2 * CELL, 2.4 * CELL)
BLUR = 0.25


@dataclass(frozen=True, eq=False)
class Example:
    """One view of an object.

    Attributes:
        label: The object's index.
        cutout: RGBA, cropped to the object.
        aim: x and y in the cut-out of the point that a saccade should land on.
        colours: A sample of its pixels, [n, 3].
        scene: The RGB picture that it came from, if the rest of that is scenery worth learning.
        corner: x and y of the cut-out in that picture.
    """

    label: int
    cutout: Image
    aim: NDArray[np.float64]
    colours: Image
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
        pixels = view[solid > 0, :3]
        colours = pixels[np.linspace(0, len(pixels) - 1, 50).astype(int)]
        scene = view[..., :3].copy() if with_scenery else None
        return cls(label, view[y : y + height, x : x + width].copy(), aim, colours, scene, np.array([x, y], float))


class Lesson(NamedTuple):
    """V1's rates for one scene, and for each cell the two answers that count as right (often the same)."""

    cells: Floats
    answers: NDArray[np.intp]  # [rows, columns, 2] labels or BACKGROUND
    log_extents: Floats  # [rows, columns, 2]


class _Placed(NamedTuple):
    label: int
    x: float
    y: float
    width: float
    height: float

    def overlaps(self, other: "_Placed") -> bool:
        across, down = abs(self.x - other.x), abs(self.y - other.y)
        return across < 0.4 * (self.width + other.width) and down < 0.4 * (self.height + other.height)


def lessons(examples: Sequence[Example], rng: Generator) -> Iterator[Lesson]:
    """Yield scenes crowded with objects and decoys, each object as often as any other."""
    groups = [[e for e in examples if e.label == label] for label in sorted({e.label for e in examples})]
    palette = np.concatenate([example.colours for example in examples])
    in_scenes = [example for example in examples if example.scene is not None]
    pictures = clutter.backgrounds(palette, 24 if in_scenes else 120, rng)
    while True:
        if in_scenes and rng.random() < 0.8:
            canvas, first = _own_scene(in_scenes[rng.integers(len(in_scenes))], rng)
            placed, crowding = [first], 0.4
        else:
            canvas, placed, crowding = clutter.cut_from(pictures, rng), [], rng.uniform(0.4, 1)
        slots = np.argwhere(rng.random((canvas.shape[1] // _SLOT, canvas.shape[0] // _SLOT)) < crowding)
        for x, y in rng.permutation((slots + rng.uniform(0.3, 0.7, slots.shape)) * _SLOT).tolist():
            group = groups[rng.integers(len(groups))]
            _add_object(canvas, placed, group[rng.integers(len(group))], x, y, rng)
        if rng.random() < BLUR:
            canvas = np.asarray(cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 1.6)), np.uint8)
        yield _label(v1.complex_cells(canvas), placed)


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
    return np.asarray(canvas, np.uint8), _Placed(example.label, *(aim - corner), *(size * zoom))


def _add_object(canvas: Image, placed: list[_Placed], example: Example, x: float, y: float, rng: Generator) -> None:
    """Paste the view, or a decoy made from it, unless it would hide another."""
    kind, mirror, spread = rng.random(3).tolist()
    label, cutout, log_size = example.label, example.cutout, _JITTER * (2 * spread - 1)
    if kind < _DECOYS:
        label, cutout = BACKGROUND, _decoy(example, rng)
    elif kind < _DECOYS + _WRONG_SIZES:
        label, log_size = BACKGROUND, math.copysign(_TOO_DIFFERENT, log_size) + 1.5 * log_size
    # Turning an object in depth mostly stretches and shears its picture.
    turn, stretch, shear_x, shear_y = (rng.standard_normal(4) * _WARP_SPREADS).tolist()
    warp = np.array([[math.exp(stretch), shear_x - turn], [shear_y + turn, 1]]) * (1 if mirror < 0.5 else -1, 1)
    size = np.array(cutout.shape[1::-1])
    extent = np.hypot(*(warp * size).T)
    zoom = OBJECT_PIXELS * math.exp(log_size) / max(extent)
    new = _Placed(label, *(zoom * warp @ (example.aim - size / 2) + (x, y)).tolist(), *(zoom * extent).tolist())
    if not any(new.overlaps(other) for other in placed):
        _paste(canvas, _relight(cutout, rng), zoom * warp, x, y)
        placed.append(new)


def _relight(cutout: Image, rng: Generator) -> Image:
    change = np.eye(4, 5)
    change[:3, :3] *= np.exp(rng.normal(0, LIGHT[0]) + rng.normal(0, LIGHT[1], 3))
    change[:3, 4] = rng.normal(0, LIGHT[2])
    return np.asarray(cv2.transform(cutout, change), np.uint8)


def _decoy(example: Example, rng: Generator) -> Image:
    """Return something that is not the object: its shape in other colours, or its colours in another shape."""
    change = np.eye(4, 5)
    change[:3, :3] += rng.normal(0, 0.2, (3, 3))
    change[:3, 4] = rng.normal(0, 20, 3)
    shift = (example.colours @ change[:3, :3].T + change[:3, 4]).clip(0, 255) - example.colours
    if shift.std(axis=1).mean() > _OTHER_HUE:
        return np.asarray(cv2.transform(example.cutout, change), np.uint8)
    decoy = np.zeros((OBJECT_PIXELS, OBJECT_PIXELS, 4), np.uint8)
    cv2.fillPoly(decoy, [rng.integers(OBJECT_PIXELS, size=(rng.integers(4, 8), 2))], (0, 0, 0, 255))
    patches = example.colours[rng.integers(len(example.colours), size=[rng.integers(1, 7)] * 2)]
    decoy[..., :3] = resize(patches, OBJECT_PIXELS, OBJECT_PIXELS)
    return decoy


def _paste(canvas: Image, cutout: Image, warp: NDArray[np.float64], x: float, y: float) -> None:
    size = np.array(cutout.shape[1::-1])
    reach_x, reach_y = (np.abs(warp) @ size / 2 + 1).tolist()
    left, top = max(0, int(x - reach_x)), max(0, int(y - reach_y))
    patch = canvas[top : int(y + reach_y), left : int(x + reach_x)]
    shift = (x - left - 0.5, y - top - 0.5) - warp @ (size - 1) / 2
    warped = cv2.warpAffine(cutout, np.column_stack([warp, shift]), patch.shape[1::-1])
    alpha = warped[..., 3] * np.float32(1 / 255)
    patch[:] = cv2.blendLinear(cv2.cvtColor(warped, cv2.COLOR_RGBA2RGB), patch, alpha, 1 - alpha)


def _label(cells: Floats, placed: Sequence[_Placed]) -> Lesson:
    """Cells at an object's aim must name it, those near it may, and all others must not."""
    # One more object, out of sight, keeps the list from being empty.
    named = np.array([*(p for p in placed if p.label != BACKGROUND), (BACKGROUND, -99, -99, 1, 1)], np.float32)
    ys, xs = (np.arange(count, dtype=np.float32) * CELL + FIRST_CENTRE for count in cells.shape[:2])
    squares = (xs[:, None] - named[:, 1]) ** 2 + (ys[:, None, None] - named[:, 2]) ** 2
    nearest = squares.argmin(axis=2)
    within = np.take_along_axis(squares, nearest[..., None], axis=2) < np.square(_MUST_AND_MAY)
    answers = np.where(within, named[nearest, :1].astype(np.intp), BACKGROUND)
    return Lesson(cells, answers, np.log(named[:, 3:] / OBJECT_PIXELS)[nearest])
