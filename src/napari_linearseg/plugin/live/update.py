"""`Live update`: notices changes to the labels, and keeps one piece of work running for them."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtWidgets import QApplication

from ...core.data.volume import Volume
from ...core.errors import LinearsegError
from ...core.filters.bank import Bank
from ...core.presets import PRESETS, Preset
from ...core.progress import OnProgress, Progress
from ...io.scratch import sparse
from ..layers.conversion import AXES
from ..layers.examples import alike, channel_in, learn_from
from ..layers.view import view_of
from ..state.runner import Job, Runner, dock_sentence
from ..state.session import Companion, Session
from .canvas import LiveCanvas

if TYPE_CHECKING:
    from ...core.interactive.retraining import LiveTrainer
    from ...core.model.model import Model
    from ...core.model.segmenting import Tile

# napari announces some edits before it makes them.
SETTLE_MILLISECONDS = 30
# Each move of the bar redraws the window, which takes time from a short update.
PROGRESS_SECONDS = 0.5
WHOLE_DONE, VIEW_DONE = "Up to date.", "Up to date in view. Segment does the rest."
UNTAUGHT = "This is the starter's mask. Paint some lines and some background to correct it."
REPLACED = "Replaced by newer work."


@dataclass(eq=False)
class _Memory:
    """What is kept while the images, fields of view and filters stay the same."""

    trainer: LiveTrainer | None = None


class LiveUpdate(Companion):
    """It has a runner of its own, so that it disables nothing, and waits for the session's."""

    progressed = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._runner = Runner(poll_milliseconds=15)
        self._runner.progressed.connect(self._show_progress)
        self._progress_time = 0.0
        self._runner.ended.connect(self._ended)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setInterval(SETTLE_MILLISECONDS)
        self._timer.timeout.connect(self._advance)
        self._is_due = self._is_learning = False
        self._memory = _Memory()
        self._canvas: LiveCanvas | None = None
        self._own_bank: tuple[object, Bank] | None = None
        self._sources: object = None
        self._setting: object = None
        self._threshold: float | None = None
        self._watched: list[tuple[Any, Any]] = []
        session.changed.connect(self._follow_session)

    @property
    def busy(self) -> bool:
        return self._runner.busy

    @property
    def is_settled(self) -> bool:
        """Whether every change so far has had its answer."""
        return not (self._is_due or self.busy)

    @property
    def _preset(self) -> Preset:
        """The first stage of `accurate` or `fast`, with the chosen filters if it can use them."""
        session, fast = self.session, PRESETS["fast"]
        if session.preset.is_aided:
            fast = replace(PRESETS["accurate"], name="live", context=fast.context)
        filters = session.preset.filters
        if PRESETS[session.preset_name].filters != fast.filters or filters.needs_truth:
            return fast
        # Strokes are answered from pooled responses, whatever the final model's features.
        features = "random" if session.preset.features == "random" else fast.features
        return replace(fast, filters=filters, features=features)

    @property
    def _shares_bank(self) -> bool:
        return self._preset.bank_recipe == self.session.preset.bank_recipe

    @property
    def _bank(self) -> Bank | None:
        if self._shares_bank:
            return self.session.usable_bank
        origin, bank = self._own_bank or (None, None)
        return bank if origin == self.session.bank_origin() else None

    def _follow_session(self) -> None:
        session = self.session
        if session.is_live and not session.data.entries:
            session.set_live(False)
        if not session.is_live:
            if self._sources is not None:
                self._stop()
            return
        entries = session.data.entries
        sources = (
            id(self._bank),
            session.channel,
            session.classes,
            [
                (
                    e.image.unique_id,
                    e.image.metadata.get(AXES),
                    e.field_of_view and e.field_of_view.unique_id,
                )
                for e in entries
            ],
        )
        setting = (
            [(e.labels, e.paths, e.kind, e.role) for e in entries],
            session.data.current,
            session.shows_uncertainty,
        )
        threshold = None if session.model is None else session.model.threshold
        if sources != self._sources:
            self._memory = _Memory()
        if (sources, setting) != (self._sources, self._setting):
            self._sources, self._setting, self._canvas = sources, setting, None
            self._watch()
            self._labels_changed()
        elif threshold != self._threshold:
            self._view_changed()
        self._threshold = threshold
        if session.runner.busy and self.busy and not self._is_learning:
            self._labels_changed()
        elif self._is_due and not self._timer.isActive():
            self._timer.start()

    def _watch(self) -> None:
        for event, slot in self._watched:
            event.disconnect(slot)
        self._watched = []
        if not self.session.is_live:
            return
        viewer = self.session.viewer
        camera = viewer.scene.camera
        for event in (camera.events.center, camera.events.zoom, viewer.dims.events.point):
            self._watched.append((event, self._view_changed))
        for entry in self.session.data.entries:
            for layer, names, slot in (
                # Undo and redo announce themselves only with `set_data`.
                (entry.labels, ("paint", "set_data", "data", "scale"), self._labels_changed),
                (entry.paths, ("data",), self._labels_changed),
                (entry.field_of_view, ("paint", "data"), self._pixels_changed),
                (entry.image, ("data", "scale"), self._pixels_changed),
            ):
                if layer is not None:
                    self._watched += [(layer.events[n], slot) for n in names if n in layer.events]
        for event, slot in self._watched:
            event.connect(slot)

    def _stop(self) -> None:
        self._watch()
        self._timer.stop()
        self._runner.cancel(REPLACED)
        self._is_due, self._memory = False, _Memory()
        self._sources = self._setting = self._canvas = None

    def _pixels_changed(self, _event: Any = None) -> None:
        self._memory, self._canvas = _Memory(), None
        self._labels_changed()

    def _labels_changed(self, _event: Any = None) -> None:
        # Filters do not depend on the labels.
        if not self._is_learning:
            self._runner.cancel(REPLACED)
        self._is_due = True
        self._timer.start()

    def _view_changed(self, _event: Any = None) -> None:
        if self._canvas is not None and self._canvas.shows is None:
            self._is_due = True
            self._timer.start()

    def _advance(self) -> None:
        session = self.session
        if not self._is_due or self.busy or session.runner.busy:
            return
        entry = session.data.current
        try:
            if entry is None or not session.data.training:
                self._is_due = False
            # With no model yet, the starter's mask comes before the filters.
            elif (bank := self._bank) is None and session.model is not None:
                self._start(self._learning(), is_learning=True)
            else:
                self._canvas = canvas = self._canvas or LiveCanvas(
                    entry, session.result_layers, session.shows_uncertainty
                )
                if not canvas.lacks_layers:
                    self._start(self._updating(bank, canvas), is_learning=False)
                    return
                # A new layer takes the selection for a moment, which must not be in mid-stroke.
                if QApplication.mouseButtons() == Qt.MouseButton.NoButton:
                    canvas.add_a_layer()
                self._timer.start()
        except LinearsegError as error:
            self._is_due = False
            session.say(dock_sentence(error), is_problem=True)

    def _start(self, job: Job[Any], *, is_learning: bool) -> None:
        self._is_due = self._is_learning = is_learning
        self._runner.start(job)
        self._progress_time = 0.0
        self._show_progress(Progress(job.task, 0, 1))

    def _show_progress(self, progress: Progress) -> None:
        if time.monotonic() > self._progress_time + PROGRESS_SECONDS:
            self._progress_time = time.monotonic()
            self.progressed.emit(progress)

    def _ended(self, stop_reason: str) -> None:
        has_failed = stop_reason not in ("", REPLACED)
        if has_failed and self._is_learning:
            self.session.set_live(False)
        self._is_learning = False
        if has_failed:
            self.session.say(stop_reason, is_problem=True)
        elif self._is_due:
            self._timer.start()
        else:
            self.session.changed.emit()

    def _learning(self) -> Job[Bank]:
        session, preset, shares = self.session, self._preset, self._shares_bank
        readers = [entry.reader(classes=session.classes) for entry in session.data.training]
        channel, origin = session.channel, session.bank_origin()

        def receive(bank: Bank) -> None:
            if shares:
                session.set_bank(bank, origin)
            else:
                self._own_bank = origin, bank

        return Job("Learning filters", partial(learn_from, readers, preset, channel), receive)

    def _updating(self, bank: Bank | None, canvas: LiveCanvas) -> Job[Any]:
        session, preset, memory, entry = self.session, self._preset, self._memory, canvas.entry
        readers = {
            e.image.unique_id: e.reader(classes=session.classes) for e in session.data.training
        }
        labelled = frozenset(e.image.unique_id for e in session.data.training if e.has_labels)
        key, read_shown = entry.image.unique_id, entry.reader(with_labels=False)
        view = view_of(session.viewer, entry.image, canvas.result.axes)
        channel, with_uncertainty = session.channel, session.shows_uncertainty
        current, shown, classes = session.model, canvas.shows, session.classes

        def work(report: OnProgress) -> Iterator[Any]:
            from ...core.interactive.retraining import LiveTrainer, is_covered

            examples = {name: read() for name, read in readers.items()}
            example = examples.get(key) or read_shown()
            keys, used = {e: name for name, e in examples.items()}, alike([*examples.values()])
            chosen = channel_in(used[0], channel)
            if memory.trainer is None or memory.trainer.channel != chosen:
                memory.trainer = LiveTrainer(bank, preset, chosen, classes=classes)
            starter = current if current is not None and current.is_starter else None
            model = fitted = memory.trainer.fit({keys[e]: e for e in used}, report, starter)
            if current is not None and current.stages is model.stages:
                model = current  # with any threshold that the user has set since
            yield model, None, None
            # The canvas gets its tiles later, in the window's own time.
            probability = sparse(canvas.result.probability.shape, np.float32)
            if shown is None or shown.stages is not model.stages:
                for volume, tile in memory.trainer.tiles(fitted, key, example, view, report):
                    if model.classing is not None:
                        volume.put(probability, tile.window, tile.probability)
                    part = replace(canvas.result, probability=tile.probability)
                    yield model, (volume, tile), part.cut(model, False, with_uncertainty)
            is_whole = is_covered(example)
            if is_whole and (shown is None or shown.stages is not model.stages):
                canvas.chances = memory.trainer.chances(fitted, key, example, probability)
            yield model, None, is_whole

        def receive(step: tuple[Model, tuple[Volume, Tile] | None, Any]) -> None:
            model, place, extra = step
            if canvas is not self._canvas:
                return
            if place is not None:
                canvas.draw(*place, extra)
            elif extra is not None:
                self._finish(canvas, model, is_whole=extra)
            elif session.model is None or session.model.stages is not model.stages:
                self._threshold, canvas.shows = model.threshold, None
                session.message = ""
                trained_on = frozenset() if model.is_starter else labelled
                session.set_model(model, trained_on, is_live=True)

        return Job("Updating", work, receive)

    def _finish(self, canvas: LiveCanvas, model: Model, *, is_whole: bool) -> None:
        session = self.session
        self._is_due |= self._bank is None
        if is_whole:
            canvas.shows = model
            result = replace(canvas.result, chances=canvas.chances, classes=model.classes)
            session.results.setdefault(canvas.entry.image, result)
            # Tiles are drawn as they come, and only the whole can be connected.
            if session.cut != (model.threshold, False) or canvas.chances:
                session.cut_again()
        # What another action said, such as where to label, stays until the next model.
        if session.is_problem or session.message in ("", WHOLE_DONE, VIEW_DONE, UNTAUGHT):
            done = UNTAUGHT if model.is_starter else WHOLE_DONE if is_whole else VIEW_DONE
            session.message, session.is_problem = done, False
