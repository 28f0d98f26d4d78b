"""Which class each pixel of a drawing has, as uint8 from 1, or 0."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..classes import Classes, stroke_values
from ..errors import require
from .arrays import Array, blocks, mapped, reduced
from .drawings import STRUCTURE

# A pixel this far from a class's colour, in steps of 255, is not of that class.
_OFF_COLOUR = 100


def class_map_of(values: Array, colours: Array | None, classes: Classes, name: str) -> Array:
    """`colours` is the drawing with red, green and blue last, if it was stored so."""
    keys, axis = [one.key for one in classes], len(values.shape)
    if isinstance(keys[0], int):
        require(
            colours is None or not any(np.ptp(b, axis=-1).any() for b in blocks(colours[..., :3])),
            f"The drawing of {name} is in colour. Give each class's colour, such as #ff0000.",
        )
        return classes_by_value(values, keys)
    rgb = np.array([list(bytes.fromhex(str(key)[1:])) for key in keys], np.float32)
    if colours is None:
        return mapped(lambda grey: _by_colour(rgb, grey[None]), values)
    return reduced(partial(_by_colour, rgb), colours, axis)


def classes_by_value(drawing: Array, values: Sequence[int | str]) -> Array:
    return mapped(partial(_by_value, tuple(values)), drawing)


def as_strokes(mask: Array, class_map: Array | None, classes: Classes) -> Array:
    """uint8 as it is painted: 1 on the `mask`, or the value of the class that it has there."""
    values = np.array([STRUCTURE, *stroke_values(classes)], np.uint8)
    if class_map is None:
        return mapped(lambda own: (own != 0) * values[0], mask)
    return mapped(lambda own, numbers: (own != 0) * values[numbers], mask, class_map)


def _by_value(values: tuple[int | str, ...], drawing: np.ndarray) -> np.ndarray:
    numbers = np.arange(1, len(values) + 1, dtype=np.uint8)
    return np.select([drawing == value for value in values], list(numbers), np.uint8(0))


def _by_colour(colours: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """A soft edge has no class."""
    white = 1 if samples.dtype.kind in "bf" else 65535 if samples.dtype == np.uint16 else 255
    rgb = np.moveaxis(samples[: 3 if len(samples) > 2 else 1], 0, -1) * np.float32(255 / white)
    distances = np.stack([np.linalg.norm(rgb - colour, axis=-1) for colour in colours])
    # A dark or a pale class must not take the background.
    ground = np.minimum(*(np.linalg.norm(colours - value, axis=1) for value in (0, 255)))
    limits = np.where(ground > 0, np.minimum(ground / 2, _OFF_COLOUR), _OFF_COLOUR)
    is_near = distances.min(axis=0) < limits[nearest := distances.argmin(axis=0)]
    is_near &= len(samples) % 2 == 1 or samples[-1] > 0
    return ((nearest + 1) * is_near).astype(np.uint8)
