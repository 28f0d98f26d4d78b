"""Which part of a mask each branch stands for, and where those parts lie against each other.

The ball that fits in a flattened vessel says nothing of how broad it is. But a spur that thinning
leaves across it has the vessel's territory beside it all the way, and a real branch comes free.
"""

from typing import Any

import numpy as np

from ...data.tiling import nearest_pixels
from ...runtime.compiled import compiled
from ..morphology.binary_image import BinaryImage
from .pixel_graph import Skeleton


class Territories:
    """A Voronoi partition of a mask among the vertices of its skeleton.

    Each voxel belongs to the nearest vertex that can reach it through the mask.
    """

    def __init__(self, skeleton: Skeleton, binary: BinaryImage) -> None:
        # A vertex keeps its number in this first skeleton, from 1. The background is 0.
        self._points, self._steps = np.vstack([np.zeros(3), skeleton.points]), binary.steps
        self._mask, self._owners = binary.mask, np.zeros(binary.mask.shape, np.int32)
        self._owners[self._voxels(skeleton)] = 1 + np.arange(len(skeleton.points))

    def neighbours(self, skeleton: Skeleton) -> np.ndarray:
        """Return each vertex's distance to the farthest vertex of another branch that it borders.

        It is in finest pixels, and 0 if there is none. `skeleton` may have lost vertices since the
        last call, and their voxels are shared out.
        """
        numbers = self._owners[self._voxels(skeleton)]
        labels = np.zeros(len(self._points), np.int64)
        labels[numbers[skeleton.vertices]] = skeleton.branches.owners + 1
        labels[numbers[skeleton.degrees > 2]] = -1
        _share_out(self._mask, self._owners, labels, self._points, self._steps)
        return _borders(self._owners, labels, self._points)[numbers]

    def _voxels(self, skeleton: Skeleton) -> tuple[np.ndarray, ...]:
        return tuple(nearest_pixels(skeleton.points / self._steps, self._mask.shape).T)


_FACES = ((-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1))


@compiled
def _share_out(
    mask: np.ndarray, owners: np.ndarray, labels: np.ndarray, points: np.ndarray, steps: np.ndarray
) -> None:
    """Grow the territories of vertices that have a label over those of the rest."""
    depth, height, width = mask.shape
    front = [_packed(0, 0, 0)][:0]
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                if not (mask[z, y, x] and labels[owners[z, y, x]]):
                    continue
                for dz, dy, dx in _FACES:
                    k, j, i = z + dz, y + dy, x + dx
                    is_inside = 0 <= k < depth and 0 <= j < height and 0 <= i < width
                    if is_inside and mask[k, j, i] and not labels[owners[k, j, i]]:
                        front.append(_packed(z, y, x))
                        break
    while front:
        reached = front[:0]
        for z, y, x in front:
            owner = owners[z, y, x]
            for dz, dy, dx in _FACES:
                k, j, i = z + dz, y + dy, x + dx
                if not (0 <= k < depth and 0 <= j < height and 0 <= i < width and mask[k, j, i]):
                    continue
                rival = owners[k, j, i]
                if rival == owner:
                    continue
                place, lead = (k * steps[0], j * steps[1], i * steps[2]), 0.0
                for axis in range(3):
                    lead += (place[axis] - points[rival, axis]) ** 2
                    lead -= (place[axis] - points[owner, axis]) ** 2
                if lead > 1e-6 or not labels[rival]:
                    owners[k, j, i] = owner
                    reached.append(_packed(k, j, i))
        front = reached


@compiled
def _borders(owners: np.ndarray, labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return each vertex's greatest distance to a bordering vertex of another label."""
    squares = np.zeros(len(points))
    for z in range(owners.shape[0]):
        for y in range(owners.shape[1]):
            for x in range(owners.shape[2]):
                owner = owners[z, y, x]
                if not labels[owner]:
                    continue
                above, behind = owners[max(z - 1, 0), y, x], owners[z, max(y - 1, 0), x]
                for rival in (above, behind, owners[z, y, max(x - 1, 0)]):
                    if labels[rival] and labels[rival] != labels[owner]:
                        square = 0.0
                        for axis in range(3):
                            square += (points[owner, axis] - points[rival, axis]) ** 2
                        squares[owner] = max(squares[owner], square)
                        squares[rival] = max(squares[rival], square)
    return np.sqrt(squares)


@compiled
def _packed(z: int, y: int, x: int) -> tuple[Any, Any, Any]:
    """Return the indices as int32, since a front can hold a good part of the mask."""
    return np.int32(z), np.int32(y), np.int32(x)
