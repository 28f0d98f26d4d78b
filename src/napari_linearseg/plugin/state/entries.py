"""One row of the training list: an image layer, its labels and its field of view."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from napari.layers import Labels, Layer, Shapes

from ...core.classes import Classes, stroke_values
from ...core.data.arrays import Array, blocks, fill, mapped
from ...core.data.class_maps import class_map_of, classes_by_value
from ...core.data.drawings import BACKGROUND, STRUCTURE, are_strokes, meaning_of
from ...core.data.field_of_view import FieldOfViewRule
from ...core.data.image import Image
from ...core.data.labels import Example
from ...core.data.rasterising import draw_paths
from ...core.errors import LinearsegError, require
from ...core.guesses import guesses_heard
from ...core.model.model import Model
from ...core.runtime.cache import checksum
from ...io.scratch import blank, sparse
from ..layers.conversion import (
    IS_FOUND,
    IS_WHOLE,
    PURPOSE,
    drawing_from,
    file_of,
    glance,
    image_of,
    is_rgb,
    is_unplaced,
    lies_over,
    pixels_of,
    structure_of,
)
from ..layers.geometry import arrange, turn_like, vertices_on

_FIELD_RULES = {IS_FOUND: FieldOfViewRule("found"), IS_WHOLE: FieldOfViewRule("whole")}


class Kind(StrEnum):
    """What labels are. In truth 0 is background, and in scribbles it is unlabelled."""

    TRUTH = "truth"
    SCRIBBLES = "scribbles"


class Role(StrEnum):
    """Whether an image's labels are learned from, or only scored against."""

    TRAIN = "train"
    HELD_OUT = "held out"


@dataclass(eq=False)
class Entry:
    """An `image` layer, with the layers that belong to it.

    `kind` is None while it is read from the label values. `chosen` names the slots ("labels",
    "field_of_view") that the user set, which pairing leaves alone. The lines in `paths` count as
    structure. `suggested` has the places in the image's grid that Where next? has proposed.
    """

    image: Layer
    labels: Layer | None = None
    kind: Kind | None = None
    field_of_view: Layer | None = None
    role: Role = Role.TRAIN
    chosen: set[str] = field(default_factory=set)
    paths: Shapes | None = None
    suggested: list[tuple[int, ...]] = field(default_factory=list)
    # Telling two objects from strokes reads the image, which is too slow for every redraw.
    _kinds: dict[Hashable, Kind] = field(default_factory=dict)

    @property
    def layers(self) -> list[Layer]:
        """The image, and its labels and field of view if it has them."""
        return list(filter(None, (self.image, self.labels, self.field_of_view)))

    @property
    def has_labels(self) -> bool:
        """Whether it has a layer of labels, or a path."""
        return self.labels is not None or self.has_paths

    @property
    def has_paths(self) -> bool:
        """Whether a path or line is drawn. Other shapes, such as regions, are no labels."""
        return self.paths is not None and not {"path", "line"}.isdisjoint(self.paths.shape_type)

    @property
    def may_have_strokes(self) -> bool:
        """Whether it has labels that are not known to be ground truth."""
        return self.has_labels and self.likely_kind() is not Kind.TRUTH

    def uncover(self) -> None:
        """Hide truth or a field of view that was opened as an image, and so hides the picture."""
        for layer in (self.labels, self.field_of_view):
            if layer is not None and not isinstance(layer, Labels):
                layer.visible = False

    def likely_kind(self) -> Kind | None:
        """The kind to show, from a sample of the labels. `reader` looks at all of them."""
        if self.labels is None:
            return None
        if stated := self._stated_kind():
            return stated
        if (sample := glance(self.labels)) is None:
            return None
        if sample.max() != BACKGROUND:
            return Kind.TRUTH if sample.any() else Kind.SCRIBBLES
        key = self.labels.unique_id
        if key not in self._kinds and isinstance(pixels_of(self.image), np.ndarray):
            with suppress(LinearsegError), guesses_heard():
                self._kinds[key] = kind_of(pixels_of(self.labels), image_of(self.image))
        return self._kinds.get(key)

    def reader(
        self, like: str = "", *, with_labels: bool = True, classes: Classes = ()
    ) -> Callable[[], Example]:
        """Note the layers' state now; the function returned reads the example on any thread.

        Axes that the image does not name are named after `like`.
        """
        arrange(self.image, like)
        for drawing in filter(None, (self.labels, self.field_of_view)):
            turn_like(drawing, self.image)
        image, stated = image_of(self.image, like), self._stated_kind()
        labels = self.labels if with_labels else None
        read_labels = self._drawing_reader(labels, on_black=False)
        read_field = self._drawing_reader(self.field_of_view)
        paths = vertices_on(self.image, image, self.paths) if with_labels else []
        notes = {} if self.field_of_view is None else self.field_of_view.metadata
        rules = {notes[key]: rule for key, rule in _FIELD_RULES.items() if key in notes}
        structure = None if labels is None else structure_of(labels)
        colours = pixels_of(labels) if labels is not None and is_rgb(labels) else None
        # Strokes were aimed at what was on screen; a file without a pixel size was not.
        astray = ""
        if labels is not None and not file_of(labels) and not lies_over(labels, self.image):
            astray = self._astray(labels)

        def read() -> Example:
            values, inside = read_labels(), read_field()
            # Once it is painted on, a field counts as drawn.
            state = checksum(inside) if rules and inside is not None else None
            rule = rules.get(state, rules.get(1))
            example = Example(image, None, None, inside, rule)
            if values is None and not paths:
                return example
            kind = Kind.SCRIBBLES if values is None else stated or kind_of(values, image, classes)
            require(kind is Kind.TRUTH or not astray, astray)
            if values is None:
                values = sparse(image.grid_shape, np.uint8)
            values = np.asarray(image.on_grid(values, kind))
            if kind is Kind.SCRIBBLES:
                draw_paths(values, paths)
                return replace(example, scribbles=values).with_classes(classes)
            # Someone who says that it is truth is not asked whether it is scribbles.
            marked = structure or ("1,2" if stated and are_strokes(values, image) else None)
            numbered = painted_classes(values, classes, colours)
            if paths:
                meaning = meaning_of(values, f"the truth of {image.name}", marked)
                values = fill(blank(values.shape, bool), mapped(meaning.mask, values))
                marked = None
                draw_paths(values, paths)
            return replace(example, truth=values, structure=marked, class_map=numbered)

        return read

    def strokes_reader(
        self, like: str = "", *, classes: Classes = ()
    ) -> Callable[[Model], Example | None]:
        """Like `reader`, for the strokes that a model's mask must obey. They are None if blank."""
        if not self.may_have_strokes:
            return lambda _: None
        read_example = self.reader(like, classes=classes)

        def read(model: Model) -> Example | None:
            example = read_example()
            if example.scribbles is None or not any(map(np.any, blocks(example.scribbles))):
                return None
            if [one.name for one in classes] == [one.name for one in model.classes]:
                return example
            # The model numbers other classes, so these strokes only say what is a line.
            return replace(example, scribbles=example.labels(), class_map=None)

        return read

    def _stated_kind(self) -> Kind | None:
        purpose = None if self.labels is None else self.labels.metadata.get(PURPOSE)
        return self.kind or (Kind(purpose) if purpose in tuple(Kind) else None)

    def _drawing_reader(
        self, layer: Layer | None, on_black: bool = True
    ) -> Callable[[], np.ndarray | None]:
        if layer is None:
            return lambda: None
        require(is_unplaced(layer) or lies_over(layer, self.image), self._astray(layer))
        data, rgb = pixels_of(layer), is_rgb(layer)
        return lambda: drawing_from(data, rgb, on_black=on_black)

    def _astray(self, layer: Layer) -> str:
        return (
            f"'{layer.name}' has another scale or position than '{self.image.name}', so its "
            "pixels are not where they appear. Give both layers the same, or click New scribbles."
        )


def layers_of(entries: Iterable[Entry]) -> list[Layer]:
    """The `layers` of all these entries."""
    return [layer for entry in entries for layer in entry.layers]


def kind_of(values: Array, image: Image, classes: Classes = ()) -> Kind:
    """Whether the label `values` on `image` are truth or scribbles, from all of them."""
    if not any(block.any() for block in blocks(values)):
        return Kind.SCRIBBLES
    if classes and all(one.key != BACKGROUND for one in classes):
        strokes = stroke_values(classes)
        values = mapped(lambda part: np.where(np.isin(part, strokes), STRUCTURE, part), values)
    elif classes:
        return Kind.TRUTH
    return Kind.SCRIBBLES if are_strokes(values, image) else Kind.TRUTH


def painted_values(classes: Classes, kind: Kind | None) -> list[int]:
    """The value that marks each class in labels of this `kind`."""
    keys = [one.key for one in classes if isinstance(one.key, int)]
    return keys if keys and kind is Kind.TRUTH else stroke_values(classes)


def painted_classes(truth: Array, classes: Classes, colours: Array | None = None) -> Array | None:
    """The class map of ground truth in a layer, which may be shown in its `colours`."""
    if classes and colours is not None:
        return class_map_of(truth, colours, classes, "this image")
    return classes_by_value(truth, painted_values(classes, Kind.TRUTH)) if classes else None
