"""Between napari's layers and a project's records of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes

from ...core.data.labels import looks_like_scribbles
from ...io.archives.project_file import Drawing, LayerInfo, Paths, ProjectImage
from ..layers.conversion import (
    PURPOSE,
    binary,
    drawing_from,
    drawing_options,
    is_rgb,
    pixels_of,
    placement,
)

NOTE_PREFIX = "linearseg_"


def info_of(layer: Layer) -> LayerInfo:
    place = placement(layer, "Y" * layer.ndim)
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


def drawing_reader(layer: Layer | None) -> Callable[[], Drawing | None]:
    """Notes the layer now; the function returned copies its pixels on any thread."""
    if layer is None:
        return lambda: None
    info, data, rgb = info_of(layer), pixels_of(layer), is_rgb(layer)
    is_picture = not isinstance(layer, Labels)

    def read() -> Drawing:
        values = drawing_from(data, rgb)
        if is_picture:
            values = values if looks_like_scribbles(values) else binary(values).view(np.uint8)
            values = values.astype(np.uint8, copy=False)
        return Drawing(info, values)

    return read


def paths_of(layer: Shapes | None) -> Paths | None:
    if layer is None:
        return None
    vertices = tuple(np.array(shape) for shape in layer.data)
    widths = tuple(map(float, layer.edge_width))
    return Paths(info_of(layer), vertices, tuple(map(str, layer.shape_type)), widths)


def image_layer(image: ProjectImage, pixels: Any) -> Image:
    options = _options(image.info)
    options["metadata"][PURPOSE] = "image"
    return Image(pixels, rgb=image.rgb, **options)


def drawing_layer(drawing: Drawing, purpose: str | None) -> Labels:
    style = (
        drawing_options("", purpose) if purpose in ("truth", "scribbles", "field_of_view") else {}
    )
    return Labels(drawing_from(drawing.values, False), **{**style, **_options(drawing.info)})


def paths_layer(paths: Paths) -> Shapes:
    layer = Shapes(ndim=len(paths.info.scale), **_options(paths.info))
    layer.current_edge_color, layer.current_face_color = "yellow", "transparent"
    if paths.vertices:
        layer.add(list(paths.vertices), shape_type=list(paths.types), edge_width=list(paths.widths))
    return layer


def _options(info: LayerInfo) -> dict[str, Any]:
    options = dict(vars(info))
    options["metadata"] = dict(options.pop("notes"))
    return options
