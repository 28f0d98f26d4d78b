"""Layers as the roots, regions and centres that measuring takes."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from napari import layers
from napari.layers import Layer

from ...core.data.image import Image
from ...core.data.rasterising import Shape, segments_along
from ...core.errors import require
from ..layers.conversion import (
    drawing_from,
    image_of,
    is_unplaced,
    lies_over,
    pixels_of,
    placement,
)
from ..layers.geometry import grid_mapping
from ..state.session import Session

if TYPE_CHECKING:
    from ...io.marks import Marks

_AREAS = "polygon", "rectangle", "ellipse"


def new_marks(session: Session, kind: str) -> Layer:
    """Add a layer for the "regions", "roots" or "centre" of the current image, ready to draw on."""
    assert session.data.current is not None
    image = session.data.current.image
    axes = image_of(image).axes
    layer: Layer
    if kind == "regions":
        # With the plane's axes alone, a region covers the whole stack and series.
        place = placement(image, re.sub("[^YX]", "C", axes))
        look = {"face_color": "transparent", "edge_color": "white", "edge_width": 2}
        layer = layers.Shapes(name=kind, ndim=2, **look, **place)
    else:
        place = placement(image, axes)
        layer = layers.Points(name=kind, ndim=len(place["scale"]), face_color="orange", **place)
    session.viewer.add_layer(layer)
    layer.mode = "add_polygon" if kind == "regions" else "add"
    return layer


def unpair(session: Session, layer: Layer) -> None:
    """Unpair labels of cells or regions that were taken for an image's ground truth."""
    for entry in list(session.data.entries):
        if entry.labels is layer:
            session.data.choose(entry, "labels", None)


def marks_reader(
    marks: Layer, layer: Layer, image: Image, takes_lines: bool = False
) -> Callable[[], Marks]:
    """Note the layer `marks` now. The result gives it on the grid of `image` in `layer`.

    Among shapes, lines are left out unless it `takes_lines`.
    """
    from ...io.marks import Points, Shapes

    if isinstance(marks, layers.Labels):
        require(
            is_unplaced(marks) or lies_over(marks, layer),
            f"'{marks.name}' has another scale or position than '{layer.name}'.",
        )
        data = pixels_of(marks)
        return lambda: drawing_from(data, False)
    require(len(marks.data), f"'{marks.name}' is empty. Draw on it, or choose none.")
    to_grid = grid_mapping(layer, image, marks)
    if isinstance(marks, layers.Points):
        require(
            marks.ndim > 2 or image.length("Z") == 1, f"The points in '{marks.name}' have no z."
        )
        named = "TZYX" if marks.ndim >= len(image.grid_axes) else "ZYX"
        axes = [image.grid_axes.index(axis) for axis in named if image.length(axis) > 1]
        places = tuple(map(tuple, to_grid(marks.data)[:, axes].tolist()))
        points = Points(places, has_all_axes=True)
        return lambda: points
    names = marks.features["name"].fillna("") if "name" in marks.features else [""] * marks.nshapes
    plane = [image.grid_axes.index(axis) for axis in "YX"]
    # A layer with fewer axes than the image lacks the first ones, and shows on all their planes.
    own_axes = image.axes[: layer.ndim][-marks.ndim :]
    stacked = [axis for axis in "TZ" if axis in own_axes and image.length(axis) > 1]

    def shape(vertices: np.ndarray, kind: str, name: str) -> Shape:
        middle = np.rint(vertices.mean(axis=0) if kind in _AREAS else vertices[0])
        position = {
            axis: int(np.clip(middle[image.grid_axes.index(axis)], 0, image.length(axis) - 1))
            for axis in stacked
        }
        if kind not in _AREAS:
            return Shape(segments_along(vertices[:, plane], 0), position=position)
        return Shape(rings=[_outline(kind, vertices[:, plane])], position=position, name=name)

    shapes = tuple(
        shape(to_grid(vertices), kind, str(name))
        for vertices, kind, name in zip(marks.data, marks.shape_type, names, strict=True)
        if kind in _AREAS or takes_lines
    )
    require(shapes, f"'{marks.name}' has no polygon, rectangle or ellipse.")
    return lambda: Shapes(shapes)


def _outline(kind: str, vertices: np.ndarray) -> np.ndarray:
    """napari gives an ellipse as the corners of its box."""
    if kind != "ellipse":
        return vertices
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    halves = np.diff(vertices[:3], axis=0) / 2
    return vertices.mean(axis=0) + np.column_stack([np.cos(angles), np.sin(angles)]) @ halves
