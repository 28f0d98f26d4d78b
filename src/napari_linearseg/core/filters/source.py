"""The crops that filters learn from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..pyramid import Stride, gaussian_levels
from .objective import Batch

_BATCH_PIXELS = 2**14
_POOL_PIXELS = 2**21


def crop_batches(
    images: Sequence[tuple[np.ndarray, np.ndarray]],
    shape: tuple[int, ...],
    strides: tuple[Stride, ...],
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """Endless batches for filters of `shape`, from pairs of (C, Z, Y, X) pixels and their mask.

    Crops come from every channel and pyramid level alike. They are high-passed, since smooth
    shading would otherwise take up the filters, and have unit variance on each level. The outside
    has no weight.
    """
    from scipy import ndimage

    size = [max(3 * side + 1, 32) for side in shape]
    size[0] = 1 if shape[0] == 1 else 2 * shape[0] + 2
    sigma = [0, *(side / 4 if side > 1 else 0 for side in shape)]
    share = _POOL_PIXELS // (int(np.prod(size)) * len(strides) * len(images)) + 1
    by_level: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in strides]
    for pixels, valid in images:
        masks = gaussian_levels(valid.astype(np.float32), strides)
        for crops, level, mask in zip(
            by_level, gaussian_levels(pixels, strides), masks, strict=True
        ):
            detail = level - ndimage.gaussian_filter(level, sigma, truncate=2.5)
            crops += _random_crops(detail, mask > 0.5, size, share, rng)
    pool = []
    for crops in filter(None, by_level):
        signals, weights = (np.array(part, np.float32) for part in zip(*crops, strict=True))
        deviation = np.sqrt((signals**2 * weights).sum() / weights.sum())
        pool.append((signals / max(deviation, 1e-6), weights))
    signals, weights = (np.concatenate(part) for part in zip(*pool, strict=True))
    count = max(4, _BATCH_PIXELS // signals[0].size)
    # Flat crops teach little, so a crop is drawn in proportion to its energy, up to a cap.
    energy = (signals**2 * weights).sum(axis=(1, 2, 3), dtype=float) + 1e-9
    energy = np.minimum(energy, 5 * energy.mean())
    while True:
        chosen = rng.choice(len(signals), count, p=energy / energy.sum())
        yield Batch(signals[chosen], weights[chosen])


def _random_crops(
    detail: np.ndarray, valid: np.ndarray, size: list[int], count: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    inside = np.flatnonzero(valid)
    if not len(inside):
        return []
    missing = [(0, max(0, side - length)) for side, length in zip(size, valid.shape, strict=True)]
    centres = np.transpose(np.unravel_index(rng.choice(inside, count), valid.shape))
    detail, valid = np.pad(detail, [(0, 0), *missing]), np.pad(valid, missing)
    corners = np.clip(centres - np.array(size) // 2, 0, np.subtract(valid.shape, size))
    windows = [tuple(map(slice, corner, corner + size)) for corner in corners]
    return [(detail[rng.integers(len(detail))][w].copy(), valid[w].copy()) for w in windows]
