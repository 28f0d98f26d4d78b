"""The jobs that give images their labels and fields of view."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from napari.layers import Labels

from ...core.data.field_of_view import find_field_of_view
from ...core.data.image import Image
from ...core.data.labels import looks_like_scribbles
from ...core.errors import require
from ...core.progress import OnProgress
from ...io.names import is_tracing, stem_of
from ...io.pairing import owners_by_name
from ..layers.conversion import (
    IS_FOUND,
    LAYER_WORDS,
    binary,
    drawing_from,
    drawing_options,
    image_of,
)
from ..layers.geometry import arrange, lay_over
from ..state.entries import Entry
from ..state.runner import Job
from ..state.session import Session
from .files import image_at
from .kinds import each_job


@dataclass(frozen=True, eq=False)
class Opened:
    """With no `owner`, the layer pairs by its name."""

    stem: str
    values: np.ndarray
    purpose: str
    owner: Entry | None
    is_found: bool = False


def open_drawings(session: Session, paths: Sequence[Path], slot: str) -> Job[Opened | None]:
    """For the `slot` of an entry. One file goes to the current image; several pair by name."""
    target = session.data.current if len(paths) == 1 else None
    images = _images(session.data.entries if target is None else [target])

    def read(path: Path, _: OnProgress) -> Opened:
        from ...io.labels import open_labels
        from ...io.vectors.tracings import read_tracing

        owner = target
        if is_tracing(path):
            owner = owner or _owner(path, images)
            values = read_tracing(path, images[owner])
        else:
            values = drawing_from(open_labels(path), False)
        if owner is not None and slot == "labels":
            values = np.asarray(images[owner].on_grid(values, f"labels in {path.name}"))
        if slot == "labels" and looks_like_scribbles(values):
            return Opened(stem_of(path), values.astype(np.uint8, copy=False), "scribbles", owner)
        purpose = slot.replace("labels", "truth")
        return Opened(stem_of(path), binary(values).view(np.uint8), purpose, owner)

    needed = [] if target is None else [target.image]
    named = [(path.name, image_at(path)) for path in paths]
    return each_job(session, "Opening labels", named, read, partial(_show, session, slot), needed)


def find_fields_of_view(session: Session, entries: Sequence[Entry]) -> Job[Opened | None]:
    images = _images(entries)

    def find(entry: Entry, _: OnProgress) -> Opened:
        inside = find_field_of_view(image := images[entry])
        require(not inside.all(), f"{image.name} has no dark surround.")
        return Opened(image.name, inside.view(np.uint8), "field_of_view", entry, is_found=True)

    named, show = [(e.image.name, e) for e in entries], partial(_show, session, "field_of_view")
    return each_job(
        session, "Finding the field of view", named, find, show, [e.image for e in entries]
    )


def _images(entries: Sequence[Entry]) -> dict[Entry, Image]:
    for entry in entries:
        arrange(entry.image)
    return {entry: image_of(entry.image) for entry in entries}


def _owner(path: Path, images: dict[Entry, Image]) -> Entry:
    """A tracing can be drawn only on its image's grid, so it is paired before it is read."""
    owners = owners_by_name({e: image.name for e, image in images.items()}, {path: stem_of(path)})
    require(len(owners[path]) == 1, f"No open image has a name that fits {path.name}.")
    return owners[path][0]


def _show(session: Session, slot: str, opened: Opened) -> None:
    data, name = session.data, f"{opened.stem} {LAYER_WORDS[opened.purpose]}"
    layer, current = (
        Labels(opened.values, **drawing_options(name, opened.purpose)),
        data.current,
    )
    if opened.is_found:
        layer.metadata[IS_FOUND] = 1
    if opened.owner is not None:
        lay_over(layer, opened.owner.image)
    active = session.viewer.layers.selection.active
    session.viewer.add_layer(layer)
    if slot == "field_of_view" and active is not None:
        session.viewer.layers.selection.active = active  # a field of view is hidden
    if opened.owner is not None and opened.owner in data.entries:
        data.choose(opened.owner, slot, layer)
        if current in data.entries:
            data.current = current
    for entry in data.entries:
        if layer in entry.layers and entry is not opened.owner:
            lay_over(layer, entry.image)
