"""Named parts of a plane or a stack."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import ndimage

from ...data.tiling import Window, corner_of, nearest_pixels, within
from ..centrelines import Centrelines
from ..parts import of_rows
from ..polylines import offsets_of, ranges

# Pixels are sorted by bands of so many rows, and then along X.
_BAND = 16
_OUTLINED_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Region:
    """A named set of pixels: those where `inside` is true, within the window `box` (Z, Y, X).

    Once `counted`, `field` is its number of pixels in the field of view, and `covered` those of
    each class in the mask, from the unknown one on.
    """

    name: str
    box: Window
    inside: np.ndarray
    field: int = 0
    covered: tuple[int, ...] = ()

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        """Return whether each of `pixels` (N, 3) lies in the region."""
        is_in = within(pixels, self.box)
        is_in[is_in] = self.inside[*(pixels[is_in] - corner_of(self.box)).T]
        return is_in

    def outlines(self) -> list[np.ndarray]:
        """Return its outlines in each plane, as lines (N, 3) of pixel indices.

        Those of a large region are coarser than a pixel.
        """
        from skimage.measure import find_contours

        step = -(-max(self.inside.shape[1:]) // _OUTLINED_SIDE)
        return [
            np.insert(step * (line - 1), 0, z, axis=1) + corner_of(self.box)
            for z, plane in enumerate(self.inside[:, ::step, ::step])
            for line in find_contours(np.pad(plane, 1))
        ]

    def counted(self, valid: np.ndarray, numbers: np.ndarray, classes: int) -> Region:
        """Return the region with `field` and `covered` filled in.

        `valid` (the field of view) and `numbers` (as for `class_counts`) are cropped to `box`.
        """
        covered = class_counts(numbers[self.inside], classes)
        field = int(np.count_nonzero(valid & self.inside))
        return replace(self, field=field, covered=tuple(covered.tolist()))


class PlaceIndex:
    """Places that are sorted once, so that finding those in a region takes no look at the rest.

    The `places` (N, 3) are in pixels of a plane or stack of the given `shape`.
    """

    def __init__(self, places: np.ndarray, shape: tuple[int, ...]) -> None:
        self._pixels, self._width = nearest_pixels(places, shape), shape[2]
        keys = self._pixels[:, 1].astype(np.int64) // _BAND * self._width + self._pixels[:, 2]
        self._order = np.argsort(keys)
        self._keys = keys[self._order]

    def inside(self, region: Region) -> np.ndarray:
        """Return the indices of the places that lie in `region`."""
        _, rows, columns = region.box
        bands = np.arange(rows.start // _BAND, (rows.stop - 1) // _BAND + 1) * self._width
        starts, stops = np.searchsorted(self._keys, [bands + columns.start, bands + columns.stop])
        near = self._order[ranges(starts, stops)]
        return near[region.contains(self._pixels[near])]


class BranchIndex:
    """The branches of `centrelines` by their place. `steps` and `shape` are the image's, (3,)."""

    def __init__(self, centrelines: Centrelines, steps: np.ndarray, shape: tuple[int, ...]) -> None:
        lines, nodes = centrelines.lines, centrelines.nodes.ravel()
        places = np.vstack([lines.middles, lines.points[lines.ends[0]]])
        self._centrelines, self._places = centrelines, PlaceIndex(places / steps, shape)
        self._owners = np.append(lines.owners, np.arange(len(lines)))
        self._by_node = np.tile(np.arange(len(lines)), 2)[np.argsort(nodes)]
        self._node_offsets = offsets_of(np.bincount(nodes))

    def around(self, region: Region) -> Centrelines:
        """Return the branches that enter `region`, and those that meet them.

        Each node in the region thus keeps all its branches.
        """
        whole, offsets = self._centrelines, self._node_offsets
        nodes = np.unique(whole.nodes[:, np.unique(self._owners[self._places.inside(region)])])
        chosen = np.unique(self._by_node[ranges(offsets[nodes], offsets[nodes + 1])])
        starts, stops = whole.lines.offsets[chosen], whole.lines.offsets[chosen + 1]
        nodes = whole.nodes[:, chosen]
        return of_rows(whole, ranges(starts, stops), offsets_of(stops - starts), nodes)


def class_counts(numbers: np.ndarray, classes: int) -> np.ndarray:
    """Count a mask's pixels of no class and of each class, (1 + classes,).

    `numbers` are 0 off the mask, 1 on it with no class, and then 2 and up for the classes.
    """
    return np.bincount(numbers[numbers > 0], minlength=classes + 2)[1:]


def labelled_regions(labels: np.ndarray, names: Sequence[str] = ()) -> list[Region]:
    """Return a region for each value but 0 in `labels` (Z, Y, X).

    It is named after that value, unless there are `names` for the values from 1 on.
    """
    values, indices = np.unique(labels[labels != 0], return_inverse=True)
    numbers = np.zeros(labels.shape, np.min_scalar_type(len(values)))
    numbers[labels != 0] = indices + 1
    named = [names[value - 1] if names else str(int(value)) for value in values.tolist()]
    boxes = enumerate(zip(named, ndimage.find_objects(numbers), strict=True), 1)
    return [Region(name, box, numbers[box] == number) for number, (name, box) in boxes]


def rings(
    centre: np.ndarray, radii: Sequence[float], shape: tuple[int, ...], spacing: np.ndarray
) -> list[Region]:
    """Return a ring, or in a stack a shell, between each two `radii` about the pixel `centre`.

    `radii` are in the unit of `spacing`. `centre`, `shape` and `spacing` are along Z, Y and X.
    """
    reach = radii[-1] / spacing
    low = np.clip(np.floor(centre - reach), 0, np.subtract(shape, 1)).astype(int)
    high = np.clip(np.ceil(centre + reach) + 1, low + 1, shape).astype(int)
    box = tuple(map(slice, low.tolist(), high.tolist()))
    offsets = zip(np.ogrid[box], centre, spacing, strict=True)
    squares: Any = sum(np.float32((index - middle) * side) ** 2 for index, middle, side in offsets)
    return [
        Region(f"{inner:g} to {outer:g}", box, (squares >= inner**2) & (squares < outer**2))
        for inner, outer in pairwise(radii)
    ]
