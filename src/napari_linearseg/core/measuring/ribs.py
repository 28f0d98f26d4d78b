"""The spurs that thinning leaves across a flattened vessel, or on the rough side of a thick one.

The ball that fits inside such a body says nothing of how broad it is. So each voxel is given to
the nearest vertex of the skeleton, and a branch is buried as far as its share touches another's.
"""

import numpy as np

from ..runtime.compiled import compiled
from .body.solid import Solid
from .skeleton import Skeleton


def buried_lengths(skeleton: Skeleton, solid: Solid) -> np.ndarray:
    """(2, branches): how far from either end of each branch it last lies against another."""
    branches = skeleton.branches
    labels = np.empty(len(skeleton.points), np.int64)
    labels[skeleton.vertices] = branches.owners
    labels[skeleton.degrees > 2] = -1
    seeds = np.ravel_multi_index(
        tuple(np.rint(skeleton.points / solid.steps).astype(int).T), solid.mask.shape
    )
    is_touching = _touching(solid.mask, solid.steps, seeds, skeleton.points, labels)
    distances = branches.from_ends * is_touching[skeleton.vertices]
    return np.maximum.reduceat(distances, branches.offsets[:-1], axis=1)


@compiled
def _touching(
    mask: np.ndarray, steps: np.ndarray, seeds: np.ndarray, points: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Whether each vertex owns a voxel that shares a face with one of another label.

    Shares grow through the mask, so none reaches across a gap.
    """
    (depth, height, width), voxels = mask.shape, mask.ravel()
    strides, sizes = (height * width, width, 1), (depth, height, width)
    owners, is_touching = np.zeros(mask.size, np.int32), np.zeros(len(points), np.bool_)
    for vertex in range(len(seeds)):
        owners[seeds[vertex]] = vertex + 1
    front = [seed for seed in seeds]  # noqa: C416  # numba has no list(array)
    while front:
        reached = front[:0]
        for voxel in front:
            at = voxel // strides[0], voxel // width % height, voxel % width
            own = owners[voxel] - 1
            for axis in range(3):
                for sign in (-1, 1):
                    beside = voxel + sign * strides[axis]
                    if not (0 <= at[axis] + sign < sizes[axis] and voxels[beside]):
                        continue
                    rival = owners[beside] - 1
                    if rival == own:
                        continue
                    lead = 0.0
                    for other in range(3 if rival >= 0 else 0):
                        place = (at[other] + sign * (other == axis)) * steps[other]
                        lead += (place - points[rival, other]) ** 2
                        lead -= (place - points[own, other]) ** 2
                    if rival < 0 or lead > 1e-6:
                        owners[beside] = own + 1
                        reached.append(beside)
        front = reached
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                voxel, at = (z * height + y) * width + x, (z, y, x)
                if voxels[voxel] and owners[voxel]:
                    own = owners[voxel] - 1
                    for axis in range(3):
                        rival = owners[voxel - strides[axis]] - 1 if at[axis] else -1
                        if rival >= 0 and labels[rival] != labels[own]:
                            is_touching[own] = is_touching[rival] = True
    return is_touching
