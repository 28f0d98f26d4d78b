"""The jobs that open and save files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import LinearsegError, require
from ..core.evaluation import binarise
from ..core.image import Image
from ..core.lazy import Box, LazyArray
from ..core.progress import Progress, Report
from ..core.volume import Layout, volumes
from ..io.names import is_zarr, stem_of
from ..scratch import derived
from .layers import image_layer_data, image_of
from .pyramids import image_levels
from .runner import Job, list_problems
from .session import Session

if TYPE_CHECKING:
    from ..core.filters.bank import Bank
    from ..core.model import Model

# A key of `layer.metadata`: napari has no public way to set a layer's source.
FILE = "linearseg_file"


LayerData = tuple[Any, dict[str, Any]]


def image_at(path: Path) -> Path:
    """A dialog cannot choose both files and folders, so a file in an OME-Zarr stands for it."""
    return path.parent if is_zarr(path.parent) else path


def open_images(session: Session, paths: Sequence[Path]) -> Job[LayerData | str]:
    """A file that cannot be read is named, and the rest are opened."""
    problems: list[str] = []

    def read(path: Path, report: Report) -> LayerData:
        from ..io.images import read_image
        from ..io.reading import reading

        data, options = image_layer_data(replace(read_image(path), name=stem_of(path)))
        options["metadata"][FILE] = str(path.absolute())
        with reading(path):
            return image_levels(data, options["rgb"], report), options

    def work(report: Report) -> Iterator[LayerData | str]:
        for index, path in enumerate(paths):
            report(Progress("Opening images", index, len(paths)))
            try:
                yield read(image_at(path), report)
            except LinearsegError as error:
                yield str(error)

    def receive(outcome: LayerData | str) -> None:
        if isinstance(outcome, str):
            problems.append(outcome)
            session.say(list_problems(problems), is_problem=True)
        else:
            session.viewer.add_image(outcome[0], **outcome[1])

    return Job("Opening images", work, receive)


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

    def work(report: Report) -> Iterator[str]:
        from ..io.tiff import write_tiff

        def visible(probability: np.ndarray) -> np.ndarray:
            report(Progress("Saving the mask", 0, 0))
            return binarise(probability, model.threshold) * np.uint8(255)

        has_data = None if image.place is None else _has_data(image)
        mask = derived(visible, result.probability)
        write_tiff(path, mask, image, compress=True, has_data=has_data)
        yield f"Saved {path.name}."

    return Job("Saving the mask", work, session.say)


def _has_data(image: Image) -> LazyArray | None:
    if image.grid_axes != "YX":
        return None
    (volume,) = volumes(image, Layout.of(image))

    def read(box: Box) -> np.ndarray:
        return volume.read((slice(None), *box))[1][0]

    return LazyArray(image.grid_shape, np.dtype(bool), read)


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
