"""Telling a field of view that ends the picture from one that only picks a part of it.

A surround or padding must stay out of the normalisation and away from the filters. A ring or a box
that is drawn on the picture must not, or it would change the mask inside it.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.arrays import mapped
from ..data.field_of_view import (
    MAX_VALUES,
    FieldOfViewRule,
    find_field_of_view,
    is_round,
    roughly_lit,
)
from ..data.labels import field_on_grid
from ..data.tiling import tiles
from ..guesses import say_guess
from .model_input import ModelInput

_WINDOWS, _WINDOW_PIXELS = 16, 2**20
_STEP = 4


def with_surroundings(inputs: list[ModelInput], rule: FieldOfViewRule) -> list[ModelInput]:
    """Let `inputs` read the whole picture if their field of view cuts through it.

    The field of view then becomes their `limit`, and a guess says so. Otherwise `inputs` are
    returned as they are.
    """
    image, field = inputs[0].volume.image, inputs[0].volume.field_of_view
    if field is None or rule.least_left_out is None:
        return inputs
    can_find = rule.source != "whole" and math.prod(image.data.shape) <= MAX_VALUES
    can_find = is_round(image, rule.edge) if rule.source == "round" else can_find
    if can_find and image.grid_axes == "YX":
        # The usual case, a mask of the disc itself, is told in a fraction of the time.
        lit, inside = roughly_lit(image, rule.edge, _STEP), np.asarray(field[::_STEP, ::_STEP])
        if np.count_nonzero(lit & ~inside) < rule.least_left_out / 3 * np.count_nonzero(inside):
            return inputs
    picture = field_on_grid(image, find_field_of_view(image, rule.edge) if can_find else None)
    picture = None if picture is None else mapped(np.logical_or, picture, field)
    wider = [
        replace(
            source, volume=replace(source.volume, field_of_view=picture), limit=field, key=object()
        )
        for source in inputs
    ]
    if not _leaves_out_picture(wider, rule.least_left_out):
        return inputs
    say_guess("The field of view cuts through the picture, so it only limits the result.")
    return wider


def _leaves_out_picture(inputs: Sequence[ModelInput], least: float) -> bool:
    """Tell whether the share `least` lies beyond the limit, about as bright as what is within."""
    places = list(itertools.product(inputs, tiles(inputs[0].volume.shape, _WINDOW_PIXELS)))
    within, beyond = [], []
    for source, window in places[:: math.ceil(len(places) / _WINDOWS)]:
        pixels, valid = source.volume.read(window)
        limited = source.limited(valid, window)
        within.append(pixels[0][limited])
        beyond.append(pixels[0][valid & ~limited])
    sides = [np.sort(np.concatenate(side, dtype=np.float32)) for side in (within, beyond)]
    if not len(sides[0]) or len(sides[1]) < least * sum(map(len, sides)):
        return False
    # The tenth at either end may be a rim that the limit misses by a few pixels.
    a, b = (_quantiles(side, (0.1, 0.5, 0.9)) for side in sides)
    # A constant surround may be as dark as the picture's background.
    is_varied = np.ptp(_quantiles(sides[1], (0.01, 0.99))) > 0
    return bool(is_varied and (a[0] <= b[1] <= a[2] or b[0] <= a[1] <= b[2]))


def _quantiles(ordered: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Read quantiles off sorted values. Sorting is several times as quick as `np.quantile`."""
    return ordered[np.rint(np.multiply(shares, len(ordered) - 1)).astype(int)]
