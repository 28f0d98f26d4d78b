"""The session as a project, noted on the GUI thread and read on another."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels

from ...io.archives.image_links import ImageLink, content_checksums
from ...io.archives.project_file import Project, ProjectImage
from ...io.names import EDITS_NOTE
from ..actions.marks import loose_marks
from ..layers.conversion import CORRECTED, FILE, SCENE, file_of, is_rgb, pixels_of
from ..state.entries import Entry
from ..state.session import Session
from .records import drawing_reader, info_of, paths_of

FindLink = Callable[[Path, Any, int | None], ImageLink | None]


def snapshot(
    session: Session,
    entries: Sequence[Entry],
    waiting: Sequence[ProjectImage],
    max_pixel_bytes: int,
    find_link: FindLink = ImageLink.to,
) -> Callable[[], Project]:
    """Note the session now; the function returned reads it as a project on any thread.

    An image that no file gives back is copied in, if it is within `max_pixel_bytes`.
    """
    readers = [_image_reader(session, entry, max_pixel_bytes, find_link) for entry in entries]
    used = {layer for entry in session.data.entries for layer in entry.layers}
    spare = [
        drawing_reader(layer)
        for layer in session.data.candidates
        if (isinstance(layer, Labels) or EDITS_NOTE in layer.metadata) and layer not in used
    ]
    for image in (entry.image for entry in session.data.entries):
        if session.result_layers.is_edited(image):
            mask = session.result_layers.of(image)["mask"]
            spare.append(drawing_reader(mask, f"{image.name} {CORRECTED}"))
    settings = Project(
        images=tuple(waiting),
        spare=(),
        preset=session.settings.preset_name,
        options=dict(session.settings.options),
        channel=session.settings.channel,
        bank=session.settings.bank,
        is_bank_stale=session.settings.usable_bank is None,
        model=session.models.current,
        classes=session.settings.classes,
        connects=session.models.first_connects,
        marks=tuple(filter(None, (paths_of(one) for one in loose_marks(session) if len(one.data)))),
    )
    return lambda: replace(
        settings,
        images=(*(read() for read in readers), *settings.images),
        spare=tuple(filter(None, (read() for read in spare))),
    )


def _image_reader(
    session: Session, entry: Entry, max_pixel_bytes: int, find_link: FindLink
) -> Callable[[], ProjectImage]:
    layer, data = entry.image, pixels_of(entry.image)
    file, scene = file_of(layer), layer.metadata.get(SCENE)
    read_labels = drawing_reader(entry.labels, classes=session.settings.classes)
    read_field = drawing_reader(entry.field_of_view, is_field=True)
    info = info_of(layer)
    info.notes.pop(FILE, None)
    kind: Any = entry.kind and entry.kind.value
    role: Any = entry.role.value
    image = ProjectImage(
        info,
        tuple(data.shape),
        is_rgb(layer),
        labels_kind=kind,
        paths=paths_of(entry.paths),
        role=role,
        is_trained_on=layer.unique_id in session.models.training_ids,
    )

    def read() -> ProjectImage:
        link = find_link(file, data, scene) if file else None
        fits = math.prod(data.shape) * np.dtype(data.dtype).itemsize <= max_pixel_bytes
        pixels = np.asarray(data) if link is None and fits else None
        return replace(
            image,
            checksums=content_checksums(data),
            link=link,
            pixels=pixels,
            labels=read_labels(),
            field_of_view=read_field(),
        )

    return read
