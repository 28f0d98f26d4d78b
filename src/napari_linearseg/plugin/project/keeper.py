"""The jobs that save and open a project."""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import Qt, Signal

from ...core.data.arrays import Array
from ...core.errors import LinearsegError, require
from ...core.progress import OnProgress, Progress
from ...io.archives.image_links import are_same, content_checksums
from ...io.archives.project_file import (
    Drawing,
    Paths,
    Project,
    ProjectImage,
    load_project,
    save_project,
)
from ...io.names import EDITS_NOTE
from ...io.results.edits_file import merged
from ..actions.brushes import set_classes
from ..actions.showing import Showing
from ..layers.conversion import (
    CORRECTED,
    FILE,
    HAS_DATA,
    PLACE,
    PURPOSE,
    SCENE,
    pixels_of,
    transposed,
)
from ..layers.pyramids import image_levels
from ..state.entries import Entry, Kind, Role
from ..state.runner import Job
from ..state.session import Controller, Session
from ..state.settings import BankOrigin
from .records import drawing_layer, image_layer, paths_layer
from .snapshot import snapshot

MAX_COPIED_IMAGE_BYTES = 2**30

# Opening is a series of these, each run on the GUI thread in a turn of its own.
Change = Callable[[], object]


class ProjectKeeper(Controller):
    """Saves and opens projects. `path` is the last one's.

    `waiting` holds the images that could not be opened, so that saving keeps their labels.
    """

    # With the checksum of the drawings.
    saved = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.path: Path | None = None
        self.waiting: list[ProjectImage] = []
        self._refused: set[object] = set()
        # Queued, since layers cannot be added while napari is announcing another.
        session.data.changed.connect(self._reunite, Qt.ConnectionType.QueuedConnection)

    def save(self, session: Session, path: Path) -> Job[Change]:
        """The job that saves the labels, settings, model and links to the images in `path`."""
        read = snapshot(session, session.data.entries, self.waiting, MAX_COPIED_IMAGE_BYTES)

        def work(_: OnProgress) -> Iterator[Change]:
            project = read()
            save_project(project, path)
            left_out = [i.info.name for i in project.images if i.link is None and i.pixels is None]
            yield partial(finish, project.drawings_checksum(), left_out)

        def finish(checksum: int, left_out: list[str]) -> None:
            self.path = path
            self.saved.emit(checksum)
            notes = [f"{name} is too large to copy in. Its labels are saved." for name in left_out]
            session.status.conclude(f"Saved {path.name}.", notes)

        return Job("Saving the project", work, operator.call)

    def open(self, session: Session, path: Path, on_restored: Change | None = None) -> Job[Change]:
        """The job that adds a project to what is open. With `on_restored`, it is an autosave."""
        open_images = {entry.image.name: entry.image for entry in session.data.entries}
        open_pixels = {name: pixels_of(layer) for name, layer in open_images.items()}
        training_ids: set[Any] = set()

        def work(report: OnProgress) -> Iterator[Change]:
            project = load_project(path)
            problems = []
            for index, image in enumerate(project.images):
                report(Progress("Opening the project", index, len(project.images)))
                try:
                    notes, pixels = _pixels(image, path.parent)
                except LinearsegError as error:
                    problems.append(error.message)
                    yield partial(self._wait_for, image)
                    continue
                name = image.info.name
                if name in open_pixels and are_same(pixels, open_pixels[name]):
                    yield partial(show, image, notes, pixels, open_images[name])
                else:
                    yield partial(show, image, notes, image_levels(pixels, image.rgb, report), None)
            for drawing in project.spare:
                yield partial(self._add_spare, drawing)
            for marks in project.marks:
                yield partial(self._add_paths, marks)
            yield partial(finish, project, tuple(problems))

        def show(
            image: ProjectImage, notes: dict[str, Any], pixels: Any, layer: Layer | None
        ) -> None:
            if layer is None or layer not in session.viewer.layers:
                layer = image_layer(image, pixels)
                layer.metadata.update(notes)
                session.viewer.add_layer(layer)
            if image.is_trained_on:
                training_ids.add(layer.unique_id)
            self._restore_drawings(next(e for e in session.data.entries if e.image is layer), image)

        def finish(project: Project, problems: tuple[str, ...]) -> None:
            _apply_settings(session, project, frozenset(training_ids))
            if session.data.current is not None:
                Showing.of(session).bring_forward(session.data.current)
            if on_restored is None:
                self.path = path
            else:
                on_restored()
            done = f"Opened {path.name}." if on_restored is None else "Restored your strokes."
            session.status.conclude(done, problems)

        return Job("Opening the project", work, operator.call)

    def _wait_for(self, image: ProjectImage) -> None:
        self.waiting.append(image)
        self.changed.emit()
        self._reunite()

    def _reunite(self) -> None:
        """Give waiting labels to an open image of the same name and pixels."""
        for image in list(self.waiting):
            names = {image.info.name, Path(image.link.file_name).stem if image.link else ""}
            for entry in self.session.data.entries:
                if entry.image.name in names and pixels_of(entry.image).shape == image.shape:
                    if not self._is_labelled(entry, image):
                        continue
                    if image.is_trained_on:
                        self.session.models.training_ids |= {entry.image.unique_id}
                    self.waiting.remove(image)
                    self._restore_drawings(entry, image)
                    self.session.status.say(f"{entry.image.name} has its labels back.")
                    break

    def _is_labelled(self, entry: Entry, image: ProjectImage) -> bool:
        """Whether `entry` shows that very picture. One that does not is read and told of once."""
        key = entry.image.unique_id, id(image)
        if key not in self._refused and not _has_content(image, pixels_of(entry.image)):
            self._refused.add(key)
            self.session.status.warn(f"{entry.image.name} is not the picture that was labelled.")
        return key not in self._refused

    def _restore_drawings(self, entry: Entry, image: ProjectImage) -> None:
        viewer, data = self.session.viewer, self.session.data
        for slot, drawing in (("field_of_view", image.field_of_view), ("labels", image.labels)):
            if drawing is not None:
                noted_purpose = str(drawing.info.notes.get(PURPOSE, ""))
                purpose = slot if slot != "labels" else image.labels_kind or noted_purpose
                data.choose(entry, slot, viewer.add_layer(drawing_layer(drawing, purpose)))
        if noted := image.info.notes.get(EDITS_NOTE):
            entry.image.metadata[EDITS_NOTE] = merged(
                str(noted), entry.image.metadata.get(EDITS_NOTE)
            )
        if image.paths is not None:
            entry.paths = self._add_paths(image.paths)
        kind = None if image.labels_kind is None else Kind(image.labels_kind)
        # An image that is open already, and held out, stays so whatever the project says.
        role = Role.HELD_OUT if entry.role is Role.HELD_OUT else Role(image.role)
        data.describe(entry, kind=kind, role=role)

    def _add_paths(self, paths: Paths) -> Layer:
        """Add the layer of `paths`, and keep it from going to the image that is shown."""
        layer = self.session.viewer.add_layer(paths_layer(paths))
        for entry in self.session.data.entries:
            if entry.paths is layer:
                entry.paths = None
        return layer

    def _add_spare(self, drawing: Drawing) -> None:
        layer = drawing_layer(drawing, str(drawing.info.notes.get(PURPOSE)))
        layer.visible = layer.metadata.get(PURPOSE) == CORRECTED
        self.session.data.add_aside(layer)


def _pixels(image: ProjectImage, folder: Path) -> tuple[dict[str, Any], Any]:
    """The layer's metadata that comes from the image's file, and its pixels."""
    if image.link is not None:
        file, stored = image.link.read(image.shape, folder)
        notes = {FILE: str(file.absolute()), PLACE: stored.place, HAS_DATA: stored.has_data}
        pixels = transposed(stored.data, image.link.order)
        require(_has_content(image, pixels), f"{file.name} is not the picture that was labelled.")
        return notes | {SCENE: image.link.scene}, pixels
    if image.pixels is None:
        raise LinearsegError(f"{image.info.name} was too large to be kept with its labels.")
    return {}, image.pixels


def _has_content(image: ProjectImage, pixels: Array) -> bool:
    return all(a == b for a, b in zip(image.checksums, content_checksums(pixels), strict=False))


def _apply_settings(session: Session, project: Project, training_ids: frozenset[Any]) -> None:
    settings = session.settings
    settings.set_preset(project.preset)
    for name, value in project.options.items():
        session.runner.attempt(partial(settings.set_option, name, value))
    settings.set_channel(project.channel)
    if project.bank is not None:
        elsewhere = BankOrigin(None, None, frozenset())
        origin = elsewhere if project.is_bank_stale else settings.bank_origin()
        settings.set_bank(project.bank, origin)
    if project.model is not None:
        session.models.first_connects = None
        session.models.set_model(project.model, training_ids)
    else:
        session.models.set_mask_settings(connect=project.connects)
    set_classes(session, project.classes or session.settings.classes)
    session.models.are_labels_newer = False
