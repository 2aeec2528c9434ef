"""The fast detector, which relies on the console drawing each sprite with exactly the same pixels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from felice.atari.games import PALETTE, WIDTH
from felice.atari.sprites import kernels
from felice.atari.sprites.kernels import HIDDEN, LANES, STRIDE, Bytes
from felice.atari.sprites.sets import SpriteSet, load_sprites
from felice.detection.detector import Detections, Image, check_image, label_indices

MAX_FOREIGN_COLOURS = 3
"""A few colours that the console lacks can be repainted scenery. More mean that the pixels were altered."""

_NOTHING = 255
_BYTES = {bytes(colour): 2 * index for index, colour in enumerate(PALETTE[::2])}


class SpriteDetector:
    """A `Detector` for one Atari game. It keeps no state and releases the GIL, so threads can share it.

    A box bounds the object's visible pixels, and its score is the share of the sprite that they make up.

    Args:
        sprites: A sprite set, or the name of a game that Felice ships one for.
    """

    def __init__(self, sprites: SpriteSet | str) -> None:
        self.sprites = load_sprites(sprites) if isinstance(sprites, str) else sprites
        self.labels = self.sprites.labels
        self._shape = (self.sprites.height, WIDTH)
        self._tables = _compile(self.sprites)

    def detect(self, image: Image, labels: Sequence[str] | None = None) -> Detections:
        """Search an RGB frame, as the emulator drew it, for the named labels (default: all)."""
        check_frame(image, self.sprites)
        screen = np.empty(image.size // 3, np.uint8)
        exact, foreign = kernels.to_screen(image.ravel(), screen)
        if foreign > min(exact, MAX_FOREIGN_COLOURS):
            raise ValueError(
                "the frame's colours are not the console's, as after JPEG, scaling or max-pooling; "
                "use the emulator's own pixels (PNG keeps them) or template matching (--method coefficient)"
            )
        found = self.detect_screens(screen.reshape(1, *self._shape))
        return found if labels is None else found[np.isin(found.labels, label_indices(self.labels, labels))]

    def detect_screens(self, screens: Bytes) -> Detections:
        """Search consecutive frames from `ALEInterface.getScreen`: [frames, height, 160], oldest first.

        Each object is reported once, where it was last seen. The last `sprites.frames` frames
        between them show every object that flickers.
        """
        if screens.shape[1:] != self._shape or screens.dtype != np.uint8 or not len(screens):
            wanted = f"uint8 [frames, {self._shape[0]}, {WIDTH}]"
            raise ValueError(f"screens must be {wanted}, got {screens.dtype} {screens.shape}")
        return Detections(*kernels.find_sprites(np.ascontiguousarray(screens), *self._tables))


def check_frame(image: Image, sprites: SpriteSet) -> None:
    """Refuse anything but an RGB frame of the game's size."""
    check_image(image)
    if image.shape[:2] != (sprites.height, WIDTH):
        raise ValueError(
            f"a frame must be {WIDTH} pixels wide and {sprites.height} high, as the emulator draws it; "
            f"got {image.shape[1]} by {image.shape[0]}"
        )


def _compile(sprites: SpriteSet) -> tuple[NDArray[Any], ...]:
    """Lay a set out as the arguments of `kernels.find_sprites`."""
    strips: list[tuple[int, int, int]] = []
    colours: list[Bytes] = []
    guesses = defaultdict(list)
    pictures = [(label, sprite) for label in sprites.labels for sprite in sprites.sprites[label]]
    # Of two sprites that both fit whole, the larger explains more.
    for label, sprite in sorted(pictures, key=lambda pair: -np.count_nonzero(pair[1][..., 3])):
        grid, kind, first = _to_grid(sprite), sprites.classes[label], len(strips)
        for strip, lanes in _strips(grid):
            strips.append(strip)
            colours.append(lanes)
        pixels = np.count_nonzero(grid != _NOTHING)
        for stage, row, column in _corners(grid):
            limits = (pixels, 1) if stage == kernels.WHOLE else (kind.visible * pixels, kind.intact)
            if stage != kernels.WHOLE and kind.visible == 1:
                continue
            guess = (sprites.labels.index(label), first, len(strips), row * STRIDE + column, pixels, *limits)
            guesses[256 * stage + int(grid[row, column])].append(guess)
    keys = range(3 * 256)
    margin = max(len(sprite) for _, sprite in pictures) + 2
    return (
        np.array([*sprites.area, margin], np.int32),
        np.cumsum([0, *(len(guesses[key]) for key in keys)], dtype=np.int32),
        np.array([guess for key in keys for guess in guesses[key]], kernels.GUESS),
        np.array(strips, kernels.STRIP),
        np.concatenate(colours),
    )


def _to_grid(sprite: Image) -> Bytes:
    """Return a sprite's palette bytes, with a border of one pixel for its outline."""
    grid = np.full(sprite.shape[:2], _NOTHING, np.uint8)
    opaque = sprite[..., 3] > 0
    grid[opaque] = [_BYTES[bytes(colour)] for colour in sprite[opaque, :3]]
    return np.pad(grid, 1, constant_values=_NOTHING)


def _strips(grid: Bytes) -> Iterator[tuple[tuple[int, int, int], Bytes]]:
    """Yield each strip's STRIP record and colours."""
    spread = grid
    for shift, axis in ((1, 1), (-1, 1), (1, 0), (-1, 0)):
        spread = np.where(spread == _NOTHING, np.roll(grid, shift, axis), spread)
    bits = 1 << np.arange(LANES, dtype=np.int64)
    for row in range(len(grid)):
        for column in range(0, grid.shape[1], LANES):
            lanes = np.full(LANES, HIDDEN, np.uint8)
            part = spread[row, column : column + LANES]
            lanes[: len(part)] = part
            body = int(bits[: len(part)] @ (grid[row, column : column + LANES] != _NOTHING))
            yield (row * STRIDE + column, body, int(bits[: len(part)] @ (part != _NOTHING)) - body), lanes


def _corners(grid: Bytes) -> Iterator[tuple[int, int, int]]:
    """Yield the pass, row and column of each pixel from which the kernel may recognise the sprite."""
    for stage, step in ((kernels.FROM_TOP_LEFT, 1), (kernels.FROM_BOTTOM_RIGHT, -1)):
        unlike = (grid != _NOTHING) & (grid != np.roll(grid, step, 0)) & (grid != np.roll(grid, step, 1))
        corners = np.argwhere(unlike).tolist()
        if stage == kernels.FROM_TOP_LEFT:
            yield kernels.WHOLE, *corners[0]
        for row, column in corners:
            yield stage, row, column
