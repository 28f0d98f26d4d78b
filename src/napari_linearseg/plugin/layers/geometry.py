"""Telling the viewer an image's axes, channels and pixel size, where its reader did not."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from napari.layers import Layer, Shapes

from ...core.data.image import Image
from ...core.errors import LinearsegError, require
from ...io.names import TIFF_SUFFIXES
from .conversion import (
    AXES,
    FILE_AXES,
    channels_first,
    image_of,
    is_rgb,
    is_unplaced,
    notes_of,
    pixels_of,
    placement,
    size_options,
    transposed,
)


def arrange(layer: Layer, like: str = "") -> None:
    """Put the channel axis first. napari lines layers up by their last axes, and labels lack it."""
    axes = image_of(layer, like).axes
    order = channels_first(axes[: layer.ndim])
    if order == sorted(order):
        return
    whole = [*order, *range(layer.ndim, len(axes))]
    keys = ("scale", "translate", "units", "axis_labels")
    moved = {key: [getattr(layer, key)[i] for i in order] for key in keys}
    layer.metadata.setdefault(FILE_AXES, axes)
    layer.metadata[AXES] = "".join(axes[i] for i in whole)
    levels = [
        transposed(data, whole) for data in (layer.data if layer.multiscale else [layer.data])
    ]
    layer.data = levels if layer.multiscale else levels[0]
    for key, value in moved.items():
        setattr(layer, key, value)


def describe_pixel_size(image: Image) -> str:
    return (
        "" if image.spacing is None else " ".join([*map("{:g}".format, image.spacing), image.unit])
    )


def lay_over(layer: Layer, image: Layer) -> None:
    """Give a layer without channels the place of `image`, or of its planes."""
    axes = image_of(image).axes
    for kept in (axes, "".join(axis if axis in "YX" else "C" for axis in axes)):
        options = placement(image, kept)
        if len(options["scale"]) == layer.ndim:
            for key, value in options.items():
                setattr(layer, key, value)
            return


def read_file_facts(layer: Layer) -> None:
    """napari's built-in reader drops a TIFF's axes, pixel size and place on the map."""
    path = Path(layer.source.path or "")
    if layer.source.reader_plugin != "napari" or path.suffix.lower() not in TIFF_SUFFIXES:
        return
    from ...io.images.reader import read_image

    with suppress(LinearsegError):
        image = read_image(path)
        if image.data.shape == pixels_of(layer).shape and image.axes.endswith("S") >= is_rgb(layer):
            for key, value in notes_of(image, is_rgb(layer)).items():
                layer.metadata.setdefault(key, value)
            if is_unplaced(layer):
                for key, value in size_options(image, layer.ndim).items():
                    setattr(layer, key, value)
            arrange(layer)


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
