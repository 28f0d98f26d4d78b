"""The jobs that open and save files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.data.arrays import mapped
from ...core.errors import require
from ...core.filters.bank import Bank
from ...core.model.model import Model
from ...core.progress import OnProgress, Progress
from ...io.archives import model_file
from ...io.images.reader import Scene
from ...io.names import EDITS_NOTE, is_zarr
from ...io.results.edits_file import parse_edits, write_edits
from ...io.results.record import ResultRecord
from ...io.results.tiff_writing import write_mask
from ..actions.image_settings import set_pixel_size, sized_alike
from ..actions.showing import Showing
from ..layers.conversion import IS_SIZE_TYPED, file_of, image_of
from ..layers.geometry import describe_pixel_size
from ..layers.scenes import LayerData, first_scene, layer_data
from ..state.entries import Entry
from ..state.masks import classes_of, mask_reader, masks_of
from ..state.runner import Job
from ..state.session import Session
from .kinds import each_job, one_job, saving_job
from .segmenting import show_model


def image_at(path: Path) -> Path:
    """The image that `path` stands for. A dialog cannot choose an OME-Zarr, only a file in it."""
    return path.parent if is_zarr(path.parent) else path


def open_images(session: Session, paths: Sequence[Path], like: Entry | None = None) -> Job[Any]:
    """The job that opens the first scene of each file, and names those that cannot be read.

    An image that states no pixel size gets the one that was typed for the image `like`.
    """
    seen: set[Path] = set()

    def read(path: Path, report: OnProgress) -> LayerData | None:
        if path.resolve() in seen:
            return None  # another file of a set that is open already
        first = first_scene(path)
        seen.update(file.resolve() for file in first.files)
        return layer_data(first, report)

    def receive(layer: LayerData | None) -> None:
        if not layer:
            return
        new = session.data.entry_of(session.viewer.add_image(layer[0], **layer[1]))
        if like is None or IS_SIZE_TYPED not in like.image.metadata or "scale" in layer[1]:
            return
        if new is not None and new in sized_alike(session, like):
            set_pixel_size(session, [new], size := describe_pixel_size(image_of(like.image)))
            session.status.say(f"Images that state no pixel size get {size}, as you typed.")

    named = [(path.name, image_at(path)) for path in paths]
    return each_job(session, "Opening images", named, read, receive)


def open_scenes(session: Session, scenes: Sequence[Scene]) -> Job[Any]:
    """The job that opens more scenes of a file, and shows the last."""

    def receive(layer: LayerData) -> None:
        session.viewer.add_image(layer[0], **layer[1])
        Showing.of(session).bring_forward(session.data.entries[-1])

    return each_job(session, "Opening scenes", [(s.name, s) for s in scenes], layer_data, receive)


def save_mask(session: Session, path: Path) -> Job[object]:
    """The job that saves the mask that the user sees, with the image's size, field and place."""
    entry = session.data.current
    assert entry is not None
    files = filter(None, (file_of(other.image) for other in session.data.entries))
    require(
        path.resolve() not in [file.resolve() for file in files],
        f"{path.name} is an open image, and the mask would replace it. Choose another name.",
    )
    layer = masks_of(session, entry)[0]
    read, read_classes = mask_reader(session, entry, layer), classes_of(session, entry, layer)
    result, noted = session.results.current, entry.image.metadata.get(EDITS_NOTE)
    is_edited = not session.result_layers.is_as_drawn(layer, entry.image)
    gaps = result.prediction.gaps if result else ()

    def work(report: OnProgress) -> Iterator[object]:
        def checked(values: np.ndarray) -> np.ndarray:
            report(Progress("Saving the mask", 0, 0))
            return values

        drawn, field_of_view = read()
        mask = mapped(checked, drawn.data)
        record = replace(ResultRecord.of(mask, drawn, field_of_view), gaps=gaps)
        numbers = None
        if (classed := read_classes()) is not None:
            numbers = mapped(lambda number, marked: number * (marked != 0), classed[1], drawn.data)
            record = record.with_classes(classed[0], numbers)
        # No mask has the checksum -1, so it counts as edited wherever it is met.
        record = replace(record, checksum=-1) if is_edited else record
        write_mask(path, mask, drawn, field_of_view, record, numbers)
        if noted:
            write_edits(path, parse_edits(noted))
        yield None

    done = f"Saved {path.name}."
    if is_edited:
        done = f"Saved {path.name}, from '{layer.name}' as you edited it."
    return Job("Saving the mask", work, lambda _: session.status.say(done))


def open_bank(session: Session, path: Path) -> Job[Bank]:
    """The job that opens a file of filters, which training then uses whatever the settings."""

    def receive(bank: Bank) -> None:
        session.settings.set_bank(bank)
        session.status.say(f"Opened {path.name}.")

    return one_job("Opening filters", lambda: model_file.load_bank(path), receive)


def open_model(session: Session, path: Path) -> Job[Model]:
    """The job that makes a file's model the current one, and segments the current image."""

    def receive(model: Model) -> None:
        # The model remembers its channel, which an earlier choice must not override.
        channels = model.layout.channels
        has_choice = len(channels) == 1 and not set("CS").isdisjoint(model.layout.axes)
        session.settings.set_channel(channels[0] if has_choice else None)
        session.models.set_model(model)
        show_model(session, f"Opened {path.name}.")

    return one_job("Opening the model", lambda: model_file.load_model(path), receive)


def save_bank(session: Session, path: Path) -> Job[object]:
    """The job that saves the filters in `path`."""
    bank, done = session.settings.bank, f"Saved {path.name}."
    assert bank is not None
    return saving_job(session, "Saving filters", lambda: model_file.save_bank(bank, path), done)


def save_model(session: Session, path: Path) -> Job[object]:
    """The job that saves the current model in `path`, with its threshold and connecting."""
    model, done = session.models.required, f"Saved {path.name}."
    return saving_job(session, "Saving the model", lambda: model_file.save_model(model, path), done)
