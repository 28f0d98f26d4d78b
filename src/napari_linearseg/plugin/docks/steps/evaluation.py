"""The page of scores, with the curves that set the threshold, and the legend of the errors."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from qtpy.QtWidgets import (
    QDoubleSpinBox,
    QGridLayout,
    QLabel,
    QSizePolicy,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ....core.errors import LinearsegError
from ....core.metrics.classes import Confusion
from ....core.metrics.curves import (
    FALSE_NEGATIVE,
    FALSE_POSITIVE,
    TRUE_POSITIVE,
    Curve,
    Scores,
    score_text,
)
from ....workflows.evaluation.model_scores import ImageScores, ModelScores
from ....workflows.plots.curve_plots import (
    Trace,
    draw_precision_recall,
    draw_roc,
    precision_recall_points,
    roc_points,
)
from ...jobs.score_history import ScoreHistory
from ...layers.conversion import FROM_RESULT
from ...layers.result_layers import ERROR_COLOURS
from ...state.entries import Kind
from ...widgets.controls import (
    Choice,
    button,
    narrow,
    number_field,
    row,
    show_number,
    swatch,
    text_label,
)
from ...widgets.curve_plot import CurvePlot
from ...widgets.file_dialogs import SCORES, ask_to_save
from ...widgets.table import Table
from .step import Step

if TYPE_CHECKING:
    from ..compare_window import CompareWindow

MEANINGS = {TRUE_POSITIVE: "found", FALSE_POSITIVE: "wrongly marked", FALSE_NEGATIVE: "missed"}
NETWORK_ROWS = {
    "line_precision": ("Precision", "{:.3f}"),
    "line_recall": ("Recall", "{:.3f}"),
    "length_error": ("Error of length", "{:+.1%}"),
    "junction_error": ("Error of junctions", "{:+.1%}"),
    "pieces": ("Pieces for each true one", "{:.2f}"),
    "joined": ("Connections kept", "{:.3f}"),
}
# Mid tones, which show on the light theme and on the dark.
PRESENT_COLOUR = "#2b8fe8"
EARLIER_COLOURS = ("#e07b1a", "#2fa36b", "#b565d1")


class EvaluationStep(Step):
    """The Scores tab, which shows the `ScoreHistory`."""

    title = "Scores"

    def build(self) -> None:
        self.history = ScoreHistory.of(self.session)
        self.scores, self.caveat = text_label(), text_label()
        self.roc = CurvePlot(draw_roc, roc_points)
        self.precision_recall = CurvePlot(draw_precision_recall, precision_recall_points)
        self.table = Table(["Image", "Trained on", "F1", "AUC", "clDice"])
        self.views = QTabWidget()
        for title, plot in (("ROC", self.roc), ("Precision", self.precision_recall)):
            plot.threshold_picked.connect(self.session.models.set_mask_settings)
            self.views.addTab(plot, title)
        self.views.addTab(self.table, "Per image")
        self.views.addTab(self._network_page(), "Network")
        self.classes = Table(["Class", "F1", "Precision", "Recall"])
        self.views.addTab(self.classes, "Classes")
        self.views.setStyleSheet("QTabBar::tab { padding: 3px 5px; min-width: 0px }")
        # It gives way, so that the legend and the buttons stay in sight.
        self.views.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.views.setMinimumHeight(140)
        self.colours = Choice(self._colour_errors, "The report's colours are red, green and blue.")
        self.tpr = self._rate_field(Curve.at_tpr, "True positive rate: the share of lines to find.")
        self.fpr = self._rate_field(
            Curve.at_fpr, "False positive rate: the share of background that may be marked."
        )
        self.export = button(
            "Export…", self._export, "Save the scores and curves of every model, as CSV and PNG."
        )
        self.forget = button(
            "Clear earlier", self.history.forget_earlier, "Drop the curves of earlier models."
        )
        self.compare = button(
            "Compare methods…", self._compare, "Train several methods and score them side by side."
        )
        self.compare_window: CompareWindow | None = None
        self.buttons = row(self.export, self.forget, self.compare)
        self.legend = {value: QLabel() for value in MEANINGS}
        self._swatches = {value: QLabel() for value in MEANINGS}

        rates = row(QLabel("Share found"), self.tpr, QLabel("of background"), self.fpr)
        key = QGridLayout()
        key.setSpacing(2)
        key.setColumnStretch(2, 1)
        for index, value in enumerate(MEANINGS):
            key.addWidget(self._swatches[value], index, 0)
            key.addWidget(self.legend[value], index, 1)
        key.addWidget(self.colours, 0, 2, 2, 1)
        self.setStyleSheet("QPushButton { padding: 3px 4px }")
        self.column.setSpacing(2)
        self.column.addWidget(self.scores)
        self.column.addWidget(self.caveat)
        self.column.addWidget(self.views, 1)
        self.column.addLayout(rates)
        self.column.addLayout(key)
        self.column.addLayout(self.buttons)
        self.listen(self.history.changed)

    def refresh(self) -> None:
        current = self.history.current
        groups, images = (current.groups, current.images) if current else ([], ())
        threshold = current.threshold if current else 0
        scores = [group.curve.at(threshold) for group in groups]
        lines = map(_describe, groups, scores)
        self.scores.setText("\n".join(lines) or "Click Evaluate to score the model on the labels.")
        self.caveat.setText(self._caveat(groups))
        self.caveat.setVisible(bool(self.caveat.text()))
        # Of the first scores alone, since those on training images flatter.
        counts = (scores[0].tp, scores[0].fp, scores[0].fn) if scores else (0, 0, 0)
        palette = self.session.result_layers.error_colours
        self.colours.offer([(name, name) for name in ERROR_COLOURS], palette)
        for (value, label), count in zip(self.legend.items(), counts, strict=True):
            label.setText(f"{MEANINGS[value]}: {count:,} px" if scores else MEANINGS[value])
            label.setToolTip(f"On {groups[0].name}." if groups else "")
            self._swatches[value].setPixmap(swatch(ERROR_COLOURS[palette][value]).pixmap(12, 12))
        self._show_classes(groups[0].confusion if groups else None)
        traces = _traces(current, self.history.earlier)
        self.roc.show_traces(traces)
        self.precision_recall.show_traces(traces)
        self.table.show_rows([_table_row(image, threshold) for image in images])
        self.network.show_rows(_network_rows(groups, threshold))
        _show_rate(self.tpr, scores[0].recall if scores else math.nan)
        _show_rate(self.fpr, scores[0].fpr if scores else math.nan)
        unit = f" {image.unit}" if (image := self.image) else ""
        show_number(self.within, self.history.within or 0, unit)
        self.export.setEnabled(self.is_idle and bool(self.history.models))
        self.forget.setEnabled(bool(self.history.earlier))

    def _show_classes(self, confusion: Confusion | None) -> None:
        self.views.setTabVisible(self.views.indexOf(self.classes), confusion is not None)
        if confusion is not None:
            rows = [
                (name, *map(score_text, one.values())) for name, one in confusion.scores.items()
            ]
            self.classes.show_rows([*rows, (f"{confusion.accuracy:.1%} right class", "", "", "")])

    def _colour_errors(self, name: str) -> None:
        self.session.result_layers.colour_errors(name)
        self.refresh()

    def _network_page(self) -> QWidget:
        self.network = Table(["Centrelines", "Against the truth"])
        tip = "A centreline is right if a true one is this near, in the image's unit."
        self.within = number_field(0, 1e6, 2, tip)
        self.within.setSpecialValueText("3 pixels")
        self.within.valueChanged.connect(lambda value: self.history.set_within(value or None))
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.network, 1)
        column.addLayout(row(QLabel("Right within"), self.within, stretch=1))
        return page

    def _rate_field(self, find: Callable[[Curve, float], Scores], tip: str) -> QDoubleSpinBox:
        field = number_field(0, 1, 4)
        narrow(field)
        field.setSingleStep(0.01)
        field.setToolTip(f"{tip} Type one to set the threshold, by the first scores above.")
        field.valueChanged.connect(partial(self._set_rate, find))
        return field

    def _set_rate(self, find: Callable[[Curve, float], Scores], rate: float) -> None:
        if self.history.current is not None:
            try:
                scores = find(self.history.current.groups[0].curve, rate)
            except LinearsegError as error:
                self.session.status.warn(str(error))
                self.refresh()
            else:
                self.session.models.set_mask_settings(scores.threshold)

    def _caveat(self, groups: list[ImageScores]) -> str:
        if not groups:
            return ""
        notes, entries = [], self.session.data.labelled
        if self.session.results.are_scores_stale:
            notes.append("Out of date: the labels have changed. Click Evaluate.")
        if groups[0].is_trained_on:
            notes.append("Overfit may flatter these scores.")
        elif not (self.session.models.training_ids or self.session.models.required.is_starter):
            notes.append("A model from a file may have been trained on these images.")
        if any(entry.likely_kind() is Kind.SCRIBBLES for entry in entries):
            notes.append("Only painted pixels count.")
        if any(e.labels is not None and FROM_RESULT in e.labels.metadata for e in entries):
            notes.append("Ground truth made from a result flatters the model.")
        return " ".join(notes)

    def _compare(self) -> None:
        from ..compare_window import CompareWindow

        if self.compare_window is None:
            self.compare_window = CompareWindow(self, self.session, self.run)
        self.compare_window.show()
        self.compare_window.raise_()

    def _export(self) -> None:
        if path := ask_to_save(self, SCORES):
            self.run(partial(self.history.export, path=path))


def _traces(current: ModelScores | None, earlier: list[ModelScores]) -> list[Trace]:
    """Both groups of the present model, then the more honest one of the last few before it."""

    def trace(model: ModelScores, group: ImageScores, colour: str) -> Trace:
        name = f"{model.name}, trained on" if group.is_trained_on else model.name
        threshold = model.threshold if model is current else None
        return Trace(name, group.curve, colour, group.is_trained_on, threshold)

    present = [trace(current, group, PRESENT_COLOUR) for group in current.groups] if current else []
    recent = zip(reversed(earlier), EARLIER_COLOURS, strict=False)
    return present + [trace(model, model.groups[0], colour) for model, colour in recent]


def _network_rows(groups: list[ImageScores], threshold: float) -> list[tuple[str, ...]]:
    figures = next((group.figures(threshold) for group in groups if group.line_errors), None)
    if figures is None:
        return []
    rows = NETWORK_ROWS.items()
    return [(name, text.format(figures[key]).replace("nan", "n/a")) for key, (name, text) in rows]


def _show_rate(field: QDoubleSpinBox, rate: float) -> None:
    field.setEnabled(not math.isnan(rate))
    show_number(field, 0 if math.isnan(rate) else rate)


def _describe(group: ImageScores, scores: Scores) -> str:
    f1, auc, precision, recall = map(
        score_text, (scores.f1, group.curve.auc, scores.precision, scores.recall)
    )
    if group.is_traced and group.line_errors:
        lines = {name: score_text(value) for name, value in group.line_errors.scores.items()}
        return (
            f"On {group.name}: centreline precision {lines['line_precision']}, recall "
            f"{lines['line_recall']}\njoined {lines['joined']}; by pixels, F1 {f1}"
        )
    if group.overlap:
        f1 += f", clDice {score_text(group.figures(scores.threshold)['cldice'])}"
    return f"On {group.name}: F1 {f1}\nprecision {precision}, recall {recall}, AUC {auc}"


def _table_row(image: ImageScores, threshold: float) -> tuple[str, ...]:
    scores = map(image.figures(threshold).__getitem__, ("f1", "auc", "cldice"))
    return image.name, "yes" if image.is_trained_on else "no", *map(score_text, scores)
