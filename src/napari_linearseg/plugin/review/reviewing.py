"""The review that is open: which result is shown, and tables that follow each decision."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import QUrl, Signal
from qtpy.QtGui import QDesktopServices

from ...core.errors import LinearsegError
from ...core.progress import OnProgress, counted
from ...io.results.decisions import Decision, Verdict
from ..jobs.kinds import one_job
from ..layers.later import single_shot
from ..measuring.measuring import Measuring
from ..state.entries import Role
from ..state.runner import Job, Runner
from ..state.session import Controller, Session
from ..state.status import dock_sentence
from .shown import Opened, Shown, read_result

if TYPE_CHECKING:
    from ...io.results.listing import Listed
    from ...workflows.review import Review, Standing

# Corrections are saved this long after the last.
SAVE_MILLISECONDS = 1500


class Reviewing(Controller):
    """The `review` that is open. `index` is the place of the `shown` result in its list."""

    # The list, or the figures in it.
    listed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.review: Review | None = None
        self.shown: Shown | None = None
        self.index = -1
        # A runner of its own, so that the next result need not wait for the tables.
        self._follower = Runner()
        self._follower.report_to(session.status, "Your decisions are saved, but not the tables.")
        self._follower.busy_changed.connect(self.changed)
        self._timer = single_shot(self, self.save_corrections, SAVE_MILLISECONDS)
        for signal in (session.data.edited, session.data.changed, Measuring.of(session).changed):
            signal.connect(self._look_again)

    @property
    def is_following(self) -> bool:
        """Whether the tables have yet to follow a decision or a correction."""
        return self._follower.busy

    @property
    def current(self) -> Listed | None:
        """The listed result that is shown, if any is."""
        return self.review.listed[self.index] if self.review and self.index >= 0 else None

    def open(self, session: Session, folder: Path, images: Path | None) -> Job[Review]:
        """The job that lists the results in `folder`, whose images may have moved to `images`."""
        self.save_corrections()

        def read() -> Review:
            from ...workflows.review import Review

            return Review(folder, images)

        def receive(review: Review) -> None:
            self._close_shown()
            self.review, self.index = review, -1
            doubtful = sum(bool(doubt.reasons) for doubt in review.doubts.values())
            count = counted(len(review.listed), "result")
            self.listed.emit()
            session.status.say(f"{folder.name} has {count}. Doubtful, and shown first: {doubtful}.")
            self._follow()

        return one_job("Opening the results", read, receive)

    def show(self, session: Session, index: int) -> Job[Opened]:
        """The job that opens the result at `index` in place of the last. The list wraps."""
        review = self.review
        assert review is not None
        index %= len(review.listed)
        one = review.listed[index]
        session.models.set_live(False)  # or it would draw a mask of its own under this one
        self.save_corrections()

        def receive(opened: Opened) -> None:
            self._close_shown()
            self.shown, self.index = Shown(session, opened), index
            doubts = "; ".join(review.doubts[one].reasons)
            session.status.say(f"{one.name}: {doubts}." if doubts else "")
            if opened.image is None:
                note = "Its image is not here. Choose their folder under Images."
                session.status.add_notes([note])
            if review.decision_on(one).verdict == "training":
                self.shown.keep_for_training()

        read = partial(read_result, review, one)
        return Job("Opening the result", lambda report: iter([read(report)]), receive)

    def decide(self, verdict: Verdict, reason: str = "") -> None:
        """Record the `verdict` on the result that is shown. Excluding it takes a `reason`."""
        assert self.review is not None and self.current is not None
        self.save_corrections()
        if verdict == "training" and self.shown is not None:
            self.shown.keep_for_training()
        self.review.decide(self.current, Decision(verdict, reason if verdict == "excluded" else ""))
        if verdict != "training" and self.shown is not None and (entry := self.shown.entry):
            self.session.data.describe(entry, kind=entry.kind, role=Role.HELD_OUT)
        self.listed.emit()
        self._follow()

    def save_corrections(self) -> None:
        """Write the corrections of the shown mask into its file, and take its figures again."""
        self._timer.stop()
        if self.review is None or self.shown is None or (one := self.current) is None:
            return
        try:
            if self.shown.save(partial(self.review.forget_figures, one)):
                # It is the mask as corrected that is trained on.
                if (decision := self.review.decision_on(one)).verdict == "training":
                    self.review.decide(one, decision)
                self._follow()
        except LinearsegError as error:
            self.session.status.warn(f"The corrections are not saved. {dock_sentence(error)}")

    def _look_again(self) -> None:
        if self.shown is not None and self.session.viewer is not None:
            self._timer.start()

    def _close_shown(self) -> None:
        self.save_corrections()
        if self.shown is not None:
            self.shown.close()
        self.shown = None

    def _follow(self) -> None:
        if (review := self.review) is None:
            return
        decisions = review.decisions

        def work(progress: OnProgress) -> Iterator[tuple[list[str], Standing]]:
            yield review.update_tables(progress), review.standing()

        def receive(news: tuple[list[str], Standing]) -> None:
            problems, standing = news
            # A decision that was made meanwhile is newer than those that the worker read.
            if review.decisions is not decisions:
                standing = replace(standing, decisions=review.decisions)
            review.take(standing)
            self.listed.emit()
            if problems:
                self.session.status.conclude("", problems)

        self._follower.start_soon(lambda: Job("Updating the tables", work, receive))


def report_job(session: Session, review: Review, per: str) -> Job[Path]:
    """The job that writes and opens the report, with means over each unit named `per`."""

    def work(progress: OnProgress) -> Iterator[Path]:
        yield review.write_report(per, progress)

    def receive(path: Path) -> None:
        session.status.say(f"Wrote {path.name} in {path.parent.name}.")
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.absolute())))

    return Job("Writing the report", work, receive)
