"""Named parts of a plane or a stack."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import ndimage

from ...data.tiling import Window
from ..pieces import corner_of, within


@dataclass(frozen=True, eq=False)
class Region:
    """It is where `inside` is set, within the `box` (Z, Y, X).

    Once `counted`, `field` is its pixels in the field of view, and `covered` those of each class
    in the mask, from the unknown one on.
    """

    name: str
    box: Window
    inside: np.ndarray
    field: int = 0
    covered: tuple[int, ...] = ()

    @classmethod
    def where(cls, name: str, is_set: np.ndarray) -> Region:
        (box,) = ndimage.find_objects(is_set.view(np.uint8)) or [(slice(0, 1),) * 3]
        return cls(name, box, is_set[box].copy())

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        is_in = within(pixels, self.box)
        is_in[is_in] = self.inside[*(pixels[is_in] - corner_of(self.box)).T]
        return is_in

    def counted(self, valid: np.ndarray, numbers: np.ndarray, classes: int) -> Region:
        """In the box: `numbers` are 0 off the mask, 1 on it with no class, and then each class."""
        covered = np.bincount(numbers[self.inside & (numbers > 0)], minlength=classes + 2)[1:]
        field = int(np.count_nonzero(valid & self.inside))
        return replace(self, field=field, covered=tuple(covered.tolist()))


def labelled_regions(labels: np.ndarray) -> list[Region]:
    """One for each value but 0, which is its name."""
    values, indices = np.unique(labels[labels != 0], return_inverse=True)
    numbers = np.zeros(labels.shape, np.min_scalar_type(len(values)))
    numbers[labels != 0] = indices + 1
    boxes = enumerate(zip(values.tolist(), ndimage.find_objects(numbers), strict=True), 1)
    return [Region(f"{value:.12g}", box, numbers[box] == n) for n, (value, box) in boxes]


def rings(
    centre: np.ndarray, radii: Sequence[float], shape: tuple[int, ...], spacing: np.ndarray
) -> list[Region]:
    """Between each two `radii` about the pixel `centre`; in a stack they are shells."""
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
