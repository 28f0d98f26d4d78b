"""Context features: filters on a pyramid, turned to lie along the structure found so far."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..errors import require
from ..pyramid import Stride, check_strides, expand, gaussian_levels, mirrored, reach, shrink
from .kernels import coordinates, interpolate, turned_patches
from .taps import check_filters, disc, radius_of, size_text

_MAX_ZOOM = 1.25
# A line's direction is known only up to a half turn. The frame flips at this doubled angle, which
# is chosen so that no grid-aligned line sits on it, where rounding would decide.
_SEAM = 0.3


@dataclass(frozen=True, eq=False)
class SteeredFeatures:
    """For each pyramid level and channel, the products of filters with the pixel's turned patch.

    `filters` is (levels, channels, n, Z, Y, X); only the disc that fits their square is used. The
    last channel holds the scores so far, and each patch is turned about Z so that their structure
    runs along X. The classifier then learns one orientation instead of all.
    """

    kind: ClassVar[str] = "steered"
    filters: np.ndarray
    strides: tuple[Stride, ...]

    def __post_init__(self) -> None:
        check_filters(self.filters, 6)
        check_strides(self.strides)
        require(len(self.filters) == len(self.strides), "Each scale needs its filters.")

    @property
    def margin(self) -> tuple[int, int, int]:
        depth, radius, _ = radius_of(self.filters)
        turned = math.ceil((radius + 0.5) * _MAX_ZOOM) + 1
        return depth, turned, turned

    @property
    def halo(self) -> tuple[int, ...]:
        depth, radius, _ = radius_of(self.filters)
        return reach(self.strides, (depth, max(radius, 2) + 1, max(radius, 2) + 1))

    @property
    def stride(self) -> tuple[int, ...]:
        return self.strides[-1]

    def feature_count(self, channels: int) -> int:
        require(channels == self.filters.shape[1], "Each channel needs its filters.")
        return math.prod(self.filters.shape[:3])

    def describe(self) -> str:
        return (
            f"{self.filters.shape[2]} filters of {size_text(self.filters)} on the image and the "
            f"scores so far, turned along the structure, at {len(self.strides)} scales"
        )

    def prepare(self, pixels: np.ndarray) -> SteeredSampler:
        self.feature_count(len(pixels))
        return SteeredSampler(self, pixels)


class SteeredSampler:
    def __init__(self, extractor: SteeredFeatures, pixels: np.ndarray) -> None:
        self._extractor, self._plane = extractor, pixels.shape[-2:]
        levels = gaussian_levels(pixels, extractor.strides)
        self._levels = [np.stack(list(mirrored(lv, extractor.margin)), axis=-1) for lv in levels]
        self._tensor_stride, self._tensor = _direction_field(
            [level[-1] for level in levels], extractor.strides
        )
        taps = disc(extractor.filters.shape[3:])
        self._weights = np.ascontiguousarray(extractor.filters[..., *taps.T].swapaxes(2, 3))
        self._taps = np.ascontiguousarray((taps - radius_of(extractor.filters)).T, np.float32)

    def __call__(
        self, indices: np.ndarray, jitter: np.random.Generator | None = None
    ) -> np.ndarray:
        """With `jitter`, each patch is also mirrored, turned a little and zoomed at random."""
        extractor, count = self._extractor, len(indices)
        points = coordinates(indices, *self._plane)
        frames = self._frames(points, jitter)
        levels, channels, _, filters = self._weights.shape
        features = np.empty((count, levels, channels, filters), np.float32)
        for index, (level, stride) in enumerate(zip(self._levels, extractor.strides, strict=True)):
            values = turned_patches(level, extractor.margin, stride, points, frames, self._taps)
            for c in range(channels):
                np.matmul(values[:, c], self._weights[index, c], out=features[:, index, c])
        return features.reshape(count, -1)

    def _frames(self, points: np.ndarray, jitter: np.random.Generator | None) -> np.ndarray:
        """(n, 2, 2): the columns are the steps across and along the structure, as (y, x)."""
        tensor = np.empty((len(points), 2), np.float32)
        interpolate(self._tensor, self._tensor_stride, points, tensor, 0)
        doubled = np.nan_to_num(np.arctan2(tensor[:, 1], tensor[:, 0]))
        angle = np.where(doubled < _SEAM - np.pi, doubled + 2 * np.pi, doubled) / 2
        if jitter is not None:
            angle += jitter.normal(0, 0.1, len(points))
        cos, sin = np.cos(angle), np.sin(angle)
        frames = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
        if jitter is not None:
            zoom = _MAX_ZOOM ** jitter.uniform(-0.7, 0.7, (len(points), 1, 1))
            frames *= zoom * jitter.choice([-1, 1], (len(points), 1, 2))
        return frames


def _direction_field(
    levels: list[np.ndarray], strides: tuple[Stride, ...]
) -> tuple[Stride, np.ndarray]:
    """The structure tensor's (g_y² - g_x², 2 g_y g_x), summed over the coarse levels.

    Its angle is twice that of the normal to the structure. Returns its stride and (Z, Y, X, 2).
    """
    first = min(1, len(levels) - 1)
    total = None
    for index in reversed(range(first, max(first + 1, len(levels) - 1))):
        padded = mirrored(levels[index], (0, 1, 1))
        along_y = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
        along_x = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
        tensor = np.stack([along_y**2 - along_x**2, 2 * along_y * along_x])
        fine, coarse = strides[index], strides[min(index + 1, len(levels) - 1)]
        smooth = shrink(tensor, fine, coarse)
        total = expand(smooth if total is None else smooth + total, fine, coarse, tensor.shape)
    assert total is not None
    return strides[first], np.stack(list(total), axis=-1)
