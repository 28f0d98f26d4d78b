"""Finding specks and cells that are so much brighter than the lines that they would set the scale.

The search is on a grid of squares, plane by plane. Like a kind's formula, it never changes.
SciPy is slow to load, so it is imported only once a square might be a spot.
"""

from collections.abc import Sequence

import numpy as np

_SQUARE = 4
_IN_PLANE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
# A body has at most so many times the square of its inner radius as its area. A line has more.
_STOUTNESS = 20
# A speck has at most so many squares.
_SPECK = 16
# The share of the squares away from bodies that reach the lines' height.
_LINE_SHARE = 0.01


def find_spots(
    planes: Sequence[np.ndarray], valid: Sequence[np.ndarray], ratio: float
) -> list[np.ndarray]:
    """Mark the specks and bodies that rise over `ratio` times as far above the ground as the rest.

    `planes` are blocks (Z, Y, X) of one channel of one volume, and `valid` says which of their
    pixels count. The result has a boolean (Z, Y, X) for each, which includes a margin. What is
    long and thin is never marked, however bright it is.
    """
    nothing = [np.zeros_like(inside) for inside in valid]
    values = np.concatenate([block[inside] for block, inside in zip(planes, valid, strict=True)])
    if not len(values):
        return nothing
    # Low quantiles are the ground's even where cells fill most of the field.
    sample = values[:: (len(values) >> 16) | 1]
    low, ground = np.quantile(sample, (0.05, 0.25), method="lower")
    filled = [np.where(inside, block, ground) for block, inside in zip(planes, valid, strict=True)]
    low, ground = float(low), float(ground)
    peaks = [_by_square(block, np.maximum) for block in filled]
    floors = [_by_square(block, np.minimum) for block in filled]
    # Crowded cells merge just above the noise, and part at half their height.
    top, noise = max(float(floor.max()) for floor in floors) - ground, 4 * (ground - low)
    levels = {ground + max(rise, noise) for rise in (top / 2, top / 4, top / 8, 0)}
    bodies = [
        _grown(np.any([_bodies(floor > level) for level in levels], axis=0), 3) for floor in floors
    ]
    rest = np.concatenate(
        [
            peak[_by_square(inside, np.maximum) & ~body]
            for peak, inside, body in zip(peaks, valid, bodies, strict=True)
        ]
    )
    height = float(np.quantile(rest, 1 - _LINE_SHARE, method="lower")) - ground if len(rest) else 0
    if height <= 0:  # With nothing else in the picture, the spots are the picture.
        return nothing
    spots = []
    for peak, body, inside in zip(peaks, bodies, valid, strict=True):
        is_bright = peak > ground + ratio * height
        squares = _grown((is_bright & body) | _specks(is_bright), 2)
        pixels = squares.repeat(_SQUARE, axis=1).repeat(_SQUARE, axis=2)
        spots.append(pixels[:, : inside.shape[1], : inside.shape[2]])
    return spots


def _by_square(block: np.ndarray, extreme: np.ufunc) -> np.ndarray:
    """Take the `extreme` of each square of a block (Z, Y, X)."""
    margins = [(0, 0), *((0, -length % _SQUARE) for length in block.shape[1:])]
    block = np.pad(block, margins, "edge")
    rows = extreme.reduce([block[:, start::_SQUARE] for start in range(_SQUARE)])
    return extreme.reduce([rows[:, :, start::_SQUARE] for start in range(_SQUARE)])


def _bodies(is_lit: np.ndarray) -> np.ndarray:
    """Mark the stout patches of squares that are lit throughout, and at least two squares wide."""
    cores = np.zeros_like(is_lit)
    pairs = is_lit[:, 1:] & is_lit[:, :-1]
    cores[:, 1:, 1:] = pairs[:, :, 1:] & pairs[:, :, :-1]
    if not cores.any():
        return cores
    from scipy import ndimage

    labels, count = ndimage.label(is_lit, _IN_PLANE)
    radii = np.zeros(count + 1)
    depths = ndimage.distance_transform_cdt(is_lit, _IN_PLANE)
    np.maximum.at(radii, labels[cores], depths[cores])
    return (np.bincount(labels.ravel()) <= _STOUTNESS * radii**2)[labels] & is_lit


def _specks(is_bright: np.ndarray) -> np.ndarray:
    if not is_bright.any():
        return is_bright
    from scipy import ndimage

    labels, _ = ndimage.label(is_bright, _IN_PLANE)
    return (np.bincount(labels.ravel()) <= _SPECK)[labels] & is_bright


def _grown(squares: np.ndarray, reach: int) -> np.ndarray:
    if not squares.any():
        return squares
    from scipy import ndimage

    return ndimage.maximum_filter(squares, (1, 2 * reach + 1, 2 * reach + 1))
