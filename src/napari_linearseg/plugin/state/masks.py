"""Which layer is an image's mask, as the user sees it, and how it is read."""

from collections.abc import Callable
from dataclasses import replace

from napari.layers import Labels, Layer

from ...core.classes import Classes
from ...core.data.arrays import Array, blocks
from ...core.data.image import Image
from ...core.data.labels import field_on_grid
from ...core.data.volume import valid_pixels
from ...core.errors import require
from ...core.progress import silent
from ..layers.conversion import CORRECTED, FROM_RESULT, drawing_from, is_rgb, pixels_of
from .entries import Entry, painted_classes
from .session import Session


def classes_of(
    session: Session, entry: Entry, layer: Layer
) -> Callable[[], tuple[Classes, Array] | None]:
    """A function for any thread that gives the classes of the mask `layer`, and their map.

    It gives None unless `layer` is a result or ground truth that has classes.
    """
    result = session.results.by_image.get(entry.image)
    is_labels = layer is entry.labels
    is_result = not is_labels and layer in masks_of(session, entry)
    classes, data, rgb = session.settings.classes, pixels_of(layer), is_rgb(layer)

    def read() -> tuple[Classes, Array] | None:
        if is_labels:
            numbers = painted_classes(data[..., 0] if rgb else data, classes, data if rgb else None)
            if numbers is not None and any(block.any() for block in blocks(numbers)):
                return classes, numbers
        elif is_result and result and result.prediction.classes is not None:
            return result.model.classes, result.prediction.classes
        return None

    return read


def masks_of(session: Session, entry: Entry) -> list[Layer]:
    """The entry's mask and its copies. What is in sight comes first, and then what is edited."""
    made = session.result_layers.of(entry.image).get("mask")
    names = (f"{entry.image.name} {CORRECTED}", f"{entry.image.name} mask copy")
    copies = [
        layer
        for layer in reversed(session.data.candidates)
        if isinstance(layer, Labels)
        and (
            layer.name.startswith(names)
            or (FROM_RESULT in layer.metadata and layer is entry.labels)
        )
    ]
    layers = [made, *copies] if session.result_layers.is_edited(entry.image) else [*copies, made]
    return sorted(filter(None, layers), key=lambda layer: not layer.visible)


def mask_reader(
    session: Session, entry: Entry, layer: Layer
) -> Callable[[], tuple[Image, Array | None]]:
    """A function for any thread that gives the mask `layer`, and its field of view or None.

    The mask has the axes, pixel size and place of the entry's image.
    """
    result = session.results.by_image.get(entry.image)
    is_models = session.result_layers.is_as_drawn(layer, entry.image)
    # Live update fills only the view of a large image.
    require(
        result or not is_models, f"Click Segment first: {layer.name} is unfinished or out of date."
    )
    read_example = entry.reader("" if result is None else result.grid.axes, with_labels=False)
    data, rgb = pixels_of(layer), is_rgb(layer)
    model = session.models.current if layer in masks_of(session, entry) else None
    read_strokes = session.results.strokes_reader(result) if result and is_models else None

    def read() -> tuple[Image, Array | None]:
        example = read_example()
        example = replace(example, image=example.image.settled())
        if model is not None and result is None:
            example = model.prepared(example)
        image = example.image
        searched = result.prediction.probabilities.field_of_view if result and model else None
        values = image.on_grid(drawing_from(data, rgb, on_black=False) if rgb else data, "mask")
        if result and model and read_strokes:
            # The layer may not have caught up with the last stroke or threshold.
            latest = result.remade(model, read_strokes(model), silent)
            values = values if latest is result else latest.maps()["mask"]
        drawn = replace(image, data=values, axes=image.grid_axes, no_data=None, has_data=None)
        return drawn, field_on_grid(drawn, valid_pixels(example), searched)

    return read
