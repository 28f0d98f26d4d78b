"""Filter responses on a pyramid, pooled over rotations, so that a few strokes teach every angle."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..parallel import in_parallel, pieces
from ..pyramid import Stride, check_strides, gaussian_levels, mirrored, reach
from .kernels import coordinates, interpolate, patches, pool
from .protocol import Sampler
from .taps import check_filters, disc, radius_of, size_text


@dataclass(frozen=True, eq=False)
class PooledFeatures:
    """For each pyramid level and channel: max_θ and min_θ of f_θ * x for each filter, and x.

    `filters` is (rotations, n, Z, Y, X); only the disc that fits their square is used. Responses
    are compressed by v / sqrt(|v| + 0.1), computed on each level's own grid, and interpolated.
    """

    kind: ClassVar[str] = "pooled"
    filters: np.ndarray
    strides: tuple[Stride, ...]

    def __post_init__(self) -> None:
        check_filters(self.filters, 5)
        check_strides(self.strides)

    @classmethod
    def turning(
        cls, filters: np.ndarray, rotations: int, strides: tuple[Stride, ...]
    ) -> PooledFeatures:
        """From (n, Z, Y, X) filters, each turned about Z and given zero mean and unit norm."""
        from scipy import ndimage

        turned = np.array(
            [
                ndimage.rotate(filters, 360 * r / rotations, (2, 3), False, mode="grid-constant")
                for r in range(rotations)
            ]
        )
        inside = (..., *disc(filters.shape[1:]).T)
        weights = turned[inside] - turned[inside].mean(axis=-1, keepdims=True)
        result = np.zeros_like(turned)
        result[inside] = weights / (np.linalg.norm(weights, axis=-1, keepdims=True) + 1e-12)
        return cls(result, strides)

    @property
    def halo(self) -> tuple[int, ...]:
        return reach(self.strides, radius_of(self.filters))

    @property
    def stride(self) -> tuple[int, ...]:
        return self.strides[-1]

    def feature_count(self, channels: int) -> int:
        return len(self.strides) * channels * (2 * self.filters.shape[1] + 1)

    def describe(self) -> str:
        rotations, count = self.filters.shape[:2]
        return (
            f"{count} filters of {size_text(self.filters)}, pooled over {rotations} rotations, "
            f"at {len(self.strides)} scales"
        )

    def prepare(self, pixels: np.ndarray) -> Sampler:
        rotations, count = self.filters.shape[:2]
        radius, taps = radius_of(self.filters), disc(self.filters.shape[2:])
        flipped = self.filters[..., ::-1, ::-1, ::-1][..., *taps.T].reshape(rotations * count, -1)
        flipped = np.ascontiguousarray(flipped)
        per_channel = 2 * count + 1
        per_level = len(pixels) * per_channel

        def respond(padded: np.ndarray, points: np.ndarray, out: np.ndarray) -> None:
            for index, channel in enumerate(padded):
                values = patches(channel, points, taps)
                pool((flipped @ values).reshape(rotations, count, -1), out, index * per_channel)
                out[:, (index + 1) * per_channel - 1] = values[len(taps) // 2]

        def respond_everywhere(level: np.ndarray) -> np.ndarray:
            padded, (height, width) = mirrored(level, radius), level.shape[-2:]
            rows = np.empty((level[0].size, per_level), np.float32)

            def run(task: slice) -> None:
                points = coordinates(np.arange(task.start, task.stop), height, width)
                for piece in pieces(len(points), 1500):
                    respond(padded, points[piece], rows[task][piece])

            for _ in in_parallel(run, pieces(len(rows), 15000)):
                pass
            return rows.reshape(*level.shape[1:], per_level)

        # The finest level is most of the work and memory, so it is done only where it is asked for.
        finest, (height, width) = mirrored(pixels, radius), pixels.shape[-2:]
        coarse = [respond_everywhere(level) for level in gaussian_levels(pixels, self.strides)[1:]]

        def sample(indices: np.ndarray) -> np.ndarray:
            points = coordinates(indices, height, width)
            features = np.empty((len(points), len(self.strides) * per_level), np.float32)
            respond(finest, points, features)
            for index, level in enumerate(coarse, 1):
                interpolate(level, self.strides[index], points, features, index * per_level)
            return features

        return sample
