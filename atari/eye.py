"""Turns raw screens into the network's input: four small frames, then a channel for each kind of object."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from felice.atari.console import Screens
from felice.detection.detector import Detections

STACKED_FRAMES = 4
POOLED_FRAMES = 2
LUMA = (0.2989, 0.5870, 0.1140)

State = NDArray[np.uint8]
"""[channels, side, side]: the frames, oldest first, then the object channels, which are 0 or 255."""
Boxes = NDArray[np.uint8]
"""[n, 5] left, top, right, bottom and label, in the screen's pixels."""


class Glance(NamedTuple):
    """All that is kept of one step: its frame, [colours, side, side], and its objects."""

    frame: NDArray[np.uint8]
    boxes: Boxes


class Finder(NamedTuple):
    """A detector, as an `Eye` uses it: `find` searches the last few `frames`, and any thread may call it."""

    labels: tuple[str, ...]
    find: Callable[[Screens], Detections]
    frames: int = POOLED_FRAMES


class Eye:
    """The one route from screens to states, for training, play, explanations and the wrapper alike."""

    def __init__(
        self, palette: NDArray[np.uint8], screen: tuple[int, int], side: int, rgb: bool, finder: Finder | None
    ) -> None:
        """`palette` is [256, 3] RGB, and `screen` a height and width. No finder means no object channels."""
        self.finder = finder
        self.labels = finder.labels if finder else ()
        self.screen = screen
        self.needed_frames = max(POOLED_FRAMES, finder.frames if finder else 0)
        self._shades = np.ascontiguousarray(palette.T if rgb else np.rint(palette @ LUMA)[None], np.float32)
        self._rows, self._columns = (_area_weights(length, side) for length in screen)
        self.frame_shape = (len(self._shades), side, side)
        self.pixel_channels = STACKED_FRAMES * len(self._shades)
        self.shape = (self.pixel_channels + len(self.labels), side, side)

    def glance(self, screens: Screens) -> Glance:
        frame = np.empty(self.frame_shape, np.uint8)
        self.shrink(screens, 0, self.screen[0], frame)
        return Glance(
            frame, self.pack(self.finder.find(screens)) if self.finder else np.empty((0, 5), np.uint8)
        )

    def observe(self, steps: NDArray[np.uint8]) -> State:
        """Return the state that the screens of four steps make."""
        glances = [self.glance(screens) for screens in steps]
        return self.compose([glance.frame for glance in glances], glances[-1].boxes)

    def shrink(self, screens: Screens, top: int, bottom: int, frame: NDArray[np.uint8]) -> None:
        """Redraw the part of `frame` that shows the screens' rows from `top` to `bottom`."""
        _shrink(screens[-POOLED_FRAMES:], self._shades, *self._rows, *self._columns, top, bottom, frame)

    def pack(self, objects: Detections) -> Boxes:
        """Return the objects cut to the screen."""
        return _pack(objects.boxes, objects.labels, *self.screen)

    def compose(self, frames: Sequence[NDArray[np.uint8]], boxes: Boxes, state: State | None = None) -> State:
        """Fill a state, or a new one, from four frames and the last one's objects."""
        state = np.empty(self.shape, np.uint8) if state is None else state
        _compose(tuple(frames), boxes, *self.screen, state)
        return state


class History:
    """One game's latest glances. At its start the first frame fills the stack, as in Gymnasium."""

    def __init__(self, eye: Eye, screens: Screens) -> None:
        self.eye = eye
        self.glance = eye.glance(screens)
        self.frames = [self.glance.frame] * STACKED_FRAMES

    def add(self, screens: Screens) -> None:
        self.glance = self.eye.glance(screens)
        self.frames = [*self.frames[1:], self.glance.frame]

    def state(self, out: State | None = None) -> State:
        return self.eye.compose(self.frames, self.glance.boxes, out)


def _area_weights(length: int, side: int) -> tuple[NDArray[np.uint64], NDArray[np.float32]]:
    """Return the first source pixel of each target pixel, and the shares of that and the next few."""
    edges = np.arange(side + 1) * length / side
    count = int((np.ceil(edges[1:]) - np.floor(edges[:-1])).max())
    first = np.minimum(edges[:-1].astype(np.uint64), length - count)
    pixels = first[:, None] + np.arange(count)
    overlap = np.minimum(pixels + 1, edges[1:, None]) - np.maximum(pixels, edges[:-1, None])
    return first, (overlap.clip(0) * side / length).astype(np.float32)


@numba.njit(cache=True, nogil=True)
def _shrink(
    screens: Screens,
    shades: NDArray[np.float32],
    first_rows: NDArray[np.uint64],
    row_shares: NDArray[np.float32],
    first_columns: NDArray[np.uint64],
    column_shares: NDArray[np.float32],
    top: int,
    bottom: int,
    frame: NDArray[np.uint8],
) -> None:
    """Take the brighter of the two screens at each pixel, and average over areas."""
    line = np.empty(screens.shape[2], np.float32)
    for colour in range(len(shades)):
        shade = shades[colour]
        for y in range(frame.shape[1]):
            first = np.int64(first_rows[y])
            if first >= bottom or first + row_shares.shape[1] <= top:
                continue
            line.fill(0)
            for row in range(row_shares.shape[1]):
                share = row_shares[y, row]
                for x in range(len(line)):
                    line[x] += share * max(
                        shade[screens[0, first + row, x]], shade[screens[1, first + row, x]]
                    )
            for x in range(frame.shape[2]):
                total = np.float32(0.5)
                for column in range(np.uint64(column_shares.shape[1])):
                    total += column_shares[x, column] * line[first_columns[x] + column]
                frame[colour, y, x] = total


@numba.njit(cache=True)
def _pack(boxes: NDArray[np.int32], labels: NDArray[np.int32], height: int, width: int) -> Boxes:
    packed = np.empty((len(boxes), 5), np.uint8)
    for i in range(len(boxes)):
        for axis, limit in enumerate((width, height)):
            packed[i, axis] = min(max(boxes[i, axis], 0), limit)
            packed[i, axis + 2] = min(max(boxes[i, axis] + boxes[i, axis + 2], 0), limit)
        packed[i, 4] = labels[i]
    return packed


@numba.njit(cache=True)
def _compose(
    frames: tuple[NDArray[np.uint8], ...], boxes: Boxes, height: int, width: int, state: State
) -> None:
    cells, size = state.ravel(), frames[0].size
    for age in range(len(frames)):
        source, target = frames[age].ravel(), cells[age * size :]
        for i in range(size):
            target[i] = source[i]
    planes, side = state[len(frames) * len(frames[0]) :], state.shape[1]
    planes.fill(0)
    across, down = side / width, side / height
    for left, top, right, bottom, label in boxes:
        # Every cell that a box touches is set, so that a bullet one pixel wide survives the shrinking.
        if right > left and bottom > top:
            for y in range(int(top * down + 1e-6), int(bottom * down - 1e-6) + 1):
                for x in range(int(left * across + 1e-6), int(right * across - 1e-6) + 1):
                    planes[label, y, x] = 255
