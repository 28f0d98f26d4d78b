"""The jobs that open and save files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Labels

from ..core.errors import LinearsegError
from ..core.image import Image
from ..core.labels import looks_like_scribbles, mask_from
from ..core.progress import Progress, Report
from .entries import Entry
from .layers import LAYER_WORDS, drawing_options, image_layer_data, image_of, placement
from .runner import Job, list_problems
from .session import Session

if TYPE_CHECKING:
    from ..core.filters.bank import Bank
    from ..core.model import Model

# A key of `layer.metadata`: napari has no public way to set a layer's source.
FILE = "linearseg_file"


def open_images(session: Session, paths: Sequence[Path]) -> Job[tuple[Path, Image] | str]:
    """A file that cannot be read is named, and the rest are opened."""
    problems: list[str] = []

    def work(report: Report) -> Iterator[tuple[Path, Image] | str]:
        from ..io.images import read_image

        for index, path in enumerate(paths):
            report(Progress("Opening images", index, len(paths)))
            try:
                yield path, replace(read_image(path), name=path.stem)
            except LinearsegError as error:
                yield str(error)

    def receive(outcome: tuple[Path, Image] | str) -> None:
        if isinstance(outcome, str):
            problems.append(outcome)
            session.say(list_problems(problems), is_problem=True)
        else:
            path, image = outcome
            data, options = image_layer_data(image)
            options["metadata"][FILE] = str(path.absolute())
            session.viewer.add_image(data, **options)

    return Job("Opening images", work, receive)


def open_drawings(
    session: Session, paths: Sequence[Path], slot: str
) -> Job[tuple[Path, np.ndarray, str]]:
    """Open "labels" or a "mask". One file goes to the current image; several pair by name."""
    target = session.data.current if len(paths) == 1 else None
    image = None if target is None else image_of(target.image)

    def work(report: Report) -> Iterator[tuple[Path, np.ndarray, str]]:
        from ..io.images import read_labels

        for index, path in enumerate(paths):
            report(Progress("Opening labels", index, len(paths)))
            values = read_labels(path)
            if image is not None and slot == "labels":
                values = image.on_grid(values, f"labels in {path.name}")
            if slot == "labels" and looks_like_scribbles(values):
                yield path, values.astype(np.uint8), "scribbles"
            else:
                yield path, mask_from(values).astype(np.uint8), slot.replace("labels", "truth")

    def receive(opened: tuple[Path, np.ndarray, str]) -> None:
        path, values, purpose = opened
        layer = Labels(values, **drawing_options(f"{path.stem} {LAYER_WORDS[purpose]}", purpose))
        session.viewer.add_layer(layer)
        if target in session.data.entries and target is not None:
            session.data.choose(target, slot, layer)
        for entry in session.data.entries:
            if layer in entry.layers:
                _lay_over(layer, entry)

    return Job("Opening labels", work, receive, [] if target is None else [target.image])


def open_bank(session: Session, path: Path) -> Job[Bank]:
    def work(_: Report) -> Iterator[Bank]:
        from ..io.model_file import load_bank

        yield load_bank(path)

    def receive(bank: Bank) -> None:
        session.set_bank(bank)
        session.say(f"Opened {path.name}.")

    return Job("Opening filters", work, receive)


def open_model(session: Session, path: Path) -> Job[Model]:
    def work(_: Report) -> Iterator[Model]:
        from ..io.model_file import load_model

        yield load_model(path)

    def receive(model: Model) -> None:
        # The model remembers its channel, which an earlier choice must not override.
        channels = model.layout.channels
        has_choice = len(channels) == 1 and not set("CS").isdisjoint(model.layout.axes)
        session.set_channel(channels[0] if has_choice else None)
        session.set_model(model)
        session.say(f"Opened {path.name}.")

    return Job("Opening the model", work, receive)


def save_bank(session: Session, path: Path) -> Job[str]:
    bank = session.bank

    def work(_: Report) -> Iterator[str]:
        from ..io import model_file

        assert bank is not None
        model_file.save_bank(bank, path)
        yield f"Saved {path.name}."

    return Job("Saving filters", work, session.say)


def save_model(session: Session, path: Path) -> Job[str]:
    model = session.model

    def work(_: Report) -> Iterator[str]:
        from ..io import model_file

        assert model is not None
        model_file.save_model(model, path)
        yield f"Saved {path.name}."

    return Job("Saving the model", work, session.say)


def _lay_over(layer: Labels, entry: Entry) -> None:
    options = placement(entry.image, image_of(entry.image).axes)
    if len(options["scale"]) == layer.ndim:
        for key, value in options.items():
            setattr(layer, key, value)
