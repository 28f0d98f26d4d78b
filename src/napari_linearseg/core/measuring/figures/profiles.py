"""Each branch's width in the image: the full width at half maximum (FWHM) of its profile.

Profiles run across the branch in the XY plane, since microscopes blur far more along Z. They are
averaged over stretches of the branch, so that noise neither raises the peak nor lowers the ground.
"""

from dataclasses import replace

import numpy as np

from ...data.arrays import block_windows
from ...data.tiling import corner_of, nearest_pixels, window_around, within
from ...data.volume import Volume
from ...runtime.compiled import compiled_exactly
from ..centrelines import Centrelines
from ..morphology.binary_image import unit_vectors
from ..polylines import offsets_of
from .contrast import UNKNOWN_STAIN, Stain

# A profile has so many samples on either side of its middle.
_HALF = 32
# In finest pixels: the longest stretch, and how far a profile reaches beyond twice the width.
_STRETCH, _BEYOND = 100, 2
# A profile is taken again, with the width that it gave, until that changes by under this factor.
_SETTLED, _MOST_PASSES = 1.2, 3
# A profile that is this much wider than twice the mask is of something else, such as a shadow.
_SLACK = 6
# A line stands out from its ground by at least so many standard errors.
_SURE = 3
# The height of the parabola that fits seven samples best (Savitzky and Golay).
_PARABOLA = np.array([-2, 3, 6, 7, 6, 3, -2]) / 21


class Profiles:
    """The widths of branches in `image`. They are remembered, since an edit changes few branches.

    A colour image is read by its brightness, and any other in each channel. The `stain` says
    whether the lines are bright or dark.
    """

    def __init__(self, image: Volume, stain: Stain = UNKNOWN_STAIN) -> None:
        self._stain = stain
        is_colour = "S" in image.image.axes and len(image.channels) >= 3
        self._image = replace(image, channels=(0, 1, 2), is_grey=True) if is_colour else image
        count = 1 if is_colour else len(image.channels)
        self._names = ["fwhm"] if count == 1 else [f"fwhm_{channel}" for channel in range(count)]
        self._known: dict[tuple[float, ...], list[float]] = {}
        # For each channel, 1 if its lines are bright and -1 if they are dark.
        self._signs: np.ndarray | None = None

    def widths(self, centrelines: Centrelines, steps: np.ndarray) -> dict[str, np.ndarray]:
        """Return columns with each branch's FWHM in finest pixels, or NaN where no line shows."""
        lines = centrelines.lines
        at_nodes = np.zeros(len(centrelines.degrees))
        np.maximum.at(at_nodes, centrelines.nodes, centrelines.mean_widths[None].repeat(2, 0))
        # Near its ends, a profile would take in a cap or a neighbour.
        margins = np.minimum(at_nodes[centrelines.nodes], lines.lengths / 3)
        marks = [lines.counts, *map(lines.sums, lines.points.T), *margins.round(6)]
        keys = list(map(tuple, np.transpose(marks).tolist()))
        is_new = np.array([key not in self._known for key in keys], bool)
        if is_new.any():
            found = self._measured(centrelines, steps, margins, is_new)
            self._known.update((keys[row], found[row].tolist()) for row in np.flatnonzero(is_new))
        columns = np.reshape([self._known[key] for key in keys], (-1, len(self._names))).T
        return dict(zip(self._names, columns, strict=True))

    def _measured(
        self, centrelines: Centrelines, steps: np.ndarray, margins: np.ndarray, is_new: np.ndarray
    ) -> np.ndarray:
        """Return (branches, channels): the mean FWHM over the stretches of those that are new."""
        lines, owners = centrelines.lines, centrelines.lines.owners
        rows = np.flatnonzero(is_new[owners] & (lines.from_ends >= margins[:, owners] - 0.5).all(0))
        counts = np.ceil(np.maximum(lines.lengths, 1) / _STRETCH).astype(int)
        shares = lines.from_ends[0, rows] / (lines.lengths[owners[rows]] + 1e-6)
        stretches = offsets_of(counts)[owners[rows]] + np.int64(shares * counts[owners[rows]])
        firsts, stretches = np.unique(stretches, return_index=True, return_inverse=True)[1:]
        sizes, branches = np.bincount(stretches), owners[rows[firsts]]
        places = lines.points[rows] / steps
        normals = unit_vectors(np.cross(lines.tangents()[rows], (1, 0, 0))) / steps
        drawn = np.bincount(stretches, centrelines.widths[rows]) / sizes + 1
        widest = 2 * drawn + _SLACK
        if self._signs is None:
            self._signs = self._stain.signs(centrelines, steps, self._image)
        result = np.empty((len(lines), len(self._names)))
        for channel in range(len(self._names)):
            guesses, widths = drawn.copy(), np.full(len(sizes), np.nan)
            is_open = np.ones(len(sizes), bool)
            for _ in range(_MOST_PASSES):
                gaps, chosen = (2 * guesses + _BEYOND) / _HALF, is_open[stretches]
                strides = normals[chosen] * gaps[stretches[chosen], None]
                numbers = (np.cumsum(is_open) - 1)[stretches[chosen]]
                means, errors = _profiles(self._image, channel, places[chosen], strides, numbers)
                found = _full_widths(
                    self._signs[channel] * means, errors, (guesses / gaps)[is_open]
                )
                widths[is_open] = found * gaps[is_open]
                is_open &= np.abs(np.log(widths / guesses)) > np.log(_SETTLED)
                guesses[is_open] = np.minimum(widths, widest)[is_open]
                if not is_open.any():
                    break
            widths[widths > widest] = np.nan
            weights = sizes * np.isfinite(widths)
            totals = np.bincount(branches, weights, len(lines))
            sums = np.bincount(branches, weights * np.nan_to_num(widths), len(lines))
            result[:, channel] = sums / np.where(totals > 0, totals, np.nan)
        return result


def _profiles(
    image: Volume, channel: int, places: np.ndarray, strides: np.ndarray, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Average the profiles through `places` (N, 3) that share one of the `numbers`, from 0.

    A profile's samples are its `strides` (N, 3) apart, in pixel indices. Returns the means
    (count, samples), NaN where the image has no data, and their standard errors (count,).
    """
    sums = np.zeros((numbers.max(initial=-1) + 1, 2 * _HALF + 1, 3))
    pixels = nearest_pixels(places, image.shape)
    for window in block_windows(image.shape):
        if not (is_in := within(pixels, window)).any():
            continue
        halo = int(_HALF * np.abs(strides[is_in]).max()) + 4
        outer = window_around(pixels[is_in], image.shape, (0, halo, halo))
        block, valid = image.read(outer)
        values = np.where(valid, block[channel].astype(np.float32), np.float32(np.nan))
        _add_profiles(
            values, places[is_in] - corner_of(outer), strides[is_in], numbers[is_in], sums
        )
    counts = np.where(sums[..., 0] > 0, sums[..., 0], np.nan)
    means = sums[..., 1] / counts
    variances = np.maximum(sums[..., 2] / counts - means**2, 0) / np.maximum(counts - 1, 1)
    # From the quieter side, since the other may hold a neighbour.
    return means, np.sqrt(np.fmin(variances[:, 0], variances[:, -1]))


@compiled_exactly
def _add_profiles(
    values: np.ndarray,
    places: np.ndarray,
    strides: np.ndarray,
    numbers: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the count, value and square of each sample to `sums` (count, samples, 3).

    A value is taken relative to its profile's middle, so that shading along a line is no noise.
    """
    for point in range(len(places)):
        plane = values[min(max(round(places[point, 0]), 0), len(values) - 1)]
        y, x, totals = places[point, 1], places[point, 2], sums[numbers[point]]
        middle = _interpolated(plane, y, x)
        for sample in range(2 * _HALF + 1):
            down = (sample - _HALF) * strides[point, 1]
            across = (sample - _HALF) * strides[point, 2]
            value = _interpolated(plane, y + down, x + across) - middle
            if np.isfinite(value):
                totals[sample, 0] += 1
                totals[sample, 1] += value
                totals[sample, 2] += value**2


@compiled_exactly
def _interpolated(plane: np.ndarray, y: float, x: float) -> np.float32:
    """Return the cubic value at a place, or NaN outside. A linear one would widen thin lines."""
    bottom, right = plane.shape[0] - 1, plane.shape[1] - 1
    if not (0 <= y <= bottom and 0 <= x <= right):
        return np.float32(np.nan)
    row, column, value = int(y), int(x), 0.0
    down, (a, b, c, d) = _cubic(y - row), _cubic(x - column)
    before, after, last = max(column - 1, 0), min(column + 1, right), min(column + 2, right)
    for tap in range(4):
        at = min(max(row + tap - 1, 0), bottom)
        left = a * plane[at, before] + b * plane[at, column]
        value += down[tap] * (left + c * plane[at, after] + d * plane[at, last])
    return np.float32(value)  # rounded, so that an even image is even


@compiled_exactly
def _cubic(t: float) -> tuple[float, float, float, float]:
    """Return Catmull and Rom's weights of four pixels, at `t` of the way between the middle two."""
    s = 1 - t
    return -t * s * s / 2, s + t * s * (1 - 1.5 * t), t + t * s * (1 - 1.5 * s), -t * t * s / 2


@compiled_exactly
def _full_widths(profiles: np.ndarray, errors: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """Return the FWHM of each of the bright `profiles`, in samples as the `guesses` are, or NaN."""
    widths = np.empty(len(profiles))
    for index in range(len(profiles)):
        profile, guess, core = profiles[index], guesses[index], int(guesses[index] / 2) + 1
        top = _HALF - core + np.argmax(profile[_HALF - core : _HALF + core + 1])
        peak = (_PARABOLA * profile[top - 3 : top + 4]).sum()
        right = _edge(profile[_HALF:], guess, peak, errors[index])
        widths[index] = right + _edge(profile[_HALF::-1], guess, peak, errors[index])
    return widths


@compiled_exactly
def _edge(side: np.ndarray, guess: float, peak: float, error: float) -> float:
    """Return where one `side` of a profile falls halfway from the `peak` to its ground, or NaN.

    The search starts at the side's own top, so that a hollow vessel has its outer width.
    """
    outer = side[int(1.25 * guess) + 1 :]
    outer = outer[np.isfinite(outer)]
    if not len(outer):
        return np.nan
    ground, valley = np.median(outer), np.nanmin(side[int(guess / 2) :])
    if ground - valley > (peak - valley) / 4 + _SURE * error:
        ground = valley  # a neighbour runs beside the line
    if not peak - ground > _SURE * error:
        return np.nan
    level = (peak + ground) / 2
    for at in range(np.argmax(side[: int(guess / 2) + 2]), _HALF):
        if side[at] >= level > side[at + 1]:
            return at + (side[at] - level) / (side[at] - side[at + 1])
    return np.nan
