"""Micro-Manager's "separate image files": a folder with a TIFF for each plane."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from pydantic_core import from_json

from ....core.data.arrays import LazyArray, reshaped
from ....core.data.units import PixelSize
from ....core.errors import require
from ...names import natural_order
from ...reading import Stored, check_piece, reading
from ..series import POSITION, Series, read_files, size_from

_METADATA = "metadata.txt"
# The names of versions 2 and 1.
_NAMES = (
    re.compile(r"img_channel(?P<C>\d+)_position(?P<P>\d+)_time(?P<T>\d+)_z(?P<Z>\d+)\.tif"),
    re.compile(r"img_(?P<T>\d{9})_(?P<C>.*)_(?P<Z>\d{3,})\.tif"),
)
_AXES = POSITION + "TZC"


def is_plane_file(path: Path) -> bool:
    """Return whether the file is one plane of a Micro-Manager set, with its metadata beside it."""
    return _index_of(path) is not None and (path.parent / _METADATA).is_file()


def size_in(facts: dict[str, Any], axes: str) -> PixelSize | None:
    """Return the pixel size in Micro-Manager's metadata, which says 0 if it is not calibrated."""
    step = float(facts.get("PixelSizeUm", facts.get("PixelSize_um", 0)))
    return size_from(axes, {"Z": abs(float(facts.get("z-step_um", 0))), "Y": step, "X": step})


@contextmanager
def open_plane_files(path: Path) -> Iterator[list[Series]]:
    """Yield the one series of the set that `path` is a plane of."""
    files = {index: file for file in path.parent.iterdir() if (index := _index_of(file))}
    steps = [sorted(set(values), key=natural_order) for values in zip(*files, strict=True)]
    lengths = tuple(map(len, steps))
    members = tuple(sorted(files.values()))
    yield [Series(partial(_read, files, steps), "", _AXES, lengths, members)]


def _index_of(path: Path) -> tuple[str, ...] | None:
    found = next(filter(None, (name.fullmatch(path.name) for name in _NAMES)), None)
    return tuple(found.groupdict().get(axis, "0") for axis in _AXES) if found else None


def _read(files: dict[tuple[str, ...], Path], steps: list[list[str]]) -> Stored:
    lengths = tuple(map(len, steps))
    require(len(files) == math.prod(lengths), "some planes of its Micro-Manager set are missing")
    first = files[next(product(*steps))]
    # A run that was stopped leaves its metadata unclosed.
    text = (first.parent / _METADATA).read_text("utf-8-sig", "replace")
    described = from_json(text.strip("\0 \n") or "{}", allow_partial=True)
    frames = (facts for key, facts in described.items() if key.startswith(("FrameKey", "Metadata")))
    facts = described.get("Summary", {}) | next(frames, {})
    positions, times, slices, channels = steps
    numbers = [int(z) for z in slices]
    require(numbers[-1] - numbers[0] < len(numbers), "some slices of its set are missing")
    names = facts.get("ChNames", [])
    # Version 1 puts a channel's name in the file's, and version 2 its number.
    channels = names if sorted(names) == sorted(channels) else channels
    paths = [files[index].absolute() for index in product(positions, times, slices, channels)]
    with tifffile.TiffFile(first) as tiff:
        page = tiff.pages.first
    check_piece(page.shape, page.dtype)
    read = partial(read_files, paths, lengths, _plane, page.shape, np.dtype(page.dtype))
    data = LazyArray(lengths + page.shape, np.dtype(page.dtype), read)
    pairs = zip(_AXES + page.axes, data.shape, strict=True)
    kept = {axis: n for axis, n in pairs if n > 1 or axis == POSITION}
    axes = "".join(kept)
    whole = reshaped(data, tuple(kept.values()))
    return Stored(whole, axes, size_in(facts, axes), channel_names=tuple(names))


def _plane(path: Path) -> np.ndarray:
    with reading(path):
        return tifffile.imread(path, key=0)
