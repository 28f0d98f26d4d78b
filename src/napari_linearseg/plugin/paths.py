"""Shapes layers, whose paths and lines count as structure."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Layer, Shapes
from qtpy.QtCore import QObject

from ..core.errors import require
from ..core.image import Image

if TYPE_CHECKING:
    from napari.components import ViewerModel

    from .entries import Entry
    from .training_list import TrainingList


def vertices_on(layer: Layer, image: Image, shapes: Shapes | None) -> list[np.ndarray]:
    """The paths and lines among `shapes`, in the grid of `image`, which `layer` shows."""
    if shapes is None:
        return []
    drawn = zip(shapes.data, shapes.shape_type, strict=False)
    paths = [vertices for vertices, kind in drawn if kind in ("path", "line")]
    if not paths:
        return []
    kept = [i for i, axis in enumerate(image.axes[: layer.ndim]) if axis not in "CS"]
    require(
        all(image.data.shape[i] == 1 for i in kept if i < layer.ndim - shapes.ndim),
        f"'{shapes.name}' does not say which plane of '{layer.name}' its paths lie in. "
        "Delete it, and click Draw paths.",
    )

    def in_grid(point: np.ndarray) -> np.ndarray:
        world = np.concatenate([layer.data_to_world([0] * layer.ndim), shapes.data_to_world(point)])
        world = np.delete(world, range(max(layer.ndim - shapes.ndim, 0), layer.ndim))
        return np.asarray(layer.world_to_data(world[-layer.ndim :]))[kept]

    # The mapping is affine, and napari is too slow to ask for each vertex.
    origin = in_grid(np.zeros(shapes.ndim))
    matrix = np.array([in_grid(step) - origin for step in np.eye(shapes.ndim)])
    return [path @ matrix + origin for path in paths]


class PathPairing(QObject):
    """Gives each new Shapes layer to the image that it is named after, or else the current one."""

    def __init__(
        self, viewer: Callable[[], ViewerModel], data: TrainingList, results: Container[Layer]
    ) -> None:
        super().__init__()
        self._viewer, self._data, self._results = viewer, data, results
        self._known: set[Any] = set()
        for event in (viewer().layers.events.inserted, viewer().layers.events.removed):
            event.connect(self._pair, position="last")
        self._pair()

    def _pair(self, _event: Any = None) -> None:
        layers, entries = self._viewer().layers, self._data.entries
        before = [entry.paths for entry in entries]
        for entry in entries:
            if entry.paths is not None and entry.paths not in layers:
                entry.paths = None
        for layer in layers:
            if isinstance(layer, Shapes) and entries and layer.unique_id not in self._known:
                self._known.add(layer.unique_id)
                layer.events.data.connect(self._note_drawing)
                is_free = layer not in self._results and layer not in before
                if is_free and (owner := self._owner(layer)) is not None and owner.paths is None:
                    owner.paths = layer
        if before != [entry.paths for entry in entries]:
            self._data.changed.emit()

    def _owner(self, layer: Shapes) -> Entry | None:
        named = [e for e in self._data.entries if layer.name.startswith(f"{e.image.name} ")]
        return max(named, key=lambda entry: len(entry.image.name), default=self._data.current)

    def _note_drawing(self, _event: Any) -> None:
        self._data.changed.emit()
