"""The Batch dock's page for looking through results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QComboBox, QLabel, QLineEdit

from ...core.data.drawings import BACKGROUND, STRUCTURE
from ...io.plates.wells import WELL, site_columns
from ...io.results.decisions import Verdict
from ..actions.brushes import take_brush
from ..review.checking import Checking
from ..review.gallery import Gallery
from ..review.reviewing import Reviewing, report_job
from ..widgets.controls import button, row
from ..widgets.file_dialogs import ask_for_path
from .keys import Keys
from .steps.step import Step

# napari uses neither.
KEYS = {"PageUp": -1, "PageDown": 1}


class ReviewStep(Step):
    """The page with the gallery of a folder's results, and the buttons that decide on each.

    The dock sets `images`, which gives the folder that the user has named for the images.
    """

    title = "Review"
    images: Callable[[], Path | None]

    def build(self) -> None:
        self.reviewing, self.gallery = Reviewing.of(self.session), Gallery()
        self.gallery.clicked.connect(lambda index: self._show(index.row()))
        self.reviewing.listed.connect(self._list)
        self.listen(self.reviewing.changed)
        self.open_results = button(
            "Open results…", self._ask, "Review the folder of any run, also one from a server."
        )
        self.moves = [
            button("Previous", partial(self._step, -1), "Show the result before (Page Up)."),
            button("Next", partial(self._step, 1), "Show the next result (Page Down)."),
        ]
        self.reason = QLineEdit()
        self.reason.setPlaceholderText("the reason, such as out of focus")
        self.verdicts = [
            button("Accept", partial(self._decide, "accepted"), "Keep it, and show the next."),
            button(
                "Add to training set",
                partial(self._decide, "training"),
                "Keep it open, with this mask as its ground truth. Correct the mask first.",
            ),
            button("Exclude", partial(self._decide, "excluded"), "Leave it out of the means."),
        ]
        self.proofread = button(
            "Proofread ►", lambda: None, "Correct its centrelines in the Measure dock."
        )
        self.tools = [
            button(
                "Paint in", partial(self._brush, STRUCTURE), "Add to the mask. It saves itself."
            ),
            button("Rub out", partial(self._brush, BACKGROUND), "Take away from the mask."),
            self.proofread,
        ]
        self.per = QComboBox()
        self.per.setToolTip("The unit of the experiment: a column of your table of groups.")
        self.report = button(
            "Report", self._report, "Write report.html, with figures by group and the methods."
        )
        self.column.addLayout(row(self.open_results, *self.moves))
        self.column.addWidget(self.gallery, 1)
        self.column.addLayout(row(*self.tools))
        self.column.addLayout(row(*self.verdicts[:2]))
        self.column.addLayout(row(self.reason, self.verdicts[2], stretch=0))
        self.column.addLayout(row(QLabel("Means over each"), self.per, self.report, stretch=1))
        self._keys = Keys(self.session, {key: partial(self._step, by) for key, by in KEYS.items()})
        self._list()

    @property
    def is_measured(self) -> bool:
        """Whether the results under review have figures."""
        review = self.reviewing.review
        return review is not None and any(one.summary for one in review.listed)

    def refresh(self) -> None:
        reviewing = self.reviewing
        self.gallery.show_current(reviewing.index)
        self.open_results.setEnabled(self.is_idle)
        for widget in (*self.moves, self.gallery):
            widget.setEnabled(self.is_idle and reviewing.review is not None)
        for widget in (*self.verdicts, *self.tools, self.reason):
            widget.setEnabled(self.is_idle and reviewing.shown is not None)
        for widget in (self.per, self.report):
            widget.setEnabled(self.is_idle and self.is_measured and not reviewing.is_following)

    def open(self, folder: Path) -> None:
        """Start to review the results in `folder`."""
        Checking.of(self.session).folder = folder
        self.run(partial(self.reviewing.open, folder=folder, images=self.images()))

    def release(self) -> None:
        """Give the keys back and save any corrections, when the dock closes."""
        self._keys.release()
        if self.session.viewer is not None:
            self.reviewing.save_corrections()

    def _list(self) -> None:
        if (review := self.reviewing.review) is not None:
            self.gallery.show_review(review)
            units = ["image", *review.columns]
            if units != [self.per.itemText(index) for index in range(self.per.count())]:
                usual = WELL if site_columns(units) else units[0]
                self.per.clear()
                self.per.addItems(units)
                self.per.setCurrentText(review.settings.get("per") or usual)

    def _ask(self) -> None:
        if folder := ask_for_path(self, "Folder of results", is_folder=True):
            self.open(folder)

    def _show(self, index: int) -> None:
        if self.reviewing.review is not None:
            self.run(partial(self.reviewing.show, index=index))

    def _step(self, by: int) -> None:
        self._show(self.reviewing.index + by)

    def _brush(self, value: int) -> None:
        if (shown := self.reviewing.shown) is not None and shown.entry is not None:
            self.session.data.select(shown.entry)
            self.session.runner.attempt(partial(take_brush, self.session, value))

    def _decide(self, verdict: Verdict) -> None:
        reviewing, reason = self.reviewing, self.reason.text().strip()
        if self.session.runner.attempt(partial(reviewing.decide, verdict, reason)):
            assert reviewing.review is not None
            if reviewing.index + 1 < len(reviewing.review.listed):
                self._step(1)
            else:
                self.session.status.say("That was the last result.")

    def _report(self) -> None:
        self.reviewing.save_corrections()
        assert self.reviewing.review is not None
        self.run(partial(report_job, review=self.reviewing.review, per=self.per.currentText()))
