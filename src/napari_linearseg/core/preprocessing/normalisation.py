"""Normalising an image, and hiding the edge of its field of view."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..data.tiling import Window, surround
from ..data.volume import WHOLE, Volume
from ..errors import require
from .pyramid import MAX_LEVELS, Stride, expand, gaussian_levels, plan_strides, reach

_BLOCK = (8, 256, 256)


@dataclass(frozen=True)
class Normalisation:
    """How a model reads an image. It is stored with the model.

    Each channel gets zero mean and unit variance, as measured on at most `measured_pixels`.

    Light fades with depth by a factor, and lines differ in brightness by factors, which a
    logarithm makes mere offsets. So where there is a knee, x is first read as
    `curve`((x - floor) / (knee × deviation)), with the floor at `floor_quantile`.

    A field of view fades over a few pixels, which would look like a line. So its `rim` and the
    outside are filled from a pyramid of `fill_levels`.

    Pixel sizes within `zoom_tolerance` of the model's count as the same: training zooms its
    patches by more, and resampling would only blur.
    """

    plane_knee: float | None = None
    stack_knee: float | None = 0.2
    curve: Literal["asinh"] = "asinh"
    floor_quantile: float = 0.01
    measured_pixels: int = 2**24
    rim: int = 4
    fill_levels: int = 6
    zoom_tolerance: float = 1.05

    def __post_init__(self) -> None:
        require(
            all(knee is None or 1e-6 < knee < 1e6 for knee in (self.plane_knee, self.stack_knee))
            and 0 <= self.floor_quantile <= 1
            and math.prod(_BLOCK) <= self.measured_pixels <= 2**28
            and 1 <= self.rim <= 64
            and 1 <= self.fill_levels <= MAX_LEVELS
            and self.zoom_tolerance >= 1,
            "A setting of the normalisation is out of range.",
        )


@dataclass(frozen=True, eq=False)
class Statistics:
    """For each channel of a whole volume, inside its field of view."""

    mean: np.ndarray
    deviation: np.ndarray
    floor: np.ndarray | None = None
    knee: np.ndarray | None = None

    @classmethod
    def of(cls, volume: Volume, rule: Normalisation) -> Statistics:
        channels = _inside(volume, rule.measured_pixels)
        linear = cls(*_moments(channels))
        share = rule.stack_knee if volume.shape[0] > 1 else rule.plane_knee
        if share is None or not linear.deviation.any():
            return linear
        floor = np.array(
            [np.quantile(c, rule.floor_quantile, method="lower") for c in channels], float
        )
        knee = np.where(linear.deviation > 0, share * linear.deviation, 1)
        return cls(*_moments(map(_compressed, channels, floor, knee)), floor, knee)

    def standardised(self, pixels: np.ndarray, where: np.ndarray) -> np.ndarray:
        """float32, and 0 but for `where`."""
        result = np.zeros(pixels.shape, np.float32)
        for channel in np.flatnonzero(self.deviation):
            values = pixels[channel]
            if self.floor is not None and self.knee is not None:
                values = _compressed(values, self.floor[channel], self.knee[channel])
            exact = exact_type(values)
            centred = values - exact(self.mean[channel])
            np.divide(centred, exact(self.deviation[channel]), out=result[channel], where=where)
        return result


def normalised(
    volume: Volume, window: Window, rule: Normalisation, statistics: Statistics
) -> tuple[np.ndarray, np.ndarray]:
    """As `Volume.read`, standardised and filled. A window has the values of the whole."""
    strides = plan_strides(rule.fill_levels)
    has_outside = volume.field_of_view is not None or volume.image.may_lack_values
    halo = np.add(reach(strides, (0, 0, 0)), (0, rule.rim, rule.rim)) * has_outside
    outer, inner = surround(window, volume.shape, tuple(halo.tolist()), strides[-1])
    pixels, valid = volume.read(outer)
    if valid.all():
        return statistics.standardised(pixels[:, *inner], valid[inner]), valid[inner]
    trusted = _without_rim(valid, rule.rim)
    filled = _fill_outside(statistics.standardised(pixels, trusted), trusted, strides)
    return np.ascontiguousarray(filled[:, *inner]), valid[inner]


def skewness(volume: Volume) -> float:
    """The mean over the channels that vary."""
    samples = [values[:: (len(values) >> 18) | 1] for values in _inside(volume, 2**21)]
    moments = zip(samples, *_moments(samples), strict=True)
    standard = [(values - mean) / deviation for values, mean, deviation in moments if deviation]
    return float(np.mean([np.mean(z * z * z) for z in standard] or [0]))


def exact_type(values: np.ndarray) -> type[np.floating]:
    """Wide types are centred before they are rounded to float32."""
    return np.result_type(values.dtype, np.float32).type


def _inside(volume: Volume, most: int) -> list[np.ndarray]:
    blocks = map(volume.read, _measured_windows(volume.shape, most))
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
    exact = exact_type(values)
    with np.errstate(over="ignore"):  # only in pixels that are not valid
        result = (values - exact(floor)) / exact(knee)
    return np.arcsinh(result, out=result)


def _fill_outside(pixels: np.ndarray, valid: np.ndarray, strides: tuple[Stride, ...]) -> np.ndarray:
    """Continue each plane smoothly past the edge of `valid`, outside which `pixels` is 0.

    Each pyramid level holds the mean of the valid pixels under it, and takes from the next
    coarser level in so far as there are none. Unlike a nearest-pixel fill, this is local.
    """
    sums = gaussian_levels(pixels, strides)
    weights = gaussian_levels(valid.astype(np.float32), strides)
    filled = sums[-1] / (weights[-1] + 1e-4)
    for level in reversed(range(len(sums) - 1)):
        filled = expand(filled, strides[level], strides[level + 1], sums[level].shape)
        filled *= 1 - weights[level]
        filled += sums[level]
    return filled


def _without_rim(valid: np.ndarray, rim: int) -> np.ndarray:
    inner = valid.copy()
    inner[:, rim:] &= valid[:, :-rim]
    inner[:, :-rim] &= valid[:, rim:]
    inner[:, :, rim:] &= valid[:, :, :-rim]
    inner[:, :, :-rim] &= valid[:, :, rim:]
    return inner


def _measured_windows(shape: tuple[int, ...], pixels: int) -> list[Window]:
    """All of a small volume, and an even grid of blocks in a large one."""
    if math.prod(shape) <= pixels:
        return [WHOLE]
    block = [min(side, length) for side, length in zip(_BLOCK, shape, strict=True)]
    counts = [length // side for side, length in zip(block, shape, strict=True)]
    while math.prod(counts) * math.prod(block) > pixels:
        counts[int(np.argmax(counts))] -= 1
    starts = [
        [int((i + 0.5) * length / count - side / 2) for i in range(count)]
        for side, length, count in zip(block, shape, counts, strict=True)
    ]
    return [
        tuple(slice(start, start + side) for start, side in zip(corner, block, strict=True))
        for corner in itertools.product(*starts)
    ]
