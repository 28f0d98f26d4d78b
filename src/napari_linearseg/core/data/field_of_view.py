"""Finding the picture inside a dark surround, as in a fundus photograph."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import require
from .arrays import is_large
from .image import Image

MAX_VALUES = 2**28
# About so many pixels across are looked at to tell whether a picture is round.
_GLANCE_SIDE = 128


@dataclass(frozen=True)
class FieldOfViewRule:
    """How a model's training images were used: `whole`, or in a field `drawn` or `found`.

    With `round`, no field was given, and one is found in each image that `is_round`.
    A found field ends `edge` of the way from the surround's level to the disc's. That is little,
    because a disc's dim side is very dim. A given field that leaves out the share `least_left_out`
    of the picture itself only limits the result; with None, no field does.
    """

    source: Literal["whole", "round", "drawn", "found"] = "whole"
    edge: float = 0.08
    least_left_out: float | None = 0.1

    def find(self, image: Image) -> np.ndarray | None:
        """Return the (Y, X) field of view that this rule finds in `image`, or None."""
        if self.source == "found" or (self.source == "round" and is_round(image, self.edge)):
            return find_field_of_view(image, self.edge)
        return None


ROUND = FieldOfViewRule("round")


def find_field_of_view(image: Image, edge: float = FieldOfViewRule.edge) -> np.ndarray:
    """Return (Y, X) booleans that are True inside the lit disc of a photograph.

    They are True everywhere if there is no dark surround. The disc ends `edge` of the way from the
    surround's brightness to its own.
    """
    from scipy import ndimage

    require(
        np.prod(image.data.shape) <= MAX_VALUES,
        f"{image.name} is too large to be a photograph whose field of view can be found. "
        "Give a mask file.",
    )
    brightest = ndimage.uniform_filter(_brightest(image), 3)
    if (level := _level(brightest, edge)) is None:
        return np.ones(brightest.shape, bool)
    return _disc(brightest > level)


def is_round(image: Image, edge: float) -> bool:
    """Tell whether the picture was taken through a round aperture, which the frame may cut.

    The lit part must end sharply on a circle that nearly spans the image, with nothing beyond it.
    A spheroid, a ragged tissue or dim corners are part of the picture, and do not pass.
    """
    side = min(image.length("Y"), image.length("X"))
    if math.prod(image.data.shape) > MAX_VALUES or side < _GLANCE_SIDE // 2:
        return False
    if is_large(image.data.shape) and not _has_dark_corners(image):
        return False
    brightest = _brightest(image, max(1, side // _GLANCE_SIDE))
    if (level := _level(brightest, edge)) is None:
        return False
    lit, side = brightest > level, min(brightest.shape)
    # This spares most images the loading of SciPy. One corner may hold a label.
    if np.mean(_corners(lit)) > 0.25:
        return False
    disc = _disc(lit)
    rim = np.vstack([np.argwhere(np.diff(disc, axis=a)) + np.eye(2)[a] / 2 for a in (0, 1)])
    if len(rim) < side:
        return False
    # On a circle about c, |p|² = 2 p·c + a constant.
    centre = np.linalg.lstsq(np.c_[2 * rim, np.ones(len(rim))], np.square(rim).sum(axis=1))[0][:2]
    radii = np.linalg.norm(rim - centre, axis=1)
    radius = np.median(radii)
    # A camera may cut a notch, or print a label in the surround.
    is_circle = np.quantile(abs(radii - radius), 0.8) < 0.02 * radius
    beyond = np.hypot(*(np.indices(lit.shape) - centre[:, None, None])) / radius
    within, without = brightest[abs(beyond - 0.95) < 0.02], brightest[beyond > 1.03]
    if not (is_circle and radius > 0.4 * side and within.size and without.size):
        return False
    is_sharp = np.median(within) - level > 2 * (level - np.median(without))
    return bool(is_sharp and np.mean(without > level) < 0.02)


def roughly_lit(image: Image, edge: float, step: int) -> np.ndarray:
    """Estimate `find_field_of_view` quickly, at every `step`th pixel along Y and X.

    Dark places inside the disc are left out.
    """
    brightest = _brightest(image, step)
    level = _level(brightest, edge)
    return np.ones(brightest.shape, bool) if level is None else brightest > level


def _has_dark_corners(image: Image) -> bool:
    """Compare the corners with the middle, which spares reading most large images whole."""
    side = min(_GLANCE_SIDE, image.length("Y") // 20, image.length("X") // 20)
    ends = slice(side), slice(-side, None)
    corners = [_brightest(image, window=(rows, columns)) for rows in ends for columns in ends]
    rows, columns = (slice(n // 2 - side, n // 2 + side) for n in map(image.length, "YX"))
    middle = _brightest(image, window=(rows, columns))
    return bool(np.median(middle) > 2 * max(np.median(corners), 0))


def _brightest(image: Image, step: int = 1, window: tuple[slice, ...] = ()) -> np.ndarray:
    """Return the (Y, X) maximum over all other axes, at every `step`th pixel or in a `window`."""
    parts = {"S": slice(3 if image.length("S") > 2 else 1)}
    parts |= zip("YX", window or (slice(None, None, step),) * 2, strict=True)
    pixels = np.asarray(image.data[tuple(parts.get(a, slice(None)) for a in image.axes)])
    others = [index for index, axis in enumerate(image.axes) if axis not in "YX"]
    planes = np.moveaxis(pixels, others, range(len(others)))
    brightest = np.full(planes.shape[-2:], -np.inf, np.float32)
    for index in np.ndindex(planes.shape[:-2]):
        np.fmax(brightest, planes[index], out=brightest)
    return np.nan_to_num(brightest, neginf=0, posinf=0)


def _level(brightest: np.ndarray, edge: float) -> float | None:
    """Return the brightness at which the disc ends, or None if there is no dark surround."""
    height, width = brightest.shape
    # A label or a notch may brighten a corner.
    surround = np.median(_corners(brightest))
    disc = np.median(brightest[height // 4 : height - height // 4, width // 4 : width - width // 4])
    return None if disc <= 2 * max(surround, 0) else surround + edge * (disc - surround)


def _corners(plane: np.ndarray) -> list[np.ndarray]:
    side = max(1, min(plane.shape) // 20)
    ends = (slice(side), slice(-side, None))
    return [plane[rows, columns] for rows in ends for columns in ends]


def _disc(lit: np.ndarray) -> np.ndarray:
    """Return the largest piece of the `lit` pixels (Y, X), with its dark places filled."""
    from scipy import ndimage

    parts, _ = ndimage.label(lit)
    lit = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
    # A dark vessel or fovea has lit pixels on both sides, along its row or its column.
    return _between(lit) | _between(lit.T).T


def _between(lit: np.ndarray) -> np.ndarray:
    after = np.logical_or.accumulate(lit, axis=1)
    return after & np.logical_or.accumulate(lit[:, ::-1], axis=1)[:, ::-1]
