"""What the values in truth, scribbles and masks mean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import require
from .image import Image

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
        if self.truth is not None:
            truth = mask_from(self.image.on_grid(self.truth, "truth"))
            return np.where(truth, np.uint8(STRUCTURE), np.uint8(BACKGROUND))
        if self.scribbles is None:
            return None
        scribbles = np.asarray(self.image.on_grid(self.scribbles, "scribbles"))
        stray = scribbles[(scribbles != 0) & (scribbles != 1) & (scribbles != 2)]
        require(
            stray.size == 0,
            f"The scribbles of {self.image.name} hold the value {stray[:1].sum()}. Scribbles are "
            "0 (unlabelled), 1 (structure) and 2 (background); a full drawing is truth.",
        )
        return scribbles.astype(np.uint8)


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


def looks_like_scribbles(labels: np.ndarray) -> bool:
    """Whether labels use the background brush, and no value that scribbles lack."""
    return bool(labels.max(initial=0) == BACKGROUND)
