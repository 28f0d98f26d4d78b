"""Between napari's layers and a project's records of them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes

from ...core.classes import Classes
from ...core.data.arrays import blocks, mapped
from ...core.data.class_maps import as_strokes, class_map_of
from ...core.data.drawings import mask_from, meaning_of
from ...core.errors import LinearsegError
from ...core.guesses import say_guess
from ...io.archives.project_file import Drawing, LayerInfo, Paths, ProjectImage
from ..layers.conversion import (
    CORRECTED,
    DRAWING_COLOURS,
    FROM_RESULT,
    PURPOSE,
    STRUCTURE_VALUES,
    drawing_from,
    drawing_options,
    is_rgb,
    pixels_of,
    placement,
    structure_of,
)

NOTE_PREFIX = "linearseg_"
POINTS = "points"


def info_of(layer: Layer) -> LayerInfo:
    """The name, place and plain metadata of `layer`, as a project stores them."""
    place = placement(layer)
    notes: dict[str, str | int] = {
        key: value
        for key, value in layer.metadata.items()
        if str(key).startswith(NOTE_PREFIX) and isinstance(value, str | int)
    }
    return LayerInfo(
        layer.name,
        notes,
        tuple(map(float, place["scale"])),
        tuple(map(float, place["translate"])),
        place["rotate"],
        place["shear"],
        place["affine"],
        tuple(map(str, place["units"])),
        tuple(map(str, place["axis_labels"])),
    )


def drawing_reader(
    layer: Layer | None, corrected: str = "", *, is_field: bool = False, classes: Classes = ()
) -> Callable[[], Drawing | None]:
    """Notes the layer now; the function returned copies its pixels on any thread.

    A project holds whole numbers, so colours and fractions are read as training reads those of
    labels with these `classes`, or of a field of view if it `is_field`. A result's mask that was
    edited is kept under the name `corrected`.
    """
    if layer is None:
        return lambda: None
    info, data, rgb = info_of(layer), pixels_of(layer), is_rgb(layer)
    if corrected:
        info = replace(info, name=corrected, notes={FROM_RESULT: 1, PURPOSE: CORRECTED})
    structure = structure_of(layer)
    has_colours = rgb and any(isinstance(one.key, str) for one in classes)

    def read() -> Drawing:
        values = drawing_from(data, rgb, on_black=is_field)
        if values.dtype.kind == "f" and all(np.isin(b, range(256)).all() for b in blocks(values)):
            values = drawing_from(mapped(lambda part: part.astype(np.uint8), values), False)
        if values.dtype.kind != "f" and not has_colours:
            return Drawing(info, values)
        if is_field:
            return Drawing(info, drawing_from(mask_from(values), False))
        mask = mapped(meaning_of(values, info.name, structure).mask, values)
        numbers = class_map_of(values, data, classes, info.name) if has_colours else None
        # What the user said of the values no longer holds for the mask that was made of them.
        notes = info.notes | {STRUCTURE_VALUES: "nonzero"}
        painted = drawing_from(as_strokes(mask, numbers, classes), False)
        return Drawing(replace(info, notes=notes), painted)

    def read_picture() -> Drawing | None:
        """Nobody has painted on an image layer, so it must not keep real work from being saved."""
        try:
            return read()
        except LinearsegError as error:
            say_guess(f"'{info.name}' is not saved. {error}")
            return None

    return read if isinstance(layer, Labels) else read_picture


def paths_of(layer: Shapes | Points | None) -> Paths | None:
    """A copy of the shapes or points in `layer`, as a project stores them."""
    if layer is None:
        return None
    if isinstance(layer, Points):
        return Paths(
            info_of(layer), (np.array(layer.data),), (POINTS,), (float(layer.current_size),)
        )
    vertices = tuple(np.array(shape) for shape in layer.data)
    widths = tuple(map(float, layer.edge_width))
    names = tuple(map(str, layer.features["name"].fillna(""))) if "name" in layer.features else ()
    return Paths(info_of(layer), vertices, tuple(map(str, layer.shape_type)), widths, names)


def image_layer(image: ProjectImage, pixels: Any) -> Image:
    """The layer that shows the `pixels` of a project's `image`, in its stored place."""
    options = _options(image.info)
    options["metadata"][PURPOSE] = "image"
    return Image(pixels, rgb=image.rgb, **options)


def drawing_layer(drawing: Drawing, purpose: str | None) -> Labels:
    """The layer of a stored `drawing`, in the colours of its `purpose`."""
    style = drawing_options("", purpose) if purpose in ("", *DRAWING_COLOURS) else {}
    return Labels(drawing_from(drawing.values, False), **{**style, **_options(drawing.info)})


def paths_layer(paths: Paths) -> Shapes | Points:
    """The layer of stored `paths`."""
    if paths.types == (POINTS,):
        look = {"size": paths.widths[0], "face_color": "orange"}
        return Points(paths.vertices[0], **look, **_options(paths.info))
    layer = Shapes(ndim=len(paths.info.scale), **_options(paths.info))
    layer.current_edge_color, layer.current_face_color = "yellow", "transparent"
    if paths.vertices:
        layer.add(list(paths.vertices), shape_type=list(paths.types), edge_width=list(paths.widths))
    if paths.names:
        layer.features = {"name": list(paths.names)}
    return layer


def _options(info: LayerInfo) -> dict[str, Any]:
    options = dict(vars(info))
    options["metadata"] = dict(options.pop("notes"))
    return options
