"""An image with its truth, scribbles and field of view."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from ..errors import require
from .arrays import Array, broadcast, mapped, reshaped
from .drawings import BACKGROUND, STRUCTURE, UNLABELLED, are_strokes, mask_from, meaning_of
from .field_of_view import FieldOfViewRule, find_field_of_view
from .image import Image


@dataclass(frozen=True, eq=False)
class Example:
    """An image to learn from or to score on. The arrays have the image's `grid_shape`.

    `truth` is dense, and `structure` may say which of its values are. `scribbles` are sparse
    (0 unlabelled, 1 structure, 2 background). An image with no labels still teaches filters. The
    `field_of_view` was drawn by someone, unless a `field_rule` made it or chose to have none.
    """

    image: Image
    truth: Array | None = None
    scribbles: Array | None = None
    field_of_view: Array | None = None
    field_rule: FieldOfViewRule | None = None
    structure: str | None = None

    def labels(self) -> Array | None:
        """Either kind as uint8 in the scribbles' values, lazily if they are large; or None."""
        if self.truth is not None:
            truth, name = self.image.on_grid(self.truth, "truth"), f"the truth of {self.image.name}"
            require(
                self.structure or not are_strokes(truth, self.image),
                f"The truth of {self.image.name} looks like scribbles, with 2 on background. "
                "Give it as --scribbles, or else say which values are structure with "
                "--structure (or `structure`), such as 1,2.",
            )
            return mapped(meaning_of(truth, name, self.structure).labels, truth)
        if self.scribbles is None:
            return None
        scribbles = self.image.on_grid(self.scribbles, "scribbles")
        return mapped(partial(_checked, self.image.name), scribbles)

    def with_field(self, rule: FieldOfViewRule) -> Example:
        """With the field of view that `rule` finds, or with none."""
        found = find_field_of_view(self.image, rule.edge) if rule.source == "found" else None
        return replace(self, field_of_view=found, field_rule=rule)


def field_on_grid(image: Image, *fields: Array | None) -> Array | None:
    """Where all `fields` of view and the file's `has_data` agree, in the image's `grid_shape`.

    One plane serves every plane. None stands for everywhere.
    """
    plane, fitted = tuple(image.length(a) if a in "YX" else 1 for a in image.grid_axes), []
    for part in (part for part in (*fields, image.has_data) if part is not None):
        if [n for n in part.shape if n > 1] == [n for n in plane if n > 1]:
            fitted.append(broadcast(reshaped(mask_from(part), plane), image.grid_shape))
        else:
            fitted.append(mask_from(image.on_grid(part, "mask")))
    return reduce(partial(mapped, np.logical_and), fitted) if fitted else None


def _checked(name: str, scribbles: np.ndarray) -> np.ndarray:
    if scribbles.dtype.kind == "f" or scribbles.min() < 0 or scribbles.max() > BACKGROUND:
        stray = scribbles[~np.isin(scribbles, (UNLABELLED, STRUCTURE, BACKGROUND))]
        require(
            stray.size == 0,
            f"The scribbles of {name} hold the value {stray[:1].sum()}. Scribbles are "
            "0 (unlabelled), 1 (structure) and 2 (background); a full drawing is truth.",
        )
    return scribbles.astype(np.uint8)


def binarise(probability: np.ndarray, threshold: float) -> np.ndarray:
    """The mask at `threshold`. Probability 0 marks the outside, which no threshold includes."""
    return probability >= max(np.float32(threshold), np.finfo(np.float32).tiny)


def skeleton_of(mask: np.ndarray) -> np.ndarray:
    """scikit-image's, for (Z, Y, X). One plane is thinned as a plane."""
    from skimage.morphology import skeletonize

    return skeletonize(mask[0])[None] if len(mask) == 1 else skeletonize(mask)
