"""The small fields of a plane or stack, and how much line each holds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..data.tiling import Window, nearest_pixels, surround
from ..data.volume import Volume
from ..measuring.centrelines import Centrelines
from ..measuring.measurement import Measurement
from ..measuring.morphology.runs import Runs

# The columns of a tally. All add up over fields, and lengths are in finest pixels. WIDTH is the
# integral of the width along the centrelines. COVERED and VALID count the pixels in the mask and in
# the field of view. The last two only tell where errors are likely: ENDS counts free ends of lines,
# and UNMARKED is about how many pixels off the mask stand out as its lines do.
LENGTH, WIDTH, JUNCTIONS, COVERED, VALID, ENDS, UNMARKED = range(7)
# In pixels: the sides of the boxes whose means differ by the contrast, and of a line's halo.
_FINE, _COARSE, _HALO = (1, 3, 3), (1, 31, 31), (3, 7, 7)
# In pixels along Z, Y and X: a field in a plane, one in a stack, and what is shown around either.
_PLANE_SIDES, _STACK_SIDES, _SURROUND = (1, 96, 96), (16, 64, 64), (4, 32, 32)


@dataclass(frozen=True, eq=False)
class Grid:
    """Boxes between the `edges` along Z, Y and X, which are numbered in the order of the pixels."""

    edges: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> Grid:
        """Cut a plane or stack of `shape` (Z, Y, X) into fields of one size, with no slivers."""
        sides = _STACK_SIDES if shape[0] > 1 else _PLANE_SIDES
        counts = (max(1, round(length / side)) for length, side in zip(shape, sides, strict=True))
        return cls(tuple(np.arange(n + 1) * own // n for n, own in zip(counts, shape, strict=True)))

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of fields along each axis."""
        return tuple(len(edges) - 1 for edges in self.edges)

    @property
    def windows(self) -> list[Window]:
        """The pixels of each field."""
        return list(map(self.window, range(np.prod(self.counts))))

    def window(self, index: int) -> Window:
        """Return the pixels of a field."""
        places = zip(self.edges, np.unravel_index(index, self.counts), strict=True)
        return tuple(slice(int(edges[at]), int(edges[at + 1])) for edges, at in places)

    def view(self, index: int) -> tuple[Window, Window]:
        """Return the window of a field with its surround, and the field's place in that."""
        return surround(self.window(index), tuple(int(e[-1]) for e in self.edges), _SURROUND)

    def tally(
        self, centrelines: Centrelines, steps: np.ndarray, mask: np.ndarray, valid: np.ndarray
    ) -> np.ndarray:
        """Return the tally (fields, 7), with 0 for UNMARKED. `mask` and `valid` are (Z, Y, X).

        Each step of a centreline counts in the field that holds its middle. Lines are traced before
        they are cut, so a field's border makes no end, and the fields add up to the whole.
        """
        lines = centrelines.lines
        middles, lengths = lines.middles, np.linalg.norm(lines.steps, axis=1)
        junctions = centrelines.places[centrelines.degrees > 2]
        ends = centrelines.places[centrelines.degrees == 1]

        def sums(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
            pixels = nearest_pixels(points / steps, mask.shape)
            bins = [edges - 0.5 for edges in self.edges]
            return np.histogramdd(pixels, bins, weights=weights)[0].ravel()

        windows = self.windows
        return np.column_stack(
            [
                sums(middles, lengths),
                sums(middles, lengths * centrelines.widths),
                sums(junctions, np.ones(len(junctions))),
                [np.count_nonzero(mask[window]) for window in windows],
                [np.count_nonzero(valid[window]) for window in windows],
                sums(ends, np.ones(len(ends))),
                np.zeros(len(windows)),
            ]
        )

    def unmarked(self, image: Volume, mask: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Return UNMARKED for each field: the squared contrast off `mask`, over its mean on it."""
        off, on = np.zeros(len(windows := self.windows)), 0.0
        for index, window in enumerate(windows):
            pixels, has_data = image.read(window)
            if (has_data := has_data & valid[window]).any():
                grey = pixels.mean(axis=0, dtype=float)
                grey[~has_data] = np.median(grey[has_data])
                contrast = ndimage.uniform_filter(grey, _FINE)
                contrast -= ndimage.uniform_filter(grey, _COARSE)
                is_off = has_data & ~ndimage.maximum_filter(mask[window], _HALO)
                off[index] = np.sum(contrast[is_off] ** 2)
                on += np.sum(contrast[mask[window]] ** 2)
        most = np.array([np.count_nonzero(valid[window]) for window in windows])
        return np.minimum(off * np.count_nonzero(mask) / on, most) if on else most


@dataclass(frozen=True, eq=False)
class Drawing:
    """A `mask` as it was measured, with what lies `outside` the field of view and in cell `bodies`.

    `steps` (3,) are the sides of a pixel, and side branches under `prune` do not count. Both are in
    finest pixels.
    """

    mask: Runs
    outside: Runs
    bodies: Runs
    steps: np.ndarray
    prune: float


def tallied(measurement: Measurement, image: Volume | None = None) -> tuple[np.ndarray, Drawing]:
    """Return the tally (fields, 7) of a measurement that has a footprint, and its drawing.

    Without the `image`, UNMARKED is 0.
    """
    footprint, steps = measurement.footprint, measurement.steps
    assert footprint is not None
    # With its loops closed: a tree takes nothing from the area, and leaves no gap to mend.
    mask, outside = footprint.under(measurement.network, steps), footprint.outside
    grid, valid = Grid.of(mask.shape), ~outside.covered()
    tally = grid.tally(measurement.centrelines, steps, mask, valid)
    if image is not None:
        tally[:, UNMARKED] = grid.unmarked(image, mask, valid)
    bodies = footprint.bodies or Runs.of(np.zeros_like(mask))
    prune = measurement.clean_up.prune / measurement.scale
    return tally, Drawing(Runs.of(mask), outside, bodies, steps, prune)
