"""The spot check that is under way: which field is shown, and the jobs that answer it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.model.model import Model
from ...core.progress import OnProgress, counted
from ...io.results.decisions import Decision
from ..jobs.kinds import one_job
from ..layers.later import single_shot
from ..state.runner import Job, Runner
from ..state.session import Controller, Session
from .field_layers import FieldLayers
from .reviewing import Reviewing

if TYPE_CHECKING:
    from ...core.checking.mending import Field
    from ...workflows.checking import Place, SpotCheck


@dataclass(frozen=True, eq=False)
class Opened:
    """The `field` at a `place`, with its `strokes` and the `outlines` of what they make of it."""

    place: Place
    field: Field
    strokes: np.ndarray
    outlines: np.ndarray


class Checking(Controller):
    """The `check` that is open, and the field that is `shown` in `layers`.

    `folder` holds the results that were last made, reviewed or checked. The page sets `keys`, which
    work while a field is shown.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.folder: Path | None = None
        self.check: SpotCheck | None = None
        self.shown: Opened | None = None
        self.layers: FieldLayers | None = None
        self.keys: Mapping[str, Callable[[], object]] = {}
        self.answered: list[Place] = []
        # A runner of its own, so that a person can paint on while a stroke is followed.
        self._mender = Runner()
        self._mender.report_to(session.status, "The lines do not follow the strokes.")
        self._timer = single_shot(self, self._mend)
        self._deleting = single_shot(self, self._stop_if_deleted)
        session.viewer.layers.events.removed.connect(self._note_removal)

    def start(self, session: Session, folder: Path, images: Path | None) -> Job[Any]:
        """The job that draws the fields of the results in `folder`, and shows the next one."""
        reviewing = Reviewing.of(session)
        reviewing.save_corrections()
        known = reviewing.review if reviewing.review and reviewing.review.folder == folder else None
        self.folder, self.answered = folder, []
        session.models.set_live(False)  # or it would follow the camera to each field

        def prepare(report: OnProgress) -> SpotCheck:
            from ...workflows.checking import SpotCheck
            from ...workflows.review import Review

            check = SpotCheck(known or Review(folder, images))
            check.draw(progress=report)
            return check

        return self._turn("Drawing the fields", prepare)

    def answer(self, session: Session) -> Job[Any]:
        """The job that records the field as it is now mended, and shows the next."""
        check, shown, layers = self.check, self.shown, self.layers
        assert check is not None and shown is not None and layers is not None
        strokes = layers.painted()
        self.answered.append(shown.place)

        def record(_: OnProgress) -> SpotCheck:
            check.answer(shown.place, shown.field, strokes)
            return check

        return self._turn("Saving the field", record)

    def go_back(self, session: Session) -> Job[Any]:
        """The job that shows again the field that was answered last."""
        check = self.check
        assert check is not None
        return self._turn("Opening the field", lambda _: check, self.answered.pop())

    def exclude(self, session: Session, reason: str) -> Job[Any]:
        """The job that leaves out the whole image of the field, for a `reason` that is recorded."""
        check, shown = self.check, self.shown
        assert check is not None and shown is not None
        check.review.decide(shown.place.result, Decision("excluded", reason))
        self.answered = [one for one in self.answered if one.result.mask != shown.place.result.mask]

        def draw(report: OnProgress) -> SpotCheck:
            check.draw(progress=report)
            return check

        return self._turn("Excluding the image", draw)

    def learn(self, session: Session) -> Job[Any]:
        """The job that trains the chosen preset on the mended fields."""
        check, preset = self.check, session.settings.preset
        assert check is not None
        self.stop()

        def receive(news: tuple[Model, int]) -> None:
            session.models.set_model(news[0])
            session.status.say(
                f"Trained on {counted(news[1], 'field')}. Click Segment folder on the Run tab, "
                "and then check the new masks, on new fields."
            )

        return Job("Training", lambda report: iter([check.learn(preset, report)]), receive)

    def stop(self) -> None:
        """Put the field away. All that was answered is saved already."""
        layers = self.layers
        self.shown = self.layers = None
        if layers is not None and self.session.viewer is not None:
            layers.close()
        self.changed.emit()

    def _turn(
        self, task: str, first: Callable[[OnProgress], SpotCheck], place: Place | None = None
    ) -> Job[Any]:
        """The job that does something `first`, and then shows `place` or else the next field."""

        def work(report: OnProgress) -> Iterator[tuple[SpotCheck, Opened | None]]:
            check, opened = first(report), None
            if own := place or check.next_place():
                field, strokes = check.open(own)
                opened = Opened(own, field, strokes, field.outlines(field.mended(strokes)))
            yield check, opened

        def receive(news: tuple[SpotCheck, Opened | None]) -> None:
            self.check, self.shown = news
            if self.shown is None:
                self.stop()
                self.session.status.say("Every field has been checked.")
                return
            viewer = self.session.viewer
            self.layers = self.layers or FieldLayers(viewer, self.keys, self._timer.start)
            self.layers.show(self.shown.field, self.shown.strokes, self.shown.outlines)
            self.changed.emit()

        return Job(task, work, receive)

    def _mend(self) -> None:
        shown, layers = self.shown, self.layers
        if shown is None or layers is None:
            return
        strokes = layers.painted()

        def receive(outlines: np.ndarray) -> None:
            if self.shown is shown:
                layers.show_outlines(outlines)

        def work() -> np.ndarray:
            return shown.field.outlines(shown.field.mended(strokes))

        self._mender.start_soon(lambda: one_job("Mending", work, receive))

    def _note_removal(self, _event: object) -> None:
        self._deleting.start()

    def _stop_if_deleted(self) -> None:
        if self.layers is not None and not self.layers.is_whole:
            self.stop()
