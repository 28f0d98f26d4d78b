"""The layers that are made of each image: its probability, mask, errors and the like."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from napari import layers
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils import Colormap

from ...core.data.arrays import Array, is_large
from ...core.interactive.changes import ADDED, REMOVED
from ...core.metrics.curves import FALSE_NEGATIVE, FALSE_POSITIVE, TRUE_POSITIVE
from ...core.runtime.cache import checksum
from .conversion import (
    CORRECTED,
    FROM_RESULT,
    PURPOSE,
    colormap,
    drawing_options,
    pixels_of,
    placement,
)
from .pyramids import result_levels
from .results import Grid, Maps, Result

# The first can be told apart with any kind of colour blindness, also from strokes and a fundus.
ERROR_COLOURS = {
    name: dict(zip((TRUE_POSITIVE, FALSE_POSITIVE, FALSE_NEGATIVE), colours, strict=True))
    for name, colours in {
        "clear": ("#00ff99", "#6600ff", "#ff99cc"),
        "red, green, blue": ("red", "lime", "blue"),
    }.items()
}
CHANGE_COLOURS = {ADDED: "#66ff33", REMOVED: "#ff5500"}
# The layers that show a `Result`, and go with it.
MAP_NAMES = "probability", "mask", "classes", "errors", "uncertainty", "changes"
# A branch's class is set in the Measure dock, where that is kept.
_READ_ONLY = "classes", "changes"


class ResultLayers:
    """Makes each result layer once, and from then on updates it in place."""

    def __init__(self, viewer: Callable[[], ViewerModel]) -> None:
        self._viewer = viewer
        self._layers: dict[tuple[Layer | None, str], Layer] = {}
        self._made: set[Any] = set()
        self.error_colours = next(iter(ERROR_COLOURS))
        # Of each image's mask as it was last drawn here, to notice any edit, however it was made.
        self._checksums: dict[Layer, int] = {}

    def __contains__(self, layer: Layer) -> bool:
        if layer.unique_id in self._made:
            return True
        # A probability layer that was saved and opened again.
        source = layer.name.removesuffix(" probability")
        return source != layer.name and source in self._viewer().layers

    def of(self, image: Layer | None) -> dict[str, Layer]:
        """The layers that were made of `image`, by the last word of their names."""
        return {name: layer for (source, name), layer in self._layers.items() if source is image}

    def is_edited(self, image: Layer) -> bool:
        """Whether the mask of `image` differs from what was last drawn into it from here."""
        layer = self._layers.get((image, "mask"))
        return (
            layer is not None
            and not layer.multiscale
            and checksum(layer.data) != self._checksums.get(image)
        )

    def is_as_drawn(self, mask: Layer, image: Layer) -> bool:
        """Whether `mask` is the model's own for `image`, and neither a copy nor edited."""
        return mask in self and not self.is_edited(image)

    def note_drawn(self, image: Layer) -> None:
        """Take the mask of `image` as it is now for the model's, and not for someone's edit."""
        if (layer := self._layers.get((image, "mask"))) is not None and not layer.multiscale:
            self._checksums[image] = checksum(layer.data)

    def keep_corrections(self, image: Layer) -> None:
        """Copy an edited mask of `image` to a layer of the user's, before it is drawn over."""
        if self.is_edited(image):
            mask, stack = self._layers[image, "mask"], self._viewer().layers
            options = drawing_options(f"{image.name} {CORRECTED}", "truth")
            copy = layers.Labels(np.array(mask.data), **options, **placement(mask))
            copy.metadata.update({FROM_RESULT: 1, PURPOSE: CORRECTED})
            self.note_drawn(image)
            active = stack.selection.active
            stack.insert(stack.index(mask) + 1, copy)
            stack.selection.active = active

    def hide(self, image: Layer) -> None:
        """Hide the results of `image`, which are out of date. An edited mask stays in sight."""
        self.keep_corrections(image)
        for name, layer in self.of(image).items():
            if name in MAP_NAMES:
                layer.visible = False

    def colour_errors(self, name: str) -> None:
        """Draw every layer of errors in the `ERROR_COLOURS` of this `name`."""
        self.error_colours = name
        for layer in (layer for key, layer in self._layers.items() if key[1] == "errors"):
            layer.colormap = colormap(ERROR_COLOURS[name])

    def forget(self, removed: Layer) -> None:
        """Let go of a layer that was `removed` from the viewer, and of all that was made of it."""
        self._checksums.pop(removed, None)
        self._layers = {
            key: layer for key, layer in self._layers.items() if removed not in (layer, key[0])
        }

    def show(self, result: Result, maps: Maps, under: Layer | None) -> None:
        """Show `result` and its `maps`. New layers go below `under`."""
        for name, data in {"probability": result.prediction.probability, **maps}.items():
            self.put(result.grid, name, data, under)
        shown = self.of(result.image)
        for name in shown.keys() & {"mask", "classes", "errors"}:
            shown[name].visible = result.image.visible and name in maps

    def add_gradually(self, result: Result, maps: Maps, under: Layer | None) -> Iterator[None]:
        """Add the layers that `show` would, pausing after each, since napari is slow at it."""
        for name, data in {"probability": result.prediction.probability, **maps}.items():
            if result.image in self._viewer().layers and name not in self.of(result.image):
                self.put(result.grid, name, data, under)
                if not result.image.visible:
                    self.of(result.image)[name].visible = False
                yield

    def update(self, image: Layer, maps: Maps) -> None:
        """Put the `maps` into those layers of `image` that are still open."""
        self.keep_corrections(image)
        for name, layer in self.of(image).items():
            if name in maps and pixels_of(layer) is not maps[name]:
                layer.data = result_levels(maps[name])
                layer.editable = layer.editable and name not in _READ_ONLY
        self.note_drawn(image)

    def put(self, grid: Grid, name: str, data: Array, under: Layer | None = None) -> None:
        """Show `data` in the layer of that `name`. A new layer goes below `under`, unselected."""
        options = {"name": f"{grid.image.name} {name}", **placement(grid.image, grid.axes)}
        layer = self._layers.get((grid.image, name))
        colours = {number: one.colour for number, one in enumerate(grid.classes, 1)}
        if layer is not None and name == "classes":
            layer.colormap = colormap(colours)
        if layer is not None and pixels_of(layer).shape == data.shape:
            if pixels_of(layer) is not data:
                self.update(grid.image, {name: data})
            # Each assignment redraws the layer.
            now = {"name": layer.name, **placement(layer)}
            for key, value in options.items():
                if not np.array_equal(np.array(now[key], object), np.array(value, object)):
                    setattr(layer, key, value)
            return
        levels = result_levels(data)
        options["multiscale"] = is_large(data.shape)
        if name in ("probability", "uncertainty"):
            options |= {"rgb": False, "contrast_limits": (0, 1)}
        if name == "probability":
            layer = layers.Image(levels, colormap="magma", visible=False, **options)
        elif name == "uncertainty":
            # Clear where the model is sure, so that the image shows through.
            veil = Colormap([(1, 0, 1, 0), (1, 0, 1, 0.55)], name="uncertainty")
            layer = layers.Image(levels, colormap=veil, **options)
        elif name == "mask":
            layer = layers.Labels(levels, colormap=colormap({1: "cyan"}), opacity=0.6, **options)
        else:
            fixed = {"errors": ERROR_COLOURS[self.error_colours], "changes": CHANGE_COLOURS}
            palette = colormap(fixed.get(name, colours))
            layer = layers.Labels(levels, colormap=palette, opacity=1, **options)
            layer.editable = name not in _READ_ONLY
        self.keep_corrections(grid.image)
        self.replace(grid.image, name, layer, under)
        self.note_drawn(grid.image)

    def remove(self, image: Layer | None, name: str) -> None:
        """Take the layer of that `name` for `image` out of the viewer, if it is there."""
        if (layer := self._layers.get((image, name))) in list(self._viewer().layers):
            self._viewer().layers.remove(layer)

    def replace(
        self, image: Layer | None, name: str, layer: Layer, under: Layer | None = None
    ) -> None:
        """Add `layer` where the image's last of that name was, and leave the selection alone."""
        stack, before = self._viewer().layers, self._layers.get((image, name))
        # Errors lie on the strokes, and would be hidden under them.
        places = before, None if name == "errors" else under
        index = next((stack.index(at) for at in places if at in stack), len(stack))
        if before in stack:
            if before is stack.selection.active and image in stack:
                stack.selection.active = image  # napari might select another image's layer
            stack.remove(before)
        self._layers[image, name] = layer
        self._made.add(layer.unique_id)
        selected, active = set(stack.selection), stack.selection.active
        # napari selects a new layer. Unheard, that and its undoing redraw no controls.
        with stack.selection.events.blocker_all() if active is not None else nullcontext():
            stack.insert(index, layer)
            if active is not None:
                stack.selection.active = active
            else:
                stack.selection.clear()
                stack.selection.update(selected)
