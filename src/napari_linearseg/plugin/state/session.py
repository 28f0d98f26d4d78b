"""The state that all docks of one viewer share. It outlives a closed dock."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, Self

from napari.components import ViewerModel
from qtpy.QtCore import QObject, Signal

from ...core.errors import LinearsegError
from ...core.guesses import guesses_heard
from ..layers.result_layers import ResultLayers
from ..layers.view import guard_layer_removal
from .models import Models
from .results import Results
from .runner import Job, Runner
from .settings import Settings
from .shapes import PathPairing
from .status import SEGMENT_PLACES, Places, Status, dock_sentence
from .training_list import TrainingList

MakeJob = Callable[["Session"], Job[Any]]

_sessions: dict[int, Session] = {}


class Session(QObject):
    """The objects that the docks of one viewer share. Each has its own signals.

    They are the open images (`data`), the training `settings`, the `models`, the `results` and
    their `result_layers`, the `runner` of the buttons' jobs, and the `status` message.
    """

    @classmethod
    def of(cls, viewer: ViewerModel) -> Session:
        """The session of `viewer`, which is made on first use and lasts as long as the viewer."""
        # A dock gets a proxy of the viewer, whose layers are new objects each time.
        viewer = getattr(viewer, "__wrapped__", viewer)
        if id(viewer) not in _sessions:
            _sessions[id(viewer)] = cls(viewer)
            weakref.finalize(viewer, _sessions.pop, id(viewer))
        return _sessions[id(viewer)]

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer: Any = weakref.ref(viewer)
        guard_layer_removal(viewer)
        self.status = Status()
        self.result_layers = ResultLayers(self._viewer)
        self.data = TrainingList(self._viewer, self.result_layers)
        self._path_pairing = PathPairing(self._viewer, self.data, self.result_layers)
        self.settings = Settings(self.data)
        self.models = Models(self.data, self.settings)
        self.results = Results(
            self._viewer, self.data, self.settings, self.models, self.result_layers
        )
        self.runner = MainRunner(self)
        self.data.guessed.connect(self.status.add_notes)
        self.results.runner.report_to(
            self.status, "The mask does not follow the threshold or the strokes."
        )

    @property
    def viewer(self) -> ViewerModel:
        """The viewer, which is held weakly: this is None once it has gone."""
        return self._viewer()


class MainRunner(Runner):
    """Runs the buttons' jobs one at a time, and puts their errors and guesses in the status."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._next: MakeJob | None = None
        self._earlier_guesses: list[str] = []
        self._places: Places = {}
        # Whoever started the last job.
        self.owner: object = None
        self.ended.connect(self._job_ended)
        session.viewer.layers.events.removed.connect(self._layer_removed)

    def run(self, make_job: MakeJob, owner: object = None, places: Places = SEGMENT_PLACES) -> None:
        """Make a job and start it, or say why it cannot be made. Nothing happens while busy."""
        if not self.busy:
            self.owner = owner
            self.attempt(lambda: self._begin(make_job), places)

    def run_next(self, make_job: MakeJob) -> None:
        """Follow the running job with another, if it runs to its end."""
        self._next = make_job

    def attempt(self, change: Callable[[], object], places: Places = SEGMENT_PLACES) -> bool:
        """Make a quick `change` on the GUI thread, or say why it cannot be made and give False."""
        try:
            self._session.data.follow_files()
            change()
        except LinearsegError as error:
            self._session.status.warn(dock_sentence(error, places))
            return False
        return True

    def _begin(self, make_job: MakeJob) -> None:
        with guesses_heard() as self._earlier_guesses:
            job = make_job(self._session)
        self._places = job.places
        self.start(job)
        self._session.status.say("")

    def _job_ended(self, stop_reason: str) -> None:
        following = self._next
        self._next = None
        guesses = [*self._earlier_guesses, *self.guesses]
        if stop_reason:
            self._session.status.warn(stop_reason)
        elif following is not None and self._session.data.current is not None:
            self.run(following, self.owner)
            self._earlier_guesses += guesses
        else:
            self._session.status.add_notes(guesses, self._places)

    def _layer_removed(self, event: Any) -> None:
        if self.job is not None and event.value in self.job.layers:
            self.cancel(f"Stopped, because the layer '{event.value.name}' was deleted.")


class Controller(QObject):
    """The state behind some controls, which outlives a closed dock. `changed` says to redraw."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session

    @classmethod
    def of(cls, session: Session) -> Self:
        """The one controller of this class that `session` has, made on first use."""
        return session.findChild(cls) or cls(session)
