"""Saves strokes as they are made, and offers back those that no running napari owns."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Labels, Layer, Points, Shapes
from platformdirs import user_state_path
from qtpy.QtCore import QLockFile

from ...core.progress import OnProgress
from ...io.archives.image_links import ImageLink
from ...io.archives.project_file import Project, save_project
from ...io.names import EDITS_NOTE
from ..layers.later import single_shot
from ..state.runner import Job, Runner
from ..state.session import Controller, Session
from ..widgets.file_dialogs import PROJECT
from .keeper import Change, ProjectKeeper
from .snapshot import snapshot

FOLDER_VARIABLE = "LINEARSEG_AUTOSAVE_DIR"
DELAY_MILLISECONDS = 1000
# The file is rewritten often, so large images without a file of their own stay out of it.
MAX_COPIED_IMAGE_BYTES = 64 * 2**20


def autosave_folder() -> Path:
    """The folder of autosaves: the user's folder for state, unless the environment names one."""
    return Path(os.environ.get(FOLDER_VARIABLE) or user_state_path("napari-linearseg") / "autosave")


@dataclass(frozen=True)
class Orphan:
    """An autosave whose napari has gone. The lock keeps other windows from offering it too."""

    path: Path
    written: datetime
    lock: QLockFile

    def delete(self) -> None:
        """Delete the file, and release its lock."""
        self.path.unlink(missing_ok=True)
        self.lock.unlock()


class Autosave(Controller):
    """Writes `path` while there are strokes that no project holds, and offers `orphans` back."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.path = autosave_folder() / f"{uuid.uuid4().hex}{PROJECT.suffix}"
        self.orphans = _claim_orphans(self.path.parent)
        self._keeper = ProjectKeeper.of(session)
        self._lock = _lock_of(self.path)
        self._restored: list[Orphan] = []
        self._edited: set[Any] = set()
        self._links: dict[tuple[Path, int], ImageLink | None] = {}
        self._saved_checksum: int | None = None
        self._written_checksum: int | None = None
        self._runner = Runner()
        self._runner.report_to(session.status, "Strokes are not being autosaved.")
        self._timer = single_shot(self, self._save, DELAY_MILLISECONDS)

        self._keeper.saved.connect(self._project_saved)
        layers = session.viewer.layers
        layers.events.inserted.connect(self._layer_added)
        layers.events.removing.connect(self._flush)
        layers.events.removed.connect(self._ignore_redraws, position="last")
        for layer in layers:
            self._watch(layer)

    @property
    def is_pending(self) -> bool:
        """Whether a change has yet to be written."""
        return self._timer.isActive() or self._runner.busy

    def restore(self, session: Session) -> Job[Change]:
        """The job that opens the newest orphan, whose file stays until its strokes are safe."""
        orphan = self.orphans[0]

        def hand_over() -> None:
            self.orphans.remove(orphan)
            self._restored.append(orphan)
            self._save()

        return self._keeper.open(session, orphan.path, hand_over)

    def discard(self) -> None:
        """Delete the newest orphan for good."""
        try:
            self.orphans.pop(0).delete()
        except OSError as error:
            self.session.status.warn(f"Cannot delete {error.filename}: {error.strerror}.")
        else:
            self.session.status.say("Discarded the unsaved strokes.")
        self.changed.emit()

    def _layer_added(self, event: Any) -> None:
        self._watch(event.value)

    def _watch(self, layer: Layer) -> None:
        if isinstance(layer, Labels | Points | Shapes):
            # A result changes by itself, and counts only once it is painted on.
            if layer not in self.session.result_layers:
                layer.events.data.connect(self._note_edit)
            if isinstance(layer, Labels):
                layer.events.paint.connect(self._note_edit)
                layer.events.set_data.connect(self._note_redraw)

    def note_change(self, layer: Layer) -> None:
        """Save shortly, because `layer` or its edits have changed."""
        self._edited.add(layer.unique_id)
        if not self._timer.isActive():
            self._timer.start()

    def _note_edit(self, event: Any) -> None:
        self.note_change(event.source)

    def _note_redraw(self, event: Any) -> None:
        # Undo and redo announce nothing else. Not restarted, so that steady painting is saved too.
        if event.source.unique_id in self._edited:
            self.note_change(event.source)

    def _flush(self, _event: Any) -> None:
        # A closing viewer removes its layers, and the last stroke with them.
        if self._timer.isActive():
            self._save()

    def _ignore_redraws(self, _event: Any) -> None:
        # Removing a layer redraws the rest, which must not save a half-closed viewer.
        self._timer.stop()

    def _project_saved(self, checksum: int) -> None:
        self._saved_checksum = checksum
        self._save()

    def _save(self) -> None:
        self._timer.stop()
        session = self.session
        if session.viewer is None:
            return
        drawn = [
            e
            for e in session.data.entries
            if (e.labels, e.field_of_view, e.paths) != (None,) * 3 or EDITS_NOTE in e.image.metadata
        ]
        read = snapshot(session, drawn, self._keeper.waiting, MAX_COPIED_IMAGE_BYTES, self._link)
        self._runner.start_soon(partial(self._writing, read, list(self._restored)))

    def _writing(self, read: Callable[[], Project], restored: list[Orphan]) -> Job[int]:
        path, lock = self.path, self._lock
        saved, written = self._saved_checksum, self._written_checksum

        def work(_: OnProgress) -> Iterator[int]:
            project = replace(read(), bank=None, model=None)
            checksum = project.drawings_checksum()
            if checksum == saved:
                path.unlink(missing_ok=True)
            elif (project.images or project.spare or project.marks) and checksum != written:
                path.parent.mkdir(parents=True, exist_ok=True)
                if not lock.isLocked():
                    lock.tryLock(0)
                save_project(project, path)
            for orphan in restored:
                orphan.delete()
            yield checksum

        def receive(checksum: int) -> None:
            self._written_checksum = checksum
            self._restored = [orphan for orphan in self._restored if orphan not in restored]

        return Job("Autosaving", work, receive)

    def _link(self, path: Path, pixels: Any, scene: int | None) -> ImageLink | None:
        if (path, id(pixels)) not in self._links:
            self._links[path, id(pixels)] = ImageLink.to(path, pixels, scene)
        return self._links[path, id(pixels)]


def _lock_of(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # Stale only once its process has gone, however old it is.
    return lock


def _claim_orphans(folder: Path) -> list[Orphan]:
    orphans = []
    with suppress(OSError):
        # Names that start with a dot are half written.
        for path in folder.glob(f"[!.]*{PROJECT.suffix}"):
            if (lock := _lock_of(path)).tryLock(0):
                orphans.append(Orphan(path, datetime.fromtimestamp(path.stat().st_mtime), lock))
    return sorted(orphans, key=lambda orphan: orphan.written, reverse=True)
