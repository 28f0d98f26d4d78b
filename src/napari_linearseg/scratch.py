"""Arrays that are too large for memory: kept in temporary files, sparse, or computed when read."""

from __future__ import annotations

import errno
import math
import mmap
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np

from .core.errors import LinearsegError
from .core.parallel import pieces

MEMORY_PIXELS = 2**25
_BLOCK_PIXELS = 2**22


def is_large(shape: tuple[int, ...]) -> bool:
    return math.prod(shape) > MEMORY_PIXELS


def blank(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros to be filled. A large array maps a file with no name, which goes when it does."""
    if not is_large(shape):
        return np.zeros(shape, dtype)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    try:
        with tempfile.TemporaryFile() as file:
            # A disk that fills under a mapped file kills the process, so the room is taken now.
            _reserve(file, size)
            return np.memmap(file, dtype, "r+", shape=shape)
    except OSError as error:
        raise LinearsegError(
            f"Cannot keep {math.ceil(size / 2**20)} MiB of results in {tempfile.gettempdir()}: "
            f"{error.strerror}. Free some room, or set TMPDIR to another folder."
        ) from error


def _reserve(file: IO[bytes], size: int) -> None:
    """macOS and some file systems cannot promise room, so there the zeros are written."""
    if hasattr(os, "posix_fallocate"):
        try:
            return os.posix_fallocate(file.fileno(), 0, size)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                raise
    for part in pieces(size, _BLOCK_PIXELS):
        file.write(bytes(part.stop - part.start))
    file.flush()
    # A network drive may say that it is full only now.
    os.fsync(file.fileno())


def sparse(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that mostly stay so. A large array takes memory only for the pages written to."""
    if not is_large(shape):
        return np.zeros(shape, dtype)
    # NumPy's own zeros come in pages of 2 MiB, of which a few strokes would touch most.
    size = math.prod(shape) * np.dtype(dtype).itemsize
    try:
        return np.ndarray(shape, dtype, mmap.mmap(-1, size, access=mmap.ACCESS_COPY))
    except OSError as error:
        raise LinearsegError(
            f"This computer cannot address a layer of shape {shape}. Paint on a crop of the "
            "image, and segment all of it with that model."
        ) from error


def blocks(shape: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
    """Indices that cover an array in pieces of bounded size."""
    if (rest := math.prod(shape[1:])) <= _BLOCK_PIXELS:
        yield from ((part,) for part in pieces(shape[0], _BLOCK_PIXELS // rest))
    else:
        yield from ((first, *index) for first in range(shape[0]) for index in blocks(shape[1:]))


def fill(zeros: np.ndarray, data: Any, convert: Callable[[Any], Any] = np.asarray) -> np.ndarray:
    """Copy `data` into `zeros`, writing only what is not 0. Large data is converted in blocks."""
    if not is_large(zeros.shape):
        zeros[...] = convert(data)
        return zeros
    for index in blocks(zeros.shape):
        if (block := convert(data[index])).any():
            np.copyto(zeros[index], block, "unsafe", where=block != 0)
    return zeros


class Computed:
    """A `function` of each pixel of `arrays`, worked out only for the part that is read."""

    def __init__(self, function: Callable[..., np.ndarray], *arrays: np.ndarray) -> None:
        self._function, self._arrays = function, arrays
        self.shape, self.ndim, self.size = arrays[0].shape, arrays[0].ndim, arrays[0].size
        self.dtype = function(*(np.zeros(1, array.dtype) for array in arrays)).dtype

    def __getitem__(self, index: Any) -> Computed:
        return Computed(self._function, *(array[index] for array in self._arrays))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = self._function(*(np.atleast_1d(np.asarray(array)) for array in self._arrays))
        return np.asarray(values, dtype).reshape(self.shape)


def derived(function: Callable[..., np.ndarray], *arrays: np.ndarray) -> Any:
    """`function(*arrays)`: now if they are small, and otherwise when it is read."""
    return Computed(function, *arrays) if is_large(arrays[0].shape) else function(*arrays)
