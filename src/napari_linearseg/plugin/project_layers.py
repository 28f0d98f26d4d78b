"""Between napari's layers and a project's records of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes

from ..core.labels import looks_like_scribbles
from ..io.project_file import Drawing, Look, Paths, ProjectImage
from .large_labels import binary
from .layers import PURPOSE, drawing_from, drawing_options, is_rgb, pixels_of, placement

NOTE_PREFIX = "linearseg_"


def look_of(layer: Layer) -> Look:
    place = placement(layer, "Y" * layer.ndim)
    notes: dict[str, str | int] = {
        key: value
        for key, value in layer.metadata.items()
        if str(key).startswith(NOTE_PREFIX) and isinstance(value, str | int)
    }
    return Look(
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


def drawing_reader(layer: Layer | None) -> Callable[[], Drawing | None]:
    """Notes the layer now; the function returned copies its pixels on any thread."""
    if layer is None:
        return lambda: None
    look, data, rgb = look_of(layer), pixels_of(layer), is_rgb(layer)
    is_picture = not isinstance(layer, Labels)

    def read() -> Drawing:
        values = drawing_from(data, rgb)
        if is_picture:
            values = values if looks_like_scribbles(values) else binary(values).view(np.uint8)
            values = values.astype(np.uint8, copy=False)
        return Drawing(look, values)

    return read


def paths_of(layer: Shapes | None) -> Paths | None:
    if layer is None:
        return None
    vertices = tuple(np.array(shape) for shape in layer.data)
    widths = tuple(map(float, layer.edge_width))
    return Paths(look_of(layer), vertices, tuple(map(str, layer.shape_type)), widths)


def image_layer(image: ProjectImage, pixels: Any) -> Image:
    options = _options(image.look)
    options["metadata"][PURPOSE] = "image"
    return Image(pixels, rgb=image.rgb, **options)


def drawing_layer(drawing: Drawing, purpose: str | None) -> Labels:
    style = drawing_options("", purpose) if purpose in ("truth", "scribbles", "mask") else {}
    return Labels(drawing_from(drawing.values, False), **{**style, **_options(drawing.look)})


def paths_layer(paths: Paths) -> Shapes:
    layer = Shapes(ndim=len(paths.look.scale), **_options(paths.look))
    layer.current_edge_color, layer.current_face_color = "yellow", "transparent"
    if paths.vertices:
        layer.add(list(paths.vertices), shape_type=list(paths.types), edge_width=list(paths.widths))
    return layer


def _options(look: Look) -> dict[str, Any]:
    options = dict(vars(look))
    options["metadata"] = dict(options.pop("notes"))
    return options
