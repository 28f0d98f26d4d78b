"""Masks and truth that stay on disk."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from .image import Image
from .labels import mask_from
from .lazy import blocks, broadcast, mapped, reshaped


def lazy_mask_from(drawing: Any) -> Any:
    """As `mask_from`, for a drawing that may not fit in memory.

    The block with most low values decides whether they are soft edges.
    """
    if isinstance(drawing, np.ndarray) or drawing.dtype == bool:
        return drawing if drawing.dtype == bool else mask_from(drawing)
    drawn = (block[block > 0] for block in blocks(drawing))
    extremes = [(values.min(), values.max()) for values in drawn if values.size]
    half = np.max(extremes, initial=0) / 2
    if extremes and np.min(extremes) < half:
        block = max(blocks(drawing), key=lambda b: np.count_nonzero((b > 0) & (b < half)))
        if (mask_from(block) != (block > 0)).any():
            return mapped(partial(np.less_equal, half), drawing)
    return mapped(partial(np.less, 0), drawing)


def mask_on_grid(mask: Any, image: Image) -> Any:
    """A field of view as booleans in the image's `grid_shape`. One plane serves every plane."""
    plane = tuple(image.length(axis) if axis in "YX" else 1 for axis in image.grid_axes)
    if [n for n in mask.shape if n > 1] == [n for n in plane if n > 1]:
        return broadcast(reshaped(lazy_mask_from(mask), plane), image.grid_shape)
    return lazy_mask_from(image.on_grid(mask, "mask"))
