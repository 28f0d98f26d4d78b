"""OME-Zarr images, at full resolution, and plain zarr arrays."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.data.arrays import LazyArray
from ...core.data.image import UNKNOWN
from ...core.data.tiling import Window
from ...core.data.units import PixelSize, factor, is_length
from ...core.errors import require
from ..reading import Stored, check_piece, check_size, optional, reading, stays_on_disk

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
        letter: (float(step), axis.get("unit", ""))
        for letter, step, axis in zip(letters, scale, axes, strict=True)
    }
    return Stored(_pixels(path, array), letters, _pixel_size(steps))


def _described(group: Any) -> Any:
    """Version 0.5 moved the metadata under one key."""
    return group.attrs.get("ome", group.attrs)


def _letter(axis: dict[str, Any]) -> str:
    name = axis["name"].upper()
    return _LETTERS.get(axis.get("type", ""), name if name in set("TCZYX") else UNKNOWN)


def _pixel_size(steps: dict[str, tuple[float, str]]) -> PixelSize | None:
    known = {a: pair for a, pair in steps.items() if is_length(pair[1]) and pair[0] > 0}
    if not known.keys() >= set("YX"):
        return None
    unit = known["X"][1]
    return PixelSize.stated(
        [known[a][0] * (factor(known[a][1], unit) or 1) for a in "ZYX" if a in known], unit
    )


def _pixels(path: Path, array: Any) -> Any:
    check_size(array.shape)
    check_piece(array.chunks, array.dtype)
    if stays_on_disk(array.shape, array.dtype):
        return LazyArray(array.shape, array.dtype, partial(_read, path, array))
    return array[...]


def _read(path: Path, array: Any, box: Window) -> np.ndarray:
    with reading(path):
        return array[box]
