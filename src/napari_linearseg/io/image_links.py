"""References to image files that survive moving the folder."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path, PurePosixPath

import numpy as np

from ..core.errors import LinearsegError, require
from .images import read_image


@dataclass(frozen=True)
class ImageLink:
    """`path` moves with the project and `original` does not. `order` transposes the file's axes."""

    path: str
    original: str
    order: tuple[int, ...]

    @classmethod
    def to(cls, path: Path, pixels: np.ndarray) -> ImageLink | None:
        """A link, if reading the file gives these very pixels back."""
        try:
            stored = np.asarray(read_image(path).data)
        except LinearsegError:
            return None
        name = path.absolute().as_posix()
        for order in permutations(range(stored.ndim)):
            turned = stored.transpose(order)
            if turned.shape == pixels.shape and np.array_equal(turned, pixels, equal_nan=True):
                return cls(name, name, order)
        return None

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.path).name

    def seen_from(self, folder: Path) -> ImageLink:
        with suppress(ValueError):  # No relative path leads to another Windows drive.
            return replace(self, path=Path(os.path.relpath(self.path, folder)).as_posix())
        return self

    def placed_in(self, folder: Path) -> ImageLink:
        return replace(self, path=Path(os.path.normpath(folder / self.path)).as_posix())

    def read(self, shape: tuple[int, ...], beside: Path) -> tuple[Path, np.ndarray]:
        """The file and its pixels. The folder `beside` is the last place to look."""
        places = (Path(self.path), Path(self.original), beside / self.file_name)
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            raise LinearsegError(f"{self.file_name} is missing.")
        pixels = np.asarray(read_image(path).data)
        if sorted(self.order) == list(range(pixels.ndim)):
            pixels = pixels.transpose(self.order)
        require(pixels.shape == shape, f"{path.name} has changed its size since it was labelled.")
        return path, pixels
