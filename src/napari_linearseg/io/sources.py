"""An image with its labels and field of view, in files or arrays, read on demand."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..core.classes import Classes
from ..core.data.arrays import Array, blocks, mapped
from ..core.data.drawings import BACKGROUND, STRUCTURE, UNLABELLED, check_structure, without_colours
from ..core.data.field_of_view import FieldOfViewRule
from ..core.data.image import Image, as_image
from ..core.data.labels import Example
from ..core.data.units import PixelSize
from ..core.errors import require
from .images.instruments.orientation import oriented_like
from .images.reader import Scene
from .labels import open_colours, open_drawing
from .names import is_tracing
from .plates.scenes import read_scene

ImageLike = Scene | Image | Array
# The truth for each label. 255 is ignored.
TRUTH_OF_LABEL = np.array([255, 1, 0], np.uint8)


@dataclass(frozen=True)
class Reading:
    """What the user says of the files, in place of what they say or seem to."""

    axes: str | None = None
    pixel_size: PixelSize | None = None
    structure: str | None = None
    tracing_unit: str | None = None
    classes: Classes = ()

    def __post_init__(self) -> None:
        check_structure(self.structure)


@dataclass(frozen=True, eq=False)
class Source:
    """An image and its `drawings` ("truth", "scribbles", "field_of_view"), in files or arrays.

    A drawing is None where it was asked for and this image has none. The name of an image in a
    subfolder starts with that `folder`.
    """

    name: str
    image: ImageLike
    drawings: dict[str, ImageLike | FieldOfViewRule | None] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    folder: str = ""

    @classmethod
    def of(cls, example: Example) -> Source:
        """Return a source for an example in memory. Strokes of any class become structure."""
        if example.truth is None and example.class_map is not None:
            example = replace(example, scribbles=example.labels())
        kinds = ("truth", "scribbles", "field_of_view")
        drawings = {kind: d for kind in kinds if (d := getattr(example, kind)) is not None}
        reading = Reading(structure=example.structure)
        return cls(example.image.name, example.image, drawings, reading)

    @property
    def files(self) -> list[Path]:
        """All the files that the image and its drawings are read from."""
        items = (self.image, *self.drawings.values())
        return [file for item in items if isinstance(item, Scene) for file in item.files]

    def require_field_of_view(self) -> None:
        """Raise a `LinearsegError` if a field of view was asked for and this image has none.

        Going on would silently bring in the pixels that it was meant to keep out.
        """
        given = self.drawings.get("field_of_view", "not asked for")
        require(given is not None, f"No field of view has a name that fits {self.name}.")

    def read(self, image: Image | None = None) -> Example:
        """Read the image and its drawings. A caller that has read the `image` may pass it."""
        if image is None and isinstance(self.image, Scene):
            image = read_scene(self.image, self.reading.axes)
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
        return self._with_classes(example) if self.reading.classes else example

    def _with_classes(self, example: Example) -> Example:
        classes, truth, colours = self.reading.classes, self.drawings.get("truth"), None
        require(
            example.scribbles is None or all(one.key != BACKGROUND for one in classes),
            "In scribbles, 2 is background. Give the classes other values, such as 3 and 4.",
        )
        if isinstance(truth, Scene) and not is_tracing(truth.path):
            colours = open_colours(truth.path, truth.index, classes)
        elif example.truth is not None and example.truth.shape[:-1] == example.image.grid_shape:
            colours, axis = example.truth, len(example.image.grid_shape)
            example = replace(example, truth=without_colours(colours, axis, "the truth"))
        return example.with_classes(classes, colours)

    def _drawing(self, item: ImageLike, kind: str, image: Image) -> Any:
        if isinstance(item, Image):
            return item.data
        if not isinstance(item, Scene):
            return item if hasattr(item, "shape") else np.asarray(item)
        if is_tracing(item.path):
            from .vectors.tracings import read_tracing

            require(
                kind != "scribbles",
                f"{item.name} is a tracing, which marks no background. Give it as truth.",
            )
            return read_tracing(item.path, image, self.reading.tracing_unit)
        drawn = open_drawing(item.path, item.index, on_black=kind != "truth")[0]
        own = [self.image.path] if isinstance(self.image, Scene) else []
        return oriented_like(drawn, item.path, own).data


class Examples(Sequence[Example]):
    """A sequence that reads each source on demand and keeps none, so any number fit in memory.

    Each example has one kind of labels to learn from: strokes are painted onto any truth, and
    scribbles that are all 0 are none.
    """

    def __init__(self, sources: Sequence[Source]) -> None:
        for source in sources:
            source.require_field_of_view()
        self._sources = sources

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, index: int) -> Example:  # type: ignore[override]
        source = self._sources[index]
        example = source.read()
        if example.scribbles is None:
            return example
        painted = replace(example, truth=None).with_classes(source.reading.classes)
        strokes = painted.labels()
        assert strokes is not None
        if not any(block.any() for block in blocks(strokes)):
            class_map = None if example.truth is None else example.class_map
            return replace(example, scribbles=None, class_map=class_map)
        if example.truth is None:
            return example
        return _painted_over(example, strokes, painted.classes_on_grid())


def _painted_over(example: Example, strokes: Array, stroke_classes: Array | None) -> Example:
    """Return `example` with the labels `strokes` and their classes in its truth."""
    below, class_map = replace(example, scribbles=None).labels(), example.classes_on_grid()
    assert below is not None
    labels = mapped(on_top, below, strokes)
    if class_map is not None and stroke_classes is not None:
        class_map = mapped(_on_structure, mapped(on_top, class_map, stroke_classes), labels)
    is_complete = all(block.all() for block in blocks(labels))
    return replace(
        example,
        truth=mapped(TRUTH_OF_LABEL.take, labels),
        structure="nonzero" if is_complete else None,
        scribbles=None,
        class_map=class_map,
    )


def on_top(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Return the labels `above`, and those `below` where it has none."""
    return np.where(above != UNLABELLED, above, below)


def _on_structure(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return classes * (labels == STRUCTURE)
