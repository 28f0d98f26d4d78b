"""The jobs that give images their labels and fields of view."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from napari.layers import Labels

from ...core.data.arrays import Array, mapped
from ...core.data.drawings import Meaning, are_strokes, mask_from, meaning_of
from ...core.data.field_of_view import find_field_of_view
from ...core.data.image import Image
from ...core.errors import LinearsegError, require
from ...core.progress import OnProgress
from ...core.runtime.cache import checksum
from ...io.names import is_tracing, stem_of
from ...io.pairing import owners_by_name
from ..layers.conversion import (
    IS_FOUND,
    LAYER_WORDS,
    SCENE,
    TRACING,
    TRACING_UNIT,
    drawing_from,
    drawing_options,
    image_of,
)
from ..layers.geometry import arrange, lay_over
from ..state.entries import Entry
from ..state.runner import Job
from ..state.session import Session
from .files import image_at
from .kinds import each_job, one_job


@dataclass(frozen=True, eq=False)
class Opened:
    """With no `owner`, the layer pairs by its name."""

    stem: str
    values: np.ndarray
    purpose: str
    owner: Entry | None
    notes: dict[str, object] = field(default_factory=dict)


def open_drawings(session: Session, paths: Sequence[Path], slot: str) -> Job[Opened | None]:
    """For the `slot` of an entry. One file goes to the current image; several pair by name."""
    target = session.data.current if len(paths) == 1 else None
    images = _images(session.data.entries if target is None else [target])
    scenes = {entry: entry.image.metadata.get(SCENE) for entry in images}
    units = {entry: entry.image.metadata.get(TRACING_UNIT) for entry in images}

    def read(path: Path, _: OnProgress) -> Opened:
        from ...io.images.reader import list_scenes
        from ...io.labels import open_drawing
        from ...io.vectors.tracings import read_tracing

        owner, stem = target or _owner(path, images), stem_of(path)
        if is_tracing(path):
            require(owner, f"No open image has a name that fits {path.name}.")
            assert owner is not None
            values = read_tracing(path, images[owner], units[owner]).view(np.uint8)
            return Opened(
                stem,
                values,
                slot.replace("labels", "truth"),
                owner,
                {TRACING: (path, checksum(values))},
            )
        scene = scenes[owner] if owner and list_scenes([path])[0].index is not None else None
        drawn = open_drawing(path, scene, on_black=slot != "labels")[0].data
        if slot != "labels":
            return Opened(stem, drawing_from(mask_from(drawn), False), slot, owner)
        if owner is None:
            return Opened(stem, drawing_from(_whole_numbers(drawn, path), False), "", owner)
        drawn = images[owner].on_grid(drawn, f"labels in {path.name}")
        if are_strokes(drawn, images[owner]):
            return Opened(stem, drawing_from(drawn, False), "scribbles", owner)
        return Opened(stem, drawing_from(_whole_numbers(drawn, path), False), "truth", owner)

    needed = [] if target is None else [target.image]
    named = [(path.name, image_at(path)) for path in paths]
    return each_job(session, "Opening labels", named, read, partial(_show, session, slot), needed)


def redraw_tracing(session: Session, entry: Entry) -> Job[np.ndarray]:
    """On the image's grid as it is now, since radii and units depend on its pixel size."""
    from ...io.vectors.tracings import read_tracing

    layer, image = entry.labels, image_of(entry.image)
    assert layer is not None
    path, drawn = layer.metadata[TRACING]
    require(
        checksum(layer.data) == drawn,
        f"'{layer.name}' was drawn at the earlier scale, and is kept because you edited it.",
    )

    def receive(values: np.ndarray) -> None:
        layer.data, layer.metadata[TRACING] = values, (path, checksum(values))

    unit = entry.image.metadata.get(TRACING_UNIT)
    return one_job(
        "Drawing the tracing", lambda: read_tracing(path, image, unit).view(np.uint8), receive
    )


def _whole_numbers(drawn: Array, path: Path) -> Array:
    """Shown as a person would see it. What is unclear stays as it is, for the user to name."""
    try:
        meaning = meaning_of(drawn, path.name)
    except LinearsegError:
        if drawn.dtype.kind == "f":
            raise
        return drawn
    is_plain = meaning.ignored is not None or (meaning == Meaning() and drawn.dtype.kind != "f")
    return drawn if is_plain else mapped(meaning.mask, drawn)


def find_fields_of_view(session: Session, entries: Sequence[Entry]) -> Job[Opened | None]:
    images = _images(entries)

    def find(entry: Entry, _: OnProgress) -> Opened:
        inside = find_field_of_view(image := images[entry])
        require(not inside.all(), f"{image.name} has no dark surround.")
        return Opened(image.name, inside.view(np.uint8), "field_of_view", entry, {IS_FOUND: 1})

    named, show = [(e.image.name, e) for e in entries], partial(_show, session, "field_of_view")
    return each_job(
        session, "Finding the field of view", named, find, show, [e.image for e in entries]
    )


def _images(entries: Sequence[Entry]) -> dict[Entry, Image]:
    for entry in entries:
        arrange(entry.image)
    return {entry: image_of(entry.image) for entry in entries}


def _owner(path: Path, images: dict[Entry, Image]) -> Entry | None:
    """Reading a drawing takes its image, so it is paired before it is a layer."""
    owners = owners_by_name({e: image.name for e, image in images.items()}, {path: stem_of(path)})
    return owners[path][0] if len(owners[path]) == 1 else None


def _show(session: Session, slot: str, opened: Opened) -> None:
    data, name = session.data, f"{opened.stem} {LAYER_WORDS.get(opened.purpose, 'labels')}"
    layer, current = (
        Labels(opened.values, **drawing_options(name, opened.purpose)),
        data.current,
    )
    layer.metadata.update(opened.notes)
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
