"""The arrays in a file, and the views that make images of them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from ...core.data.arrays import Array, LazyArray
from ...core.data.tiling import Window, shape_of
from ...core.data.units import MICRON, PixelSize
from ...core.errors import require
from ..reading import Stored, byte_count, check_size, claim, reading, stays_on_disk

# Each step along such an axis, be it a stage position, a tile, an angle or a phase, is a scene.
POSITION = "P"


@dataclass(frozen=True)
class Series:
    """One array of a file, from its header. `read` works while the file is open.

    `axes`, here and in what is read, are those of `Image`, but P and C may come any number of
    times, and a vertical section lacks Y. With no P, `axes` and `shape` may be left out.
    `files` are those of a data set that has several, with the one to open first.
    """

    read: Callable[[], Stored]
    name: str = ""
    axes: str = ""
    shape: tuple[int, ...] = ()
    files: tuple[Path, ...] = ()

    @property
    def _counts(self) -> list[int]:
        return [n for axis, n in zip(self.axes, self.shape, strict=True) if axis == POSITION]

    @property
    def scene_count(self) -> int:
        """The number of images in it: one for each position."""
        return math.prod(self._counts)

    def positions(self) -> Iterator[tuple[int, ...]]:
        """Yield the indices of each scene along the P axes."""
        return product(*map(range, self._counts))

    def image_at(self, position: tuple[int, ...]) -> Stored:
        """Read the scene at `position`, with the axes of `Image`. A large one stays on disk."""
        stored = self.read()
        if stored.axes:
            stored = _one_image(stored, position)
        data = stored.data
        if isinstance(data, np.ndarray) or not stays_on_disk(data.shape, data.dtype):
            data = np.asarray(data)
            data = data.astype(data.dtype.newbyteorder("="), copy=False)
        return replace(stored, data=data)


def size_from(axes: str, microns: Mapping[str, float]) -> PixelSize | None:
    """Return the pixel size from an instrument's steps in µm, by axis.

    Instruments also state steps for what they did not scan, so only those of `axes` count.
    """
    steps = {
        axis: (float(f"{step:.12g}"), MICRON) for axis, step in microns.items() if axis in axes
    }
    if "Y" not in axes and "Z" in steps:
        steps["Y"] = steps.pop("Z")
    return PixelSize.stated(steps)


def upright(stored: Stored, orientation: int) -> Stored:
    """Turn and flip an image as viewers do for this TIFF or EXIF `orientation`."""
    if orientation not in range(2, 9):
        return stored
    flips = {2: "X", 3: "YX", 4: "Y", 6: "Y", 7: "YX", 8: "X"}.get(orientation, "")
    is_turned = orientation > 4

    def view(array: Array, axes: str) -> Array:
        named = axes.translate(str.maketrans("YX", "XY")) if is_turned else axes
        order = tuple(named.index(a) if a in "YX" else i for i, a in enumerate(axes))
        read = partial(_turned, array, tuple(axis in flips for axis in axes), order)
        lazy = LazyArray(tuple(array.shape[i] for i in order), array.dtype, read)
        return np.ascontiguousarray(lazy) if isinstance(array, np.ndarray) else lazy

    size, has_data = stored.pixel_size, stored.has_data
    if size and is_turned:
        size = replace(size, steps=(*size.steps[:-2], size.steps[-1], size.steps[-2]))
    has_data = None if has_data is None else view(has_data, "YX")
    return replace(stored, data=view(stored.data, stored.axes), pixel_size=size, has_data=has_data)


def raw_array(path: Path, start: int, shape: tuple[int, ...], dtype: DTypeLike) -> LazyArray:
    """Return a lazy view of the uncompressed array that starts at the byte `start` of a file."""
    check_size(shape)
    end = start + byte_count(shape, dtype)
    require(end <= path.stat().st_size, f"{claim(shape)}, but it is cut short")
    read = partial(_read_raw, path.absolute(), start, shape, np.dtype(dtype))
    return LazyArray(shape, np.dtype(dtype).newbyteorder("="), read)


def read_box(
    file: IO[bytes], start: int, shape: tuple[int, ...], dtype: np.dtype, box: Window
) -> np.ndarray:
    """Read the window `box` of the uncompressed array of `shape` at the byte `start` of `file`.

    There is one read for each stretch that is unbroken.
    """
    block = np.empty(shape_of(box), dtype)
    cut = max((axis for axis, n in enumerate(block.shape) if n < shape[axis]), default=0)
    corners = [np.arange(p.start, p.stop if a < cut else p.start + 1) for a, p in enumerate(box)]
    offsets = np.ravel_multi_index(np.ix_(*corners), shape).ravel() * block.itemsize
    runs = block.reshape(len(offsets), -1).view(np.uint8)
    for offset, run in zip(offsets.tolist(), runs, strict=True):
        file.seek(start + offset)
        require(file.readinto(run) == run.size, "it is cut short")  # type: ignore[attr-defined]
    return block


def read_files(
    paths: Sequence[Path],
    lengths: tuple[int, ...],
    read: Callable[[Path], np.ndarray],
    shape: tuple[int, ...],
    dtype: np.dtype,
    box: Window,
) -> np.ndarray:
    """Read a window of a stack of files, for each of which `read` gives that `shape` and `dtype`.

    `paths` are in the order of an array of the shape `lengths`, whose axes come first in `box`.
    """
    numbers, planes = np.arange(len(paths)).reshape(lengths)[box[: len(lengths)]], []
    for number in numbers.ravel().tolist():
        plane = read(paths[number])
        require(
            plane.shape == shape and np.can_cast(plane.dtype, dtype),
            f"{paths[number].name} and {paths[0].name} are one image, but differ in size or type.",
        )
        planes.append(plane[box[len(lengths) :]].astype(dtype))
    return np.stack(planes).reshape(shape_of(box))


def _read_raw(
    path: Path, start: int, shape: tuple[int, ...], dtype: np.dtype, box: Window
) -> np.ndarray:
    with reading(path), path.open("rb") as file:
        return read_box(file, start, shape, dtype, box).astype(dtype.newbyteorder("="), copy=False)


def _turned(
    array: Array, flips: tuple[bool, ...], order: tuple[int, ...], box: Window
) -> np.ndarray:
    parts = zip((box[i] for i in order), array.shape, flips, strict=True)
    own = tuple(slice(n - p.stop, n - p.start) if flip else p for p, n, flip in parts)
    return np.flip(np.asarray(array[own]), tuple(np.flatnonzero(flips).tolist())).transpose(order)


def _one_image(stored: Stored, position: tuple[int, ...]) -> Stored:
    """The array at `position`, with all its channels along one axis."""
    data, axes, names = stored.data, stored.axes, stored.channel_names
    require(len(axes) == len(data.shape), f"its axes, {axes}, do not fit its shape, {data.shape}")
    if "Y" not in axes:
        axes = axes.replace("Z", "Y")
    require({"Y", "X"} <= set(axes), "it holds a line scan or a spectrum, not an image")
    fixed = dict(zip((i for i, a in enumerate(axes) if a == POSITION), position, strict=True))
    channels = [i for i, axis in enumerate(axes) if axis in "CS"]
    if len(channels) < 2 and not fixed:
        return replace(stored, axes=axes)
    merged = [i for i in channels if data.shape[i] > 1] or channels[:1]
    dropped = {*fixed, *channels} - set(merged[:1])
    kept = [i for i in range(len(axes)) if i not in dropped]
    count = math.prod(data.shape[i] for i in merged)
    shape = tuple(count if i in merged else data.shape[i] for i in kept)
    letters = "".join("C" if i in merged[:-1] else axes[i] for i in kept)
    if names and len(merged) > 1 and len(names) == data.shape[merged[0]]:
        names = tuple(f"{name} {n + 1}" for name in names for n in range(count // len(names)))
    lazy = LazyArray(shape, data.dtype, partial(_gathered, data, fixed, kept, merged))
    data = lazy[...] if isinstance(data, np.ndarray) else lazy
    return replace(stored, data=data, axes=letters, channel_names=names)


def _gathered(
    data: Array, fixed: dict[int, int], kept: list[int], merged: list[int], box: Window
) -> np.ndarray:
    parts = dict(zip(kept, box, strict=True))

    def block(at: dict[int, int]) -> np.ndarray:
        index = tuple(
            parts[i] if i in parts and i not in at else slice(at.get(i, 0), at.get(i, 0) + 1)
            for i in range(len(data.shape))
        )
        values = np.asarray(data[index])
        return values.reshape([values.shape[i] for i in kept])

    if len(merged) < 2:
        return block(fixed)
    channels = list(np.ndindex(*(data.shape[i] for i in merged)))[parts[merged[0]]]
    blocks = [block(fixed | dict(zip(merged, channel, strict=True))) for channel in channels]
    return np.concatenate(blocks, kept.index(merged[0]))
