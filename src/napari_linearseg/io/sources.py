"""Images with their labels and masks, found in files or given as arrays, and read on demand."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from ..core.data.arrays import Array
from ..core.data.field_of_view import FieldOfViewRule, find_field_of_view
from ..core.data.image import Image, as_image
from ..core.data.labels import Example
from ..core.data.units import PixelSize
from ..core.errors import LinearsegError, require
from .images.reader import read_image
from .labels import open_labels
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

ImageLike = Path | Image | Array
# A file, a folder, an image, an array, or a list of them with None for any that is missing.
Images = str | os.PathLike[str] | Image | Array | Sequence["Images | None"]
AUTO = "auto"


@dataclass(frozen=True, eq=False)
class Source:
    """An image and its `drawings` ("truth", "scribbles", "field_of_view"), as paths or arrays.

    A drawing is None where it was asked for and this image has none. `axes` and `pixel_size`
    replace the image's own.
    """

    name: str
    image: ImageLike
    drawings: dict[str, ImageLike | FieldOfViewRule | None] = field(default_factory=dict)
    axes: str | None = None
    pixel_size: PixelSize | None = None

    @classmethod
    def of(cls, example: Example) -> Source:
        kinds = ("truth", "scribbles", "field_of_view")
        drawings = {kind: d for kind in kinds if (d := getattr(example, kind)) is not None}
        return cls(example.image.name, example.image, drawings)

    @property
    def files(self) -> list[Path]:
        return [item for item in (self.image, *self.drawings.values()) if isinstance(item, Path)]

    def require_field_of_view(self) -> None:
        """Going on without it would silently bring in the pixels that it was meant to keep out."""
        given = self.drawings.get("field_of_view", "not asked for")
        require(given is not None, f"No field of view has a name that fits {self.name}.")

    def read(self) -> Example:
        if isinstance(self.image, Path):
            image = read_image(self.image, axes=self.axes)
        else:
            image = as_image(self.image)
            image = replace(image, axes=self.axes or image.axes, name=self.name)
        image = image.with_pixel_size(self.pixel_size)
        self.require_field_of_view()
        drawings = {kind: _drawing(item, kind, image) for kind, item in self.drawings.items()}
        is_found = isinstance(self.drawings.get("field_of_view"), FieldOfViewRule)
        return Example(image, **drawings, is_field_found=is_found)


class Examples(Sequence[Example]):
    """Reads each example when it is asked for and keeps none, so any number fit in memory."""

    def __init__(self, sources: Sequence[Source]) -> None:
        for source in sources:
            source.require_field_of_view()
        self._sources = sources

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, index: int) -> Example:  # type: ignore[override]
        return self._sources[index].read()


def find_sources(
    images: Images,
    *,
    axes: str | None = None,
    pixel_size: PixelSize | None = None,
    **given: Images | None,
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
        if (
            isinstance(given.get("field_of_view"), list | tuple)
            and drawings["field_of_view"] is None
        ):
            del drawings["field_of_view"]  # None in a list is a choice, not a missing file
        name = image.name if isinstance(image, Path | Image) else Image.name
        if name == Image.name and len(items) > 1:
            name = f"image {index}"
        sources.append(Source(name, image, drawings, axes, pixel_size))
    return sources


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
    if kind == "field_of_view" and _is_path(drawings) and str(drawings) == AUTO:
        return [FieldOfViewRule("found")] * len(images)
    are_files = all(isinstance(image, Path) for image in images)
    if _is_path(drawings) and (are_files or is_folder(Path(drawings))):
        require(are_files, f"Arrays have no names to pair with {drawings}. Give a list instead.")
        return _match_files(images, Path(drawings), kind)
    found = _listed(drawings)
    if kind == "field_of_view" and not isinstance(drawings, list | tuple):
        return found * len(images)
    require(
        len(found) == len(images),
        f"Each image needs its {_noun(kind)}, or None: there are {len(found)} for {len(images)}.",
    )
    return found


def _match_files(images: list[Path], path: Path, kind: str) -> list[Path | None]:
    files = list_images(path, IMAGE_SUFFIXES + TRACING_SUFFIXES)
    both = {file.resolve() for file in files} & {image.resolve() for image in images}
    if both and kind == "truth" and any(map(is_tracing, files)):
        files = [file for file in files if is_tracing(file)]  # saved beside their images
    elif both:
        raise LinearsegError(
            f"{min(both).name} is among both the images and the {_noun(kind)} files. "
            "Keep them in separate folders."
        )
    if len(images) == 1 and not is_folder(path):
        return [path]
    if kind == "field_of_view" and not is_folder(path):
        return [path] * len(images)
    pairs = pair_by_name(images, files, _noun(kind))
    require(
        pairs,
        f"No {_noun(kind)} in {path} has a name that fits an image: compare {files[0].name} with "
        f"{images[0].name}.",
    )
    return [pairs.get(image) for image in images]


def _noun(kind: str) -> str:
    return kind.replace("_", " ")


def _is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def _listed(value: Any) -> list[Any]:
    items = value if isinstance(value, list | tuple) else [value]
    return [Path(item) if _is_path(item) else item for item in items]


def _drawing(item: ImageLike | FieldOfViewRule | None, kind: str, image: Image) -> Array | None:
    if isinstance(item, FieldOfViewRule):
        return find_field_of_view(image, item.edge)
    if isinstance(item, Path) and is_tracing(item):
        from .vectors.tracings import read_tracing

        require(
            kind != "scribbles",
            f"{item.name} is a tracing, which marks no background. Give it as truth.",
        )
        return read_tracing(item, image)
    if isinstance(item, Path):
        return open_labels(item)
    data = item.data if isinstance(item, Image) else item
    return data if data is None or hasattr(data, "shape") else np.asarray(data)
