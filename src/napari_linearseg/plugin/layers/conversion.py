"""Between napari's layers and the core's images."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from napari.utils import CyclicLabelColormap

from ...core.data.arrays import Array, fill
from ...core.data.drawings import BACKGROUND, STRUCTURE, without_colours
from ...core.data.image import UNKNOWN, Image
from ...core.data.units import PIXEL, PixelSize, factor, is_length, symbol_of
from ...core.errors import LinearsegError
from ...io.scratch import sparse

# Keys of `layer.metadata`. A purpose is "image", "truth", "scribbles" or "field_of_view".
PURPOSE = "linearseg_purpose"
AXES = "linearseg_axes"
# The axes as they came, where they have been put in another order to be shown.
FILE_AXES = "linearseg_file_axes"
BEST_CHANNEL = "linearseg_channel"
NO_DATA = "linearseg_no_data"
PLACE = "linearseg_place"
HAS_DATA = "linearseg_has_data"
# napari has no public way to set a layer's source.
FILE = "linearseg_file"
# The index of the layer's scene in that file, or None.
SCENE = "linearseg_scene"
IS_SIZE_TYPED = "linearseg_is_size_typed"
ARE_AXES_TYPED = "linearseg_are_axes_typed"
# The `Source` that a batch read the layer's image from.
SOURCE = "linearseg_source"
# The file that a field of view was read from.
FIELD_FILE = "linearseg_field_file"
# Which values of truth or a mask are structure, if the user has said.
STRUCTURE_VALUES = "linearseg_structure"
TRACING_UNIT = "linearseg_tracing_unit"
# The file of a tracing, and the checksum of what it drew.
TRACING = "linearseg_tracing"
# The file of ground truth that was drawn in colours, and its scene.
COLOURED = "linearseg_coloured"
# Set on labels that began as a model's mask.
FROM_RESULT = "linearseg_from_result"
# Set on a field of view that was found in its image, or made to take in all of it. The value is its
# checksum at that time, or in older projects 1.
IS_FOUND, IS_WHOLE = "linearseg_is_found", "linearseg_is_whole"
# The purpose of a layer that is only there to be looked at.
VIEW = "view"

# The purpose, and the end of the name, of a result's mask that someone edited.
CORRECTED = "corrected mask"
GLANCE_PIXELS = 2**18
CHUNK_SIDE = 1024
AXIS_WORDS = {"t": "T", "time": "T", "c": "C", "channel": "C", "z": "Z", "y": "Y", "x": "X"}
# How the name of a layer ends, by its purpose. "<image> mask" is a result.
LAYER_WORDS = {"field_of_view": "field of view", "truth": "truth", "scribbles": "scribbles"}
DRAWING_COLOURS: dict[str, dict[int, str]] = {
    "scribbles": {STRUCTURE: "yellow", BACKGROUND: "dodgerblue"},
    "truth": {1: "yellow"},
    "field_of_view": {1: "white"},
}


def pixels_of(layer: Layer) -> Any:
    """The layer's array at full resolution, which stays lazy if it is."""
    return layer.data[0] if layer.multiscale else layer.data


def file_of(layer: Layer) -> Path | None:
    """The file that the layer was opened from, by this plugin or by napari, if any."""
    file = layer.metadata.get(FILE) or layer.source.path
    return Path(file) if file else None


def is_rgb(layer: Layer) -> bool:
    """Whether the layer's array has a last axis of colours, which its `ndim` does not count."""
    return bool(getattr(layer, "rgb", False))


def glance(layer: Layer, part: tuple = ()) -> np.ndarray | None:
    """An even sample of the pixels, small enough for the GUI thread; None for lazy data."""
    data = pixels_of(layer)
    if not isinstance(data, np.ndarray):
        return None
    shape = data[part].shape[: data[part].ndim - is_rgb(layer)]
    long_axes = max(sum(length > 1 for length in shape), 1)
    step = max(1, math.ceil((math.prod(shape) / GLANCE_PIXELS) ** (1 / long_axes)))
    return data[part][(slice(None, None, step),) * len(shape)]


def drawing_from(data: Array, rgb: bool, *, on_black: bool = True) -> np.ndarray:
    """A copy of labels, which later strokes do not change, without any colour axis."""
    if rgb:
        data = without_colours(data, len(data.shape) - 1, "a layer", on_black=on_black)
    return fill(sparse(data.shape, np.uint8 if data.dtype == bool else data.dtype), data)


def structure_of(layer: Layer) -> str | None:
    """Which values of labels are structure, as `--structure` takes them, or None if unknown."""
    is_painted = FROM_RESULT in layer.metadata or layer.metadata.get(PURPOSE) == "scribbles"
    return layer.metadata.get(STRUCTURE_VALUES) or ("nonzero" if is_painted else None)


def image_of(layer: Layer, like: str = "", axes: str = "") -> Image:
    """The layer as an image, with `axes` in place of its own if they are given.

    Axes that the layer does not name are named after `like`. Failing that, a single one is Z,
    since that is how the viewer shows it.
    """
    axes = axes or layer.metadata.get(AXES, "")
    if not axes:
        axes = "".join(AXIS_WORDS.get(str(label).lower(), UNKNOWN) for label in layer.axis_labels)
        if axes.count("Y") != 1 or axes.count("X") != 1:
            axes = re.sub("[YX]", UNKNOWN, axes[:-2]) + "YX"
        if is_rgb(layer):
            axes += "S"
    no_data = float(layer.metadata[NO_DATA]) if NO_DATA in layer.metadata else None
    outside = no_data, layer.metadata.get(PLACE), layer.metadata.get(HAS_DATA)
    image = Image(pixels_of(layer), axes, None, PIXEL, layer.name, *outside)
    for guess in (like, "ZYX"):
        with suppress(LinearsegError):
            image = image.settled(guess)
    # A pixel's sides in the world, whatever mix of scale, rotation and affine puts it there.
    sides = np.linalg.norm(layer.affine.linear_matrix @ layer.rotate * layer.scale, axis=0)
    steps = dict(zip(image.axes, sides.tolist(), strict=False))
    units = {axis: _symbol(unit) for axis, unit in zip(image.axes, layer.units, strict=False)}
    if not steps.keys() >= set("YX"):
        return image
    # Some readers give the z step in another unit, and one with no unit is not known.
    unit = units["X"]
    spacing = [
        steps[a] * to_unit for a in "ZYX" if a in steps and (to_unit := factor(units[a], unit))
    ]
    if unit == PIXEL:
        # A scale with no unit gives only the pixel's shape.
        spacing = [step / spacing[-1] for step in spacing]
    if len(spacing) < 2 or (unit == PIXEL and np.allclose(spacing, 1)):
        return image
    return image.with_pixel_size(PixelSize(tuple(float(f"{step:.12g}") for step in spacing), unit))


def placement(layer: Layer, axes: str = "") -> dict[str, Any]:
    """Keywords that lay a layer without channels over `layer`, whose axes are `axes`.

    With no `axes`, `layer` is taken to have no channels itself.
    """
    kept = [i for i in range(layer.ndim) if not axes or axes[i] not in "CS"]
    with_offset = [*kept, layer.ndim]
    shear = np.eye(layer.ndim)
    if np.ndim(layer.shear) == 1:
        shear[np.triu_indices(layer.ndim, 1)] = layer.shear
    else:
        shear = np.asarray(layer.shear)
    return {
        "scale": [layer.scale[i] for i in kept],
        "translate": [layer.translate[i] for i in kept],
        "rotate": np.asarray(layer.rotate)[np.ix_(kept, kept)],
        "shear": shear[np.ix_(kept, kept)],
        "affine": layer.affine.affine_matrix[np.ix_(with_offset, with_offset)],
        "units": [layer.units[i] for i in kept],
        "axis_labels": [layer.axis_labels[i] for i in kept],
    }


def plane_position(layer: Layer) -> np.ndarray:
    """Where three corners of a square of 1,000 pixels lie in the world's Y and X, as (3, 2)."""
    lead = (0,) * (layer.ndim - 2)
    corners = [(0, 0), (1000, 0), (0, 1000)]
    return np.array([layer.data_to_world((*lead, *corner))[-2:] for corner in corners], float)


def lies_over(drawing: Layer, image: Layer) -> bool:
    """Whether the pixels of both layers are shown in the same places."""
    expected = plane_position(image)
    half_pixel = np.linalg.norm(expected[1] - expected[0]) / 2000
    return bool(np.abs(plane_position(drawing) - expected).max() < half_pixel)


def is_unplaced(layer: Layer) -> bool:
    """Whether the layer has no pixel size or position of its own."""
    return np.allclose(plane_position(layer), [(0, 0), (1000, 0), (0, 1000)])


def image_layer_data(image: Image) -> tuple[Any, dict[str, Any]]:
    """The array and the keywords that show `image`."""
    rgb = image.axes.endswith("S") and image.data.shape[-1] in (3, 4)
    axes = image.axes if rgb else image.axes.replace("S", "C")
    order = [*channels_first(axes[:-1]), len(axes) - 1] if rgb else channels_first(axes)
    image = replace(image, data=transposed(image.data, order), axes="".join(axes[i] for i in order))
    metadata = {PURPOSE: "image", **notes_of(image, rgb)}
    if image.axes != axes:
        metadata[FILE_AXES] = axes
    options = {"name": image.name, "rgb": rgb, "metadata": metadata}
    return image.data, {**options, **size_options(image, len(axes) - rgb)}


def channels_first(axes: str) -> list[int]:
    """The indices that put `axes` in the order C, T, Z, Y, X, so that labels line up with them."""
    return sorted(range(len(axes)), key=lambda i: "C?TZYX".index(axes[i].replace("S", "C")))


def in_file_order(axes: str, layers: Sequence[Layer]) -> str:
    """A model's `axes` in the order of its images' files, for other files that name none."""
    for stored in (layer.metadata.get(FILE_AXES, "") for layer in layers):
        if set(axes) <= set(stored):
            return "".join(sorted(axes, key=stored.index))
    return axes


def transposed(data: Any, order: Sequence[int] | None = None) -> Any:
    """A view of `data` with its axes in this `order`. Lazy data stays so, as a Dask array."""
    import dask.array as da

    if not isinstance(data, np.ndarray | da.Array):
        chunks = [CHUNK_SIDE if n > 4 else n for n in data.shape]
        # A plane of a stack is read without the others.
        last = max((i for i, n in enumerate(data.shape) if n > 4), default=0)
        chunks[: max(last - 1, 0)] = [1] * max(last - 1, 0)
        meta = np.empty((0,) * len(chunks), data.dtype)
        data = da.from_array(data, tuple(chunks), name=False, fancy=False, meta=meta)
    return data if order is None or list(order) == sorted(order) else data.transpose(order)


def notes_of(image: Image, rgb: bool) -> dict[str, Any]:
    """What a layer's metadata must hold for `image_of` to give `image` back."""
    axes = image.axes if rgb else image.axes.replace("S", "C")
    notes = {
        AXES: None if UNKNOWN in axes else axes,
        NO_DATA: None if image.no_data is None else repr(float(image.no_data)),
        PLACE: image.place,
        HAS_DATA: image.has_data,
    }
    return {key: value for key, value in notes.items() if value is not None}


def size_options(image: Image, ndim: int) -> dict[str, Any]:
    """The scale and units of a layer that shows the first `ndim` axes of `image`."""
    if image.spacing is None:
        return {}
    steps, shown = dict(zip("XYZ", reversed(image.spacing), strict=False)), image.axes[:ndim]
    options: dict[str, Any] = {"scale": [steps.get(axis, 1.0) for axis in shown]}
    if is_length(image.unit):
        options["units"] = [image.unit if axis in steps else "pixel" for axis in shown]
    return options


def drawing_options(name: str, purpose: str) -> dict[str, Any]:
    """The keywords of a labels layer that holds truth, scribbles, a field of view, or ""."""
    return {
        "name": name,
        "metadata": {PURPOSE: purpose} if purpose else {},
        "colormap": colormap(DRAWING_COLOURS[purpose or "scribbles"]),
        "opacity": 0.9 if purpose == "scribbles" else 0.4,
        "visible": purpose != "field_of_view",
    }


def colormap(colours: dict[int, str]) -> CyclicLabelColormap:
    """A colormap of labels with these `colours`. A value that has none gets that of the lowest."""
    # The first use of a DirectLabelColormap compiles code on the GUI thread, for seconds.
    listed = (colours.get(value, colours[min(colours)]) for value in range(1, max(colours) + 1))
    return CyclicLabelColormap(colors=["transparent", *listed])


def pick_brush(layer: Labels, value: int) -> None:
    """Show `layer`, and set it to paint `value`."""
    layer.visible = True
    layer.selected_label = value
    layer.mode = "paint"


def _symbol(unit: object) -> str:
    return PIXEL if str(unit) == "pixel" else symbol_of(str(unit))
