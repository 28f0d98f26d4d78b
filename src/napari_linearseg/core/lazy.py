"""Arrays that are read only where they are sliced, and views that keep them so."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .parallel import pieces

# For each axis, a slice with both ends and no step.
Box = tuple[slice, ...]
BLOCK_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class LazyArray:
    """Takes integers and slices as NumPy does; `np.asarray` reads all of it.

    `read` returns a box with all its axes. The array can be pickled if `read` can.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Box], np.ndarray]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __getitem__(self, index: Any) -> np.ndarray:
        parts = list(index) if isinstance(index, tuple) else [index]
        at = next((i for i, part in enumerate(parts) if part is ...), len(parts))
        before, after = parts[:at], parts[at + 1 :]
        parts = before + [slice(None)] * (self.ndim - len(before) - len(after)) + after
        chosen = [range(length)[part] for length, part in zip(self.shape, parts, strict=True)]
        spans = [span for span in chosen if isinstance(span, range)]
        if not all(spans):
            return np.empty([len(span) for span in spans], self.dtype)
        ends = [(c[0], c[-1]) if isinstance(c, range) else (c, c) for c in chosen]
        block = self.read(tuple(slice(min(pair), max(pair) + 1) for pair in ends))
        return block[
            tuple(slice(None, None, c.step) if isinstance(c, range) else 0 for c in chosen)
        ]


def lazy(array: Any) -> LazyArray:
    """`array` as one that `mapped` does not work on until it is read."""
    return LazyArray(tuple(array.shape), np.dtype(array.dtype), partial(_box, array))


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in box)


def blocks(array: Any) -> Iterator[np.ndarray]:
    """All of an array, in blocks of bounded size that have all its axes."""
    sides = list(array.shape)
    while math.prod(sides) > BLOCK_VALUES:
        longest = int(np.argmax(sides))
        sides[longest] = -(-sides[longest] // 2)
    for box in itertools.product(*map(pieces, array.shape, sides)):
        yield np.asarray(array[box])


def reshaped(array: Any, shape: tuple[int, ...]) -> Any:
    """`array` in a `shape` that differs only in axes of length 1."""
    if isinstance(array, np.ndarray):
        return array.reshape(shape)
    if tuple(array.shape) == shape:
        return array
    return LazyArray(shape, np.dtype(array.dtype), partial(_reshaped, array, shape))


def broadcast(array: Any, shape: tuple[int, ...]) -> Any:
    """`array` repeated along its axes of length 1."""
    if isinstance(array, np.ndarray):
        return np.broadcast_to(array, shape)
    return LazyArray(shape, np.dtype(array.dtype), partial(_broadcast, array))


def mapped(function: Callable[..., np.ndarray], *arrays: Any, axis: int | None = None) -> Any:
    """A function of each pixel alone, in arrays of one shape.

    With `axis`, the function gets that axis whole and first, and removes it.
    """
    shape = tuple(length for i, length in enumerate(arrays[0].shape) if i != axis)
    read = partial(_mapped, function, arrays, axis)
    if all(isinstance(array, np.ndarray) for array in arrays):
        return read(tuple(slice(0, length) for length in shape))
    return LazyArray(shape, read((slice(0, 1),) * len(shape)).dtype, read)


def _box(array: Any, box: Box) -> np.ndarray:
    return np.asarray(array[box])


def _reshaped(array: Any, shape: tuple[int, ...], box: Box) -> np.ndarray:
    long = (part for part, length in zip(box, shape, strict=True) if length > 1)
    index = tuple(next(long) if length > 1 else slice(0, 1) for length in array.shape)
    return np.asarray(array[index]).reshape(shape_of(box))


def _broadcast(array: Any, box: Box) -> np.ndarray:
    index = tuple(p if n > 1 else slice(0, 1) for p, n in zip(box, array.shape, strict=True))
    return np.broadcast_to(np.asarray(array[index]), shape_of(box))


def _mapped(
    function: Callable[..., np.ndarray], arrays: tuple[Any, ...], axis: int | None, box: Box
) -> np.ndarray:
    if axis is None:
        return function(*(np.asarray(array[box]) for array in arrays))
    index = (*box[:axis], slice(None), *box[axis:])
    return function(*(np.moveaxis(np.asarray(array[index]), axis, 0) for array in arrays))
