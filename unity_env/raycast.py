"""The ray caster. It works in the camera's axes: the pinhole is at the origin and looks along z.

A part is a cube, sphere or cylinder that spans -1 to 1, placed by a 4x4 `frame` with orthogonal columns.
Each part is tested only inside its rectangle on the screen, in loops without branches that compile to SIMD.
A `window` is the left, top, right and bottom of the pixels to cast, measured from the optical axis.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from felice.unity_env.room import Floats

Ints = NDArray[np.int32]
Real = np.float32
Vector = tuple[Real, Real, Real]
Window = tuple[int, int, int, int]

SHAPES = ("cube", "sphere", "cylinder")
PATTERNS = ("checks", "spots", "lines", "grain")
CUBE, SPHERE = 0, 1
DEPTH, PART, SUNLIT = 0, 1, 2
# Bare literals would turn the arithmetic into float64, at half the speed.
ZERO, HALF, ONE, TWO, NEAR, FAR = (Real(value) for value in (0, 0.5, 1, 2, 1e-3, 1e9))

kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "nsz"})
helper = njit(error_model="numpy", fastmath={"contract", "arcp", "nsz"}, forceinline=True)


@helper
def _dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def _scaled(a: Vector, scale: Real) -> Vector:
    return a[0] * scale, a[1] * scale, a[2] * scale


@helper
def _product(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@helper
def _along(start: Vector, ray: Vector, distance: Real) -> Vector:
    return start[0] + ray[0] * distance, start[1] + ray[1] * distance, start[2] + ray[2] * distance


@helper
def _turned(rows: tuple[Vector, Vector, Vector], a: Vector) -> Vector:
    return _dot(rows[0], a), _dot(rows[1], a), _dot(rows[2], a)


@helper
def _column(frame: Floats, index: int) -> Vector:
    return frame[0, index], frame[1, index], frame[2, index]


@helper
def _inverse(frame: Floats) -> tuple[tuple[Vector, Vector, Vector], Vector]:
    """Return the rows that turn a direction into the part's axes, and the pinhole in those axes."""
    x, y, z = _column(frame, 0), _column(frame, 1), _column(frame, 2)
    rows = _scaled(x, ONE / _dot(x, x)), _scaled(y, ONE / _dot(y, y)), _scaled(z, ONE / _dot(z, z))
    return rows, _scaled(_turned(rows, _column(frame, 3)), -ONE)


@helper
def _slab(start: Real, ray: Real) -> tuple[Real, Real]:
    step = ONE / (ray if ray != ZERO else ONE / FAR)
    return -start * step - abs(step), -start * step + abs(step)


@helper
def _distance(shape: int, start: Vector, ray: Vector) -> Real:
    """Return how many lengths of `ray` lead from `start` into the shape, or FAR."""
    enter, leave = _slab(start[1], ray[1])
    if shape == CUBE:
        x, z = _slab(start[0], ray[0]), _slab(start[2], ray[2])
        enter, leave = max(enter, max(x[0], z[0])), min(leave, min(x[1], z[1]))
    else:
        round_y = ONE if shape == SPHERE else ZERO
        start, ray = (start[0], start[1] * round_y, start[2]), (ray[0], ray[1] * round_y, ray[2])
        scale = ONE / (_dot(ray, ray) + ONE / FAR)
        middle = -_dot(start, ray) * scale
        nearest = _along(start, ray, middle)
        inside = (ONE - _dot(nearest, nearest)) * scale
        half = np.sqrt(abs(inside)) if inside > ZERO else -FAR
        enter, leave = max(enter, middle - half), min(leave, middle + half)
    return enter if (enter <= leave) & (leave > NEAR) else FAR


@kernel
def rectangles(frames: Floats, sweeps: Floats, focal: float, window: Window) -> Ints:
    """Return the window's columns and rows, as left, top, right and bottom, that each part can cover.

    A part is swept along its row of `sweeps`, which gives the bounds of its shadow.
    """
    found = np.empty((len(frames), 4), np.int32)
    points = np.empty((16, 3), np.float32)
    for part in range(len(frames)):
        for corner in range(16):
            for axis in range(3):
                row = frames[part, axis]
                point = row[3] + (corner >> 3) * sweeps[part, axis]
                for side in range(3):
                    point += row[side] if corner >> side & 1 else -row[side]
                points[corner, axis] = point
        left, top, right, bottom = 1e9, 1e9, -1e9, -1e9
        for corner in range(16):
            # The corner itself, then the points where its four edges pass behind the camera.
            for edge in range(5 if points[corner, 2] > NEAR else 0):
                a, b = points[corner], points[corner ^ (1 << edge >> 1)]
                if edge == 0 or b[2] <= NEAR:
                    share = (a[2] - NEAR) / (a[2] - b[2]) if edge else ZERO
                    zoom = focal / (NEAR if edge else a[2])
                    x, y = (a[0] + share * (b[0] - a[0])) * zoom, -(a[1] + share * (b[1] - a[1])) * zoom
                    left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        for side, bound in enumerate((left, top, right + 1, bottom + 1)):
            first, last = window[side % 2], window[side % 2 + 2]
            found[part, side] = int(min(max(bound, first), last) - first)
    return found


@helper
def _ray(column: int, row: int, focal: float, window: Window) -> Vector:
    step = Real(1 / focal)
    return (Real(np.int32(column)) + Real(window[0] + 0.5)) * step, Real(-row - window[1] - 0.5) * step, ONE


@kernel
def trace(frames: Floats, shapes: Ints, bounds: Ints, focal: float, window: Window) -> Floats:
    """Return three layers of pixels: the depth along z, the part shown (-1 for none), and 1 for sunlit.

    One block is far cheaper than three, which the allocator would return to the system after each frame.
    """
    layers = np.empty((3, window[3] - window[1], window[2] - window[0]), np.float32)
    layers[DEPTH].fill(FAR)
    layers[PART].fill(-ONE)
    layers[SUNLIT].fill(ONE)
    for part in range(len(frames)):
        rows, pinhole = _inverse(frames[part])
        shape, left, right = shapes[part], np.uint32(bounds[part, 0]), np.uint32(bounds[part, 2])
        for y in range(bounds[part, 1], bounds[part, 3]):
            depth, shown = layers[DEPTH, y], layers[PART, y]
            for x in range(left, right):
                distance = _distance(shape, pinhole, _turned(rows, _ray(x, y, focal, window)))
                distance = distance if distance > ZERO else FAR
                shown[x] += Real(distance < depth[x]) * (Real(part) - shown[x])
                depth[x] = min(depth[x], distance)
    return layers


@kernel
def cast_shadows(
    frames: Floats, shapes: Ints, bounds: Ints, focal: float, window: Window, layers: Floats, sun: Floats
) -> None:
    """Clear the SUNLIT layer wherever a part stands between the pixel and the sun."""
    towards = (sun[0], sun[1], sun[2])
    for part in range(len(frames)):
        rows, pinhole = _inverse(frames[part])
        shape, left, right = shapes[part], np.uint32(bounds[part, 0]), np.uint32(bounds[part, 2])
        ray = _turned(rows, towards)
        for y in range(bounds[part, 1], bounds[part, 3]):
            depth, light = layers[DEPTH, y], layers[SUNLIT, y]
            for x in range(left, right):
                point = _along(pinhole, _turned(rows, _ray(x, y, focal, window)), depth[x])
                light[x] *= Real(_distance(shape, point, ray) >= FAR)


@helper
def _normal(shape: int, point: Vector) -> Vector:
    x, y, z = abs(point[0]), abs(point[1]), abs(point[2])
    if shape == CUBE:
        most = max(x, max(y, z))
        return point[0] * Real(x == most), point[1] * Real(y == most), point[2] * Real(z == most)
    cap = Real(y * y > x * x + z * z)
    side, cap = (ONE, ONE) if shape == SPHERE else (ONE - cap, cap)
    return point[0] * side, point[1] * cap, point[2] * side


@helper
def _wave(cycles: Real) -> Real:
    """A triangle wave that is 0 at whole cycles and 1 between them."""
    return TWO * Real(abs(cycles - np.floor(cycles + HALF)))


@helper
def _accent(pattern: int, phase: Vector) -> Real:
    """Return the share of the accent colour in a solid texture; see PATTERNS."""
    x, y, z = _wave(phase[0]), _wave(phase[1]), _wave(phase[2])
    checks = HALF - Real(60) * (HALF - x) * (HALF - y) * (HALF - z)
    spots = Real(12) * (Real(0.36) - _dot((x, y, z), (x, y, z)))
    lines = Real(12) * (max(x, max(y, z)) - Real(0.76))
    grain = _wave(phase[1] + phase[2] + x * (ONE - HALF * x))
    share = checks if pattern == 0 else spots if pattern == 1 else lines if pattern == 2 else grain
    return min(max(share, ZERO), ONE)


@helper
def _eighth_power(value: Real) -> Real:
    value *= value
    value *= value
    return value * value


@helper
def _byte(level: Real) -> np.int32:
    return np.int32(min(level, ONE) * Real(255))


@kernel
def shade(
    frames: Floats,
    shapes: Ints,
    paints: Floats,
    focal: float,
    window: Window,
    layers: Floats,
    light: Floats,
) -> NDArray[np.uint8]:
    """Return the RGB image.

    Args:
        paints: [parts, 3, 4] columns of colour, accent, repeats, and pattern, gloss and glow.
        light: [3, 4] columns of the way to the sun, the way up, the sun's colour and the ambient colour.
    """
    _, height, width = layers.shape
    image = np.empty((height, width, 3), np.uint8)
    sun, up, direct, ambient = _column(light, 0), _column(light, 1), _column(light, 2), _column(light, 3)
    red, green, blue = np.empty(width, np.int32), np.empty(width, np.int32), np.empty(width, np.int32)
    for y in range(height):
        depth, shown, sunny = layers[DEPTH, y], layers[PART, y], layers[SUNLIT, y]
        pixels, right = image[y].reshape(-1), 0
        while right < width:
            left, part = right, int(shown[right])
            while right < width and shown[right] == part:
                right += 1
            rows, pinhole = _inverse(frames[part])
            shape, paint = shapes[part], paints[part]
            colour, accent, repeats = _column(paint, 0), _column(paint, 1), _column(paint, 2)
            pattern, gloss, glow = int(paint[0, 3]), paint[1, 3], paint[2, 3]
            for x in range(np.uint32(left), np.uint32(right)):
                ray = _ray(x, y, focal, window)
                point = _along(pinhole, _turned(rows, ray), depth[x])
                local = _normal(shape, point)
                normal = _along(_along(_scaled(rows[0], local[0]), rows[1], local[1]), rows[2], local[2])
                normal = _scaled(normal, ONE / np.sqrt(_dot(normal, normal)))
                ray = _scaled(ray, ONE / np.sqrt(_dot(ray, ray)))
                facing, diffuse = -_dot(normal, ray), _dot(normal, sun)
                shine = _eighth_power(max(ZERO, _dot(ray, sun) + TWO * facing * diffuse))
                shine = gloss * sunny[x] * shine * shine
                sky = Real(0.72) + Real(0.16) * _dot(normal, up) + Real(0.24) * facing
                level = _along(_scaled(ambient, sky), direct, max(ZERO, diffuse) * sunny[x])
                share = _accent(pattern, _scaled(_product(point, repeats), HALF))
                tint = _along(_scaled(colour, ONE - share), accent, share)
                red[x] = _byte(tint[0] * max(glow, level[0]) + shine)
                green[x] = _byte(tint[1] * max(glow, level[1]) + shine)
                blue[x] = _byte(tint[2] * max(glow, level[2]) + shine)
        for x in range(width):
            pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2] = red[x], green[x], blue[x]
    return image


@kernel
def extents(parts: Floats, owners: Ints, count: int) -> Ints:
    """Return left, top, right and bottom of the pixels of each owner below `count`; right is 0 if none."""
    found = np.zeros((count, 4), np.int32)
    for y in range(parts.shape[0]):
        for x in range(parts.shape[1]):
            owner = owners[int(parts[y, x])] if parts[y, x] >= 0 else count
            if owner < count:
                if found[owner, 2] == 0:
                    found[owner, 0], found[owner, 1] = x, y
                found[owner, 0], found[owner, 2] = min(found[owner, 0], x), max(found[owner, 2], x + 1)
                found[owner, 3] = y + 1
    return found
