"""The jobs that give images their labels and fields of view."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels

from ...core.classes import Classes
from ...core.data.arrays import Array, blocks, mapped, reshaped
from ...core.data.class_maps import as_strokes, class_map_of
from ...core.data.drawings import Meaning, mask_from, meaning_of
from ...core.data.field_of_view import find_field_of_view
from ...core.data.image import Image
from ...core.errors import LinearsegError, require
from ...core.progress import OnProgress
from ...core.runtime.cache import checksum
from ...io.names import is_tracing, stem_of
from ...io.pairing import owners_by_name
from ..actions.brushes import set_classes
from ..layers.conversion import (
    COLOURED,
    FIELD_FILE,
    IS_FOUND,
    IS_WHOLE,
    LAYER_WORDS,
    SCENE,
    STRUCTURE_VALUES,
    TRACING,
    TRACING_UNIT,
    drawing_from,
    drawing_options,
    image_of,
)
from ..layers.geometry import arrange, lay_over
from ..state.entries import Entry, Kind, kind_of
from ..state.runner import Job
from ..state.session import Session
from .files import image_at
from .kinds import each_job


@dataclass(frozen=True, eq=False)
class Opened:
    """A drawing that was read, with `notes` for its metadata. With no `owner`, it pairs by name."""

    stem: str
    values: np.ndarray
    purpose: str
    owner: Entry | None
    notes: dict[str, object] = field(default_factory=dict)


def open_drawings(session: Session, paths: Sequence[Path], slot: str) -> Job[Any]:
    """The job that opens drawings for the `slot` of entries, "labels" or "field_of_view".

    One file goes to the current image, and several pair by name.
    """
    target = session.data.current if len(paths) == 1 else None
    images = _images(session.data.entries if target is None else [target])
    scenes = {entry: entry.image.metadata.get(SCENE) for entry in images}
    classes = session.settings.classes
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
            purpose = "truth" if slot == "labels" else slot
            return Opened(stem, values, purpose, owner, {TRACING: (path, checksum(values))})
        scene = scenes[owner] if owner and list_scenes([path])[0].index is not None else None
        drawn = open_drawing(path, scene, on_black=slot != "labels")[0].data
        if slot != "labels":
            noted: dict[str, object] = {FIELD_FILE: str(path.absolute())}
            return Opened(stem, drawing_from(mask_from(drawn), False), slot, owner, noted)
        if owner is None:
            return Opened(stem, drawing_from(_whole_numbers(drawn, path), False), "", owner)
        drawn = images[owner].on_grid(drawn, f"labels in {path.name}")
        has_marks = any(block.any() for block in blocks(drawn))
        if has_marks and kind_of(drawn, images[owner], classes) is Kind.SCRIBBLES:
            return Opened(stem, drawing_from(drawn, False), "scribbles", owner)
        by_value = bool(classes) and isinstance(classes[0].key, int)
        values = drawing_from(drawn if by_value else _whole_numbers(drawn, path), False)
        notes: dict[str, object] = {COLOURED: (path, scene)}
        if (painted := _in_classes(values, path, scene, classes)) is not None:
            values, notes[STRUCTURE_VALUES] = painted, "nonzero"
        return Opened(stem, values, "truth", owner, notes)

    needed = [] if target is None else [target.image]
    named = [(path.name, image_at(path)) for path in paths]
    return each_job(session, "Opening labels", named, read, partial(_show, session, slot), needed)


def with_tracings(entries: Sequence[Entry]) -> list[Entry]:
    """Those of the `entries` whose labels were drawn from a tracing's file."""
    return [e for e in entries if e.labels is not None and TRACING in e.labels.metadata]


def redraw_tracings(session: Session, entries: Sequence[Entry]) -> Job[Any]:
    """The job that draws tracings again, since their radii and units depend on the pixel size."""
    from ...io.vectors.tracings import read_tracing

    def draw(item: tuple[Any, Image, str | None], _: OnProgress) -> tuple[Any, np.ndarray]:
        layer, image, unit = item
        path, drawn = layer.metadata[TRACING]
        require(
            checksum(layer.data) == drawn,
            f"'{layer.name}' was drawn at the earlier scale, and is kept because you edited it.",
        )
        return layer, read_tracing(path, image, unit).view(np.uint8)

    def receive(drawn: tuple[Any, np.ndarray]) -> None:
        layer, values = drawn
        layer.data = values
        layer.metadata[TRACING] = layer.metadata[TRACING][0], checksum(values)

    items = [
        ("", (e.labels, image_of(e.image), e.image.metadata.get(TRACING_UNIT))) for e in entries
    ]
    return each_job(session, "Drawing the tracing", items, draw, receive)


def with_coloured_truth(session: Session) -> list[Entry]:
    """The entries whose ground truth may get its classes from its file's colours."""
    by_colour = bool(session.settings.classes) and isinstance(session.settings.classes[0].key, str)
    entries = session.data.entries if by_colour else []
    return [e for e in entries if e.labels is not None and COLOURED in e.labels.metadata]


def read_classes(session: Session, entries: Sequence[Entry]) -> Job[Any]:
    """The job that gives classes to ground truth that was opened before they were named."""
    classes = session.settings.classes

    def read(layer: Any, _: OnProgress) -> tuple[Any, np.ndarray | None]:
        path, scene = layer.metadata[COLOURED]
        return layer, _in_classes(layer.data, path, scene, classes)

    def receive(found: tuple[Any, np.ndarray | None]) -> None:
        layer, values = found
        if values is not None:
            layer.data = values
            layer.metadata[STRUCTURE_VALUES] = "nonzero"

    items = [(entry.image.name, entry.labels) for entry in entries]
    return each_job(session, "Reading the classes", items, read, receive)


def _in_classes(
    values: np.ndarray, path: Path, scene: int | None, classes: Classes
) -> np.ndarray | None:
    """Ground truth with its file's colours as the classes' values. What was rubbed out stays so."""
    from ...io.labels import open_colours, open_drawing

    if not classes or isinstance(classes[0].key, int):
        return None
    if (colours := open_colours(path, scene, classes)) is None:
        return None
    numbers = class_map_of(open_drawing(path, scene)[0].data, colours, classes, path.name)
    return drawing_from(as_strokes(values, reshaped(numbers, values.shape), classes), False)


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


def find_fields_of_view(session: Session, entries: Sequence[Entry], is_whole: bool) -> Job[Any]:
    """The job that gives each entry a field of view without its dark surround, or a whole one."""
    images = _images(entries)

    def find(entry: Entry, _: OnProgress) -> Opened:
        image = images[entry]
        if is_whole:
            inside = np.ones((image.length("Y"), image.length("X")), bool)
        else:
            inside = find_field_of_view(image)
            require(not inside.all(), f"{image.name} has no dark surround.")
        notes: dict[str, object] = {IS_WHOLE if is_whole else IS_FOUND: checksum(inside)}
        return Opened(image.name, inside.view(np.uint8), "field_of_view", entry, notes)

    named = [(entry.image.name, entry) for entry in entries]
    show, needed = partial(_show, session, "field_of_view"), [entry.image for entry in entries]
    return each_job(session, "Finding the field of view", named, find, show, needed)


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
    current = data.current
    layer = Labels(opened.values, **drawing_options(name, opened.purpose))
    layer.metadata.update(opened.notes)
    if opened.owner is not None:
        lay_over(layer, opened.owner.image)
    active = session.viewer.layers.selection.active
    session.viewer.add_layer(layer)
    if slot == "field_of_view" and active is not None:
        session.viewer.layers.selection.active = active  # a field of view is hidden
    if opened.owner is not None and opened.owner in data.entries:
        data.choose(opened.owner, slot, layer)
        if current is not None and current in data.entries:
            data.select(current)
            if opened.owner is not current and active is not None:
                session.viewer.layers.selection.active = active
                layer.visible = False
    for entry in data.entries:
        if layer in entry.layers and entry is not opened.owner:
            lay_over(layer, entry.image)
    set_classes(session, session.settings.classes)
