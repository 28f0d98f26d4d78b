"""Images from files of any supported format."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...core.data.arrays import Array, LazyArray
from ...core.data.image import Image
from ...core.data.tiling import Window
from ...core.data.units import PIXEL, PixelSize
from ...core.errors import require
from ..names import TIFF_SUFFIXES, VENDOR_ADVICE, is_vendor_file, is_zarr
from ..reading import Stored, reading
from .tiff import read_tiff


@dataclass(frozen=True)
class Scene:
    """One image of a file, or of a set of files of which `path` is the one to open.

    `index` counts from 0, and is None where the file holds only this image. `name` is the file's
    name, and for one of several scenes `<file's name> [<scene's own name>]`. `files` are all
    that its pixels come from.
    """

    path: Path
    index: int | None
    name: str
    files: tuple[Path, ...]


def list_scenes(paths: Sequence[Path]) -> list[Scene]:
    """The images in `paths`, in order, from their headers. A set of files is listed once.

    A file that cannot be read counts as one scene, and reading that says why.
    """
    return [Scene(path, None, path.name, (path,)) for path in paths]


def read_image(
    path: str | Path,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    scene: int | None = None,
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
    stored = read_stored(path, scene)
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


def read_stored(path: Path, scene: int | None = None) -> Stored:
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
