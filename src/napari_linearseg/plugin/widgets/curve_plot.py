"""ROC and precision-recall curves, painted directly so that they follow the mouse."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QSizePolicy, QWidget

from ...core.evaluation import THRESHOLDS, Curve

AXIS_TITLES = {"fpr": "False positive rate", "tpr": "True positive rate", "precision": "Precision"}
TICKS = (0, 0.25, 0.5, 0.75, 1)
CENTRED = Qt.AlignmentFlag.AlignCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class Trace:
    """A curve with a `threshold` belongs to the present model, and can be clicked."""

    name: str
    curve: Curve
    colour: str
    is_dashed: bool
    threshold: float | None = None


class CurvePlot(QWidget):
    """`across` and `up` name the attributes of `Curve` on the two axes."""

    threshold_picked = Signal(float)

    def __init__(self, across: str, up: str, across_title: str = "") -> None:
        super().__init__()
        self.traces: Sequence[Trace] = ()
        self._across, self._up = across, up
        self._titles = across_title or AXIS_TITLES[across], AXIS_TITLES[up]
        self.setToolTip("Click or drag on a curve to set the threshold. Dashed: trained on.")
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setMinimumHeight(130)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_traces(self, traces: Sequence[Trace]) -> None:
        if traces != self.traces:
            self.traces = traces
            self.update()

    def positions(self, curve: Curve) -> np.ndarray:
        """Where each of the curve's points is in the widget, as rows of x and y."""
        box = self._box()
        xs = box.left() + box.width() * getattr(curve, self._across)
        return np.column_stack([xs, box.bottom() - box.height() * getattr(curve, self._up)])

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        curves = [trace.curve for trace in self.traces if trace.threshold is not None]
        if event is None or not curves or not event.buttons() & Qt.MouseButton.LeftButton:
            return
        # The last of the thresholds is above 1.
        points = np.array([self.positions(curve)[:-1] for curve in curves])
        distances = np.hypot(*(points - (event.pos().x(), event.pos().y())).T).min(axis=1)
        nearest = np.flatnonzero(distances == distances.min())
        self.threshold_picked.emit(float(str(THRESHOLDS[nearest[len(nearest) // 2]])))

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        painter = QPainter(self)
        try:
            self._paint_axes(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for trace in reversed(self.traces):
                self._paint_trace(painter, trace)
            self._paint_key(painter)
        finally:
            painter.end()

    def _box(self) -> QRectF:
        line, digits = self.fontMetrics().height(), self.fontMetrics().horizontalAdvance("0.5")
        return QRectF(self.rect()).adjusted(line + digits + 6, line / 2, -8, -2 * line - 2)

    def _paint_axes(self, painter: QPainter) -> None:
        box, line = self._box(), self.fontMetrics().height()
        ink = self.palette().windowText().color()
        faint = QColor(ink)
        faint.setAlpha(45)
        for tick in TICKS:
            x, y = box.left() + tick * box.width(), box.bottom() - tick * box.height()
            painter.setPen(faint)
            painter.drawLine(QPointF(x, box.top()), QPointF(x, box.bottom()))
            painter.drawLine(QPointF(box.left(), y), QPointF(box.right(), y))
            painter.setPen(ink)
            if tick in TICKS[::2]:
                painter.drawText(QRectF(x - 20, box.bottom() + 2, 40, line), CENTRED, f"{tick:g}")
                painter.drawText(QRectF(0, y - line / 2, box.left() - 4, line), RIGHT, f"{tick:g}")
        below = QRectF(box.left(), self.height() - line, box.width(), line)
        painter.drawText(below, CENTRED, self._titles[0])
        painter.rotate(-90)
        painter.drawText(
            QRectF(-box.bottom() - line, 0, box.bottom() + line, line), CENTRED, self._titles[1]
        )
        painter.rotate(90)

    def _paint_trace(self, painter: QPainter, trace: Trace) -> None:
        points = self.positions(trace.curve)
        # Of thousands of points, only those in a new pixel show.
        moved = np.diff(points.round(), axis=0, prepend=-1).any(axis=1)
        painter.setPen(_pen(trace))
        painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in points[moved]]))
        if trace.threshold is not None:
            painter.setPen(self.palette().windowText().color())
            painter.setBrush(QColor(trace.colour))
            x, y = points[np.searchsorted(THRESHOLDS, np.float32(trace.threshold))]
            painter.drawEllipse(QPointF(x, y), 4, 4)

    def _paint_key(self, painter: QPainter) -> None:
        metrics, box = self.fontMetrics(), self._box().adjusted(6, 0, -4, -2)
        line, sample = metrics.height(), 22
        width = sample + max((metrics.horizontalAdvance(t.name) for t in self.traces), default=0)
        # Good curves keep clear of the lower right of a ROC plot, and the lower left of the other.
        left = box.right() - width if self._across == "fpr" else box.left()
        for index, trace in enumerate(reversed(self.traces)):
            y = box.bottom() - (index + 0.5) * line
            painter.setPen(_pen(trace))
            painter.drawLine(QPointF(left, y), QPointF(left + sample - 5, y))
            painter.setPen(self.palette().windowText().color())
            place = QRectF(left + sample, y - line / 2, width, line)
            painter.drawText(place, Qt.AlignmentFlag.AlignVCenter, trace.name)


def _pen(trace: Trace) -> QPen:
    style = Qt.PenStyle.DashLine if trace.is_dashed else Qt.PenStyle.SolidLine
    return QPen(QColor(trace.colour), 1.2 if trace.threshold is None else 2, style)
