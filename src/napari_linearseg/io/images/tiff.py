"""TIFF files, with their own axes and pixel size."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ...core.data.image import UNKNOWN
from ...core.data.units import MICRON, PixelSize, factor, symbol_of
from ...core.errors import require
from ..reading import Stored
from .geotiff import read_no_data, read_place
from .tiff_pixels import pixels_of

RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: MICRON}
# Programs write print resolutions, such as 72 dpi, into images that have no pixel size.
HIGHEST_PRINT_DPI = 1200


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
        size = _ome_pixel_size(tiff) if tiff.is_ome else _tagged_pixel_size(tiff, page)
        place = None
        if placed := read_place(path, page):
            place, metres = placed
            size = PixelSize.stated(list(metres), "m") if metres else None
        palette = None
        # ImageJ's palette is only a way of showing the values.
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not tiff.is_imagej:
            colours = np.asarray(page.colormap).T
            palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        # GDAL keeps a plane beside an image, set where that has data.
        bands = (
            i for i, s in enumerate(tiff.series) if s.keyframe.is_mask and not s.keyframe.is_reduced
        )
        has_data = next((pixels_of(path, tiff, index) for index in bands), None)
        return Stored(data, axes, size, palette, read_no_data(page), place, has_data)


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


def _ome_pixel_size(tiff: tifffile.TiffFile) -> PixelSize | None:
    pixels = ElementTree.fromstring(tiff.ome_metadata or "").find(".//{*}Pixels")
    sizes = {} if pixels is None else pixels.attrib
    if "PhysicalSizeX" not in sizes or "PhysicalSizeY" not in sizes:
        return None
    unit = symbol_of(sizes.get("PhysicalSizeXUnit", MICRON))
    steps = [
        float(sizes[key]) * (factor(sizes.get(f"{key}Unit", MICRON), unit) or 1)
        for key in ("PhysicalSizeZ", "PhysicalSizeY", "PhysicalSizeX")
        if key in sizes
    ]
    return PixelSize.stated(steps, unit)


def _tagged_pixel_size(tiff: tifffile.TiffFile, page: Any) -> PixelSize | None:
    fractions = [page.tags.valueof(name) for name in ("YResolution", "XResolution")]
    if not all(fraction and fraction[0] for fraction in fractions):
        return None
    steps = [length / pixels for pixels, length in fractions]
    described = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
    if "unit" in described:
        unit = symbol_of(str(described["unit"]))
        if "spacing" in described or (tiff.is_imagej and "Z" in tiff.series[0].axes):
            # ImageJ leaves out a z step of 1.
            z_unit = symbol_of(str(described.get("zunit", unit)))
            z_step = described.get("spacing", 1)
            if isinstance(z_step, int | float):
                steps.insert(0, abs(z_step) * (factor(z_unit, unit) or 1))
        return None if unit in ("pixel", "pixels", "") else PixelSize.stated(steps, unit)
    unit = RESOLUTION_UNITS.get(page.resolutionunit, "")
    if not unit or steps[1] * (factor(unit, "inch") or 1) >= 0.999 / HIGHEST_PRINT_DPI:
        return None
    return PixelSize.stated([step * (factor(unit, MICRON) or 1) for step in steps], MICRON)
