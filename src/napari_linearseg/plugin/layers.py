"""Between napari's layers and the core's images."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from napari.utils import CyclicLabelColormap

from ..core.errors import LinearsegError
from ..core.image import UNKNOWN, Image
from ..core.labels import BACKGROUND, STRUCTURE

# Keys of `layer.metadata`. A purpose is "image", "truth", "scribbles" or "mask".
PURPOSE = "linearseg_purpose"
AXES = "linearseg_axes"
BEST_CHANNEL = "linearseg_channel"

GLANCE_PIXELS = 2**18
# How the name of a layer ends, by its purpose. "<image> mask" is a result.
LAYER_WORDS = {"mask": "field of view", "truth": "truth", "scribbles": "scribbles"}
DRAWING_COLOURS: dict[str, dict[int, str]] = {
    "scribbles": {STRUCTURE: "yellow", BACKGROUND: "dodgerblue"},
    "truth": {1: "yellow"},
    "mask": {1: "white"},
}


def pixels_of(layer: Layer) -> Any:
    """The full resolution, which stays lazy if it is."""
    return layer.data[0] if layer.multiscale else layer.data


def is_rgb(layer: Layer) -> bool:
    return bool(getattr(layer, "rgb", False))


def glance(layer: Layer) -> np.ndarray | None:
    """An even sample of the pixels, small enough for the GUI thread; None for lazy data."""
    data = pixels_of(layer)
    if not isinstance(data, np.ndarray):
        return None
    shape = data.shape[: layer.ndim]
    long_axes = max(sum(length > 1 for length in shape), 1)
    step = max(1, math.ceil((math.prod(shape) / GLANCE_PIXELS) ** (1 / long_axes)))
    return data[(slice(None, None, step),) * layer.ndim]


def drawing_from(data: Any, rgb: bool) -> np.ndarray:
    """A copy of labels, which later strokes do not change, without any colour axis."""
    return np.asarray(data)[..., :3].max(axis=-1) if rgb else np.array(data)


def image_of(layer: Layer, like: str = "") -> Image:
    """The layer as an image.

    Axes that the layer does not name are named after `like`. Failing that, a single one is Z,
    since that is how the viewer shows it.
    """
    axes = layer.metadata.get(AXES)
    if not axes:
        named = [str(label).upper() for label in layer.axis_labels[:-2]]
        leading = "".join(label if label in ("T", "C", "Z") else UNKNOWN for label in named)
        axes = leading + "YX" + "S" * is_rgb(layer)
    image = Image(pixels_of(layer), axes, name=layer.name)
    for guess in (like, "ZYX"):
        with suppress(LinearsegError):
            image = image.settled(guess)
    steps = dict(zip(image.axes, np.abs(layer.scale), strict=False))
    spacing = tuple(float(steps[axis]) for axis in "ZYX" if axis in steps)
    unit = "px" if str(layer.units[-1]) == "pixel" else f"{layer.units[-1]:~}"
    if len(spacing) < 2 or (unit == "px" and set(spacing) == {1.0}):
        return image
    return replace(image, spacing=spacing, unit=unit)


def placement(layer: Layer, axes: str) -> dict[str, Any]:
    """Keywords that lay a layer without channels over `layer`, whose axes are `axes`."""
    kept = [i for i, axis in enumerate(axes[: layer.ndim]) if axis not in "CS"]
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
    """Where three corners of a square of 1,000 pixels lie in the world's last two axes."""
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
    data, axes = image.data, image.axes
    rgb = axes.endswith("S") and data.shape[-1] in (3, 4)
    if not rgb:
        # napari lines layers up by their last axes, so results fit only if channels come first.
        axes = axes.replace("S", "C")
        order = sorted(range(len(axes)), key=lambda i: "?CTZYX".index(axes[i]))
        if order != sorted(order):
            data, axes = np.transpose(data, order), "".join(axes[i] for i in order)
    options: dict[str, Any] = {"name": image.name, "rgb": rgb, "metadata": {PURPOSE: "image"}}
    if UNKNOWN not in axes:
        options["metadata"][AXES] = axes
    if image.spacing is not None:
        steps = dict(zip("XYZ", reversed(image.spacing), strict=False))
        shown = axes.removesuffix("S")
        options["scale"] = [steps.get(axis, 1.0) for axis in shown]
        if _is_known_unit(image.unit):
            options["units"] = [image.unit if axis in steps else "pixel" for axis in shown]
    return data, options


def drawing_options(name: str, purpose: str) -> dict[str, Any]:
    """The keywords of a labels layer that holds truth, scribbles or a field of view."""
    return {
        "name": name,
        "metadata": {PURPOSE: purpose},
        "colormap": colormap(DRAWING_COLOURS[purpose]),
        "opacity": 0.9 if purpose == "scribbles" else 0.4,
        "visible": purpose != "mask",
    }


def colormap(colours: dict[int, str]) -> CyclicLabelColormap:
    """Colours for the values 1, 2, … in a row."""
    # The first use of a DirectLabelColormap compiles code on the GUI thread, for seconds.
    return CyclicLabelColormap(colors=["transparent", *(colours[key] for key in sorted(colours))])


def pick_brush(layer: Labels, value: int) -> None:
    layer.visible = True
    layer.selected_label = value
    layer.mode = "paint"


def _is_known_unit(unit: str) -> bool:
    import pint

    try:
        return unit != "px" and unit in pint.get_application_registry()
    except (pint.PintError, ValueError, TypeError):
        return False
