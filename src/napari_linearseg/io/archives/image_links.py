"""References to image files that survive moving the folder."""

from __future__ import annotations

import os
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path, PurePosixPath

import numpy as np

from ...core.data.arrays import Array
from ...core.data.image import Image
from ...core.errors import LinearsegError, require
from ..images.reader import read_as_stored, read_image

_SAMPLE_SIDE, _BLOCK_SIDE, _WHOLE_VALUES = 128, 32, 2**24


@dataclass(frozen=True)
class ImageLink:
    """A project's reference to an image file.

    `path` moves with the project and `original` does not. `order` transposes the file's axes to the
    layer's. A link that is `as_stored` means the file's first pixels, neither turned nor inverted,
    as other readers may show them. All links of format version 1 are such.
    """

    path: str
    original: str
    order: tuple[int, ...]
    scene: int | None = None
    as_stored: bool = False

    @classmethod
    def to(cls, path: Path, pixels: Array, scene: int | None = None) -> ImageLink | None:
        """Return a link to `path` if reading it gives these very `pixels` back, or else None."""
        name = path.absolute().as_posix()
        for link in (cls(name, name, (), scene), cls(name, name, (), as_stored=True)):
            with suppress(LinearsegError):
                stored = link._image(path).data
                for order in permutations(range(len(stored.shape))):
                    if are_same(stored, pixels, order):
                        return replace(link, order=order)
        return None

    @property
    def file_name(self) -> str:
        """The name of the file, without its folder."""
        return PurePosixPath(self.path).name

    def seen_from(self, folder: Path) -> ImageLink:
        """Return this link with its path relative to `folder`, for saving a project there."""
        with suppress(ValueError):  # No relative path leads to another Windows drive.
            return replace(self, path=Path(os.path.relpath(self.path, folder)).as_posix())
        return self

    def placed_in(self, folder: Path) -> ImageLink:
        """Return this link with its path joined to `folder`, where its project was opened."""
        return replace(self, path=Path(os.path.normpath(folder / self.path)).as_posix())

    def read(self, shape: tuple[int, ...], beside: Path) -> tuple[Path, Image]:
        """Return the file and its image, which has `shape` once it is transposed by `order`.

        `beside` is the last folder to look in.
        """
        places = (Path(self.path), Path(self.original), beside / self.file_name)
        path = next((place for place in places if place.exists()), None)
        if path is None:
            raise LinearsegError(f"{self.file_name} is missing.")
        image = self._image(path)
        require(
            sorted(self.order) == list(range(len(image.data.shape)))
            and tuple(image.data.shape[axis] for axis in self.order) == shape,
            f"{path.name} has changed its size since it was labelled.",
        )
        return path, image

    def _image(self, path: Path) -> Image:
        return read_as_stored(path) if self.as_stored else read_image(path, scene=self.scene)


def are_same(stored: Array, pixels: Array, order: tuple[int, ...] | None = None) -> bool:
    """Return whether `stored`, transposed by `order`, equals `pixels`.

    Of lazy pixels only the middle is compared.
    """
    order = order or tuple(range(len(stored.shape)))
    if tuple(stored.shape[axis] for axis in order) != tuple(pixels.shape):
        return False
    reach = max(stored.shape) if isinstance(pixels, np.ndarray) else _SAMPLE_SIDE // 2
    middle = tuple(slice(max(0, n // 2 - reach), n // 2 + reach) for n in stored.shape)
    own = np.asarray(pixels[tuple(middle[axis] for axis in order)])
    return np.array_equal(np.asarray(stored[middle]).transpose(order), own, equal_nan=True)


def content_checksums(pixels: Array) -> tuple[int, ...]:
    """Return CRC-32s that tell an image from another of the same shape.

    The first is of nine blocks along the diagonal. There is a second, of all the values, if they
    are few and in memory. Projects store them, so they must stay the same.
    """
    shape = pixels.shape
    corners = np.linspace(0, np.maximum(np.subtract(shape, _BLOCK_SIDE), 0), 9).round().astype(int)
    blocks = [pixels[tuple(slice(i, i + _BLOCK_SIDE) for i in at)] for at in corners.tolist()]
    parts = [np.stack(list(map(np.asarray, blocks)))]
    if isinstance(pixels, np.ndarray) and pixels.size <= _WHOLE_VALUES:
        parts.append(pixels)
    # One type, since readers differ in the one that they hold the values in.
    return tuple(zlib.crc32(np.ascontiguousarray(part, "<f4").data) for part in parts)
