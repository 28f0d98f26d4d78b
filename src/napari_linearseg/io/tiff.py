"""TIFF files, with their own axes and pixel size."""

from __future__ import annotations

import io
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..core.errors import require
from ..core.image import MICRON, MICRONS_IN, UNKNOWN, Image
from ..core.lazy import reshaped
from ..core.parallel import pieces
from .atomic import atomic_path
from .geotiff import read_no_data, read_place
from .reading import byte_count, reading
from .stored import Stored
from .tiff_pixels import pixels_of

MICRON_NAMES = {"um", "micron", "microns", "micrometer", "μm", "\\u00b5m", MICRON}
RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: MICRON}
# Programs write print resolutions, such as 72 dpi, into images that have no pixel size.
HIGHEST_PRINT_DPI = 1200
MAX_UNTILED_PIXELS = 2**26
TILE = 256

PixelSize = tuple[tuple[float, ...] | None, str]
NO_PIXEL_SIZE: PixelSize = (None, "px")


class _CheckedFile(io.BufferedWriter):
    """Given a descriptor, tifffile writes with NumPy's `tofile`, which can miss a full disk."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation


def read_tiff(path: Path) -> Stored:
    with tifffile.TiffFile(path) as tiff:
        require(tiff.series, "it holds no image")
        require(not _is_cut_short(tiff), "it is cut short")
        series = tiff.series[0]
        page = series.keyframe
        data = pixels_of(path, tiff, 0)
        axes = "".join(axis if axis in "TCZYXS" else UNKNOWN for axis in series.axes)
        if not _is_colour(page):
            axes = axes.replace("S", "C")
        spacing, unit = _ome_pixel_size(tiff) if tiff.is_ome else _tagged_pixel_size(tiff, page)
        place = None
        if placed := read_place(path, page):
            place, metres = placed
            spacing, unit = _checked(list(metres), "m") if metres else NO_PIXEL_SIZE
        palette = None
        # ImageJ's palette is only a way of showing the values.
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not tiff.is_imagej:
            colours = np.asarray(page.colormap).T
            palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        return Stored(data, axes, spacing, unit, palette, read_no_data(page), place)


def read_mask_band(path: Path) -> Any:
    """The plane that GDAL keeps beside an image, set where that has data; or None."""
    with reading(path), tifffile.TiffFile(path) as tiff:
        for index, series in enumerate(tiff.series):
            if series.keyframe.is_mask and not series.keyframe.is_reduced:
                return pixels_of(path, tiff, index)
    return None


def write_tiff(
    path: Path, grid: Any, like: Image, *, compress: bool = False, has_data: Any = None
) -> None:
    """Write a result in the `grid_shape` of `like`, with that image's axes, pixel size and place.

    `grid` may be lazy. On a map, `has_data` becomes the file's mask band, which leaves every
    value free for the result.
    """
    lengths = zip(like.grid_axes, grid.shape, strict=True)
    kept = {axis: length for axis, length in lengths if length > 1 or axis in "YX"}
    axes, shape = "".join(kept), tuple(kept.values())
    size = byte_count(shape, grid.dtype)
    is_map = like.place is not None and len(shape) == 2
    # ImageJ does not read tiles, so they are kept for what it would hardly open.
    is_tiled = is_map or math.prod(shape[-2:]) > MAX_UNTILED_PIXELS
    is_imagej = axes in ("YX", "ZYX", "TYX", "TZYX") and size < 2**31 and not is_tiled
    is_imagej &= shape[-1] > 1  # for ImageJ, tifffile drops that axis whatever it is told
    packing: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}}

    def write(tiff: tifffile.TiffWriter, array: Any, **options: Any) -> None:
        array = reshaped(array, shape)
        planes = (np.asarray(array[index]) for index in np.ndindex(shape[:-2]))
        tiff.write(
            _tiles_of(array) if is_tiled else planes,
            shape=shape,
            dtype=array.dtype,
            tile=(TILE, TILE) if is_tiled else None,
            maxworkers=1,
            **options,
        )

    with (
        atomic_path(path) as partial,
        # Closed here, because tifffile ignores an error in closing a file of its own.
        _CheckedFile(io.FileIO(partial, "w")) as file,
        tifffile.TiffWriter(file, imagej=is_imagej, bigtiff=size > 3 * 2**30) as tiff,
    ):
        write(
            tiff,
            grid,
            photometric="minisblack",
            # Or tifffile takes an X of length 1 for the samples of a pixel.
            planarconfig="contig",
            extrasamples=(),
            extratags=[(*tag, True) for tag in like.place.tags] if like.place else None,
            **({"metadata": None} if is_map else _description(axes, like)),
            **(packing if compress else {}),
        )
        if is_map and has_data is not None:
            write(tiff, has_data, photometric="mask", subfiletype=4, metadata=None, **packing)


def _description(axes: str, like: Image) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": axes}
    resolution = None
    if like.spacing is not None:
        resolution = (1 / like.spacing[-1], 1 / like.spacing[-2])
        metadata["unit"] = like.unit.replace(MICRON, "um").encode("unicode_escape").decode()
        if len(like.spacing) == 3:
            metadata["spacing"] = like.spacing[0]
    return {"metadata": metadata, "resolution": resolution, "resolutionunit": "NONE"}


def _tiles_of(array: Any) -> Iterator[np.ndarray]:
    *others, height, width = array.shape
    for index in np.ndindex(*others):
        for rows, columns in itertools.product(pieces(height, TILE), pieces(width, 32 * TILE)):
            band = np.asarray(array[(*index, rows, columns)])
            yield from (band[:, part] for part in pieces(band.shape[1], TILE))


def _is_cut_short(tiff: tifffile.TiffFile) -> bool:
    """Whether the last page points past the end; tifffile would return the planes before it."""
    if (tiff.imagej_metadata or {}).get("images", 1) > 1 and tiff.series[0].kind == "generic":
        return True  # past 4 GiB, ImageJ lists only the first page
    handle = tiff.filehandle
    handle.seek(tiff.pages.next_page_offset or 0)
    pointer = handle.read(tiff.tiff.offsetsize)
    return int.from_bytes(pointer, "little" if tiff.byteorder == "<" else "big") >= handle.size


def _is_colour(page: Any) -> bool:
    """Whether the samples are RGB or grey, with or without alpha, rather than spectral bands."""
    colours = page.samplesperpixel - len(page.extrasamples)
    return colours in (1, 3) and tuple(page.extrasamples) in ((), (1,), (2,))


def _ome_pixel_size(tiff: tifffile.TiffFile) -> PixelSize:
    pixels = ElementTree.fromstring(tiff.ome_metadata or "").find(".//{*}Pixels")
    sizes = {} if pixels is None else pixels.attrib
    if "PhysicalSizeX" not in sizes or "PhysicalSizeY" not in sizes:
        return NO_PIXEL_SIZE
    unit = _unit(sizes.get("PhysicalSizeXUnit", MICRON))
    steps = [
        float(sizes[key]) * _factor(_unit(sizes.get(f"{key}Unit", MICRON)), unit)
        for key in ("PhysicalSizeZ", "PhysicalSizeY", "PhysicalSizeX")
        if key in sizes
    ]
    return _checked(steps, unit)


def _tagged_pixel_size(tiff: tifffile.TiffFile, page: Any) -> PixelSize:
    fractions = [page.tags.valueof(name) for name in ("YResolution", "XResolution")]
    if not all(fraction and fraction[0] for fraction in fractions):
        return NO_PIXEL_SIZE
    steps = [length / pixels for pixels, length in fractions]
    described = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
    if "unit" in described:
        unit = _unit(str(described["unit"]))
        if "spacing" in described or (tiff.is_imagej and "Z" in tiff.series[0].axes):
            # ImageJ leaves out a z step of 1.
            z_unit = _unit(str(described.get("zunit", unit)))
            z_step = described.get("spacing", 1)
            if isinstance(z_step, int | float):
                steps.insert(0, abs(z_step) * _factor(z_unit, unit))
        return NO_PIXEL_SIZE if unit in ("pixel", "pixels", "") else _checked(steps, unit)
    unit = RESOLUTION_UNITS.get(page.resolutionunit, "")
    if not unit or steps[1] * _factor(unit, "inch") >= 0.999 / HIGHEST_PRINT_DPI:
        return NO_PIXEL_SIZE
    return _checked([step * _factor(unit, MICRON) for step in steps], MICRON)


def _unit(name: str) -> str:
    return MICRON if name.lower() in MICRON_NAMES else name


def _factor(source: str, target: str) -> float:
    return MICRONS_IN[source] / MICRONS_IN[target] if {source, target} <= set(MICRONS_IN) else 1.0


def _checked(steps: list[float], unit: str) -> PixelSize:
    return (tuple(steps), unit) if all(0 < step < math.inf for step in steps) else NO_PIXEL_SIZE
