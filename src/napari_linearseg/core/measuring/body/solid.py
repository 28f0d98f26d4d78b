"""A mask as a body in space, probed with rays."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from ...runtime.compiled import compiled

_SPOKES = 12
_FAR = 1e9


@dataclass(frozen=True, eq=False)
class Solid:
    """The boolean `mask` (Z, Y, X), whose pixels are boxes of `steps`, the least of which is 1."""

    mask: np.ndarray
    steps: np.ndarray

    @property
    def is_flat(self) -> bool:
        return len(self.mask) == 1

    @property
    def coarsest(self) -> float:
        return float(self.steps.max())

    def reach(
        self, origins: np.ndarray, directions: np.ndarray, limit: np.ndarray | float = _FAR
    ) -> np.ndarray:
        """How far each ray runs inside the mask. `origins` are (N, 3), and `directions` unit."""
        rays = np.broadcast_to(directions, origins.shape) / self.steps
        return _reach(self.mask, origins / self.steps, rays, np.full(len(origins), limit, float))

    def radii(self, points: np.ndarray) -> np.ndarray:
        """The distance to the nearest edge, to within a tenth."""
        radii = np.full(len(points), _FAR)
        for offset in itertools.product((-1, 0, 1), repeat=3):
            if any(offset) and not (self.is_flat and offset[0]):
                radii = self.reach(points, np.divide(offset, np.linalg.norm(offset)), radii)
        return radii

    def spokes(self, tangents: np.ndarray) -> list[np.ndarray]:
        """Unit vectors at right angles to each of `tangents`, evenly spread around it."""
        side = np.cross(tangents, (1, 0, 0))
        side[np.linalg.norm(side, axis=1) < 1e-6] = (0, 0, 1)
        side = unit(side)
        if self.is_flat:
            return [side, -side]
        up, angles = np.cross(tangents, side), (np.arange(_SPOKES) + 0.5) * 2 * np.pi / _SPOKES
        return [np.cos(angle) * side + np.sin(angle) * up for angle in angles]

    def sections(
        self, points: np.ndarray, tangents: np.ndarray, radii: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The centres and widths of the cuts across `tangents`.

        In 3D the width is that of a disc of the same area. A ray that runs on for twice the
        rough `radii` has gone down a side branch, and is stopped.
        """
        spokes, power = self.spokes(tangents), 1 if self.is_flat else 2
        shift, size = np.zeros_like(points), np.zeros(len(points))
        for spoke in spokes:
            length = self.reach(points, spoke, 2 * radii + 1.5 * self.coarsest)
            shift += power * length[:, None] * spoke / len(spokes)
            size += length**power / len(spokes)
        return points + shift, 2 * size ** (1 / power)

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """The distance to the image's border."""
        inside = np.minimum(points / self.steps + 0.5, self.mask.shape - points / self.steps - 0.5)
        return (inside * self.steps)[:, int(self.is_flat) :].min(axis=1)


def unit(vectors: np.ndarray) -> np.ndarray:
    """(N, 3) scaled to length 1; those of no length point along X."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > 1e-9, vectors / np.maximum(lengths, 1e-9), (0, 0, 1))


@compiled
def _reach(
    mask: np.ndarray, origins: np.ndarray, rays: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """Step from each pixel's face to the next, so that the mean of many rays has no bias."""
    lengths = np.empty(len(origins))
    at, leaves = np.empty(3, np.int64), np.empty(3)
    for index in range(len(origins)):
        ray, length = rays[index], 0.0
        for axis in range(3):
            at[axis] = np.floor(origins[index, axis] + 0.5)
            face = at[axis] + (0.5 if ray[axis] > 0 else -0.5)
            is_moving = abs(ray[axis]) > 1 / _FAR
            leaves[axis] = (face - origins[index, axis]) / ray[axis] if is_moving else _FAR
        while (
            length < limits[index]
            and 0 <= at[0] < mask.shape[0]
            and 0 <= at[1] < mask.shape[1]
            and 0 <= at[2] < mask.shape[2]
            and mask[at[0], at[1], at[2]]
        ):
            length = min(leaves[0], leaves[1], leaves[2])
            for axis in range(3):
                if leaves[axis] < length + 1e-9:
                    at[axis] += 1 if ray[axis] > 0 else -1
                    leaves[axis] += 1 / abs(ray[axis])
        lengths[index] = min(length, limits[index])
    return lengths
