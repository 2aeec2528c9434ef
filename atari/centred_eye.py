"""The input `objects`: where things are as seen from the player, near ones finely and far ones coarsely.

For each of three sizes of cell there is a plane for each kind of object, one for places that objects have
just left, and one for terrain. A last plane holds the player's place and speed, one-hot.
"""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from felice.atari.console import Screens
from felice.atari.eye import REMOVED, Boxes, Eye, Finder, Glance, State

CELL_PIXELS = (4, 10, 26)
"""Even, since terrain is kept at half the screen's resolution."""
SIDE = 13
TOP_SPEED = 4
"""Pixels a step, beyond which speeds look alike."""


class CentredEye(Eye):
    def __init__(self, screen: tuple[int, int], finder: Finder, player: str | None, floor: int) -> None:
        """Terrain is whatever has another hue than the palette byte `floor`, objects aside.

        The view follows the leftmost object labelled `player`. Without one it rests on the screen's middle.
        """
        super().__init__(screen, finder)
        self._player = self.labels.index(player) if player in self.labels else -1
        self._floor = floor
        self.frame_shape = (screen[0] // 2, screen[1] // 2)
        self.shape = (len(CELL_PIXELS) * (len(self.labels) + 2) + 1, SIDE, SIDE)

    def shrink(self, screens: Screens, top: int, bottom: int, frame: NDArray[np.uint8]) -> None:
        _mark_terrain(screens[-1], self._floor, frame)

    def compose(self, glances: Sequence[Glance], state: State) -> None:
        _compose(glances[-1].frame, tuple([glance.boxes for glance in glances]), self._player, state)

    def on_screen(self, amounts: NDArray[np.float32], glances: Sequence[Glance]) -> NDArray[np.float32]:
        x, y = _find_player(tuple(glance.boxes for glance in glances), self._player, *self.screen)
        picture = np.zeros(self.screen, np.float32)
        for planes, cell in zip(np.split(amounts[:-1], len(CELL_PIXELS)), CELL_PIXELS, strict=True):
            rows, columns = (
                ((np.arange(length) - _first_edge(centre, cell)) // cell).clip(-1, SIDE)
                for length, centre in zip(self.screen, (y, x), strict=True)
            )
            # A cell's amount is shared among its pixels. Those outside this view fall on the padding.
            picture = np.maximum(picture, np.pad(planes.max(0) / cell**2, (0, 1))[rows[:, None], columns])
        return picture


@numba.njit(cache=True)
def _mark_terrain(screen: NDArray[np.uint8], floor: int, frame: NDArray[np.uint8]) -> None:
    for y in range(frame.shape[0]):
        for x in range(frame.shape[1]):
            # A palette byte's upper half is its hue, which a flash of the floor leaves alone.
            frame[y, x] = screen[2 * y, 2 * x] >> 4 != floor >> 4


@numba.njit(cache=True)
def _find_player(steps: tuple[Boxes, ...], player: int, height: int, width: int) -> tuple[int, int]:
    """Return the player's centre in the newest step that shows it."""
    for age in range(len(steps)):
        boxes, x, y = steps[-1 - age], width, 0
        for i in range(len(boxes)):
            if boxes[i, 4] % REMOVED == player and (np.int64(boxes[i, 0]) + boxes[i, 2]) // 2 < x:
                x, y = (np.int64(boxes[i, 0]) + boxes[i, 2]) // 2, (np.int64(boxes[i, 1]) + boxes[i, 3]) // 2
        if x < width:
            return x, y
    return width // 2, height // 2


@numba.njit(cache=True)
def _first_edge(centre: int, cell: int) -> int:
    return centre - SIDE * cell // 2


@numba.njit(cache=True, nogil=True)
def _compose(frame: NDArray[np.uint8], steps: tuple[Boxes, ...], player: int, state: State) -> None:
    height, width = 2 * frame.shape[0], 2 * frame.shape[1]
    x, y = _find_player(steps, player, height, width)
    now, left_behind = steps[-1], _vacated(steps[0], steps[-1])
    sums = _terrain_sums(frame, now)
    state.fill(0)
    planes = len(state) // len(CELL_PIXELS)
    for view, cell in enumerate(CELL_PIXELS):
        first, left, top = view * planes, _first_edge(x, cell), _first_edge(y, cell)
        _mark(now, False, left, top, cell, state[first : first + planes - 2])
        _mark(left_behind, True, left, top, cell, state[first + planes - 2 :])
        for row in range(SIDE):
            y0 = min(max((top + row * cell) // 2, 0), height // 2)
            y1 = min(max((top + (row + 1) * cell) // 2, 0), height // 2)
            for column in range(SIDE):
                x0 = min(max((left + column * cell) // 2, 0), width // 2)
                x1 = min(max((left + (column + 1) * cell) // 2, 0), width // 2)
                covered = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]
                state[first + planes - 1, row, column] = covered * (1020 / cell**2) + 0.5

    own = state[-1].ravel()
    earlier_x, earlier_y = _find_player(steps[:-1], player, height, width)
    speeds = 2 * TOP_SPEED + 1
    own[min(max(x - earlier_x + TOP_SPEED, 0), speeds - 1)] = 255
    own[speeds + min(max(y - earlier_y + TOP_SPEED, 0), speeds - 1)] = 255
    own[2 * speeds + x // 2] = 255
    own[2 * speeds + width // 2 + y // 4] = 255


@numba.njit(cache=True)
def _vacated(before: Boxes, now: Boxes) -> Boxes:
    """Return the earlier boxes at whose corner no object has its own any more."""
    taken = np.zeros(256 * 256 // 8, np.uint8)
    for i in range(len(now)):
        taken[32 * now[i, 1] + now[i, 0] // 8] |= 1 << now[i, 0] % 8
    vacated, count = np.empty_like(before), 0
    for i in range(len(before)):
        if not taken[32 * before[i, 1] + before[i, 0] // 8] >> before[i, 0] % 8 & 1:
            for column in range(5):
                vacated[count, column] = before[i, column]
            count += 1
    return vacated[:count]


@numba.njit(cache=True)
def _terrain_sums(frame: NDArray[np.uint8], boxes: Boxes) -> NDArray[np.int32]:
    """Return the integral image of the terrain that lies outside every box."""
    terrain = frame.copy()
    for i in range(len(boxes)):
        for y in range((boxes[i, 1] + 1) // 2, min((boxes[i, 3] + 1) // 2, len(frame))):
            for x in range((boxes[i, 0] + 1) // 2, (boxes[i, 2] + 1) // 2):
                terrain[y, x] = 0
    sums = np.zeros((frame.shape[0] + 1, frame.shape[1] + 1), np.int32)
    for y in range(frame.shape[0]):
        total = 0
        for x in range(frame.shape[1]):
            total += terrain[y, x]
            sums[y + 1, x + 1] = sums[y, x + 1] + total
    return sums


@numba.njit(cache=True)
def _mark(boxes: Boxes, together: bool, left: int, top: int, cell: int, planes: State) -> None:
    """Set every cell that a box touches, in its label's plane or `together` in the first."""
    for i in range(len(boxes)):
        x0, x1 = int(boxes[i, 0]) - left, int(boxes[i, 2]) - left
        y0, y1 = int(boxes[i, 1]) - top, int(boxes[i, 3]) - top
        if boxes[i, 4] < REMOVED and max(x0, 0) < min(x1, SIDE * cell) and max(y0, 0) < min(y1, SIDE * cell):
            for y in range(max(y0, 0) // cell, min((y1 - 1) // cell + 1, SIDE)):
                for x in range(max(x0, 0) // cell, min((x1 - 1) // cell + 1, SIDE)):
                    planes[0 if together else boxes[i, 4], y, x] = 255
