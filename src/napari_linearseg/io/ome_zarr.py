"""OME-Zarr images, at full resolution, and plain zarr arrays."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import require
from ..core.image import MICRON, MICRONS_IN, UNKNOWN
from ..core.lazy import Box, LazyArray
from .reading import check_piece, check_size, is_large, optional, reading
from .stored import Stored
from .tiff import NO_PIXEL_SIZE, PixelSize

_UNITS = {
    "nanometer": "nm",
    "micrometer": MICRON,
    "millimeter": "mm",
    "centimeter": "cm",
    "meter": "m",
    "inch": "inch",
}
_LETTERS = {"time": "T", "channel": "C"}


def read_zarr(path: Path) -> Stored:
    zarr = optional("zarr")
    root = zarr.open(zarr.storage.LocalStore(path.absolute(), read_only=True), mode="r")
    if isinstance(root, zarr.Array):
        return Stored(_pixels(path, root), "")
    if "bioformats2raw.layout" in _described(root) and "0" in root:
        root = root["0"]
    require(
        _described(root).get("multiscales"),
        "it is not an OME-Zarr image. For a plate or a collection, give one image's folder",
    )
    pyramid = _described(root)["multiscales"][0]
    level = pyramid["datasets"][0]
    array = root[level["path"]]
    # Before version 0.4, axes are names alone, or these five.
    axes = [a if isinstance(a, dict) else {"name": a} for a in pyramid.get("axes", "tczyx")]
    letters = "".join(map(_letter, axes))
    scale = np.ones(len(axes))
    for holder in (level, pyramid):
        for step in holder.get("coordinateTransformations", ()):
            scale *= step.get("scale", 1)
    steps = {
        letter: (float(step), _UNITS.get(axis.get("unit", ""), ""))
        for letter, step, axis in zip(letters, scale, axes, strict=True)
    }
    return Stored(_pixels(path, array), letters, *_pixel_size(steps))


def _described(group: Any) -> Any:
    """Version 0.5 moved the metadata under one key."""
    return group.attrs.get("ome", group.attrs)


def _letter(axis: dict[str, Any]) -> str:
    name = axis["name"].upper()
    return _LETTERS.get(axis.get("type", ""), name if name in set("TCZYX") else UNKNOWN)


def _pixel_size(steps: dict[str, tuple[float, str]]) -> PixelSize:
    microns = {
        letter: step * MICRONS_IN[unit]
        for letter, (step, unit) in steps.items()
        if unit in MICRONS_IN and 0 < step < math.inf
    }
    if not microns.keys() >= set("YX"):
        return NO_PIXEL_SIZE
    unit = steps["X"][1]
    return tuple(microns[a] / MICRONS_IN[unit] for a in "ZYX" if a in microns), unit


def _pixels(path: Path, array: Any) -> Any:
    check_size(array.shape)
    check_piece(array.chunks, array.dtype)
    if is_large(array.shape, array.dtype):
        return LazyArray(array.shape, array.dtype, partial(_read, path, array))
    return array[...]


def _read(path: Path, array: Any, box: Box) -> np.ndarray:
    with reading(path):
        return array[box]
