"""Images with their labels and masks, found in files or given as arrays, and read on demand."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeGuard, cast

import numpy as np

from ..core.data.arrays import Array
from ..core.data.drawings import check_structure
from ..core.data.field_of_view import FieldOfViewRule
from ..core.data.image import Image, as_image
from ..core.data.labels import Example
from ..core.data.units import PixelSize
from ..core.errors import LinearsegError, require
from .images.reader import Scene, list_scenes, read_image
from .labels import open_drawing
from .names import (
    IMAGE_SUFFIXES,
    TRACING_SUFFIXES,
    VENDOR_ADVICE,
    is_folder,
    is_tracing,
    is_vendor_file,
    natural_order,
)
from .pairing import pair_scenes

ImageLike = Scene | Image | Array
# A file, a folder, an image, an array, or a list of them with None for any that is missing.
Images = str | os.PathLike[str] | ImageLike | Sequence["Images | None"]
AUTO, NONE = "auto", "none"


@dataclass(frozen=True)
class Reading:
    """What the user says of the files, in place of what they say or seem to."""

    axes: str | None = None
    pixel_size: PixelSize | None = None
    structure: str | None = None
    tracing_unit: str | None = None

    def __post_init__(self) -> None:
        check_structure(self.structure)


@dataclass(frozen=True, eq=False)
class Source:
    """An image and its `drawings` ("truth", "scribbles", "field_of_view"), in files or arrays.

    A drawing is None where it was asked for and this image has none.
    """

    name: str
    image: ImageLike
    drawings: dict[str, ImageLike | FieldOfViewRule | None] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)

    @classmethod
    def of(cls, example: Example) -> Source:
        kinds = ("truth", "scribbles", "field_of_view")
        drawings = {kind: d for kind in kinds if (d := getattr(example, kind)) is not None}
        return cls(
            example.image.name, example.image, drawings, Reading(structure=example.structure)
        )

    @property
    def files(self) -> list[Path]:
        items = (self.image, *self.drawings.values())
        return [file for item in items if isinstance(item, Scene) for file in item.files]

    def require_field_of_view(self) -> None:
        """Going on without it would silently bring in the pixels that it was meant to keep out."""
        given = self.drawings.get("field_of_view", "not asked for")
        require(given is not None, f"No field of view has a name that fits {self.name}.")

    def read(self, image: Image | None = None) -> Example:
        """`image` is this source's, if the caller has read it in its own way."""
        if image is None and isinstance(self.image, Scene):
            image = read_image(self.image.path, axes=self.reading.axes, scene=self.image.index)
        else:
            image = image or as_image(cast(Array, self.image))
            image = replace(image, axes=self.reading.axes or image.axes)
        image = replace(image, name=self.name).with_pixel_size(self.reading.pixel_size)
        self.require_field_of_view()
        example = Example(image, structure=self.reading.structure)
        for kind, item in self.drawings.items():
            if isinstance(item, FieldOfViewRule):
                example = example.with_field(item)
            elif item is not None:
                example = replace(example, **{kind: self._drawing(item, kind, image)})
        return example

    def _drawing(self, item: ImageLike, kind: str, image: Image) -> Any:
        if not isinstance(item, Scene):
            return (
                item.data
                if isinstance(item, Image)
                else item
                if hasattr(item, "shape")
                else np.asarray(item)
            )
        if is_tracing(item.path):
            from .vectors.tracings import read_tracing

            require(
                kind != "scribbles",
                f"{item.name} is a tracing, which marks no background. Give it as truth.",
            )
            return read_tracing(item.path, image, self.reading.tracing_unit)
        return open_drawing(item.path, item.index, on_black=kind != "truth")[0].data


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
    images: Images, reading: Reading | None = None, **given: Images | None
) -> list[Source]:
    """Match `images` with each kind of drawing that is `given`.

    Each is a file, a folder, an array or a list of files and arrays. Files and folders pair by
    name, and lists by position.
    """
    items = list_scenes(list_images(Path(images))) if _is_path(images) else _listed(images)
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
        name = image.name if isinstance(image, Scene | Image) else Image.name
        if name == Image.name and len(items) > 1:
            name = f"image {index}"
        sources.append(Source(name, image, drawings, reading or Reading()))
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
    is_field = kind == "field_of_view"
    if is_field and _is_path(drawings) and str(drawings) in (AUTO, NONE):
        return [FieldOfViewRule("found" if str(drawings) == AUTO else "whole")] * len(images)
    are_files = all(isinstance(image, Scene) for image in images)
    if _is_path(drawings) and (are_files or is_folder(Path(drawings))):
        require(are_files, f"Arrays have no names to pair with {drawings}. Give a list instead.")
        return _match_files(images, Path(drawings), kind)
    found = _listed(drawings)
    if is_field and not isinstance(drawings, list | tuple) and len(found) == 1:
        return found * len(images)
    require(
        len(found) == len(images),
        f"Each image needs its {_noun(kind)}, or None: there are {len(found)} for {len(images)}.",
    )
    return found


def _match_files(images: list[Scene], path: Path, kind: str) -> list[Scene | None]:
    files = list_images(path, IMAGE_SUFFIXES + TRACING_SUFFIXES)
    both = {file.resolve() for file in files} & {
        f.resolve() for image in images for f in image.files
    }
    if both and kind == "truth" and any(map(is_tracing, files)):
        files = [file for file in files if is_tracing(file)]  # saved beside their images
    elif both:
        raise LinearsegError(
            f"{min(both).name} is among both the images and the {_noun(kind)} files. "
            "Keep them in separate folders."
        )
    drawings = scenes_in(files)
    if not is_folder(path) and len(drawings) == 1 and (len(images) == 1 or kind == "field_of_view"):
        return [*drawings] * len(images)
    pairs = pair_scenes(images, drawings, _noun(kind), is_chosen=not is_folder(path))
    require(
        pairs,
        f"No {_noun(kind)} in {path} has a name that fits an image: compare {drawings[0].name} "
        f"with {images[0].name}.",
    )
    return [pairs.get(image) for image in images]


def scenes_in(files: Sequence[Path]) -> list[Scene]:
    tracings = [Scene(file, None, file.name, (file,)) for file in files if is_tracing(file)]
    return list_scenes([file for file in files if not is_tracing(file)]) + tracings


def _noun(kind: str) -> str:
    return kind.replace("_", " ")


def _is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def _listed(value: Any) -> list[Any]:
    """A file counts as each of its scenes."""
    items = value if isinstance(value, list | tuple) else [value]
    return [
        one for item in items for one in (scenes_in([Path(item)]) if _is_path(item) else [item])
    ]
