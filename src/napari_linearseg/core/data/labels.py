"""What the values in truth, scribbles and masks mean."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..errors import require
from .arrays import Array, blocks, broadcast, mapped, reshaped
from .image import Image

UNLABELLED, STRUCTURE, BACKGROUND = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Example:
    """An image to learn from or to score on. The arrays have the image's `grid_shape`.

    `truth` is dense (0 is background), and `scribbles` are sparse (0 unlabelled, 1 structure,
    2 background). An image with no labels still teaches filters. The `field_of_view` was drawn by
    someone, unless it `is_field_found` in the image itself.
    """

    image: Image
    truth: Array | None = None
    scribbles: Array | None = None
    field_of_view: Array | None = None
    is_field_found: bool = False

    def labels(self) -> Array | None:
        """Either kind as uint8 in the scribbles' values, lazily if they are large; or None."""
        if self.truth is not None:
            return mapped(_dense, mask_from(self.image.on_grid(self.truth, "truth")))
        if self.scribbles is None:
            return None
        scribbles = self.image.on_grid(self.scribbles, "scribbles")
        return mapped(partial(_checked, self.image.name), scribbles)


def mask_from(drawing: Array) -> Array:
    """Where a drawing is set: 0 is background, and soft edges are cut at half height.

    Low values are soft edges when they hug the high ones. Otherwise they number separate
    objects, as in a labels layer, and every one counts. The block with most of them decides.
    """
    if drawing.dtype == bool:
        return drawing
    drawn = (block[block > 0] for block in blocks(drawing))
    extremes = [(values.min(), values.max()) for values in drawn if values.size]
    half = np.max(extremes, initial=0) / 2
    if extremes and np.min(extremes) < half:
        from scipy import ndimage

        block = max(blocks(drawing), key=lambda b: np.count_nonzero((b > 0) & (b < half)))
        low = (block > 0) & (block < half)
        # JPEG ringing spreads over a block of 8 pixels, but is faint.
        size = 15 if np.median(block[low]) < half / 8 else 5
        if ndimage.maximum_filter(block >= half, size)[low].mean() > 0.8:
            return mapped(partial(np.less_equal, half), drawing)
    return mapped(partial(np.less, 0), drawing)


def field_on_grid(image: Image, field_of_view: Array | None) -> Array | None:
    """Where the field of view and the file's `has_data` agree, in the image's `grid_shape`.

    One plane serves every plane. None stands for everywhere.
    """
    plane, fitted = tuple(image.length(a) if a in "YX" else 1 for a in image.grid_axes), []
    for part in (part for part in (field_of_view, image.has_data) if part is not None):
        if [n for n in part.shape if n > 1] == [n for n in plane if n > 1]:
            fitted.append(broadcast(reshaped(mask_from(part), plane), image.grid_shape))
        else:
            fitted.append(mask_from(image.on_grid(part, "mask")))
    return mapped(np.logical_and, *fitted) if len(fitted) > 1 else next(iter(fitted), None)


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


def skeleton_of(mask: np.ndarray) -> np.ndarray:
    """scikit-image's, for (Z, Y, X). One plane is thinned as a plane."""
    from skimage.morphology import skeletonize

    return skeletonize(mask[0])[None] if len(mask) == 1 else skeletonize(mask)
