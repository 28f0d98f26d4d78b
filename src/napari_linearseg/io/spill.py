"""Results that wait on disk until all their tiles are there."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.lazy import LazyArray
from .atomic import writing
from .raw import read_box, write_box
from .reading import is_large


@dataclass(frozen=True, eq=False)
class _Spilled(LazyArray):
    file: IO[bytes]

    def __setitem__(self, index: tuple[int | slice, ...], block: np.ndarray) -> None:
        box = tuple(part if isinstance(part, slice) else slice(part, part + 1) for part in index)
        write_box(self.file, self.shape, box, block.astype(self.dtype, copy=False))


@contextmanager
def room_for(path: Path, shape: tuple[int, ...], dtype: Any) -> Iterator[Any]:
    """An array to fill and then write to `path`. A large one is a file with no name, beside it.

    The system's temporary folder may be memory itself.
    """
    if not is_large(shape, dtype):
        yield np.zeros(shape, dtype)
        return
    dtype = np.dtype(dtype)
    with writing(path), tempfile.TemporaryFile(prefix=".partial-", dir=path.parent) as file:
        yield _Spilled(shape, dtype, partial(read_box, file, 0, shape, dtype), file)
