"""The review that is open: which result is shown, and tables that follow each decision."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import QTimer, Signal

from ...core.errors import LinearsegError
from ...core.progress import OnProgress, counted
from ..state.entries import Role
from ..state.runner import Job, Runner, dock_sentence
from ..state.session import Companion, Session
from .shown import Opened, Shown, read_result

if TYPE_CHECKING:
    from ...io.results.decisions import Verdict
    from ...io.results.listing import Listed
    from ...workflows.review import Review

# Corrections are saved this long after the last.
SAVE_MILLISECONDS = 1500


class Reviewing(Companion):
    """`index` is the place of the `shown` result in the review's list."""

    # The list, or the figures in it.
    listed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.review: Review | None = None
        self.shown: Shown | None = None
        self.index = -1
        self._is_due = False
        # A runner of its own, so that the next result need not wait for the tables.
        self._follower = Runner()
        self._follower.ended.connect(self._followed)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setInterval(SAVE_MILLISECONDS)
        self._timer.timeout.connect(self.save_corrections)
        session.changed.connect(self._look_again)

    @property
    def is_following(self) -> bool:
        return self._follower.busy or self._is_due

    @property
    def current(self) -> Listed | None:
        return self.review.listed[self.index] if self.review and self.index >= 0 else None

    def open(self, session: Session, folder: Path, images: Path | None) -> Job[Review]:
        self.save_corrections()

        def work(_: OnProgress) -> Iterator[Review]:
            from ...workflows.review import Review

            yield Review(folder, images)

        def receive(review: Review) -> None:
            self._close_shown()
            self.review, self.index = review, -1
            doubtful = sum(bool(doubt.reasons) for doubt in review.doubts.values())
            count = counted(len(review.listed), "result")
            self.listed.emit()
            session.say(f"{folder.name} has {count}. Doubtful, and shown first: {doubtful}.")
            self._follow()

        return Job("Opening the results", work, receive)

    def show(self, session: Session, index: int) -> Job[Opened]:
        """In the place of the last one."""
        review = self.review
        assert review is not None
        one, index = review.listed[index := index % len(review.listed)], index
        self.save_corrections()

        def receive(opened: Opened) -> None:
            self._close_shown()
            self.shown, self.index = Shown(session, opened), index
            doubts = "; ".join(review.doubts[one].reasons)
            session.say(f"{one.name}: {doubts}." if doubts else "")
            if opened.image is None:
                session.tell_guesses(["Its image is not here. Choose their folder under Images."])
            if review.decision_on(one).verdict == "training":
                self.shown.keep_for_training()

        return Job(
            "Opening the result", lambda report: iter([read_result(review, one, report)]), receive
        )

    def decide(self, verdict: Verdict, reason: str = "") -> None:
        from ...io.results.decisions import Decision

        assert self.review is not None and self.current is not None
        self.save_corrections()
        if verdict == "training" and self.shown is not None:
            self.shown.keep_for_training()
        self.review.decide(self.current, Decision(verdict, reason if verdict == "excluded" else ""))
        if verdict != "training" and self.shown is not None and (entry := self.shown.entry):
            self.session.data.describe(entry, kind=entry.kind, role=Role.HELD_OUT)
        self.listed.emit()
        self._follow()

    def report(self, session: Session, per: str) -> Job[Path]:
        review = self.review
        assert review is not None

        def work(progress: OnProgress) -> Iterator[Path]:
            yield review.write_report(per, progress)

        return Job("Writing the report", work, partial(_show_report, session))

    def save_corrections(self) -> None:
        """Those of the shown mask go into its file, and its figures are taken again."""
        self._timer.stop()
        if self.review is None or self.shown is None or (one := self.current) is None:
            return
        try:
            if self.shown.save(partial(self.review.forget_figures, one)):
                self._follow()
        except LinearsegError as error:
            self.session.say(
                f"The corrections are not saved. {dock_sentence(error)}", is_problem=True
            )

    def _look_again(self) -> None:
        if self.shown is not None and self.session.viewer is not None:
            self._timer.start()

    def _close_shown(self) -> None:
        self.save_corrections()
        if self.shown is not None:
            self.shown.close()
        self.shown = None

    def _follow(self) -> None:
        self._is_due = self._follower.busy
        if (review := self.review) is None or self._is_due:
            return

        def work(progress: OnProgress) -> Iterator[list[str]]:
            yield review.update_tables(progress)

        def receive(problems: list[str]) -> None:
            self.listed.emit()
            if problems:
                self.session.conclude("", problems)

        self._follower.start(Job("Updating the tables", work, receive))
        self.session.changed.emit()

    def _followed(self, problem: str) -> None:
        if self.session.viewer is None:
            return
        if problem:
            self.session.say(
                f"Your decisions are saved, but not the tables. {problem}", is_problem=True
            )
        if self._is_due:
            self._follow()
        self.session.changed.emit()


def _show_report(session: Session, path: Path) -> None:
    from qtpy.QtCore import QUrl
    from qtpy.QtGui import QDesktopServices

    session.say(f"Wrote {path.name} in {path.parent.name}.")
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.absolute())))
