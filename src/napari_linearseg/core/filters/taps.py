"""The pixels that a filter reads, as a list of positions."""

from __future__ import annotations

import numpy as np

from ..errors import require
from .bank import MAX_SIZE


def box(shape: tuple[int, ...]) -> np.ndarray:
    """(taps, 3) positions of every pixel of a (Z, Y, X) filter, from its corner."""
    return np.argwhere(np.ones(shape, bool))


def disc(shape: tuple[int, ...]) -> np.ndarray:
    """Those of `box` that stay inside the filter when it turns about the Z axis."""
    taps, radius = box(shape), shape[-1] // 2
    return taps[np.hypot(taps[:, 1] - radius, taps[:, 2] - radius) <= radius + 0.5]


def radius_of(filters: np.ndarray) -> tuple[int, int, int]:
    z, y, x = (side // 2 for side in filters.shape[-3:])
    return z, y, x


def check_filters(filters: np.ndarray, ndim: int) -> None:
    """`filters` has `ndim` axes, of which the last three are a filter's Z, Y and X."""
    shape = filters.shape
    require(
        len(shape) == ndim
        and filters.size
        and all(side % 2 and side <= MAX_SIZE for side in shape[-3:])
        and shape[-1] == shape[-2]
        and filters.dtype == np.float32
        and np.isfinite(filters).all(),
        f"These are not filters: {filters.dtype} of shape {shape}.",
    )


def size_text(filters: np.ndarray) -> str:
    return "×".join(str(side) for side in filters.shape[-3:] if side > 1)
