"""Scores of a mask's centrelines: clDice (Shit et al., 2021), and errors of length and forks."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Array
from ..data.drawings import STRUCTURE, UNLABELLED
from ..data.image import Image
from ..data.labels import skeleton_of
from ..data.spacing import spacing_of, steps_of
from ..data.tiling import surround, tiles
from ..data.volume import Layout, volumes
from .curves import ratio

CENTRELINE_SCORES = ("cldice", "centreline_precision", "centreline_recall")
# A larger volume is thinned in tiles, which is exact for lines narrower than the halo.
TILE_PIXELS, HALO = 2**25, (32, 128, 128)


@dataclass(frozen=True)
class Overlap:
    """The counts of centreline pixels from which clDice is worked out.

    The mask has `marked` of them, of which `right` are in the truth. The truth has `true`, of which
    `found` are in the mask.
    """

    marked: int = 0
    right: int = 0
    true: int = 0
    found: int = 0

    @classmethod
    def of(cls, mask: Array, labels: Array, image: Image, layout: Layout) -> Overlap:
        """Count the overlap of a boolean `mask` with `labels`, both on the grid of `image`.

        Unlabelled pixels are not counted. `layout` says whether planes or stacks are thinned.
        """
        grid, parts = Image(labels, image.grid_axes), []
        for volume in volumes(grid, Layout("ZYX"[-layout.ndim :], (0,))):
            for window in tiles(volume.shape, TILE_PIXELS, HALO):
                outer, inner = surround(window, volume.shape, HALO)
                predicted, marks = volume.take(mask, outer), volume.take(labels, outer)
                truth = marks == STRUCTURE
                ours = _centreline(predicted, image) & (marks != UNLABELLED)
                theirs = _centreline(truth, image)
                counted = (ours, ours & truth, theirs, theirs & predicted)
                parts.append(cls(*(int(np.count_nonzero(part[inner])) for part in counted)))
        return cls.pooled(parts)

    @classmethod
    def pooled(cls, parts: Iterable[Overlap]) -> Overlap:
        """Add up the counts of several images."""
        return cls(*map(sum, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def scores(self) -> dict[str, float]:
        """clDice with its precision and recall, by their columns' names.

        A ratio of 0 to 0 is NaN.
        """
        precision, recall = ratio(self.right, self.marked), ratio(self.found, self.true)
        cldice = 0.0 if self.marked or self.true else math.nan
        if precision + recall > 0:
            cldice = 2 * precision * recall / (precision + recall)
        return dict(zip(CENTRELINE_SCORES, (cldice, precision, recall), strict=True))


@dataclass(frozen=True)
class CentrelineErrors:
    """How a mask's centrelines differ from the true ones, as sums over `images`.

    Lengths are in the image's unit. `right` of the mask's `length` lies `within` a distance of the
    true centrelines, and `found` of the `true_length` as near the mask's. Of the `pairs` of true
    points in one piece that both lie near the mask, the mask connects `joined`. The `_misses` add
    up each image's absolute relative error, over the images that it is `_defined` for. `widths` are
    integrals of the width along the centrelines.
    """

    images: int = 0
    within: float = 0
    length: float = 0
    right: float = 0
    true_length: float = 0
    found: float = 0
    junctions: float = 0
    true_junctions: float = 0
    pieces: float = 0
    true_pieces: float = 0
    pairs: float = 0
    joined: float = 0
    length_misses: float = 0
    length_defined: int = 0
    junction_misses: float = 0
    junction_defined: int = 0
    widths: float = 0
    true_widths: float = 0

    @classmethod
    def pooled(cls, parts: Iterable[CentrelineErrors]) -> CentrelineErrors:
        """Add up the sums of several images."""
        return cls(*map(sum, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def scores(self) -> dict[str, float]:
        """The ratios of the sums, by their columns' names. One with nothing to divide by is NaN."""
        width = ratio(self.widths, self.length)
        true_width = ratio(self.true_widths, self.true_length)
        return {
            "line_precision": ratio(self.right, self.length),
            "line_recall": ratio(self.found, self.true_length),
            "within": ratio(self.within, self.images),
            "length_error": ratio(self.length, self.true_length) - 1,
            "junction_error": ratio(self.junctions, self.true_junctions) - 1,
            "absolute_length_error": ratio(self.length_misses, self.length_defined),
            "absolute_junction_error": ratio(self.junction_misses, self.junction_defined),
            "pieces": ratio(self.pieces, self.true_pieces),
            "joined": ratio(self.joined, self.pairs),
            "width_error": ratio(width, true_width) - 1,
        }


def _centreline(mask: np.ndarray, image: Image) -> np.ndarray:
    """Thin `mask` (Z, Y, X).

    A plane is thinned by scikit-image, as in the paper, so scores compare.
    """
    if len(mask) == 1:
        return skeleton_of(mask)
    from ..measuring.morphology.binary_image import BinaryImage
    from ..measuring.morphology.hollows import filled
    from ..measuring.morphology.thinning import thin

    return thin(filled(BinaryImage(mask, steps_of(spacing_of(image)))))
