"""Choosing the labelled pixels that a classifier is fitted to.

A choice holds, for each crop, the flat indices of its chosen pixels.
"""

from collections.abc import Sequence

import numpy as np

from ..data.drawings import BACKGROUND, STRUCTURE
from ..data.labels import skeleton_of
from ..preprocessing.model_input import Crop

# Background within this many pixels of a structure gives the report's hard negatives. The rim is
# left out: it looks like the structure's own edge, which centreline positives never show.
NEAR, RIM = 20, 3


def draw(pools: Sequence[np.ndarray], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Draw `count` of the pixels set in the boolean `pools`, or all if there are fewer.

    Each is as likely as any other. The result has each pool's flat indices, sorted.
    """
    sizes = np.array([np.count_nonzero(pool) for pool in pools])
    shares = rng.multivariate_hypergeometric(sizes, min(count, sizes.sum()))
    return [
        np.sort(rng.choice(np.flatnonzero(pool), share, replace=False))
        for pool, share in zip(pools, shares, strict=True)
    ]


def natural(crops: Sequence[Crop], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Draw `count` labelled pixels in the classes' own proportion, with at least 5% of each."""
    pools = [[crop.labels == value for crop in crops] for value in (STRUCTURE, BACKGROUND)]
    structure, background = (sum(map(np.count_nonzero, pool)) for pool in pools)
    if structure + background > count:
        structure = round(count * np.clip(structure / (structure + background), 0.05, 0.95))
        background = count - structure
    return joined(draw(pools[0], structure, rng), draw(pools[1], background, rng))


def centrelines(crops: Sequence[Crop], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Draw `count` pixels as the report does: half on centrelines, a quarter near, a quarter far.

    Strokes are not thinned, and their background counts as near.
    """
    from scipy import ndimage

    lines, near, far = [], [], []
    for crop in crops:
        structure, background = crop.labels == STRUCTURE, crop.labels == BACKGROUND
        line, close = structure, background
        if crop.is_dense:
            line = skeleton_of(structure)
            distance = ndimage.distance_transform_edt(~structure)
            close = structure.any() & (distance <= NEAR)
            background &= distance > RIM
        lines.append(line if line.any() else structure)
        near.append(background & close)
        far.append(background & ~close)
    available = sum(map(np.count_nonzero, far))
    hard = draw(near, max(count // 4, count // 2 - available), rng)
    easy = draw(far, count // 2 - sum(map(len, hard)), rng)
    return joined(draw(lines, count // 2, rng), hard, easy)


def labels_at(crops: Sequence[Crop], chosen: Sequence[np.ndarray]) -> np.ndarray:
    """Return the labels of all the `chosen` pixels in a row."""
    pairs = zip(crops, chosen, strict=True)
    return np.concatenate([crop.labels.ravel()[indices] for crop, indices in pairs])


def joined(*choices: list[np.ndarray]) -> list[np.ndarray]:
    """Make one choice of several from the same crops."""
    return [np.sort(np.concatenate(parts)) for parts in zip(*choices, strict=True)]
