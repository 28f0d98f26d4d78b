"""A site's files as one image."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import tifffile

from ...core.data.arrays import LazyArray, reshaped
from ...core.data.image import CHANNEL_AXES, UNKNOWN, Image
from ...core.data.units import PixelSize, is_length
from ...core.errors import require
from ..images.reader import Scene, read_image
from ..images.series import read_files
from ..names import TIFF_SUFFIXES
from ..reading import check_piece, reading, stays_on_disk
from .wells import Site, well_at

Made = TypeVar("Made")
_ZARR_FIELD = re.compile(
    r"(?P<plate>.*?)(\.ome)?(\.zarr)? "
    r"\[(?P<field>(?P<row>[A-Za-z]+)/(?P<column>\d+)/(?P<site>\w+))\]"
)


@dataclass(frozen=True)
class SiteScene(Scene):
    """An image, or its mask, that belongs to a `site`.

    Several `files` are its planes, in the order of an array whose (T, Z, C) are `lengths`.
    `pixel_size` and `channel_names` are from the plate's index.
    """

    site: Site
    lengths: tuple[int, ...] = (1, 1, 1)
    pixel_size: PixelSize | None = None
    channel_names: tuple[str, ...] = ()


def at_site(scene: Scene, site: Site | None) -> Scene:
    """Return `scene` as one that belongs to `site`, or unchanged if that is None."""
    return SiteScene(scene.path, scene.index, scene.name, scene.files, site) if site else scene


def site_of(image: object) -> Site | None:
    """Return where on a plate a scene was taken, or None for any other image."""
    if isinstance(image, SiteScene):
        return image.site
    if not isinstance(image, Scene) or not (found := _zarr_field(image)):
        return None
    well = well_at(found["row"], found["column"])
    return Site(found["plate"], well, found["site"]) if well else None


def made_for(scene: Scene, made: Mapping[tuple[Path, int | None], Made]) -> Made | None:
    """Return what was `made` for a scene, such as strokes, by its resolved file and its index.

    A site that is one plane may have been open as any of its channels' files.
    """
    paths: tuple[Path, ...] = (scene.path,)
    if isinstance(scene, SiteScene):
        paths = scene.files if scene.lengths[:2] == (1, 1) else ()
    keys = ((path.resolve(), scene.index) for path in paths)
    return next((made[key] for key in keys if key in made), None)


def channel_of(file: Path, images: Iterable[object]) -> int | None:
    """Return the channel that `file` is in its site, if that is among `images` and has several."""
    for image in images:
        if isinstance(image, SiteScene) and (count := image.lengths[2]) > 1:
            for index, own in enumerate(image.files):
                if own.name == file.name and own.resolve() == file.resolve():
                    return index % count
    return None


def read_scene(scene: Scene, axes: str | None = None) -> Image:
    """Read any scene. `axes` replace its own. A large site stays on disk."""
    if isinstance(scene, SiteScene):
        return _read_site(scene, axes)
    if (found := _zarr_field(scene)) and not (scene.path / "OME").exists():
        # Opening the whole plate for each field would take the square of the time.
        return replace(read_image(scene.path / found["field"], axes=axes), name=scene.name)
    return read_image(scene.path, axes=axes, scene=scene.index)


def _zarr_field(scene: Scene) -> re.Match[str] | None:
    found = _ZARR_FIELD.fullmatch(scene.name)
    return found if found and scene.path.is_dir() else None


def _read_site(scene: SiteScene, axes: str | None) -> Image:
    if len(scene.files) < 2:
        image = read_image(scene.path, axes=axes, scene=scene.index)
    else:
        image = _stacked(scene, axes)
    # A file that is a stack knows its z step, which the index then does not.
    is_known = len(image.spacing or ()) == 3 and scene.lengths[1] == 1
    return image if is_known else image.with_pixel_size(_size(scene))


def _stacked(scene: SiteScene, axes: str | None) -> Image:
    """Join a site's files into one image. A channel's file may hold its whole stack."""
    plane = _plane(scene.path)
    shape, dtype = plane.shape, plane.dtype
    first = Image(plane) if scene.pixel_size and plane.ndim == 2 else read_image(scene.path)
    inner = first.axes if len(first.axes) == plane.ndim else UNKNOWN * (plane.ndim - 2) + "YX"
    outer = {axis: n for axis, n in zip("TZC", scene.lengths, strict=True) if n > 1}
    require(
        plane.ndim == 2 or not set(inner) & {*outer, *CHANNEL_AXES},
        f"{scene.path.name} is one of a site's files, but has the axes {first.axes}. Each must be "
        "a grey plane or stack.",
    )
    read = partial(read_files, scene.files, scene.lengths, _plane, shape, dtype)
    data = reshaped(LazyArray(scene.lengths + shape, dtype, read), (*outer.values(), *shape))
    data = data if stays_on_disk(data.shape, dtype) else np.asarray(data)
    spacing = first.spacing and first.spacing[-plane.ndim :]
    image = Image(data, axes or "".join(outer) + inner, spacing, first.unit, scene.name)
    has_names = image.length("C") == len(scene.channel_names) > 1
    return replace(image, channel_names=scene.channel_names) if has_names else image


def metamorph_facts(path: Path) -> dict[str, str]:
    """Return the properties that MetaXpress describes a TIFF with. Other files have none."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return {}
    with reading(path), tifffile.TiffFile(path) as tiff:
        text = tiff.pages.first.description
    return dict(re.findall(r'prop id="([^"]*)"[^>]*? value="([^"]*)"', text))


def _size(scene: SiteScene) -> PixelSize | None:
    _, depth, channels = scene.lengths
    if size := scene.pixel_size:
        return size if depth > 1 else replace(size, steps=size.steps[-2:])
    facts = metamorph_facts(scene.path)
    unit = facts.get("spatial-calibration-units", "")
    if facts.get("spatial-calibration-state") == "off" or not is_length(unit):
        return None
    with reading(scene.path):
        steps = {a: (_number(facts, f"spatial-calibration-{a.lower()}"), unit) for a in "YX"}
        if depth > 1:
            top = metamorph_facts(scene.files[(depth - 1) * channels])
            height = abs(_number(top, "z-position") - _number(facts, "z-position"))
            steps["Z"] = round(height / (depth - 1), 6), "um"
    return PixelSize.stated(steps)


def _number(facts: dict[str, str], key: str) -> float:
    return float(facts.get(key, "nan").replace(",", "."))


def _plane(path: Path) -> np.ndarray:
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return np.asarray(read_image(path).data)
    # A file's OME description may be of the whole plate.
    with reading(path), tifffile.TiffFile(path, is_ome=False) as tiff:
        series = tiff.series[0]
        check_piece(series.shape, series.dtype)
        return series.asarray()
