"""Telling the viewer an image's axes, channels and pixel size, where its reader did not."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from napari import layers
from napari.layers import Labels, Layer, Shapes

from ...core.data.arrays import reshaped
from ...core.data.image import Image
from ...core.errors import LinearsegError, require
from ...io.archives.image_links import are_same
from ...io.images.instruments.orientation import oriented_like
from ...io.images.reader import read_image
from ...io.labels import open_drawing
from ...io.names import IMAGE_SUFFIXES
from .conversion import (
    AXES,
    FILE,
    FILE_AXES,
    PURPOSE,
    SCENE,
    channels_first,
    file_of,
    image_layer_data,
    image_of,
    is_rgb,
    is_unplaced,
    notes_of,
    pixels_of,
    placement,
    size_options,
    transposed,
)
from .scenes import first_scene

# A key of `layer.metadata`: the file whose directions the layer has been turned to.
_LIES_LIKE = "linearseg_lies_like"


def arrange(layer: Layer, like: str = "") -> None:
    """Put the layer's channel axis first, since napari lines layers up by their last axes.

    Axes that the layer does not name are named after `like`.
    """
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


def turn_like(layer: Layer, image: Layer) -> None:
    """Flip and turn a layer from a NIfTI or NRRD file to lie as `image` does, by both headers."""
    own, wanted = layer.metadata.get(_LIES_LIKE) or layer.metadata.get(FILE), file_of(image)
    if not (own and wanted) or Path(own) == wanted or not (Path(own).exists() and wanted.exists()):
        return
    stored = image_of(layer)
    if (turned := oriented_like(stored, Path(own), [wanted])) is not stored:
        layer.metadata[_LIES_LIKE] = str(wanted)
        layer.data = [turned.data] if layer.multiscale else turned.data
        lay_over(layer, image)


def describe_pixel_size(image: Image) -> str:
    """The pixel size as a user would type it, such as "1.5 0.5 0.5 µm", or "" if it has none."""
    return (
        "" if image.spacing is None else " ".join([*map("{:g}".format, image.spacing), image.unit])
    )


def lay_over(layer: Layer, image: Layer) -> None:
    """Give a layer the place of `image` without its channels, of its planes, or of all of it."""
    axes = image_of(image).axes
    for kept in (axes, "".join(axis if axis in "YX" else "C" for axis in axes), ""):
        options = placement(image, kept)
        if len(options["scale"]) == layer.ndim:
            for key, value in options.items():
                setattr(layer, key, value)
            return


def read_file_facts(layer: Layer, is_image: bool = True) -> Layer:
    """Give a layer from napari's own reader the axes, size and place that its file states.

    Returns `layer` itself, or one to take its place if napari read the pixels in another way.
    """
    path = Path(layer.source.path or "")
    if (
        layer.source.reader_plugin != "napari"
        or FILE in layer.metadata
        or not path.name.lower().endswith(IMAGE_SUFFIXES)
    ):
        return layer
    try:
        scene = first_scene(path)
        image = read_image(scene.path, scene=scene.index)
    except LinearsegError:
        return layer
    shown, rgb = pixels_of(layer), is_rgb(layer)
    as_shown = [n for n in image.data.shape if n > 1] == [n for n in shown.shape if n > 1]
    if (
        as_shown
        and rgb == (image.axes.endswith("S") and image.data.shape[-1] in (3, 4))
        and are_same(reshaped(image.data, shown.shape), shown)
    ):
        if image.data.shape != shown.shape:
            long_axes = (a for a, n in zip(image.axes, image.data.shape, strict=True) if n > 1)
            image = replace(image, data=shown, axes="".join(long_axes))
        for key, value in (notes_of(image, rgb) | {FILE: str(path), SCENE: scene.index}).items():
            layer.metadata.setdefault(key, value)
        if is_unplaced(layer):
            for key, value in size_options(image, layer.ndim).items():
                setattr(layer, key, value)
        arrange(layer)
        return layer
    if isinstance(layer, Labels) or not is_image:
        image = open_drawing(scene.path, scene.index, on_black=True)[0]
    data, options = image_layer_data(replace(image, name=layer.name))
    options["metadata"] |= {FILE: str(path), SCENE: scene.index}
    if not is_image:
        del options["metadata"][PURPOSE]
    if isinstance(layer, Labels):
        del options["rgb"]
        return Labels(np.array(data), **options)
    return layers.Image(data, **options)


def vertices_on(layer: Layer, image: Image, shapes: Shapes | None) -> list[np.ndarray]:
    """The vertices of each path in `shapes`, in the grid of `image`, which `layer` shows."""
    if shapes is None:
        return []
    drawn = zip(shapes.data, shapes.shape_type, strict=False)
    paths = [vertices for vertices, kind in drawn if kind in ("path", "line")]
    if not paths:
        return []
    lacking = [
        n
        for n, a in zip(image.data.shape, image.axes[: layer.ndim - shapes.ndim], strict=False)
        if a not in "CS"
    ]
    require(
        shapes.ndim >= layer.ndim or all(length == 1 for length in lacking),
        f"'{shapes.name}' does not say which plane of '{layer.name}' its paths lie in. "
        "Delete it, and click Draw paths.",
    )
    return list(map(grid_mapping(layer, image, shapes), paths))


def grid_mapping(layer: Layer, image: Image, other: Layer) -> Callable[[np.ndarray], np.ndarray]:
    """A function from (N, ndim) points of `other` to the grid of `image`, which `layer` shows."""
    kept = [i for i, axis in enumerate(image.axes[: layer.ndim]) if axis not in "CS"]

    def in_grid(point: np.ndarray) -> np.ndarray:
        world = np.concatenate([layer.data_to_world([0] * layer.ndim), other.data_to_world(point)])
        world = np.delete(world, range(max(layer.ndim - other.ndim, 0), layer.ndim))
        return np.asarray(layer.world_to_data(world[-layer.ndim :]))[kept]

    # The mapping is affine, and napari is too slow to ask for each vertex.
    origin = in_grid(np.zeros(other.ndim))
    matrix = np.array([in_grid(step) - origin for step in np.eye(other.ndim)])
    return lambda points: points @ matrix + origin
