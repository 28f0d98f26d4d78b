"""Correcting an image's axes, pixel size and channels."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from napari import layers
from napari.layers import Layer

from ...core.data.drawings import check_structure
from ...core.data.image import UNKNOWN, Image
from ...core.data.units import PIXEL, PixelSize
from ...core.errors import require
from ..layers.conversion import (
    ARE_AXES_TYPED,
    AXES,
    FILE_AXES,
    IS_SIZE_TYPED,
    PURPOSE,
    STRUCTURE_VALUES,
    VIEW,
    image_of,
    is_rgb,
    lies_over,
    notes_of,
    pixels_of,
    size_options,
    transposed,
)
from ..layers.geometry import arrange, describe_pixel_size, lay_over
from ..state.entries import Entry, Role
from ..state.masks import masks_of
from ..state.session import Session
from .marks import loose_marks


def name_axes(entry: Entry, axes: str) -> None:
    """Name the axes of the entry's image, such as "ZCYX". With no letters, go back to guessing."""
    layer = entry.image
    axes = re.sub("C$", "S", axes) if is_rgb(layer) else axes
    named = Image(pixels_of(layer), axes, name=layer.name).axes if axes else ""
    require(
        not (is_rgb(layer) and named) or named[-1] in "CS",
        f"The last axis of {layer.name} holds colours: name it C.",
    )
    named = named if is_rgb(layer) else named.replace("S", "C")
    if named and FILE_AXES in layer.metadata:
        # A correction renames the file's axes too.
        renaming = dict(zip(image_of(layer).axes, named, strict=True))
        layer.metadata[FILE_AXES] = "".join(renaming.get(a, a) for a in layer.metadata[FILE_AXES])
    layer.metadata[AXES] = named
    layer.metadata[ARE_AXES_TYPED] = int(bool(named))
    arrange(layer)


def set_pixel_size(session: Session, entries: Sequence[Entry], text: str) -> None:
    """Give the images and their layers the pixel size in `text`. With none, go back to pixels."""
    sizes = [typed_size(text, "Z" in image_of(entry.image).axes) for entry in entries]
    shown = session.data.current
    marks = [layer for layer in loose_marks(session) if shown and lies_over(layer, shown.image)]
    for entry, size in zip(entries, sizes, strict=True):
        _resize(session, entry, size or PixelSize((1, 1), PIXEL), marks if entry is shown else [])
    session.viewer.reset_view()


def sized_alike(session: Session, entry: Entry) -> list[Entry]:
    """`entry`, and the others with as many dimensions that have its pixel size or none."""

    def size_of(one: Entry) -> tuple[bool, str]:
        image = image_of(one.image)
        return "Z" in image.axes, describe_pixel_size(image)

    has_depth, size = size_of(entry)
    return [e for e in session.data.entries if size_of(e) in ((has_depth, size), (has_depth, ""))]


def _resize(session: Session, entry: Entry, size: PixelSize, marks: Sequence[Layer]) -> None:
    image = image_of(entry.image)
    options = size_options(image.with_pixel_size(size), entry.image.ndim)
    entry.image.metadata.pop(IS_SIZE_TYPED, None)
    if size.unit != PIXEL:
        entry.image.metadata[IS_SIZE_TYPED] = 1
    if not np.allclose(np.linalg.norm(entry.image.affine.linear_matrix, axis=0), 1):
        entry.image.affine = np.eye(entry.image.ndim + 1)  # or it would multiply the typed size
    entry.image.scale, entry.image.units = options["scale"], options.get("units")
    made = *masks_of(session, entry), *session.result_layers.of(entry.image).values()
    for layer in {entry.labels, entry.field_of_view, entry.paths, *made, *marks} - {None}:
        lay_over(layer, entry.image)


def channel_layers(session: Session) -> list[Layer]:
    """The layers that may be channels of the current image: those selected, or of its file."""
    if session.data.current is None:
        return []
    image, selected = session.data.current.image, session.viewer.layers.selection
    alike = [
        layer
        for layer in (entry.image for entry in session.data.entries)
        if pixels_of(layer).shape == pixels_of(image).shape and not is_rgb(layer)
    ]
    chosen = [layer for layer in alike if layer in selected]
    if len(chosen) < 2:
        path = image.source.path
        chosen = [layer for layer in alike if path and layer.source.path == path]
    return chosen if len(chosen) > 1 else []


def join_channels(session: Session) -> None:
    """Stack the `channel_layers` lazily in a new image. They stay, only to be looked at."""
    import dask.array as da

    parts = channel_layers(session)
    require(parts, "Select the channels' layers in the layer list first.")
    first, axes = parts[0], image_of(parts[0]).axes
    require("C" not in axes and UNKNOWN not in axes, f"Name the axes of {first.name}, with no C.")
    require(all(lies_over(part, first) for part in parts), "These layers lie in different places.")

    def stacked(arrays: Any) -> Any:
        is_held = all(isinstance(array, np.ndarray) for array in arrays)
        return np.stack(arrays) if is_held else da.stack([transposed(a) for a in arrays])

    pyramids = [part.data if part.multiscale else [part.data] for part in parts]
    levels = [stacked(arrays) for arrays in zip(*pyramids, strict=False)]
    joined = layers.Image(
        levels if len(levels) > 1 else levels[0],
        name=Path(first.source.path).stem if first.source.path else f"{first.name} joined",
        rgb=False,
        contrast_limits=(
            min(part.contrast_limits[0] for part in parts),
            max(part.contrast_limits[1] for part in parts),
        ),
        metadata=notes_of(image_of(first), False) | {PURPOSE: "image", AXES: f"C{axes}"},
        scale=[1, *first.scale],
        translate=[0, *first.translate],
        rotate=first.rotate,
        affine=first.affine.affine_matrix,
        units=["pixel", *first.units],
    )
    owners = [entry for entry in session.data.entries if entry.image in parts]
    drawn = {
        "labels": [owner.labels for owner in owners if owner.labels],
        "field_of_view": [owner.field_of_view for owner in owners if owner.field_of_view],
    }
    for part in parts:
        part.metadata[PURPOSE] = VIEW
        part.visible = False
    stack = session.viewer.layers
    stack.insert(stack.index(first), joined)
    entry = next(entry for entry in session.data.entries if entry.image is joined)
    for slot, drawings in drawn.items():
        if drawings:
            session.data.choose(entry, slot, drawings[0])
    entry.paths = next((owner.paths for owner in owners if owner.paths is not None), None)
    done = f"Joined {len(parts)} channels into {joined.name}."
    if any(owner.role is Role.HELD_OUT for owner in owners):
        session.data.describe(entry, kind=entry.kind, role=Role.HELD_OUT)
        done += " It is held out, as they were."
    session.data.select(entry)
    session.status.say(done)


def set_structure(entry: Entry, text: str) -> None:
    """Say which values of the entry's truth are structure. With no text, its look decides."""
    check_structure(text or None)
    require(entry.labels is not None, "Choose the labels first.")
    assert entry.labels is not None
    entry.labels.metadata[STRUCTURE_VALUES] = text


def typed_size(text: str, has_depth: bool) -> PixelSize | None:
    """The pixel size in `text`, or None if it is empty. That of a stack needs three steps."""
    size = PixelSize.parse(text)
    is_whole = size is None or not has_depth or len(size.steps) == 3
    require(is_whole, "Type the pixel size of a stack as Z Y X, such as 1.5 0.5 0.5 µm.")
    return size
