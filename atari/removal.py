"""Builds the states in which an object was never there."""

import numba
import numpy as np
from numpy.typing import NDArray

from felice.atari.eye import POOLED_FRAMES, Boxes, Eye, Finder
from felice.detection.detector import Detections

LEAST_OVERLAP = 0.2
"""The intersection over union at which two detectors mean the same object."""
REACH = 12
"""Pixels that an object may move from one stored frame to the next."""


def states_without(
    eye: Eye, steps: NDArray[np.uint8], objects: Detections, tracker: Finder | None
) -> NDArray[np.uint8]:
    """Return the state that the screens of four `steps` make, then that state without each object.

    An object leaves its channel, and is painted over in every frame. `tracker`, which is the eye's own
    finder if it has one, says where it was before. A box that the tracker does not know stays in place.
    """
    boxes = eye.pack(objects)
    known = eye.pack(tracker.find(steps[-1])) if tracker else boxes[:0]
    same = _same_objects(boxes, known)
    places = np.repeat(boxes[:, None], POOLED_FRAMES * len(steps), axis=1)
    if tracker:
        places[same >= 0] = _follow(eye, steps, known, tracker)[same[same >= 0]]
    glances = [eye.glance(screens) for screens in steps]
    drawn = glances[-1].boxes

    states = np.empty((1 + len(boxes), *eye.shape), np.uint8)
    eye.compose([glance.frame for glance in glances], drawn, states[0])
    for box, match, track, state in zip(boxes, same, places, states[1:], strict=True):
        frames = [glance.frame.copy() for glance in glances]
        for screens, pair, frame in zip(steps, np.split(track, len(steps)), frames, strict=True):
            eye.shrink(*_painted_over(screens[-POOLED_FRAMES:], pair), frame)
        gone = np.arange(len(drawn)) == match if match >= 0 else _centred_in(drawn, box)
        eye.compose(frames, drawn[~gone], state)
    return states


def _centres(boxes: Boxes) -> NDArray[np.float64]:
    return boxes[:, :2] / 2 + boxes[:, 2:4] / 2


def _centred_in(boxes: Boxes, area: NDArray[np.uint8]) -> NDArray[np.bool_]:
    centres = _centres(boxes)
    return np.asarray(((centres >= area[:2]) & (centres < area[2:4])).all(1))


def _same_objects(boxes: Boxes, known: Boxes) -> NDArray[np.int64]:
    """Return the index of the known box that each box overlaps most, or -1."""
    if not len(known):
        return np.full(len(boxes), -1)
    a, b = boxes.astype(np.int32)[:, None], known.astype(np.int32)
    shared = (np.minimum(a[..., 2:4], b[:, 2:4]) - np.maximum(a[..., :2], b[:, :2])).clip(0).prod(2)
    union = (a[..., 2:4] - a[..., :2]).prod(2) + (b[:, 2:4] - b[:, :2]).prod(1) - shared
    overlap = shared / np.maximum(union, 1)
    # Two objects can fill the same box, and then the label tells them apart.
    best = (overlap + 1e-6 * (a[..., 4] == b[:, 4])).argmax(1)
    return np.where(overlap.max(1) >= LEAST_OVERLAP, best, -1)


def _follow(eye: Eye, steps: NDArray[np.uint8], boxes: Boxes, tracker: Finder) -> NDArray[np.uint8]:
    """Return [objects, frames, 5]: where each object is in each frame, or an empty box if it is not drawn."""
    screens = steps[:, -POOLED_FRAMES:].reshape(-1, *eye.screen)
    tracks, latest = np.zeros((len(boxes), len(screens), 5), np.uint8), boxes.copy()
    for t in reversed(range(len(screens))):
        found = eye.pack(tracker.find(screens[t : t + 1]))
        if len(found) and len(boxes):
            (x, y), (found_x, found_y) = _centres(latest).T, _centres(found).T
            distance = np.maximum(abs(x[:, None] - found_x), abs(y[:, None] - found_y))
            distance[latest[:, None, 4] != found[:, 4]] = np.inf
            nearest = distance.argmin(1)
            # Each must be the other's nearest, or a hidden pellet would claim its neighbour.
            seen = (distance.min(1) <= REACH) & (distance.min(1) == distance.min(0)[nearest])
            tracks[seen, t] = latest[seen] = found[nearest[seen]]
    return tracks


@numba.njit(cache=True)
def _painted_over(screens: NDArray[np.uint8], boxes: Boxes) -> tuple[NDArray[np.uint8], int, int]:
    """Fill a box in each screen with the colour around it. Also return the range of rows that changed."""
    painted, first_row, end_row = screens.copy(), screens.shape[1], 0
    for index in range(len(boxes)):
        left, top, right, bottom = boxes[index, :4].astype(np.int64)
        if right <= left or bottom <= top:
            continue
        screen = painted[index]
        around, inside = np.zeros(256, np.int64), np.ones(256, np.int64)
        for y in range(max(top - 1, 0), min(bottom + 1, screen.shape[0])):
            for x in range(max(left - 1, 0), min(right + 1, screen.shape[1])):
                if top <= y < bottom and left <= x < right:
                    # The ground shows through a sprite's gaps, and the walls beside it do not.
                    inside[screen[y, x]] = 2
                else:
                    around[screen[y, x]] += 1
        screen[top:bottom, left:right] = (around * inside).argmax()
        first_row, end_row = min(first_row, top), max(end_row, bottom)
    return painted, first_row, end_row
