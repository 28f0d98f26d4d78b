"""One field as a person sees it, and what their strokes make of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..data.drawings import BACKGROUND, STRUCTURE
from ..data.tiling import Window, ends_of, filled_window, nearest_pixels, surround
from ..data.volume import Volume
from ..measuring.centrelines import trace_centrelines
from ..measuring.morphology.binary_image import BinaryImage
from ..measuring.parts import part_of
from ..strokes.obeying import obey
from .fields import Drawing, Grid

# A stroke of STRUCTURE or BACKGROUND stands for a whole line. These two mean only their own pixels.
ADDED, REMOVED = 3, 4
# The values of `Field.outlines`, and how many of its pixels span one of the image's.
LINE, FILL, FRAME, SURROUND, BODY = 1, 2, 3, 4, 5
ZOOM = 3
# A field is shown between these percentiles of its own. So that an empty one is not all noise, they
# are at least this share as far apart as those of a wide neighbourhood.
_PERCENTILES, _LEAST_SPAN, _NEIGHBOURHOOD = (0.5, 99.5), 0.15, (8, 400, 400)
# Strokes are read against the mask alone, so that they act alike whichever model made it.
_SURE = 0.99


@dataclass(frozen=True, eq=False)
class Field:
    """A field at `inner`, with its surround. It holds nothing that tells which image it is from.

    `pixels` are (C, Z, Y, X), and are best shown between their `limits` (C, 2). The other arrays
    are (Z, Y, X), and as in a `Drawing`.
    """

    pixels: np.ndarray
    limits: np.ndarray
    mask: np.ndarray
    valid: np.ndarray
    bodies: np.ndarray
    inner: Window
    steps: np.ndarray
    prune: float

    @classmethod
    def of(cls, image: Volume, drawing: Drawing, index: int) -> Field:
        """Read the field of that `index` from an image and the drawing of its mask."""
        window, inner = Grid.of(image.shape).view(index)
        wide, own = surround(window, image.shape, _NEIGHBOURHOOD)
        pixels = image.read(wide)[0]
        valid = ~drawing.outside.read(wide, bool)
        pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
        seen = pixels[:, *own].copy()
        low, high = np.percentile(seen[:, valid[own]], _PERCENTILES, axis=1)
        least = _LEAST_SPAN * np.ptp(np.percentile(pixels[:, valid], _PERCENTILES, axis=1), axis=0)
        span = np.maximum(high - low, least)
        limits = np.column_stack([low, low + np.where(span > 0, span, 1)])
        mask, bodies = drawing.mask.read(window, bool), drawing.bodies.read(window, bool)
        return cls(seen, limits, mask, valid[own], bodies, inner, drawing.steps, drawing.prune)

    def mended(self, strokes: np.ndarray) -> np.ndarray:
        """Return the mask as `strokes` (Z, Y, X) leave it."""
        lines = np.where(np.isin(strokes, (STRUCTURE, BACKGROUND)), strokes, 0)
        probability = np.where(self.mask, _SURE, 1 - _SURE).astype(np.float32)
        mask = obey(self.mask, probability, self.pixels, lines, valid=self.valid, steps=self.steps)
        return (mask | (strokes == ADDED)) & (strokes != REMOVED) & self.valid

    def errors(self, mended: np.ndarray) -> np.ndarray:
        """Return what the `mended` mask adds to the field's tally, (7,).

        Both masks are traced with the surround and then cut to the field, so whatever the edge of
        the view does to a line, it does to both.
        """
        return self._tally(mended) - self._tally(self.mask)

    def outlines(self, mask: np.ndarray) -> np.ndarray:
        """Draw the edges of `mask` and of the bodies, and the frame, `ZOOM` times along Y and X."""

        def enlarged(area: np.ndarray) -> np.ndarray:
            return area.repeat(ZOOM, axis=1).repeat(ZOOM, axis=2)

        def rim(area: np.ndarray) -> np.ndarray:
            return area & ~ndimage.minimum_filter(area, (1, 3, 3), mode="constant")

        inside = filled_window(self.inner, mask.shape) & self.valid
        inside, lines, bodies = map(enlarged, (inside, mask & ~self.bodies, self.bodies))
        parts = [rim(inside), rim(lines), rim(bodies), lines, ~inside]
        return np.select(parts, [FRAME, LINE, BODY, FILL, SURROUND]).astype(np.uint8)

    def _tally(self, mask: np.ndarray) -> np.ndarray:
        centrelines = trace_centrelines(BinaryImage(mask | self.bodies, self.steps), self.prune)
        if self.bodies.any():
            pixels = nearest_pixels(centrelines.lines.points / self.steps, mask.shape)
            centrelines = part_of(centrelines, ~self.bodies[*pixels.T])
        alone = Grid(tuple(map(np.array, ends_of(self.inner))))
        return alone.tally(centrelines, self.steps, mask, self.valid)[0]
