"""Compiled convolutions along rows of pixels, for filters with few multiplications.

They work on spans: points that follow one another in a row, with small gaps. Neighbours so share
their work, and no map is ever kept.
"""

import numpy as np

from .compiled import compiled, unsigned

# The most pixels in a span, so that what it reads stays in the first cache.
_LONGEST = 512


@compiled
def separable_responses(
    padded: np.ndarray, points: np.ndarray, columns: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Return (k, n) correlations of `padded` (Z, Y, X) with columns[k] (Z, Y) ⊗ rows[k] (X,).

    Each of `points` (n, 3) is where the filters' corner lies.
    """
    _, height, width = padded.shape
    count, depth, side = columns.shape
    flat, weights = padded.reshape(-1), columns.reshape(count, -1)
    taps = np.arange(depth * side)
    down, along = (taps // side * height + taps % side) * width, np.arange(rows.shape[1])
    result = np.empty((count, len(points)), np.float32)
    between, line = np.empty(_LONGEST + len(along), np.float32), np.empty(_LONGEST, np.float32)
    first = 0
    while first < len(points):
        stop, length = _span(points, first, len(along))
        start = (points[first, 0] * height + points[first, 1]) * width + points[first, 2]
        for k in range(count):
            _weighted_sum(flat, start, down, weights[k], between, length + len(along) - 1)
            _weighted_sum(between, 0, along, rows[k], line, length)
            _pick(line, points, first, stop, result[k])
        first = stop
    return result


@compiled
def listed_responses(
    padded: np.ndarray, points: np.ndarray, taps: np.ndarray, weights: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """Return (k, n) correlations of `padded` (Z, Y, X) with filters that are mostly zeros.

    The filters are listed as non-zero `weights` (m,) at `taps` (m, 3), and filter k is the entries
    from ends[k] to ends[k + 1]. Each of `points` (n, 3) is where their corner lies.
    """
    _, height, width = padded.shape
    flat, offsets = padded.reshape(-1), (taps[:, 0] * height + taps[:, 1]) * width + taps[:, 2]
    result = np.empty((len(ends) - 1, len(points)), np.float32)
    line = np.empty(_LONGEST, np.float32)
    first = 0
    while first < len(points):
        stop, length = _span(points, first, 8)
        start = (points[first, 0] * height + points[first, 1]) * width + points[first, 2]
        for k in range(len(result)):
            entries = slice(ends[k], ends[k + 1])
            _weighted_sum(flat, start, offsets[entries], weights[entries], line, length)
            _pick(line, points, first, stop, result[k])
        first = stop
    return result


@compiled
def _span(points: np.ndarray, first: int, gap: int) -> tuple[int, int]:
    """Where in `points` the span from `first` stops, and how many pixels it covers."""
    stop = first + 1
    while (
        stop < len(points)
        and points[stop, 0] == points[first, 0]
        and points[stop, 1] == points[first, 1]
        and 0 < points[stop, 2] - points[stop - 1, 2] <= gap
        and points[stop, 2] - points[first, 2] < _LONGEST
    ):
        stop += 1
    return stop, points[stop - 1, 2] - points[first, 2] + 1


@compiled
def _pick(line: np.ndarray, points: np.ndarray, first: int, stop: int, out: np.ndarray) -> None:
    left = points[first, 2]
    if points[stop - 1, 2] - left == stop - 1 - first:
        for i in range(unsigned(stop - first)):
            out[unsigned(first) + i] = line[i]
    else:
        for i in range(first, stop):
            out[i] = line[points[i, 2] - left]


@compiled
def _weighted_sum(
    source: np.ndarray,
    start: int,
    offsets: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
    length: int,
) -> None:
    """out[i] = Σ_t weights[t] source[start + offsets[t] + i], for i below `length`."""
    count = unsigned(length)
    for i in range(count):
        out[i] = 0
    # Seven taps go in one pass, since storing costs more than multiplying.
    whole = len(offsets) // 7 * 7
    for t in range(0, whole, 7):
        a, b = unsigned(start + offsets[t]), unsigned(start + offsets[t + 1])
        c, d = unsigned(start + offsets[t + 2]), unsigned(start + offsets[t + 3])
        e, f = unsigned(start + offsets[t + 4]), unsigned(start + offsets[t + 5])
        g = unsigned(start + offsets[t + 6])
        wa, wb, wc, wd = weights[t], weights[t + 1], weights[t + 2], weights[t + 3]
        we, wf, wg = weights[t + 4], weights[t + 5], weights[t + 6]
        for i in range(count):
            part = wa * source[a + i] + wb * source[b + i] + wc * source[c + i] + wd * source[d + i]
            out[i] += part + we * source[e + i] + wf * source[f + i] + wg * source[g + i]
    for t in range(whole, len(offsets)):
        a, wa = unsigned(start + offsets[t]), weights[t]
        for i in range(count):
            out[i] += wa * source[a + i]
