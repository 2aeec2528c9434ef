"""The compiled loops of the sprite matcher.

They work on a canvas: the playing field's palette bytes, flat, in rows of STRIDE bytes with a margin of
HIDDEN all round, so that a sprite can hang over any edge. An object's pixels become HIDDEN once it is
found. A sprite is a list of strips, each of which is compared with the canvas in one vector instruction.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from felice.atari.games import PALETTE, WIDTH

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int32]
Table = NDArray[Any]

LANES = 32
STRIDE = WIDTH + 2 * LANES
MAX_OBJECTS = 1024
REACH = 6
"""Two overlapping boxes of one class, with centres this close on each axis, are the same object."""

# The console draws only even bytes.
HIDDEN, FOREIGN = 1, 3

# The passes over a frame. Whole sprites go first, so that what they hide is known to the other two.
WHOLE, FROM_TOP_LEFT, FROM_BOTTOM_RIGHT = range(3)

STRIP = np.dtype([("offset", "i8"), ("body", "i8"), ("outline", "i8")])
"""Where a strip starts, from the sprite's origin, and a bit for each pixel in the sprite or beside it."""
GUESS = np.dtype(
    [(name, "i4") for name in ("label", "first", "end", "corner", "pixels")]
    + [("fewest", "f4"), ("intact", "f4")]
)
"""That a corner on the canvas is the one at offset `corner` in the sprite made of strips `first` to `end`."""

_PACKED = PALETTE.astype(np.int64) @ (1 << 16, 1 << 8, 1)
_SLOTS = 1651  # The palette's colours all leave different remainders.
_BYTE_IN_SLOT = np.zeros(_SLOTS, np.uint8)
_BYTE_IN_SLOT[_PACKED[::2] % _SLOTS] = np.arange(0, 256, 2)


@intrinsic
def _same(_context: Any, first: Any, at: Any, second: Any, other_at: Any) -> Any:
    """Compare LANES bytes of two contiguous arrays, unchecked. Bit i is set where byte i is equal."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = ir.VectorType(ir.IntType(8), LANES).as_pointer()
        vectors = []
        for index in (0, 2):
            array = context.make_array(signature.args[index])(context, builder, arguments[index])
            address = builder.gep(array.data, [arguments[index + 1]])
            vectors.append(builder.load(builder.bitcast(address, pointer), align=1))
        bits = builder.bitcast(builder.icmp_unsigned("==", *vectors), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(first, types.int64, second, types.int64), build


@intrinsic
def _count(_context: Any, bits: Any) -> Any:
    """Count the set bits."""
    return types.int64(types.int64), lambda _, builder, __, arguments: builder.ctpop(*arguments)


@njit(inline="always")
def _lowest(bits: int) -> int:
    position: int = _count(~bits & (bits - 1))
    return position


@njit(inline="always")
def _copy(source: Bytes, at: int, target: Bytes, to: int, length: int) -> None:
    # Unsigned indices spare the check for negative ones, which would stop LLVM from vectorising.
    for index in range(length):
        target[np.uint64(to + index)] = source[np.uint64(at + index)]


@njit(cache=True, nogil=True)
def to_screen(rgb: Bytes, screen: Bytes) -> tuple[int, int]:
    """Turn a flat RGB frame into palette bytes; return how many of its colours are exact and FOREIGN."""
    seen = np.zeros((2, _SLOTS), np.bool_)
    for row in range(0, len(screen), WIDTH):
        if row:
            _copy(screen, row - WIDTH, screen, row, WIDTH)
        for start in range(3 * row, 3 * (row + WIDTH), LANES):
            # Most pixels repeat the one above.
            changed = (1 << LANES) - 1 - (_same(rgb, start, rgb, start - 3 * WIDTH) if row else 0)
            while changed:
                pixel = np.uint32(start + _lowest(changed)) // np.uint32(3)
                at = np.uint64(3) * pixel
                colour = rgb[at] << 16 | rgb[at + np.uint64(1)] << 8 | rgb[at + np.uint64(2)]
                slot = np.uint32(colour) % np.uint32(_SLOTS)
                byte = _BYTE_IN_SLOT[slot]
                foreign = _PACKED[byte] != colour
                screen[pixel] = FOREIGN if foreign else byte
                seen[np.uint8(foreign), slot] = True
                changed &= -1 << (np.int64(at) + 3 - start)
    exact = foreigners = 0
    for slot in range(_SLOTS):
        exact += seen[0, slot]
        foreigners += seen[1, slot]
    return exact, foreigners


@njit(inline="always")
def _fit(canvas: Bytes, origin: int, guess: Any, strips: Table, colours: Bytes) -> tuple[int, int]:
    """Return a sprite's matching pixels less its spill, and its pixels that are not hidden, or zeros."""
    net = exposed = guess.pixels
    for index in range(guess.first, guess.end):
        strip = strips[np.uint64(index)]
        same = _same(canvas, origin + strip.offset, colours, index * LANES)
        net -= _count(strip.body & ~same | strip.outline & same)
        # The canvas starts with margin, which serves as a vector of HIDDEN.
        exposed -= _count(strip.body & _same(canvas, origin + strip.offset, canvas, 0))
        if net < guess.fewest or exposed - net > (1 - guess.intact) * exposed:
            return 0, 0
    return net, exposed


@njit(inline="always")
def _claim(
    canvas: Bytes, origin: int, guess: Any, strips: Table, colours: Bytes
) -> tuple[int, int, int, int]:
    """Hide a sprite's matching pixels; return the first and last of their columns, then of their rows."""
    left, right, top, bottom = STRIDE, 0, len(canvas), 0
    for index in range(guess.first, guess.end):
        strip = strips[np.uint64(index)]
        start = origin + strip.offset
        bits = strip.body & _same(canvas, start, colours, index * LANES)
        if bits:
            at = first = start + _lowest(bits)
            while bits:
                at = start + _lowest(bits)
                canvas[np.uint64(at)] = HIDDEN
                bits &= bits - 1
            row = first // STRIDE
            left, right = min(left, first - row * STRIDE), max(right, at - row * STRIDE)
            top, bottom = min(top, row), row
    return left, right, top, bottom


@njit(inline="always")
def _is_known(found: Integers, count: int) -> bool:
    """Whether the row after the first `count` is one of those objects again."""
    for index in range(count):
        if found[index, 4] == found[count, 4]:
            close = True
            for axis in range(2):
                size, other = found[count, axis + 2], found[index, axis + 2]
                twice_apart = abs(2 * (found[count, axis] - found[index, axis]) + size - other)
                close &= twice_apart < size + other and twice_apart <= 2 * REACH
            if close:
                return True
    return False


@njit(cache=True, nogil=True)
def find_sprites(
    screens: Bytes, frame: Integers, starts: Integers, guesses: Table, strips: Table, colours: Bytes
) -> tuple[Integers, Integers, NDArray[np.float32]]:
    """Return the boxes, labels and scores of the objects on `screens`, best first.

    Args:
        screens: [frames, height, WIDTH], oldest first. Older ones are searched only where they differ.
        frame: The area's x, y, width and height, then the rows of margin above and below it.
        starts: At 256 * pass + colour, where the guesses for a corner of that colour start.
        guesses: GUESS records.
        strips: STRIP records.
        colours: LANES bytes for each strip: the sprite's, and on its outline those of the pixel beside.
    """
    x, y, width, height, margin = frame[0], frame[1], frame[2], frame[3], frame[4]
    pixels, size = screens.reshape(-1), screens[0].size
    canvas = np.full((height + 2 * margin) * STRIDE, HIDDEN, np.uint8)
    found, scores = np.empty((MAX_OBJECTS, 5), np.int32), np.empty(MAX_OBJECTS, np.float32)
    count, newest = 0, len(pixels) - size + y * WIDTH
    for source in range(newest, -1, -size):
        for row in range(height):
            _copy(pixels, source + row * WIDTH + x, canvas, (margin + row) * STRIDE + x, width)
        for stage in range(3):
            step = 1 if stage == FROM_BOTTOM_RIGHT else -1
            for row in range(height):
                for column in range(0, WIDTH, LANES):
                    start, plain = (margin + row) * STRIDE + column, row * WIDTH + column
                    corners = (1 << LANES) - 1 & ~(
                        _same(canvas, start, canvas, start + step)
                        | _same(canvas, start, canvas, start + step * STRIDE)
                        | _same(canvas, start, canvas, 0)
                    )
                    if corners and source != newest:
                        corners &= ~_same(canvas, start, pixels, newest + plain)
                    while corners and count < MAX_OBJECTS:
                        at = start + _lowest(corners)
                        corners &= corners - 1
                        key = np.uint64(256 * stage + canvas[np.uint64(at)])
                        best, best_merit, best_net = -1, 0.0, 0
                        for index in range(starts[key], starts[key + np.uint64(1)]):
                            guess = guesses[np.uint64(index)]
                            net, exposed = _fit(canvas, at - guess.corner, guess, strips, colours)
                            if net and net * net / exposed > best_merit:
                                best, best_merit, best_net = index, net * net / exposed, net
                                if stage == WHOLE:
                                    break
                        if best < 0:
                            continue
                        guess = guesses[best]
                        left, right, top, bottom = _claim(canvas, at - guess.corner, guess, strips, colours)
                        found[count, 0], found[count, 1] = left, top - margin + y
                        found[count, 2], found[count, 3] = right - left + 1, bottom - top + 1
                        found[count, 4], scores[count] = guess.label, best_net / guess.pixels
                        if (stage == WHOLE and source == newest) or not _is_known(found, count):
                            count += 1
    return _ranked(found, scores, count)


@njit(inline="always")
def _ranked(
    found: Integers, scores: NDArray[np.float32], count: int
) -> tuple[Integers, Integers, NDArray[np.float32]]:
    # An insertion sort: the scores are nearly in order, and numba's argsort takes seconds to compile.
    order = np.empty(count, np.int32)
    for index in range(count):
        place = index
        while place and scores[order[place - 1]] < scores[index]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = index
    boxes, labels, ranked = (
        np.empty((count, 4), np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.float32),
    )
    for place in range(count):
        for field in range(4):
            boxes[place, field] = found[order[place], field]
        labels[place], ranked[place] = found[order[place], 4], scores[order[place]]
    return boxes, labels, ranked
