"""Images with their labels and masks, found in files or given as arrays, and read on demand."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import Any, overload

import numpy as np

from ..core.errors import LinearsegError, require
from ..core.image import MICRON, Image, as_image
from ..core.labels import Example, mask_on_grid
from ..core.lazy import mapped
from .images import open_labels, read_image
from .names import (
    IMAGE_SUFFIXES,
    TRACING_SUFFIXES,
    VENDOR_ADVICE,
    is_folder,
    is_tracing,
    is_vendor_file,
    natural_order,
)
from .pairing import pair_by_name
from .tiff import read_mask_band


class Found(Enum):
    """Stands in for a mask that is to be found in the image itself."""

    auto = "auto"


@dataclass(frozen=True, eq=False)
class Source:
    """An image and its `drawings` ("truth", "scribbles", "mask"), each a `Path` or an array.

    A drawing is None where it was asked for and this image has none. A mask may be `Found.auto`.
    """

    name: str
    image: Any
    drawings: dict[str, Any] = field(default_factory=dict)
    axes: str | None = None
    spacing: Sequence[float] | None = None

    @property
    def files(self) -> list[Path]:
        return [item for item in (self.image, *self.drawings.values()) if isinstance(item, Path)]

    def require_mask(self) -> None:
        """Going on without it would silently bring in the pixels that it was meant to keep out."""
        mask = self.drawings.get("mask", "not asked for")
        require(mask is not None, f"No mask has a name that fits {self.name}.")

    def read(self) -> Example:
        image = self._image()
        self.require_mask()
        drawings = {kind: _drawing(item, kind, image) for kind, item in self.drawings.items()}
        is_map_file = image.place is not None and isinstance(self.image, Path)
        if is_map_file and (band := read_mask_band(self.image)) is not None:
            masks = [band] if drawings.get("mask") is None else [band, drawings["mask"]]
            fitted = [mask_on_grid(mask, image) for mask in masks]
            drawings["mask"] = mapped(np.logical_and, fitted[0], fitted[-1])
        return Example(image, **drawings)

    def _image(self) -> Image:
        if isinstance(self.image, Path):
            return read_image(self.image, axes=self.axes, spacing=self.spacing)
        image = as_image(self.image)
        image = replace(image, axes=self.axes or image.axes, name=self.name)
        if self.spacing is None:
            return image
        return replace(image, spacing=tuple(self.spacing), unit=MICRON)


class Examples(Sequence[Example]):
    """Reads each example when it is asked for and keeps none, so any number fit in memory."""

    def __init__(self, sources: Sequence[Source]) -> None:
        for source in sources:
            source.require_mask()
        self._sources = sources

    def __len__(self) -> int:
        return len(self._sources)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> Examples: ...
    def __getitem__(self, index: int | slice) -> Example | Examples:
        if isinstance(index, slice):
            return Examples(self._sources[index])
        return self._sources[index].read()


def find_sources(
    images: Any, *, axes: str | None = None, spacing: Sequence[float] | None = None, **given: Any
) -> list[Source]:
    """Match `images` with each kind of drawing that is `given`.

    Each is a file, a folder, an array or a list of files and arrays. Files and folders pair by
    name, and lists by position.
    """
    items = list_images(Path(images)) if _is_path(images) else _listed(images)
    require(items, "There are no images.")
    matched = {kind: _match(items, d, kind) for kind, d in given.items() if d is not None}
    sources = []
    for index, image in enumerate(items):
        drawings = {kind: found[index] for kind, found in matched.items()}
        if isinstance(given.get("mask"), list | tuple) and drawings["mask"] is None:
            del drawings["mask"]  # None in a list is a choice, not a missing file
        name = image.name if isinstance(image, Path | Image) else Image.name
        if name == Image.name and len(items) > 1:
            name = f"image {index}"
        sources.append(Source(name, image, drawings, axes, spacing))
    return sources


def problem_with(source: Source, error: Exception) -> str:
    if isinstance(error, LinearsegError):
        cause = str(error)
    elif isinstance(error, MemoryError):
        cause = "There is not enough memory."
    elif isinstance(error, OSError):
        cause = f"{error.strerror or error}."
    else:
        cause = f"{type(error).__name__}: {error}"
    return cause if source.name in cause else f"{source.name}: {cause}"


def list_images(path: Path, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> list[Path]:
    """The file itself, or the images directly inside a folder, hidden ones left out."""
    require(path.exists(), f"There is no file or folder {path}.")
    try:
        if not is_folder(path):
            return [path]
        visible = [f for f in path.iterdir() if f.name[0] != "." and not is_folder(f)]
    except OSError as error:
        raise LinearsegError(f"Cannot read {path}: {error.strerror}.") from error
    visible.sort(key=lambda file: natural_order(file.name))
    files = [file for file in visible if file.name.lower().endswith(suffixes)]
    if not files and (foreign := next(filter(is_vendor_file, visible), None)):
        raise LinearsegError(f"{foreign} is in an instrument's own format. {VENDOR_ADVICE}.")
    require(files, f"{path} holds no images ({', '.join(suffixes)}).")
    return files


def _match(images: list[Any], drawings: Any, kind: str) -> list[Any]:
    if kind == "mask" and _is_path(drawings) and str(drawings) == Found.auto.value:
        return [Found.auto] * len(images)
    are_files = all(isinstance(image, Path) for image in images)
    if _is_path(drawings) and (are_files or is_folder(Path(drawings))):
        require(are_files, f"Arrays have no names to pair with {drawings}. Give a list instead.")
        return _match_files(images, Path(drawings), kind)
    found = _listed(drawings)
    if kind == "mask" and not isinstance(drawings, list | tuple):
        return found * len(images)
    require(
        len(found) == len(images),
        f"Each image needs its {kind}, or None: there are {len(found)} for {len(images)}.",
    )
    return found


def _match_files(images: list[Path], path: Path, kind: str) -> list[Path | None]:
    files = list_images(path, IMAGE_SUFFIXES + TRACING_SUFFIXES)
    both = {file.resolve() for file in files} & {image.resolve() for image in images}
    if both and kind == "truth" and any(map(is_tracing, files)):
        files = [file for file in files if is_tracing(file)]  # saved beside their images
    elif both:
        raise LinearsegError(
            f"{min(both).name} is among both the images and the {kind} files. "
            "Keep them in separate folders."
        )
    if len(images) == 1 and not is_folder(path):
        return [path]
    if kind == "mask" and not is_folder(path):
        return [path] * len(images)
    pairs = pair_by_name(images, files, kind)
    require(
        pairs,
        f"No {kind} in {path} has a name that fits an image: compare {files[0].name} with "
        f"{images[0].name}.",
    )
    return [pairs.get(image) for image in images]


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _listed(value: Any) -> list[Any]:
    items = value if isinstance(value, list | tuple) else [value]
    return [Path(item) if _is_path(item) else item for item in items]


def _drawing(item: Any, kind: str, image: Image) -> Any:
    if item is Found.auto:
        from ..core.field_of_view import field_of_view

        return field_of_view(image)
    if isinstance(item, Path) and is_tracing(item):
        from .tracings import read_tracing

        require(
            kind != "scribbles",
            f"{item.name} is a tracing, which marks no background. Give it as truth.",
        )
        return read_tracing(item, image)
    if isinstance(item, Path):
        return open_labels(item)
    data = item.data if isinstance(item, Image) else item
    return data if data is None or hasattr(data, "shape") else np.asarray(data)
