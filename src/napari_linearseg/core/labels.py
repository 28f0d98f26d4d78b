"""What the values in truth, scribbles and masks mean."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .errors import require
from .image import Image
from .lazy import BLOCK_VALUES, blocks, broadcast, lazy, mapped, reshaped

UNLABELLED, STRUCTURE, BACKGROUND = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Example:
    """An image to learn from or to score on. The arrays have the image's `grid_shape`.

    `truth` is dense (0 is background), `scribbles` are sparse (0 unlabelled, 1 structure,
    2 background), and `mask` is the field of view. An image with no labels still teaches filters.
    """

    image: Image
    truth: Any = None
    scribbles: Any = None
    mask: Any = None

    def labels(self) -> np.ndarray | None:
        """Either kind of label as uint8 in the scribbles' values, or None if there are none."""
        labels = self.lazy_labels()
        return None if labels is None else np.asarray(labels)

    def lazy_labels(self) -> Any:
        """As `labels`, worked out only where they are sliced."""
        if self.truth is not None:
            return mapped(_dense, lazy(lazy_mask_from(self.image.on_grid(self.truth, "truth"))))
        if self.scribbles is None:
            return None
        scribbles = lazy(self.image.on_grid(self.scribbles, "scribbles"))
        return mapped(partial(_checked, self.image.name), scribbles)


def mask_from(drawing: Any) -> np.ndarray:
    """Where a drawing is set: 0 is background, and soft edges are cut at half height.

    Low values are soft edges when they hug the high ones. Otherwise they number separate
    objects, as in a labels layer, and every one counts.
    """
    values = np.asarray(drawing)
    if values.dtype == bool:
        return values
    drawn = values > 0
    if not drawn.any():
        return drawn
    high = values >= np.nanmax(values) / 2
    low = drawn & ~high
    if not low.any():
        return high
    from scipy import ndimage

    # JPEG ringing spreads over a block of 8 pixels, but is faint.
    is_faint = np.median(values[low]) < np.nanmax(values) / 16
    near_high = ndimage.maximum_filter(high, size=15 if is_faint else 5)
    return high if near_high[low].mean() > 0.8 else drawn


def lazy_mask_from(drawing: Any) -> Any:
    """As `mask_from`, for a drawing that may not fit in memory.

    The block with most low values decides whether they are soft edges.
    """
    if drawing.dtype == bool:
        return drawing
    if isinstance(drawing, np.ndarray) and drawing.size <= BLOCK_VALUES:
        return mask_from(drawing)
    drawn = (block[block > 0] for block in blocks(drawing))
    extremes = [(values.min(), values.max()) for values in drawn if values.size]
    half = np.max(extremes, initial=0) / 2
    if extremes and np.min(extremes) < half:
        block = max(blocks(drawing), key=lambda b: np.count_nonzero((b > 0) & (b < half)))
        if (mask_from(block) != (block > 0)).any():
            return mapped(partial(np.less_equal, half), lazy(drawing))
    return mapped(partial(np.less, 0), lazy(drawing))


def mask_on_grid(mask: Any, image: Image) -> Any:
    """A field of view as booleans in the image's `grid_shape`. One plane serves every plane."""
    plane = tuple(image.length(axis) if axis in "YX" else 1 for axis in image.grid_axes)
    if [n for n in mask.shape if n > 1] == [n for n in plane if n > 1]:
        return broadcast(reshaped(lazy_mask_from(mask), plane), image.grid_shape)
    return lazy_mask_from(image.on_grid(mask, "mask"))


def looks_like_scribbles(labels: np.ndarray) -> bool:
    """Whether labels use the background brush, and no value that scribbles lack."""
    return bool(labels.max(initial=0) == BACKGROUND)


def _dense(truth: np.ndarray) -> np.ndarray:
    return np.where(truth, np.uint8(STRUCTURE), np.uint8(BACKGROUND))


def _checked(name: str, scribbles: np.ndarray) -> np.ndarray:
    if scribbles.dtype.kind == "f" or scribbles.min() < 0 or scribbles.max() > BACKGROUND:
        stray = scribbles[~np.isin(scribbles, (UNLABELLED, STRUCTURE, BACKGROUND))]
        require(
            stray.size == 0,
            f"The scribbles of {name} hold the value {stray[:1].sum()}. Scribbles are "
            "0 (unlabelled), 1 (structure) and 2 (background); a full drawing is truth.",
        )
    return scribbles.astype(np.uint8)
