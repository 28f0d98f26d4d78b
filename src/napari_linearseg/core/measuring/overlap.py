"""clDice (Shit et al., 2021): how much of each mask's centreline lies inside the other mask."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..image import Image
from ..labels import STRUCTURE, UNLABELLED
from ..volume import Layout, volumes

CENTRELINE_SCORES = ("cldice", "centreline_precision", "centreline_recall")


@dataclass(frozen=True)
class Overlap:
    """Centreline pixels: `marked` of the mask, of which `right` are in the truth, and `true` of
    the truth, of which `found` are in the mask. A ratio of 0 to 0 is NaN.
    """

    marked: int = 0
    right: int = 0
    true: int = 0
    found: int = 0

    @classmethod
    def of(cls, mask: np.ndarray, labels: np.ndarray, image: Image, layout: Layout) -> Overlap:
        """`mask` and `labels` are on the image's grid. Unlabelled pixels are not counted."""
        grid = Image(labels, image.grid_axes)
        parts = []
        for volume in volumes(grid, Layout("ZYX"[-layout.ndim :], (0,))):
            own, marks = volume.take(mask), volume.take(labels)
            truth, ours = marks == STRUCTURE, _centreline(own, image) & (marks != UNLABELLED)
            theirs = _centreline(truth, image)
            counts = map(np.count_nonzero, (ours, ours & truth, theirs, theirs & own))
            parts.append(cls(*map(int, counts)))
        return cls.pooled(parts)

    @classmethod
    def pooled(cls, parts: Iterable[Overlap]) -> Overlap:
        return cls(*map(sum, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def scores(self) -> dict[str, float]:
        precision = self.right / self.marked if self.marked else math.nan
        recall = self.found / self.true if self.true else math.nan
        cldice = 0.0 if self.marked or self.true else math.nan
        if precision + recall > 0:
            cldice = 2 * precision * recall / (precision + recall)
        return dict(zip(CENTRELINE_SCORES, (cldice, precision, recall), strict=True))


def _centreline(mask: np.ndarray, image: Image) -> np.ndarray:
    """In a plane it is scikit-image's, as in the paper, so that scores can be compared."""
    from skimage.morphology import skeletonize

    if len(mask) == 1:
        return skeletonize(mask[0])[None]
    from .solid import Solid
    from .thinning import thin

    steps = np.array(image.spacing if len(image.spacing or ()) == 3 else (1.0, 1.0, 1.0))
    return thin(Solid(mask, steps / steps.min()).filled())
