"""The one way round in which a mask is measured, however it was turned or flipped.

Thinning has to break ties, as in a line two pixels wide, and no rule for that is symmetric.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from ...data.arrays import block_windows
from ...data.tiling import Window
from .solid import Solid


@dataclass(frozen=True)
class Pose:
    """An array of `shape` is reversed along the axes in `flips`, and then transposed to `order`."""

    shape: tuple[int, ...]
    flips: tuple[int, ...]
    order: tuple[int, ...]

    @classmethod
    def of(cls, solid: Solid) -> Pose:
        """The pose that makes the same array of each turned or flipped copy of `solid`.

        Moments choose, since cropping away background or a small edit seldom changes their order.
        Where they tie, the pixels do.
        """
        mask, shape = solid.mask, solid.mask.shape
        rows = mask.sum(axis=2, dtype=np.uint32)
        profiles = rows.sum(axis=1), rows.sum(axis=0), mask.sum(axis=(0, 1), dtype=np.uint32)
        spreads, skews = zip(*map(_moments, profiles), strict=True)
        ranks = list(zip(-solid.steps, spreads, shape, strict=True))
        # A plane keeps its one Z, and a stack must not become a plane.
        orders = [
            order
            for order in itertools.permutations(range(3))
            if (order[0] == 0 if solid.is_flat else shape[order[0]] > 1)
        ]
        least = min([ranks[axis] for axis in order] for order in orders)
        choices = [
            [skew < 0] if skew or size == 1 or not rows.any() else [False, True]
            for skew, size in zip(skews, shape, strict=True)
        ]
        poses = [
            cls(shape, tuple(itertools.compress(range(3), flipped)), order)
            for order in orders
            if [ranks[axis] for axis in order] == least
            for flipped in itertools.product(*choices)
        ]
        for window in block_windows(poses[0].turned(mask).shape):
            if len(poses) == 1:
                break
            parts = [np.packbits(pose.turned(mask)[window]).tobytes() for pose in poses]
            first = min(parts)
            poses = [pose for pose, part in zip(poses, parts, strict=True) if part == first]
        return poses[0]

    def turned(self, array: np.ndarray) -> np.ndarray:
        """A view of the whole array, or of a window of it."""
        return np.flip(array, self.flips).transpose(self.order)

    def unturned(self, array: np.ndarray) -> np.ndarray:
        return np.flip(array.transpose(np.argsort(self.order)), self.flips)

    def applied(self, solid: Solid) -> Solid:
        return Solid(np.ascontiguousarray(self.turned(solid.mask)), solid.steps[list(self.order)])

    def source(self, window: Window) -> Window:
        """Where a window of the turned array was."""
        parts = []
        for axis, size in enumerate(self.shape):
            start, stop, _ = window[self.order.index(axis)].indices(size)
            is_flipped = axis in self.flips
            parts.append(slice(size - stop, size - start) if is_flipped else slice(start, stop))
        return tuple(parts)

    def restored(self, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Where (N, 3) places in the turned solid were, in one with these `steps`."""
        points, flips = points[:, np.argsort(self.order)], list(self.flips)
        points[:, flips] = (np.subtract(self.shape, 1) * steps)[flips] - points[:, flips]
        return points


def _moments(profile: np.ndarray) -> tuple[int, int]:
    """The second and third central moments, times n² and n³. Python's integers keep ties exact."""
    places = np.flatnonzero(profile)
    counts = profile[places].astype(object)
    n, first, second, third = (int((counts * places.astype(object) ** k).sum()) for k in range(4))
    return n * second - first**2, n * n * third - 3 * n * first * second + 2 * first**3
