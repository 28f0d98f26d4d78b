"""TIFF files, with their own axes and pixel size."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..core.errors import require
from ..core.image import UNKNOWN, Image
from .atomic import atomic_path
from .stored import Stored

MICRON = "µm"
MICRON_NAMES = {"um", "micron", "microns", "micrometer", "μm", "\\u00b5m", MICRON}
MICRONS_IN = {"nm": 1e-3, MICRON: 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6, "inch": 25400.0}
RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: MICRON}
# Programs write print resolutions, such as 72 dpi, into images that have no pixel size.
HIGHEST_PRINT_DPI = 1200

PixelSize = tuple[tuple[float, ...] | None, str]
NO_PIXEL_SIZE: PixelSize = (None, "px")


def read_tiff(path: Path) -> Stored:
    with tifffile.TiffFile(path) as tiff:
        require(tiff.series, "it holds no image")
        require(not _is_cut_short(tiff), "it is cut short")
        series = tiff.series[0]
        page = series.keyframe
        data = series.asarray()
        axes = "".join(axis if axis in "TCZYXS" else UNKNOWN for axis in series.axes)
        if not _is_colour(page):
            axes = axes.replace("S", "C")
        spacing, unit = _ome_pixel_size(tiff) if tiff.is_ome else _tagged_pixel_size(tiff, page)
        # ImageJ's palette is only a way of showing the values.
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not tiff.is_imagej:
            colours = np.asarray(page.colormap).T
            colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
            indices = data.astype(np.uint8) if data.dtype == bool else data
            return Stored(colours[indices], axes + "S", spacing, unit, indices)
    return Stored(data, axes, spacing, unit)


def write_tiff(path: Path, grid: np.ndarray, like: Image, *, compress: bool = False) -> None:
    """Write a result in the `grid_shape` of `like`, with that image's axes and pixel size."""
    lengths = zip(like.grid_axes, grid.shape, strict=True)
    kept = {axis: length for axis, length in lengths if length > 1 or axis in "YX"}
    axes = "".join(kept)
    metadata: dict[str, Any] = {"axes": axes}
    resolution = None
    if like.spacing is not None:
        resolution = (1 / like.spacing[-1], 1 / like.spacing[-2])
        metadata["unit"] = like.unit.replace(MICRON, "um").encode("unicode_escape").decode()
        if len(like.spacing) == 3:
            metadata["spacing"] = like.spacing[0]
    with atomic_path(path) as partial:
        tifffile.imwrite(
            partial,
            grid.reshape(tuple(kept.values())),
            imagej=axes in ("YX", "ZYX", "TYX", "TZYX") and grid.nbytes < 2**31,
            photometric="minisblack",
            resolution=resolution,
            resolutionunit="NONE",
            metadata=metadata,
            compression="zlib" if compress else None,
            compressionargs={"level": 1} if compress else None,
            maxworkers=1,
        )


def _is_cut_short(tiff: tifffile.TiffFile) -> bool:
    """Whether the last page points past the end; tifffile would return the planes before it."""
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
