"""Images and labels from files of any supported format."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ...core.data.arrays import Array, LazyArray, blocks, mapped, reduced
from ...core.data.image import Image
from ...core.data.tiling import Window
from ...core.data.units import PIXEL, PixelSize
from ...core.errors import require
from ..names import TIFF_SUFFIXES, VENDOR_ADVICE, is_vendor_file, is_zarr
from ..reading import Stored, reading
from .tiff import read_tiff


def read_image(
    path: str | Path, *, axes: str | None = None, spacing: Sequence[float] | None = None
) -> Image:
    """Read a TIFF, OME-Zarr, PNG, JPEG, GIF, PPM or BMP image, with its axes and pixel size.

    A TIFF or OME-Zarr of more than 64 MiB stays on disk: its `data` is read where it is sliced.

    Parameters
    ----------
    axes
        Replaces the file's axes: one of T, Z, C, Y and X for each, such as "ZYX".
    spacing
        Replaces the file's pixel size: (Y, X) or (Z, Y, X), in µm.
    """
    path = Path(path)
    stored = _read(path)
    size = stored.pixel_size if spacing is None else PixelSize(tuple(spacing))
    data, own_axes = stored.data, stored.axes
    if stored.palette is not None:
        colours = partial(_colours, stored.palette, data)
        lazy = LazyArray((*data.shape, 3), stored.palette.dtype, colours)
        data, own_axes = lazy[...] if isinstance(data, np.ndarray) else lazy, own_axes + "S"
    if axes and own_axes.endswith("S") and not set(axes.upper()) & set("CS"):
        # Axes that name only the grid leave the colours as they are.
        axes += "S" * (len(axes) == sum(length > 1 for length in data.shape[:-1]))
    no_data = stored.no_data if stored.palette is None else None
    outside = no_data, stored.place, stored.has_data
    return Image(data, axes or own_axes, None, PIXEL, path.name, *outside).with_pixel_size(size)


def open_labels(path: str | Path) -> Array:
    """Truth, scribbles or a mask as one value a pixel, with no colour axis; lazy if it is large.

    Grey is grey however it is stored. A palette of colours gives its indices, with black as 0,
    and other colour gives its brightest sample. No-data is 0.
    """
    stored = _read(Path(path))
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


def _read(path: Path) -> Stored:
    with reading(path):
        require(not is_vendor_file(path), f"it is in an instrument's own format. {VENDOR_ADVICE}")
        if is_zarr(path):
            from .ome_zarr import read_zarr

            return read_zarr(path)
        if path.suffix.lower() in TIFF_SUFFIXES:
            return read_tiff(path)
        from .pictures import read_picture

        return read_picture(path)


def _colours(palette: np.ndarray, indices: Array, box: Window) -> np.ndarray:
    return palette[:, box[-1]].take(np.asarray(indices[box[:-1]]), axis=0)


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
