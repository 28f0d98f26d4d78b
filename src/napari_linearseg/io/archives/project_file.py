"""Project files: drawings, settings, bank and model, and where the images are."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from ...core.classes import StructureClass
from ...core.errors import require
from ...core.filters.bank import Bank
from ...core.model.model import Model
from ...core.presets import PRESETS, Setting, choose
from ...core.runtime.cache import checksum
from ..names import EDITS_NOTE
from .container import NewerFile, read_archive, write_archive
from .image_links import ImageLink
from .migrations import Record
from .model_file import build

# Labels are as large as their images, though they pack to almost nothing.
MAX_PROJECT_BYTES = 16 * 2**30


@dataclass(frozen=True, eq=False)
class LayerInfo:
    """This is a layer without its content: its name, its notes, and where it lies in the world."""

    name: str
    notes: dict[str, str | int]
    scale: tuple[float, ...]
    translate: tuple[float, ...]
    rotate: np.ndarray
    shear: np.ndarray
    affine: np.ndarray
    units: tuple[str, ...]
    axis_labels: tuple[str, ...]

    def __post_init__(self) -> None:
        ndim = len(self.scale)
        numbers = self.scale, self.translate, self.rotate, self.shear, self.affine
        require(
            len(self.translate) == len(self.units) == len(self.axis_labels) == ndim
            and self.rotate.shape == self.shear.shape == (ndim, ndim)
            and self.affine.shape == (ndim + 1, ndim + 1)
            and all(np.isfinite(values).all() for values in numbers),
            f"The scale and position of '{self.name}' do not fit each other.",
        )


@dataclass(frozen=True, eq=False)
class Drawing:
    """A drawing is a layer of labels, with integer `values` that have an axis for each scale."""

    info: LayerInfo
    values: np.ndarray

    def __post_init__(self) -> None:
        fits = self.values.dtype.kind in "bui" and self.values.ndim == len(self.info.scale)
        require(fits, f"'{self.info.name}' does not hold labels.")


@dataclass(frozen=True, eq=False)
class Paths:
    """Paths are a layer of shapes, each with `vertices` (n, axes), a napari type and a width.

    The shapes may have `names`. A layer of points is one shape of the type "points".
    """

    info: LayerInfo
    vertices: tuple[np.ndarray, ...]
    types: tuple[str, ...]
    widths: tuple[float, ...]
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        fits = len(self.vertices) == len(self.types) == len(self.widths) and all(
            shape.shape[1:] == (len(self.info.scale),) for shape in self.vertices
        )
        fits &= len(self.names) in (0, len(self.types))
        require(fits, f"'{self.info.name}' does not hold shapes.")


@dataclass(frozen=True, eq=False)
class ProjectImage:
    """An image has a `link` to its file, or else its `pixels`, or neither if they are too many.

    `checksums` tell its pixels from those of another picture of the same name and shape.
    """

    info: LayerInfo
    shape: tuple[int, ...]
    rgb: bool = False
    link: ImageLink | None = None
    pixels: np.ndarray | None = None
    labels: Drawing | None = None
    labels_kind: Literal["truth", "scribbles"] | None = None
    field_of_view: Drawing | None = None
    paths: Paths | None = None
    role: Literal["train", "held out"] = "train"
    is_trained_on: bool = False
    checksums: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        fits = self.pixels is None or self.pixels.shape == self.shape
        require(fits, f"The pixels of '{self.info.name}' are not of its shape.")


@dataclass(frozen=True, eq=False)
class Project:
    """A project is all that the dock saves. `spare` holds the drawings that belong to no image.

    `marks` are the other points and shapes, such as roots and regions. While there is no model,
    `connects` may say whether the first one is to connect.
    """

    images: tuple[ProjectImage, ...]
    spare: tuple[Drawing, ...]
    preset: str
    options: dict[str, Setting]
    channel: int | None = None
    bank: Bank | None = None
    is_bank_stale: bool = False
    model: Model | None = None
    classes: tuple[StructureClass, ...] = ()
    connects: bool | None = None
    marks: tuple[Paths, ...] = ()

    def drawings_checksum(self) -> int:
        """Compute a number that changes when something is painted, drawn, erased or edited."""
        drawings = [
            *self.spare,
            *(d for i in self.images for d in (i.labels, i.field_of_view) if d),
        ]
        arrays = [drawing.values for drawing in drawings]
        paths = [*self.marks, *(image.paths for image in self.images if image.paths)]
        arrays += [shape for layer in paths for shape in layer.vertices]
        infos = [one.info for layers in (drawings, self.images) for one in layers]
        edits = [info.notes[EDITS_NOTE] for info in infos if EDITS_NOTE in info.notes]
        return hash((*map(checksum, arrays), *edits))


def save_project(project: Project, path: Path) -> None:
    """Write a project, with its links to images made relative to the file's folder."""
    folder = path.absolute().parent
    images = tuple(replace(i, link=i.link and i.link.seen_from(folder)) for i in project.images)
    content = replace(project, images=images)
    # Compressing images too would keep a core busy at each autosave, for little gain.
    write_archive(path, "project", content, packed=("values",), max_bytes=MAX_PROJECT_BYTES)


def load_project(path: Path) -> Project:
    """Read a project. The images' files are not read, and their links come back absolute."""
    project = read_archive(path, {"project": _project}, max_bytes=MAX_PROJECT_BYTES)
    folder = path.absolute().parent
    images = tuple(replace(i, link=i.link and i.link.placed_in(folder)) for i in project.images)
    return replace(project, images=images)


def _project(record: Record) -> Project:
    project = build(Project, record)
    if project.preset not in PRESETS:
        raise NewerFile(f"the preset '{project.preset}'")
    choose(project.preset, **project.options)
    return project
