"""Normalising an image, and hiding the edge of its field of view."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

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
# The logarithm turns linear within this many deviations of the darkest values.
_PLANE_KNEE, _STACK_KNEE = 0.5, 0.2


@dataclass(frozen=True, eq=False)
class Statistics:
    """The mean and standard deviation of each channel of a whole volume, inside its mask.

    Light fades with depth by a factor, which a logarithm makes a mere offset. So a stack is read
    as asinh((x - floor) / knee), with a `floor` and a `knee` for each channel. So is a plane that
    `is_logarithmic`, whose lines differ in brightness by such factors.
    """

    mean: np.ndarray
    deviation: np.ndarray
    floor: np.ndarray | None = None
    knee: np.ndarray | None = None

    @classmethod
    def of(cls, volume: Volume) -> Statistics:
        if volume.shape[0] > 1:
            return cls.among(_inside(volume), _STACK_KNEE)
        return cls.among(_inside(volume), _PLANE_KNEE if volume.is_logarithmic else None)

    @classmethod
    def among(cls, channels: list[np.ndarray], share: float | None) -> Statistics:
        """Linear, or with a knee at that `share` of the deviation."""
        linear = cls(*_moments(channels))
        if share is None or linear.is_constant:
            return linear
        floor = np.array([np.quantile(c, 0.01, method="lower") for c in channels], float)
        knee = np.where(linear.deviation > 0, share * linear.deviation, 1)
        logarithms = map(_compressed, channels, floor, knee)
        return cls(*_moments(logarithms), floor, knee)

    @property
    def is_constant(self) -> bool:
        return not self.deviation.any()

    def normalise(self, pixels: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Any window of the volume at zero mean and unit variance, filled outside `valid`."""
        result = np.zeros(pixels.shape, np.float32)
        inner = valid if valid.all() else _without_rim(valid)
        for channel in np.flatnonzero(self.deviation):
            values = pixels[channel]
            if self.floor is not None and self.knee is not None:
                values = _compressed(values, self.floor[channel], self.knee[channel])
            exact = _exact_type(values)
            centred = values - exact(self.mean[channel])
            np.divide(centred, exact(self.deviation[channel]), out=result[channel], where=inner)
        return (result if valid.all() else fill_outside(result, inner)), valid


@dataclass(frozen=True, eq=False)
class Survey:
    """A plane's skewness, and from the same reading its statistics either way."""

    skewness: float
    linear: Statistics
    logarithmic: Statistics

    @classmethod
    def of(cls, plane: Volume) -> Survey:
        channels = _inside(plane)
        linear = Statistics.among(channels, None)
        standard = [
            (values[:: (len(values) >> 18) | 1] - mean) / deviation
            for values, mean, deviation in zip(channels, linear.mean, linear.deviation, strict=True)
            if deviation
        ]
        skewness = float(np.mean([np.mean(z * z * z) for z in standard] or [0]))
        return cls(skewness, linear, Statistics.among(channels, _PLANE_KNEE))


def _inside(volume: Volume) -> list[np.ndarray]:
    blocks = (volume.read(window) for window in _measured_windows(volume.shape))
    inside = [[channel[valid] for channel in pixels] for pixels, valid in blocks]
    return [np.concatenate(parts) for parts in zip(*inside, strict=True)]


def _moments(channels: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    moments = [
        (c.mean(dtype=float), c.std(dtype=float)) if c.size and c.min() < c.max() else (0, 0)
        for c in channels
    ]
    mean, deviation = np.array(moments, float).T
    return mean, deviation


def _compressed(values: np.ndarray, floor: float, knee: float) -> np.ndarray:
    exact = _exact_type(values)
    with np.errstate(over="ignore"):  # only in pixels that are not valid
        result = (values - exact(floor)) / exact(knee)
    return np.arcsinh(result, out=result)


def _exact_type(values: np.ndarray) -> Any:
    """Wide types are centred before they are rounded to float32."""
    return np.result_type(values.dtype, np.float32).type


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
