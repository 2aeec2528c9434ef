"""Retina, LGN and V1: from an RGB image to the complex cells, which lie on a grid of 6 pixels."""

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

_POOLED = 48  # The 40 published channels and 3 flat signals, rounded up to whole vectors.
_TAPS = 37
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


_FILTERS = _filters()
_SRGB = np.arange(256) / 255
_LINEAR = np.where(_SRGB <= 0.04045, _SRGB / 12.92, ((_SRGB + 0.055) / 1.055) ** 2.4).astype(np.float32)
_COLOUR_GAINS = np.array([3.4554, 2.6566, 3.4338, 2.4434], np.float32) * _STEPS
_TUNING = np.exp(
    -0.5 * ((np.linspace(0, 1, _STEPS + 1)[:, None] - 0.08 - 0.115 * np.arange(1, 9)) / 0.046) ** 2
).astype(np.float32)
_TUNING[_TUNING < 1e-9] = 0  # Sums of smaller numbers turn denormal, which is slow.
_LANCZOS = (np.sinc(np.arange(-18, 19) / 6) * np.sinc(np.arange(-18, 19) / 18)).astype(np.float32)
_LANCZOS /= _LANCZOS.sum()
_FLAT_PREFERRED = np.linspace([0, -0.3, -0.3], [1, 0.3, 0.3], 6, axis=1, dtype=np.float32)
_FLAT_WIDTHS = np.array([[0.2], [0.12], [0.12]], np.float32) * np.float32(0.6)


def complex_cells(image: Image) -> Floats:
    """Return the rates, [(height - 8) // 6, (width - 8) // 6, CHANNELS], from 0 to 1."""
    pooled = _pooled_simple_cells(np.require(image, requirements="CW"), _FILTERS, _TUNING)
    pooled[..., :16] *= 1.5
    flat = np.exp(-0.5 * np.minimum(((pooled[..., 40:43, None] - _FLAT_PREFERRED) / _FLAT_WIDTHS) ** 2, 40))
    return np.concatenate([pooled[..., :40].clip(0, 1), flat.reshape(*flat.shape[:2], 18)], axis=2)


@njit(cache=True, nogil=True, fastmath=True)
def _pooled_simple_cells(image: Image, filters: Floats, tuning: Floats) -> Floats:
    """Work down the image a row at a time, so that the simple cells never leave the processor's cache."""
    height, width = image.shape[0] - 8, image.shape[1] - 8
    pooled = np.zeros((height // CELL, width // CELL * _POOLED), np.float32)
    cones = np.zeros((4, 9, width + 8), np.float32)
    signals = np.zeros((9, width), np.float32)
    simple = np.zeros((width + _TAPS) * _POOLED, np.float32)
    row = np.zeros(pooled.shape[1], np.float32)
    for y in range(-8, height):
        _retina(image[y + 8], cones, (y + 8) % 9)
        if y < 0:
            continue
        for signal, (plane, kind) in enumerate(
            ((0, 0), (1, 0), (0, 1), (1, 1), (2, 2), (3, 3), (3, 4), (3, 5), (3, 6))
        ):
            _filter_row(cones[plane], y, filters[kind], signals[signal])
        _simple_cells(signals, image[y + 4], tuning, simple[15 * _POOLED :])
        _pool_row(simple, row)
        for i in range(max(0, (y - 16) // CELL), min(len(pooled), (y + 15) // CELL + 1)):
            weight, total = _LANCZOS[y + 15 - CELL * i], pooled[i]
            for n in range(len(row)):
                total[n] += weight * row[n]
    return pooled.reshape(height // CELL, width // CELL, _POOLED)


@njit(cache=True, fastmath=True)
def _retina(pixels: Image, cones: Floats, slot: int) -> None:
    """Put L, M, S minus yellow, and grey in one slot of a ring of nine rows."""
    for x in range(len(pixels)):
        r, g, b = _LINEAR[pixels[x, 0]], _LINEAR[pixels[x, 1]], _LINEAR[pixels[x, 2]]
        long = 0.3904 * r + 0.5499 * g + 0.0089 * b
        medium = 0.0708 * r + 0.9631 * g + 0.0014 * b
        cones[0, slot, x] = long
        cones[1, slot, x] = medium
        cones[2, slot, x] = 0.0231 * r + 0.1280 * g + 0.9362 * b - min(long, medium)
        cones[3, slot, x] = (0.299 * pixels[x, 0] + 0.587 * pixels[x, 1] + 0.114 * pixels[x, 2]) / 255


@njit(cache=True, fastmath=True)
def _filter_row(ring: Floats, top: int, weights: Floats, out: Floats) -> None:
    for x in range(len(out)):
        out[x] = 0
    for dy in range(9):
        row, w = ring[(top + dy) % 9], weights[dy]
        w0, w1, w2, w3, w4, w5, w6, w7, w8 = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8]
        if w0 == w4 == 0:
            continue
        for x in range(len(out)):
            left = w0 * row[x] + w1 * row[x + 1] + w2 * row[x + 2] + w3 * row[x + 3] + w4 * row[x + 4]
            out[x] += left + w5 * row[x + 5] + w6 * row[x + 6] + w7 * row[x + 7] + w8 * row[x + 8]


@njit(cache=True, fastmath=True)
def _simple_cells(signals: Floats, pixels: Image, tuning: Floats, out: Floats) -> None:
    zero, one = np.float32(0), np.float32(1)
    for x in range(signals.shape[1]):
        cells = np.uint64(x * _POOLED)
        a, b, s = signals[0, x] - signals[3, x], signals[1, x] - signals[2, x], signals[4, x]
        for colour, signal in enumerate((max(a, -b), max(b, -a), s, -s)):
            step = np.uint32(min(max(signal * _COLOUR_GAINS[colour], zero), np.float32(_STEPS)) + one / 2)
            for n in range(8):
                out[cells + np.uint64(8 * colour + n)] = tuning[step, n]
        for n in range(4):
            out[cells + np.uint64(32 + n)] = min(max(signals[5 + n, x], zero), one)
            out[cells + np.uint64(36 + n)] = min(max(-signals[5 + n, x], zero), one)
        red, green, blue = pixels[x + 4, 0] / 255, pixels[x + 4, 1] / 255, pixels[x + 4, 2] / 255
        out[cells + np.uint64(40)] = (red + green + blue) / 3
        out[cells + np.uint64(41)] = red - green
        out[cells + np.uint64(42)] = blue - (red + green) / 2


@njit(cache=True, fastmath=True)
def _pool_row(simple: Floats, out: Floats) -> None:
    for j in range(len(out) // _POOLED):
        field, cell = simple[j * CELL * _POOLED :], out[j * _POOLED :]
        for n in range(_POOLED):
            total = np.float32(0)
            for tap in range(_TAPS):
                total += _LANCZOS[tap] * field[tap * _POOLED + n]
            cell[n] = total
