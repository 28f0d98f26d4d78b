"""The viewer: which part of an image is on screen, and moving the camera to another."""

import weakref
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer

# Screen pixels for each pixel of the image, at which a thin line can be painted.
PAINTING_ZOOM = 4
# The share of the canvas that a whole layer takes, as in napari.
_FILLED = 0.95


def guard_layer_removal(viewer: ViewerModel) -> None:
    """Make the canvas's OpenGL context current before any layer is removed from `viewer`.

    napari deletes a layer's shaders in whichever context is current. If that is another, Mesa's
    software renderer crashes a frame or two later. napari has no public way to the canvas.
    """

    def make_current(_: Any) -> None:
        if (window := getattr(alive(), "window", None)) is not None:
            window._qt_viewer.canvas.native.makeCurrent()

    alive = weakref.ref(viewer)
    viewer.layers.events.removing.connect(make_current)


def view_of(viewer: ViewerModel, layer: Layer, axes: str) -> dict[str, slice]:
    """The pixels on screen along each of `axes`, which are the layer's."""
    corners = np.array(layer.corner_pixels, float)
    corners[1] += 1
    if layer.multiscale:
        corners *= layer.downsample_factors[layer.data_level]
    point = np.rint(layer.world_to_data(viewer.dims.point)).astype(int).tolist()
    skipped = viewer.dims.ndim - layer.ndim
    view = {}
    for index, axis in enumerate(axes[: layer.ndim]):
        if index + skipped not in viewer.dims.displayed:
            view[axis] = slice(point[index], point[index] + 1)
        elif viewer.dims.ndisplay == 2:
            view[axis] = slice(*corners[:, index].astype(int).tolist())
    return view


def look_at(viewer: ViewerModel, layer: Layer, axes: str, position: tuple[int, ...]) -> None:
    """Centre the view on `position`, in the pixels of `layer` and with no entry for channels."""
    point = np.array(layer.world_to_data(viewer.dims.point), float)
    point[[i for i, axis in enumerate(axes[: layer.ndim]) if axis not in "CS"]] = position
    world = np.array(viewer.dims.point, float)
    world[-layer.ndim :] = layer.data_to_world(point)
    for axis in viewer.dims.not_displayed:
        viewer.dims.set_point(axis, world[axis])
    camera = viewer.scene.camera
    camera.center = tuple(world[list(viewer.dims.displayed)])
    pixel = np.linalg.norm(
        np.subtract(layer.data_to_world(point + np.eye(layer.ndim)[-1]), world[-layer.ndim :])
    )
    camera.zoom = max(camera.zoom, PAINTING_ZOOM / float(pixel))


def look_at_all(viewer: ViewerModel, layer: Layer) -> None:
    """Fit the view to this layer, and not to the hidden ones too."""
    low, high = layer.extent.world
    if layer.ndim == viewer.dims.ndim:
        viewer.fit_to_view(layers=[layer])
    else:  # on which napari's own way fails
        sides = (high - low + layer.extent.step)[-2:]
        viewer.scene.camera.center = tuple((low + high)[-viewer.dims.ndisplay :] / 2)
        viewer.scene.camera.zoom = _FILLED * float(np.min(viewer.canvas.size / sides))
    for axis, first, last in zip(
        range(viewer.dims.ndim - layer.ndim, viewer.dims.ndim), low, high, strict=True
    ):
        if axis not in viewer.dims.displayed and not first <= viewer.dims.point[axis] <= last:
            viewer.dims.set_point(axis, (first + last) / 2)
