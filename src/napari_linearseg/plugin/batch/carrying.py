"""What was chosen for the open images, as the settings of a run on their folder."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import LinearsegError
from ...io.finding import AUTO, NONE
from ...io.names import FIELD_ENDING, stem_of
from ...io.pairing import owners_by_name
from ..layers.conversion import (
    ARE_AXES_TYPED,
    AXES,
    FIELD_FILE,
    FILE_AXES,
    IS_FOUND,
    IS_SIZE_TYPED,
    IS_WHOLE,
    SOURCE,
    file_of,
    image_of,
)
from ..layers.geometry import describe_pixel_size
from ..measuring.choices import Choices
from ..measuring.measuring import Measuring
from ..state.entries import Entry
from ..state.session import Session


def own_entries(session: Session) -> list[Entry]:
    """The entries that the user opened, and not a review, with the one in sight first."""
    entries = (entry for entry in session.data.entries if SOURCE not in entry.image.metadata)
    return sorted(entries, key=lambda entry: entry is not session.data.current)


def folder_of_images(session: Session) -> tuple[Path, bool] | None:
    """The folder of the open images, and whether they lie in its subfolders, if they have files."""
    nuclei = Choices.of(session).chosen.nuclei
    files = (file_of(entry.image) for entry in own_entries(session) if entry.image is not nuclei)
    folders = [file.parent for file in files if file]
    if len(set(folders)) > 1 and len({folder.parent for folder in folders}) == 1:
        return folders[0].parent, True
    return (folders[0], False) if folders else None


def settings_in_viewer(session: Session) -> dict[str, Any]:
    """The `channel`, `spacing`, `axes` and `mask` of a run that does as the viewer does.

    Each is None where the model and the files may speak for themselves. With no image open, only
    the channel is known.
    """
    entries, model, channel = own_entries(session), session.models.current, session.settings.channel
    images = []
    for entry in entries:
        with suppress(LinearsegError):  # That is told when it is segmented.
            images.append(image_of(entry.image))
    is_remembered = model and not model.is_starter and model.layout.channels == (channel,)
    is_unused = images and all(image.channel_count == 1 for image in images)
    if is_remembered or is_unused or (model and len(model.layout.channels) > 1):
        channel = None
    if not images:
        return {"channel": channel}
    sizes = set(map(describe_pixel_size, images))
    is_typed = any(IS_SIZE_TYPED in entry.image.metadata for entry in entries)
    size = sizes.pop() if is_typed and len(sizes) == 1 else None
    measuring = Measuring.of(session)
    if measuring.subject and measuring.subject.source() in [entry.image for entry in entries]:
        size = measuring.pixel_size or size
    return {
        "channel": channel,
        "spacing": size,
        "axes": next(filter(None, map(_typed_axes, entries)), None),
        "mask": next(filter(None, map(_field_of_view, entries)), None),
    }


def _typed_axes(entry: Entry) -> str | None:
    notes = entry.image.metadata
    if not notes.get(ARE_AXES_TYPED):
        return None
    return str(notes.get(FILE_AXES) or notes[AXES]).replace("S", "C")


def origin_of_field(entry: Entry) -> Path | str | None:
    """The file of an entry's field of view, "auto" if it was found, "none" if whole, or None."""
    if (layer := entry.field_of_view) is None:
        return None
    if IS_FOUND in layer.metadata:
        return AUTO
    if IS_WHOLE in layer.metadata:
        return NONE
    name = layer.metadata.get(FIELD_FILE) or file_of(layer)
    if not name or not (file := Path(name)).exists():
        return None
    # A file that a run kept beside its mask holds paint, so it must stay kept.
    return None if file.name.endswith(FIELD_ENDING) else file


def _field_of_view(entry: Entry) -> str | None:
    """One that is named after its image stands for a folder of them. A painted one is its own."""
    if not isinstance(file := origin_of_field(entry), Path):
        return file
    is_named = owners_by_name({entry: entry.image.name}, {file: stem_of(file)})[file]
    return str(file.parent if is_named else file)
