"""References to image files that survive moving the folder."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ...core.data.image import Image
from ...core.errors import LinearsegError, require
from ..images.reader import read_image

_SAMPLE_SIDE = 128


@dataclass(frozen=True)
class ImageLink:
    """`path` moves with the project and `original` does not. `order` transposes the file's axes."""

    path: str
    original: str
    order: tuple[int, ...]

    @classmethod
    def to(cls, path: Path, pixels: Any) -> ImageLink | None:
        """A link, if reading the file gives these very pixels back."""
        try:
            stored = read_image(path).data
        except LinearsegError:
            return None
        name = path.absolute().as_posix()
        for order in permutations(range(len(stored.shape))):
            if are_same(stored, pixels, order):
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

    def read(self, shape: tuple[int, ...], beside: Path) -> tuple[Path, Image]:
        """The file and its image, not yet transposed. `beside` is the last folder to look in."""
        places = (Path(self.path), Path(self.original), beside / self.file_name)
        path = next((place for place in places if place.exists()), None)
        if path is None:
            raise LinearsegError(f"{self.file_name} is missing.")
        image = read_image(path)
        require(
            sorted(self.order) == list(range(len(image.data.shape)))
            and tuple(image.data.shape[axis] for axis in self.order) == shape,
            f"{path.name} has changed its size since it was labelled.",
        )
        return path, image


def are_same(stored: Any, pixels: Any, order: tuple[int, ...] | None = None) -> bool:
    """Whether `stored`, transposed, is `pixels`. Of lazy pixels only the middle is compared."""
    order = order or tuple(range(len(stored.shape)))
    if tuple(stored.shape[axis] for axis in order) != tuple(pixels.shape):
        return False
    reach = max(stored.shape) if isinstance(pixels, np.ndarray) else _SAMPLE_SIDE // 2
    middle = tuple(slice(max(0, n // 2 - reach), n // 2 + reach) for n in stored.shape)
    own = np.asarray(pixels[tuple(middle[axis] for axis in order)])
    return np.array_equal(np.asarray(stored[middle]).transpose(order), own, equal_nan=True)
