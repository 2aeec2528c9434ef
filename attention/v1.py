"""Retina, LGN and V1: from an RGB image to the complex cells, which lie on a grid of 6 pixels.

Simple cells lie at every second pixel, so a complex cell's Lanczos window spans 17 of them.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from felice.detection.detector import Image

Floats = NDArray[np.float32]

CELL = 6
"""Pixels from one complex cell to the next."""
FIRST_CENTRE = 7.5
"""Where the first cell looks, with pixel i spanning i to i + 1."""
SMALLEST_IMAGE = 14
CHANNELS = 58
"""32 colour and 8 edge channels as published, then 18 for flat and pale colours."""
MIRRORED: NDArray[np.intp] = np.r_[:32, 36:31:-1, 39:36:-1, 40:CHANNELS]
"""Which channel takes each one's place when the image is mirrored."""

_POOLED = 48  # The 40 published channels and 3 flat signals, rounded up to whole vectors.
_TAPS = 17
_STEPS = 2048


def gaussian(width: int, height: int, sigma_x: float, sigma_y: float) -> NDArray[np.float64]:
    """Return a centred Gaussian of peak 1, [height, width]."""
    dy, dx = np.indices((height, width)) - np.array([height // 2, width // 2])[:, None, None]
    bell: NDArray[np.float64] = np.exp(-0.5 * ((dx / sigma_x) ** 2 + (dy / sigma_y) ** 2))
    return bell


def _filters() -> Floats:
    """Return the 9x9 filters: LGN centre, surround and wide field, then four edge orientations."""
    narrow, wide = (bell / bell.sum() for bell in (gaussian(9, 9, 0.75, 0.75), gaussian(9, 9, 3, 3)))
    filters = [np.maximum(narrow - wide, 0), np.maximum(wide - narrow, 0), wide]
    dy, dx = np.indices((9, 9)) - 4
    for angle in np.radians([0, 45, 90, 135]):
        across, along = dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)
        filters.append(
            np.exp(-0.5 * ((across / 2.25) ** 2 + (along / 9) ** 2)) * np.sin(2 * np.pi * across / 9)
        )
    gains = (1, 1, 1, 3, 3, 3, 3)
    return np.array([g * f / np.maximum(f, 0).sum() for g, f in zip(gains, filters, strict=True)], np.float32)


def _tuning(preferred: NDArray[np.float64], width: float) -> Floats:
    """Tabulate Gaussian tuning curves from 0 to 1. Their far tails are cut, as denormal numbers are slow."""
    rates = np.exp(-0.5 * ((np.linspace(0, 1, _STEPS + 1)[:, None] - preferred) / width) ** 2)
    return np.where(rates < 1e-9, 0, rates).astype(np.float32)


_FILTERS = _filters()
# Each of a row's nine signals is one kind of filter on one of the retina's planes.
_PLANES, _KINDS = (0, 1, 0, 1, 2, 3, 3, 3, 3), (0, 0, 1, 1, 2, 3, 4, 5, 6)
_SRGB = np.arange(256) / 255
_LINEAR = np.where(_SRGB <= 0.04045, _SRGB / 12.92, ((_SRGB + 0.055) / 1.055) ** 2.4).astype(np.float32)
_COLOUR_GAINS = (3.4554, 2.6566, 3.4338, 2.4434)
_TUNING = _tuning(0.08 + 0.115 * np.arange(1, 9), 0.046)
_FLAT_TUNING = np.array(
    [_tuning(np.linspace(0, 1, 6), 0.12), *[_tuning(np.linspace(0.2, 0.8, 6), 0.072)] * 2]
)
_LANCZOS = (np.sinc(np.arange(-8, 9) / 3) * np.sinc(np.arange(-8, 9) / 9)).astype(np.float32)
_LANCZOS /= _LANCZOS.sum()


def complex_cells(image: Image) -> Floats:
    """Return the rates, [(height - 8) // 6, (width - 8) // 6, CHANNELS], from 0 to 1."""
    return _complex_cells(np.require(image, requirements=["C", "W"]), _FILTERS, _TUNING, _FLAT_TUNING)


@njit(cache=True, nogil=True, fastmath=True)
def _complex_cells(image: Image, filters: Floats, tuning: Floats, flat_tuning: Floats) -> Floats:
    """Work down the image a row at a time, so that the simple cells never leave the processor's cache."""
    height, width = (image.shape[0] - 8) // 2, (image.shape[1] - 8) // 2
    pooled = np.zeros((height // 3, width // 3 * _POOLED), np.float32)
    cones = np.zeros((4, 9, 2, width + 4), np.float32)
    signals = np.zeros((9, width), np.float32)
    simple = np.zeros((width + _TAPS) * _POOLED, np.float32)
    row = np.zeros(pooled.shape[1], np.float32)
    for y in range(height):
        for line in range(2 * y + 8 if y else 1, 2 * y + 10):
            _retina(image[line], cones, line % 9)
        for n in range(9):
            _filter_row(cones[_PLANES[n]], 2 * y + 1, filters[_KINDS[n]], signals[n])
        _simple_cells(signals, image[2 * y + 5], tuning, simple[7 * _POOLED :])
        _pool_row(simple, row)
        for i in range(max(0, (y - 7) // 3), min(len(pooled), (y + 7) // 3 + 1)):
            weight, total = _LANCZOS[y + 7 - 3 * i], pooled[i]
            for n in range(len(row)):
                total[n] += weight * row[n]
    return _saturate(pooled.reshape(-1, _POOLED), flat_tuning).reshape(height // 3, width // 3, CHANNELS)


@njit(cache=True, fastmath=True)
def _retina(pixels: Image, cones: Floats, slot: int) -> None:
    """Put L, M, S minus yellow, and grey in one slot of a ring of nine rows, odd and even pixels apart."""
    f = np.float32
    for n in range(2 * cones.shape[3]):
        x, half, place = np.uint64(min(n + 1, len(pixels) - 1)), np.uint64(n % 2), np.uint64(n // 2)
        red, green, blue = pixels[x, 0], pixels[x, 1], pixels[x, 2]
        r, g, b = _LINEAR[red], _LINEAR[green], _LINEAR[blue]
        long = f(0.3904) * r + f(0.5499) * g + f(0.0089) * b
        medium = f(0.0708) * r + f(0.9631) * g + f(0.0014) * b
        cones[0, slot, half, place] = long
        cones[1, slot, half, place] = medium
        cones[2, slot, half, place] = f(0.0231) * r + f(0.1280) * g + f(0.9362) * b - min(long, medium)
        cones[3, slot, half, place] = f(299 * red + 587 * green + 114 * blue) * f(1 / 255_000)


@njit(cache=True, fastmath=True)
def _filter_row(ring: Floats, top: int, weights: Floats, out: Floats) -> None:
    for x in range(len(out)):
        out[x] = 0
    for dy in range(9):
        odd, even, w = ring[(top + dy) % 9, 0], ring[(top + dy) % 9, 1], weights[dy]
        w0, w1, w2, w3, w4, w5, w6, w7, w8 = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8]
        if w0 == w4 == 0:
            continue
        for x in range(len(out)):
            total = w0 * odd[x] + w2 * odd[x + 1] + w4 * odd[x + 2] + w6 * odd[x + 3] + w8 * odd[x + 4]
            out[x] += total + w1 * even[x] + w3 * even[x + 1] + w5 * even[x + 2] + w7 * even[x + 3]


@njit(cache=True, fastmath=True)
def _simple_cells(signals: Floats, pixels: Image, tuning: Floats, out: Floats) -> None:
    zero, one = np.float32(0), np.float32(1)
    for x in range(signals.shape[1]):
        cells = np.uint64(x * _POOLED)
        a, b, s = signals[0, x] - signals[3, x], signals[1, x] - signals[2, x], signals[4, x]
        for colour, signal in enumerate((max(a, -b), max(b, -a), s, -s)):
            step = _step(signal * _COLOUR_GAINS[colour])
            for n in range(8):
                out[cells + np.uint64(8 * colour + n)] = tuning[step, n]
        for n in range(4):
            out[cells + np.uint64(32 + n)] = min(max(signals[5 + n, x], zero), one)
            out[cells + np.uint64(36 + n)] = min(max(-signals[5 + n, x], zero), one)
        red, green, blue = pixels[2 * x + 5, 0] / 255, pixels[2 * x + 5, 1] / 255, pixels[2 * x + 5, 2] / 255
        out[cells + np.uint64(40)] = (red + green + blue) / 3
        out[cells + np.uint64(41)] = red - green
        out[cells + np.uint64(42)] = blue - (red + green) / 2


@njit(cache=True, fastmath=True)
def _step(value: float) -> np.uint32:
    """Return the row of a tuning table for a value, which is capped to lie from 0 to 1."""
    return np.uint32(min(max(value, 0.0), 1.0) * _STEPS + 0.5)


@njit(cache=True, fastmath=True)
def _pool_row(simple: Floats, out: Floats) -> None:
    for j in range(len(out) // _POOLED):
        for n in range(_POOLED):
            total = np.float32(0)
            for tap in range(_TAPS):
                total += _LANCZOS[tap] * simple[np.uint64((3 * j + tap) * _POOLED + n)]
            out[np.uint64(j * _POOLED + n)] = total


@njit(cache=True, fastmath=True)
def _saturate(pooled: Floats, flat_tuning: Floats) -> Floats:
    """Clip the published channels, and tune six cells to each flat signal."""
    cells = np.zeros((len(pooled), CHANNELS), np.float32)
    for i in range(len(pooled)):
        for n in range(40):
            cells[i, n] = min(max(pooled[i, n] * (1.5 if n < 16 else 1.0), 0.0), 1.0)
        for signal in range(3):
            step = _step(pooled[i, 40 + signal] + (0.5 if signal else 0.0))
            for n in range(6):
                cells[i, 40 + 6 * signal + n] = flat_tuning[signal, step, n]
    return cells
