"""Normalising an image, and hiding the edge of its field of view."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .pyramid import expand, gaussian_levels, plan_strides, reach
from .volume import WHOLE, Volume, Window

_FILL_STRIDES = plan_strides(6)
FILL_STRIDE = _FILL_STRIDES[-1]
# A field of view fades over a few pixels, and masks include them. They would look like a line.
_RIM = 4
FILL_HALO = tuple(np.add(reach(_FILL_STRIDES, (0, 0, 0)), (0, _RIM, _RIM)).tolist())

# A larger volume is measured on an even grid of blocks with about this many pixels in all.
_MEASURED_PIXELS = 2**24
_BLOCK = (8, 256, 256)


@dataclass(frozen=True, eq=False)
class Statistics:
    """The mean and standard deviation of each channel of a whole volume, inside its mask."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, volume: Volume) -> Statistics:
        blocks = (volume.read(window) for window in _measured_windows(volume.shape))
        inside = [[channel[valid] for channel in pixels] for pixels, valid in blocks]
        channels = [np.concatenate(parts) for parts in zip(*inside, strict=True)]
        moments = [
            (c.mean(dtype=float), c.std(dtype=float)) if c.size and c.min() < c.max() else (0, 0)
            for c in channels
        ]
        return cls(*np.array(moments, float).T)

    @property
    def is_constant(self) -> bool:
        return not self.deviation.any()

    def normalise(self, pixels: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Any window of the volume at zero mean and unit variance, filled outside `valid`."""
        result = np.zeros(pixels.shape, np.float32)
        inner = valid if valid.all() else _without_rim(valid)
        # Wide types are centred before they are rounded to float32.
        exact = np.result_type(pixels.dtype, np.float32).type
        for channel in np.flatnonzero(self.deviation):
            centred = pixels[channel] - exact(self.mean[channel])
            np.divide(centred, exact(self.deviation[channel]), out=result[channel], where=inner)
        return (result if valid.all() else fill_outside(result, inner)), valid


def fill_outside(pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Continue each plane smoothly past the edge of `valid`, outside which `pixels` is 0.

    Each pyramid level holds the mean of the valid pixels under it, and takes from the next
    coarser level in so far as there are none. Unlike a nearest-pixel fill, this is local.
    """
    sums = gaussian_levels(pixels, _FILL_STRIDES)
    weights = gaussian_levels(valid.astype(np.float32), _FILL_STRIDES)
    filled = sums[-1] / (weights[-1] + 1e-4)
    for level in reversed(range(len(sums) - 1)):
        filled = expand(filled, _FILL_STRIDES[level], _FILL_STRIDES[level + 1], sums[level].shape)
        filled *= 1 - weights[level]
        filled += sums[level]
    return filled


def _without_rim(valid: np.ndarray) -> np.ndarray:
    inner = valid.copy()
    inner[:, _RIM:] &= valid[:, :-_RIM]
    inner[:, :-_RIM] &= valid[:, _RIM:]
    inner[:, :, _RIM:] &= valid[:, :, :-_RIM]
    inner[:, :, :-_RIM] &= valid[:, :, _RIM:]
    return inner


def _measured_windows(shape: tuple[int, ...]) -> list[Window]:
    if math.prod(shape) <= _MEASURED_PIXELS:
        return [WHOLE]
    block = [min(side, length) for side, length in zip(_BLOCK, shape, strict=True)]
    counts = [length // side for side, length in zip(block, shape, strict=True)]
    while math.prod(counts) * math.prod(block) > _MEASURED_PIXELS:
        counts[int(np.argmax(counts))] -= 1
    starts = [
        [int((i + 0.5) * length / count - side / 2) for i in range(count)]
        for side, length, count in zip(block, shape, counts, strict=True)
    ]
    return [
        tuple(slice(start, start + side) for start, side in zip(corner, block, strict=True))
        for corner in itertools.product(*starts)
    ]
