"""One row of the training list: an image layer, its labels and its field of view."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from napari.layers import Labels, Layer, Shapes

from ...core.data.labels import Example, looks_like_scribbles
from ...core.data.rasterising import draw_paths
from ...core.errors import require
from ...io.scratch import sparse
from ..layers.conversion import (
    IS_FOUND,
    PURPOSE,
    binary,
    drawing_from,
    glance,
    image_of,
    is_rgb,
    is_unplaced,
    lies_over,
    pixels_of,
)
from ..layers.geometry import arrange, vertices_on


class Kind(StrEnum):
    TRUTH = "truth"
    SCRIBBLES = "scribbles"


class Role(StrEnum):
    TRAIN = "train"
    HELD_OUT = "held out"


@dataclass(eq=False)
class Entry:
    """`kind` is None while it is read from the label values.

    `chosen` names the slots ("labels", "field_of_view") that the user set, which pairing leaves
    alone. The lines in `paths` count as structure.
    """

    image: Layer
    labels: Layer | None = None
    kind: Kind | None = None
    field_of_view: Layer | None = None
    role: Role = Role.TRAIN
    chosen: set[str] = field(default_factory=set)
    paths: Shapes | None = None

    @property
    def layers(self) -> list[Layer]:
        return [
            layer for layer in (self.image, self.labels, self.field_of_view) if layer is not None
        ]

    @property
    def has_labels(self) -> bool:
        return self.labels is not None or (self.paths is not None and self.paths.nshapes > 0)

    def uncover(self) -> None:
        """Hide truth or a field of view that was opened as an image, and so hides the picture."""
        for layer in (self.labels, self.field_of_view):
            if layer is not None and not isinstance(layer, Labels):
                layer.visible = False

    def likely_kind(self) -> Kind | None:
        """The kind to show, from a sample of the labels. `reader` looks at all of them."""
        if self.labels is None:
            return None
        sample = glance(self.labels)
        return self._stated_kind() or (None if sample is None else _kind_of(sample))

    def reader(self, like: str = "", *, with_labels: bool = True) -> Callable[[], Example]:
        """Notes the layers' state now; the function returned reads the pixels on any thread."""
        arrange(self.image, like)
        image, stated = image_of(self.image, like), self._stated_kind()
        labels = self.labels if with_labels else None
        read_labels, read_field = (
            self._drawing_reader(labels),
            self._drawing_reader(self.field_of_view),
        )
        paths = vertices_on(self.image, image, self.paths) if with_labels else []
        is_found = self.field_of_view is not None and IS_FOUND in self.field_of_view.metadata
        # Strokes were aimed at what was on screen; a file without a pixel size was not.
        astray = ""
        if labels is not None and not labels.source.path and not lies_over(labels, self.image):
            astray = self._astray(labels)

        def read() -> Example:
            values, example = read_labels(), Example(image, None, None, read_field(), is_found)
            if values is None and not paths:
                return example
            kind = Kind.SCRIBBLES if values is None else stated or _kind_of(values)
            require(kind is Kind.TRUTH or not astray, astray)
            if values is None:
                values = sparse(image.grid_shape, np.uint8)
            if paths:
                values = np.asarray(
                    image.on_grid(binary(values) if kind is Kind.TRUTH else values, kind)
                )
                draw_paths(values, paths)
            return (
                replace(example, truth=values)
                if kind is Kind.TRUTH
                else replace(example, scribbles=values)
            )

        return read

    def _stated_kind(self) -> Kind | None:
        purpose = None if self.labels is None else self.labels.metadata.get(PURPOSE)
        return self.kind or (Kind(purpose) if purpose in tuple(Kind) else None)

    def _drawing_reader(self, layer: Layer | None) -> Callable[[], np.ndarray | None]:
        if layer is None:
            return lambda: None
        require(is_unplaced(layer) or lies_over(layer, self.image), self._astray(layer))
        data, rgb = pixels_of(layer), is_rgb(layer)
        return lambda: drawing_from(data, rgb)

    def _astray(self, layer: Layer) -> str:
        return (
            f"'{layer.name}' has another scale or position than '{self.image.name}', so its "
            "pixels are not where they appear. Give both layers the same, or click New scribbles."
        )


def _kind_of(values: np.ndarray) -> Kind:
    return Kind.SCRIBBLES if looks_like_scribbles(values) or not values.any() else Kind.TRUTH


def layers_of(entries: Iterable[Entry]) -> list[Layer]:
    return [layer for entry in entries for layer in entry.layers]
