"""Truth, scribbles and masks from image files."""

from functools import partial
from pathlib import Path

import numpy as np

from ..core.data.arrays import Array, blocks, mapped, reduced
from .images.reader import read_stored


def open_labels(path: str | Path) -> Array:
    """Truth, scribbles or a mask as one value a pixel, with no colour axis; lazy if it is large.

    Grey is grey however it is stored. A palette of colours gives its indices, with black as 0,
    and other colour gives its brightest sample. No-data is 0.
    """
    stored = read_stored(Path(path))
    data = stored.data
    if stored.no_data and _marks_a_gap(data, stored.no_data):
        data = mapped(partial(_without, stored.no_data), data)
    if stored.palette is not None:
        return mapped(partial(np.take, _palette_values(stored.palette, data)), data)
    if "S" not in stored.axes:
        return data
    axis = stored.axes.index("S")
    if data.shape[axis] not in (2, 4):
        return reduced(partial(np.max, axis=0), data, axis)
    alpha, visible = (reduced(function, data, axis) for function in (_alpha, _visible))
    # A drawing on a transparent sheet may be in any colour, black included.
    is_black = not any(block.any() for block in blocks(visible))
    return alpha if is_black and not all(block.all() for block in blocks(alpha)) else visible


def _palette_values(palette: np.ndarray, indices: Array) -> np.ndarray:
    """The label of each index. Only the colours in use count, since palettes are padded."""
    used = np.zeros(len(palette), bool)
    for block in blocks(indices):
        used |= np.bincount(block.ravel(), minlength=len(palette)) > 0
    brightest = palette.max(axis=1)
    if (palette.min(axis=1) == brightest)[used].all():
        return brightest
    values = np.arange(len(palette), dtype=np.min_scalar_type(len(palette) - 1))
    black = np.flatnonzero(used & (brightest == 0))
    if black.size:
        values[0], values[black] = black[0], 0
    return values


def _marks_a_gap(data: Array, no_data: float) -> bool:
    """A drawing of 0 and 255 often inherits a no-data value of 255 from its image."""
    return no_data != 255 or any(_without(no_data, block).any() for block in blocks(data))


def _without(no_data: float, values: np.ndarray) -> np.ndarray:
    return np.where((values == no_data) | np.isnan(values), values.dtype.type(0), values)


def _alpha(samples: np.ndarray) -> np.ndarray:
    return samples[-1]


def _visible(samples: np.ndarray) -> np.ndarray:
    return samples[:-1].max(axis=0) * (samples[-1] > 0)
