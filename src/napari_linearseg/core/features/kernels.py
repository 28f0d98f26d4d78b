"""Compiled loops that move pixels into matrices. BLAS does the arithmetic.

They check no bounds: callers pad their arrays and validate their shapes.
"""

from __future__ import annotations

import numpy as np
from numba import njit

_compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# Unsigned indices spare the test for negative ones, which would stop vectorisation.
_index = np.uintp


@_compiled
def coordinates(indices: np.ndarray, height: int, width: int) -> np.ndarray:
    """(n, 3) positions z, y, x of flat indices."""
    points = np.empty((len(indices), 3), np.int32)
    z = y = 0
    row_start = -width
    for i in range(len(indices)):
        if not 0 <= indices[i] - row_start < width:
            row = indices[i] // width
            z, y, row_start = row // height, row % height, row * width
        points[i, 0], points[i, 1], points[i, 2] = z, y, indices[i] - row_start
    return points


@_compiled
def patches(padded: np.ndarray, points: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """(taps, n) values of `padded` (Z, Y, X) at each point plus each tap (taps, 3)."""
    _, height, width = padded.shape
    flat = padded.reshape(-1)
    count = len(points)
    result = np.empty((len(taps), count), np.float32)
    offsets = (taps[:, 0] * height + taps[:, 1]) * width + taps[:, 2]
    first = 0
    while first < count:
        # Neighbours along X are copied as one run.
        z, y, x = points[first, 0], points[first, 1], points[first, 2]
        run = 1
        while (
            first + run < count
            and points[first + run, 2] == x + run
            and points[first + run, 1] == y
            and points[first + run, 0] == z
        ):
            run += 1
        start = (z * height + y) * width + x
        for tap in range(len(taps)):
            source = start + offsets[tap]
            for k in range(run):
                result[tap, _index(first + k)] = flat[_index(source + k)]
        first += run
    return result


@_compiled
def pool(responses: np.ndarray, out: np.ndarray, column: int) -> None:
    """From (rotations, filters, n), write the maximum and minimum over rotations.

    They go to `out[:, column : column + 2 × filters]`, compressed by v / sqrt(|v| + 0.1).
    """
    rotations, filters, count = responses.shape
    pooled = np.empty((2 * filters, count), np.float32)
    knee = np.float32(0.1)
    for f in range(filters):
        high, low = pooled[2 * f], pooled[2 * f + 1]
        for i in range(count):
            high[i] = low[i] = responses[0, f, i]
        for r in range(1, rotations):
            for i in range(count):
                high[i] = max(high[i], responses[r, f, i])
                low[i] = min(low[i], responses[r, f, i])
        for i in range(count):
            high[i] /= np.sqrt(abs(high[i]) + knee)
            low[i] /= np.sqrt(abs(low[i]) + knee)
    for i in range(count):
        for f in range(2 * filters):
            out[i, _index(column + f)] = pooled[f, i]


@_compiled
def interpolate(
    level: np.ndarray,
    stride: tuple[int, int, int],
    points: np.ndarray,
    out: np.ndarray,
    column: int,
) -> None:
    """Write `level` (Z, Y, X, K), read linearly at `points / stride`, to `out[:, column:]`."""
    depth, height, width, count = level.shape
    flat, target = level.reshape(-1), out.reshape(-1)
    one = np.float32(1)
    scale_z, scale_y, scale_x = one / stride[0], one / stride[1], one / stride[2]
    for i in range(len(points)):
        z, y, x = points[i, 0] * scale_z, points[i, 1] * scale_y, points[i, 2] * scale_x
        z0, y0, x0 = int(z), int(y), int(x)
        fz, fy, fx = np.float32(z - z0), np.float32(y - y0), np.float32(x - x0)
        a = _index(((z0 * height + y0) * width + x0) * count)
        right = _index(count if x0 + 1 < width else 0)
        c = a + _index(width * count if y0 + 1 < height else 0)
        wa, wb, wc, wd = (one - fy) * (one - fx), (one - fy) * fx, fy * (one - fx), fy * fx
        to = _index(i * out.shape[1] + column)
        for k in range(_index(count)):
            target[to + k] = (
                wa * flat[a + k] + wb * flat[a + right + k] + wc * flat[c + k]
            ) + wd * flat[c + right + k]
        if fz > 0 and z0 + 1 < depth:
            a, c = a + _index(height * width * count), c + _index(height * width * count)
            for k in range(_index(count)):
                above = (
                    wa * flat[a + k] + wb * flat[a + right + k] + wc * flat[c + k]
                ) + wd * flat[c + right + k]
                target[to + k] += fz * (above - target[to + k])


@_compiled
def turned_patches(
    padded: np.ndarray,
    margin: tuple[int, int, int],
    stride: tuple[int, int, int],
    points: np.ndarray,
    frames: np.ndarray,
    taps: np.ndarray,
) -> np.ndarray:
    """(n, C, taps) values of `padded` (Z, Y, X, C) around `points / stride + margin`.

    The Y and X of `taps`, float32 (3, taps), are mapped by each point's `frames` (n, 2, 2), and
    read bilinearly from the nearest plane.
    """
    _, height, width, channels = padded.shape
    flat = padded.reshape(-1)
    count = taps.shape[1]
    result = np.empty((len(points), channels, count), np.float32)
    corner = np.empty(count, np.int32)
    down, across = np.empty(count, np.float32), np.empty(count, np.float32)
    right, below = _index(channels), _index(width * channels)
    for i in range(len(points)):
        z0 = (points[i, 0] + stride[0] // 2) // stride[0] + margin[0]
        y0, x0 = points[i, 1] // stride[1], points[i, 2] // stride[2]
        centre = ((z0 * height + y0) * width + x0) * channels
        # Only the fraction enters float32, so a tile rounds as the whole image does.
        cy = np.float32(points[i, 1] / stride[1] - y0 + margin[1])
        cx = np.float32(points[i, 2] / stride[2] - x0 + margin[2])
        yy, yx, xy, xx = frames[i, 0, 0], frames[i, 0, 1], frames[i, 1, 0], frames[i, 1, 1]
        for t in range(count):
            y = cy + yy * taps[1, t] + yx * taps[2, t]
            x = cx + xy * taps[1, t] + xx * taps[2, t]
            row, col = np.int32(y), np.int32(x)
            down[t], across[t] = y - np.float32(row), x - np.float32(col)
            corner[t] = ((np.int32(taps[0, t]) * height + row) * width + col) * channels
        for c in range(channels):
            for t in range(count):
                a = _index(centre + c + corner[t])
                top = flat[a] + across[t] * (flat[a + right] - flat[a])
                bottom = flat[a + below] + across[t] * (flat[a + below + right] - flat[a + below])
                result[i, c, t] = top + down[t] * (bottom - top)
    return result
