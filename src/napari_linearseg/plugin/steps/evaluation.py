"""Step 4: the scores, the legend of the error overlay, and the ROC curve."""

from __future__ import annotations

import math

from qtpy.QtGui import QColor, QPixmap
from qtpy.QtWidgets import QLabel

from ...core.evaluation import FALSE_NEGATIVE, FALSE_POSITIVE, TRUE_POSITIVE, Curve, Scores
from ..entries import Kind
from ..results import ERROR_COLOURS
from ..session import TRAINED_ON
from ..widgets.controls import row, text_label
from ..widgets.roc_plot import RocPlot
from .step import Step

MEANINGS = {
    TRUE_POSITIVE: "found (true positive)",
    FALSE_POSITIVE: "wrongly marked (false positive)",
    FALSE_NEGATIVE: "missed (false negative)",
}


class EvaluationStep(Step):
    title = "Evaluation"

    def build(self) -> None:
        self.scores, self.caveat = text_label(), text_label()
        self.column.addWidget(self.scores)
        self.column.addWidget(self.caveat)
        self.legend = {value: text_label() for value in MEANINGS}
        for value, label in self.legend.items():
            self.column.addLayout(row(_swatch(ERROR_COLOURS[value]), label, stretch=1))
        self.plot = RocPlot()
        self.column.addWidget(self.plot, 1)
        self.column.setSpacing(3)

    def refresh(self) -> None:
        model, curves = self.session.model, self.session.curves()
        scores = {name: curve.at(model.threshold) for name, curve in curves.items() if model}
        lines = [_describe(name, curves[name], scores[name]) for name in scores]
        self.scores.setText("\n".join(lines) or "Click Evaluate to score the model on the labels.")
        self.caveat.setText(self._caveat(curves))
        self.caveat.setVisible(bool(self.caveat.text()))
        counts = {
            TRUE_POSITIVE: sum(score.tp for score in scores.values()),
            FALSE_POSITIVE: sum(score.fp for score in scores.values()),
            FALSE_NEGATIVE: sum(score.fn for score in scores.values()),
        }
        for value, label in self.legend.items():
            label.setText(MEANINGS[value] + f": {counts[value]:,} px" * bool(scores))
        self.plot.show_curves(curves, next(iter(scores.values()), None))

    def _caveat(self, curves: dict[str, Curve]) -> str:
        notes = []
        if list(curves) == [TRAINED_ON]:
            notes.append("The model has seen these labels, so expect less on new images.")
        if curves and any(e.likely_kind() is Kind.SCRIBBLES for e in self.session.data.labelled):
            notes.append("With scribbles, only painted pixels are scored.")
        return " ".join(notes)


def _describe(name: str, curve: Curve, scores: Scores) -> str:
    f1, auc, precision, recall = (
        "n/a" if math.isnan(value) else f"{value:.3f}"
        for value in (scores.f1, curve.auc, scores.precision, scores.recall)
    )
    return f"On {name}: F1 {f1}\nprecision {precision}, recall {recall}, AUC {auc}"


def _swatch(colour: str) -> QLabel:
    square = QPixmap(12, 12)
    square.fill(QColor(colour))
    label = QLabel()
    label.setPixmap(square)
    return label
