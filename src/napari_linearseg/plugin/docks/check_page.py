"""The Batch dock's page for spot checks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QLabel,
    QLineEdit,
    QPushButton,
)

from ...core.data.drawings import BACKGROUND, STRUCTURE
from ...core.progress import counted
from ..review.checking import Checking
from ..review.reviewing import report_job
from ..widgets.controls import button, emphasise, number_field, row, text_label
from ..widgets.file_dialogs import ask_for_path
from .steps.step import Step

# By its value, the text, key and tip of each brush. The last two are ADDED and REMOVED.
_BRUSHES = {
    STRUCTURE: ("Trace", "T", "Paint along a line that was missed, a little beyond the frame."),
    BACKGROUND: ("Dab out", "D", "Touch a false line, and all of its branch goes."),
    3: ("Widen", "W", "Add just the pixels that you paint, where a line is drawn too thin."),
    4: ("Narrow", "N", "Take away just the pixels that you paint, where it is drawn too wide."),
}
_USUAL_PERCENT = 5


class CheckStep(Step):
    """The page that steps through random fields. It says nothing of any one image or group.

    The dock sets `images`, which gives the folder that the user has named for the images.
    """

    title = "Check"
    images: Callable[[], Path | None]

    def build(self) -> None:
        self.checking = checking = Checking.of(self.session)
        self.listen(checking.changed)
        self.open_results = button("Choose results…", self._ask, "Check the folder of any run.")
        self.start = button("Start", self._start, "Show the next random field.")
        self.stop = button("Stop", checking.stop, "Go on another time. Your answers are saved.")
        self.brushes = {
            value: button(f"{text} ({key})", partial(self._brush, value), tip)
            for value, (text, key, tip) in _BRUSHES.items()
        }
        self.hide_lines = button(
            "Hide lines (H)", self._hide, "Look at the bare image, or go back."
        )
        self.back = button("Back (B)", partial(self.run, checking.go_back), "See the last again.")
        self.right = button(
            "It is right (Enter)",
            partial(self.run, checking.answer),
            "Inside the frame, the outlines are now those of the true lines.",
        )
        self.reason = QLineEdit()
        self.reason.setPlaceholderText("the reason, such as out of focus")
        self.exclude = button(
            "Exclude its image", self._exclude, "Leave the field's whole image out of the means."
        )
        self.progress, self.needed = text_label(), text_label()
        self.percent = number_field(1, 100, 0, "The precision of total length that you need.")
        self.percent.setValue(_USUAL_PERCENT)
        self.percent.setPrefix("±")
        self.percent.setSuffix("%")
        self.listen(self.percent.valueChanged)
        self.learn = button(
            "Learn from these",
            partial(self.run, checking.learn),
            "Train a new model on the fields that you have checked.",
        )
        self.report = button(
            "Write report", self._report, "Write report.html, with the corrected means."
        )
        # The keys must stay with the canvas.
        for widget in (*self.brushes.values(), self.hide_lines, self.back, self.right, self.start):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        keyed = {_BRUSHES[value][1]: brush for value, brush in self.brushes.items()}
        keyed |= {"H": self.hide_lines, "B": self.back}
        clicks = {key: widget.click for key, widget in keyed.items()}
        checking.keys = clicks | {"Enter": self._enter}
        self._lay_out(list(self.brushes.values()))

    def _lay_out(self, brushes: list[QPushButton]) -> None:
        self.column.addLayout(row(self.open_results, self.start, self.stop))
        self.column.addSpacing(8)
        self.column.addLayout(row(*brushes[:2]))
        self.column.addLayout(row(*brushes[2:]))
        self.column.addLayout(row(self.hide_lines, self.back))
        self.column.addWidget(self.right)
        self.column.addLayout(row(self.reason, self.exclude, stretch=0))
        self.column.addSpacing(8)
        self.column.addWidget(self.progress)
        self.column.addLayout(row(QLabel("To reach"), self.percent, self.needed, stretch=2))
        self.column.addStretch()
        self.column.addLayout(row(self.learn, self.report))

    def refresh(self) -> None:
        checking, check = self.checking, self.checking.check
        is_shown = self.is_idle and checking.shown is not None
        on_field = *self.brushes.values(), self.hide_lines, self.right, self.exclude, self.stop
        for widget in on_field:
            widget.setEnabled(is_shown)
        self.open_results.setEnabled(self.is_idle)
        self.start.setEnabled(self.is_idle and not is_shown)
        self.back.setEnabled(self.is_idle and bool(checking.answered))
        emphasise(self.start, not checking.shown)
        emphasise(self.right, True)
        has_answers = self.is_idle and check is not None and check.checks.count > 0
        self.learn.setEnabled(has_answers)
        self.report.setEnabled(has_answers)
        if check is None or not self.is_idle:
            return
        precision, needed = check.precision(), "too early to say"
        text = f"Checked: {counted(precision.done, 'field')}. Left: {precision.left}."
        if precision.margin < 1:
            text += f" Each group's total length is known within ±{precision.margin:.0%}."
            more = check.fields_needed(self.percent.value() / 100)
            needed = f"about {counted(more, 'more field')}" if more else "no more are needed"
        self.progress.setText(text)
        self.needed.setText(needed)

    def open(self, folder: Path) -> None:
        """Start to check the results in `folder`, or go on with that."""
        self.run(partial(self.checking.start, folder=folder, images=self.images()))

    def _start(self) -> None:
        if self.checking.folder:
            self.open(self.checking.folder)
        else:
            self._ask()

    def _ask(self) -> None:
        if folder := ask_for_path(self, "Folder of results", is_folder=True):
            self.open(folder)

    def _enter(self) -> None:
        """Qt passes on an Enter that ends some typing, and that one says nothing of the field."""
        if self.reason.hasFocus():
            self.exclude.click()
        elif isinstance(QApplication.focusWidget(), QLineEdit | QAbstractSpinBox):
            self.setFocus()
        else:
            self.right.click()

    def _brush(self, value: int) -> None:
        if self.checking.layers is not None:
            self.checking.layers.take_brush(value)

    def _hide(self) -> None:
        if (layers := self.checking.layers) is not None:
            layers.outlines.visible = not layers.outlines.visible

    def _exclude(self) -> None:
        self.run(partial(self.checking.exclude, reason=self.reason.text().strip()))
        self.reason.clear()
        self.setFocus()

    def _report(self) -> None:
        assert self.checking.check is not None
        check = self.checking.check
        self.run(partial(report_job, review=check.review, per=check.checks.per))
