"""The jobs that open and save files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.data.arrays import mapped
from ...core.data.labels import Example
from ...core.data.volume import valid_pixels
from ...core.errors import require
from ...core.filters.bank import Bank
from ...core.metrics.curves import binarise
from ...core.progress import OnProgress, Progress
from ...io.names import is_zarr, stem_of
from ..layers.conversion import FILE, image_layer_data, image_of
from ..layers.pyramids import image_levels
from ..state.runner import Job
from ..state.session import Session
from .kinds import each_job, one_job, saving_job

if TYPE_CHECKING:
    from ...core.model.model import Model


LayerData = tuple[Any, dict[str, Any]]


def image_at(path: Path) -> Path:
    """A dialog cannot choose both files and folders, so a file in an OME-Zarr stands for it."""
    return path.parent if is_zarr(path.parent) else path


def open_images(session: Session, paths: Sequence[Path]) -> Job[LayerData | None]:
    """A file that cannot be read is named, and the rest are opened."""

    def read(path: Path, report: OnProgress) -> LayerData:
        from ...io.images.reader import read_image
        from ...io.reading import reading

        data, options = image_layer_data(replace(read_image(path), name=stem_of(path)))
        options["metadata"][FILE] = str(path.absolute())
        with reading(path):
            return image_levels(data, options["rgb"], report), options

    def receive(layer: LayerData) -> None:
        session.viewer.add_image(layer[0], **layer[1])

    named = [(path.name, image_at(path)) for path in paths]
    return each_job(session, "Opening images", named, read, receive)


def save_mask(session: Session, path: Path) -> Job[str]:
    """As 0 and 255, with the image's axes, pixel size and place on the map."""
    entry, model = session.data.current, session.model
    assert entry is not None and model is not None
    result = session.results[entry.image]
    image = image_of(entry.image, result.axes)
    files = [e.image.metadata.get(FILE) or e.image.source.path for e in session.data.entries]
    require(
        path.resolve() not in [Path(file).resolve() for file in files if file],
        f"{path.name} is an open image, and the mask would replace it. Choose another name.",
    )

    def work(report: OnProgress) -> Iterator[str]:
        from ...io.results.tiff_writing import write_tiff

        def visible(probability: np.ndarray) -> np.ndarray:
            report(Progress("Saving the mask", 0, 0))
            return binarise(probability, model.threshold) * np.uint8(255)

        has_data = None if image.place is None else valid_pixels(Example(image))
        mask = mapped(visible, result.probability)
        write_tiff(path, mask, image, compress=True, has_data=has_data)
        yield f"Saved {path.name}."

    return Job("Saving the mask", work, session.say)


def open_bank(session: Session, path: Path) -> Job[Bank]:
    def receive(bank: Bank) -> None:
        session.set_bank(bank)
        session.say(f"Opened {path.name}.")

    return one_job("Opening filters", lambda: _archives().load_bank(path), receive)


def open_model(session: Session, path: Path) -> Job[Model]:
    def receive(model: Model) -> None:
        # The model remembers its channel, which an earlier choice must not override.
        channels = model.layout.channels
        has_choice = len(channels) == 1 and not set("CS").isdisjoint(model.layout.axes)
        session.set_channel(channels[0] if has_choice else None)
        session.set_model(model)
        session.say(f"Opened {path.name}.")

    return one_job("Opening the model", lambda: _archives().load_model(path), receive)


def save_bank(session: Session, path: Path) -> Job[object]:
    bank, done = session.bank, f"Saved {path.name}."
    return saving_job(session, "Saving filters", lambda: _archives().save_bank(bank, path), done)


def save_model(session: Session, path: Path) -> Job[object]:
    model, done = session.model, f"Saved {path.name}."
    return saving_job(
        session, "Saving the model", lambda: _archives().save_model(model, path), done
    )


def _archives() -> ModuleType:
    from ...io.archives import model_file

    return model_file
