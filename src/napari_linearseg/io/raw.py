"""Boxes of an uncompressed array in a file.

Unlike a memory map, plain reads and writes add nothing to the memory in use, and meet a full
disk with an error.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from ..core.errors import require
from ..core.lazy import Box, shape_of


def read_box(
    file: IO[bytes], start: int, shape: tuple[int, ...], dtype: np.dtype, box: Box
) -> np.ndarray:
    block = np.empty(shape_of(box), dtype)
    for offset, run in _runs(shape, box, block):
        file.seek(start + offset)
        require(file.readinto(run) == run.size, "it is cut short")  # type: ignore[attr-defined]
    return block


def write_box(file: IO[bytes], shape: tuple[int, ...], box: Box, block: np.ndarray) -> None:
    for offset, run in _runs(shape, box, np.ascontiguousarray(block)):
        file.seek(offset)
        file.write(run)


def _runs(shape: tuple[int, ...], box: Box, block: np.ndarray) -> Iterator[tuple[int, Any]]:
    """The offset and the bytes of each stretch of `block` that is unbroken in the file."""
    cut = max((axis for axis, n in enumerate(shape_of(box)) if n < shape[axis]), default=0)
    corners = [np.arange(p.start, p.stop if a < cut else p.start + 1) for a, p in enumerate(box)]
    offsets = np.ravel_multi_index(np.ix_(*corners), shape).ravel() * block.itemsize
    return zip(offsets.tolist(), block.reshape(len(offsets), -1).view(np.uint8), strict=True)
