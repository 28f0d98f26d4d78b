"""The jobs that give images their labels and fields of view."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels

from ..core.errors import LinearsegError, require
from ..core.image import Image
from ..core.labels import looks_like_scribbles
from ..core.progress import Progress, Report
from ..io.names import is_tracing, stem_of
from .entries import Entry
from .files import image_at
from .geometry import arrange, lay_over
from .large_labels import binary
from .layers import LAYER_WORDS, drawing_from, drawing_options, image_of
from .runner import Job, list_problems
from .session import Session


@dataclass(frozen=True, eq=False)
class Opened:
    """With no `owner`, the layer pairs by its name."""

    stem: str
    values: np.ndarray
    purpose: str
    owner: Entry | None


def open_drawings(session: Session, paths: Sequence[Path], slot: str) -> Job[Opened | str]:
    """Open "labels" or a "mask". One file goes to the current image; several pair by name."""
    target = session.data.current if len(paths) == 1 else None
    images = _images(session.data.entries if target is None else [target])

    def read(path: Path) -> Opened:
        from ..io.images import open_labels
        from ..io.tracings import read_tracing

        owner = target
        if is_tracing(path):
            owner = owner or _owner(path, images, paths)
            values = read_tracing(path, images[owner])
        else:
            values = drawing_from(open_labels(path), False)
        if owner is not None and slot == "labels":
            values = images[owner].on_grid(values, f"labels in {path.name}")
        if slot == "labels" and looks_like_scribbles(values):
            return Opened(stem_of(path), values.astype(np.uint8, copy=False), "scribbles", owner)
        purpose = slot.replace("labels", "truth")
        return Opened(stem_of(path), binary(values).view(np.uint8), purpose, owner)

    def work(report: Report) -> Iterator[Opened | str]:
        for index, path in enumerate(paths):
            report(Progress("Opening labels", index, len(paths)))
            try:
                yield read(image_at(path))
            except LinearsegError as error:
                yield str(error)

    needed = [] if target is None else [target.image]
    return Job("Opening labels", work, _receiver(session, slot), needed)


def find_fields_of_view(session: Session, entries: Sequence[Entry]) -> Job[Opened | str]:
    images = _images(entries)

    def work(report: Report) -> Iterator[Opened | str]:
        from ..core.field_of_view import field_of_view

        for index, (entry, image) in enumerate(images.items()):
            report(Progress("Finding the field of view", index, len(images)))
            try:
                inside = field_of_view(image)
                require(not inside.all(), f"{image.name} has no dark surround.")
            except LinearsegError as error:
                yield str(error)
            else:
                yield Opened(image.name, inside.view(np.uint8), "mask", entry)

    needed = [entry.image for entry in entries]
    return Job("Finding the field of view", work, _receiver(session, "mask"), needed)


def _images(entries: Sequence[Entry]) -> dict[Entry, Image]:
    for entry in entries:
        arrange(entry.image)
    return {entry: image_of(entry.image) for entry in entries}


def _owner(path: Path, images: dict[Entry, Image], paths: Sequence[Path]) -> Entry:
    """A tracing can be drawn only on its image's grid, so it is paired before it is read."""
    from ..io.pairing import pair_by_name

    entries = {Path(f"{image.name}.tif"): entry for entry, image in images.items()}
    for name, tracing in pair_by_name(list(entries), list(paths), "truth").items():
        if tracing == path:
            return entries[name]
    raise LinearsegError(f"No open image has a name that fits {path.name}.")


def _receiver(session: Session, slot: str) -> Any:
    """A file or image that fails is named, and the rest go on."""
    problems: list[str] = []

    def receive(opened: Opened | str) -> None:
        if isinstance(opened, str):
            problems.append(opened)
            session.say(list_problems(problems), is_problem=True)
            return
        data, name = session.data, f"{opened.stem} {LAYER_WORDS[opened.purpose]}"
        layer, current = (
            Labels(opened.values, **drawing_options(name, opened.purpose)),
            data.current,
        )
        if opened.owner is not None:
            lay_over(layer, opened.owner.image)
        active = session.viewer.layers.selection.active
        session.viewer.add_layer(layer)
        if slot == "mask" and active is not None:
            session.viewer.layers.selection.active = active  # a field of view is hidden
        if opened.owner is not None and opened.owner in data.entries:
            data.choose(opened.owner, slot, layer)
            if current in data.entries:
                data.current = current
        for entry in data.entries:
            if layer in entry.layers and entry is not opened.owner:
                lay_over(layer, entry.image)

    return receive
