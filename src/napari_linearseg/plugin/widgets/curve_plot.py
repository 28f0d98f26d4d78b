"""A ROC or precision-recall plot on which a click sets the threshold."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QMouseEvent

from ...core.metrics.curves import THRESHOLDS, Curve
from ...workflows.plots.curve_plots import Trace
from .plot_view import PlotView


class CurvePlot(PlotView):
    """`draw` and `points_of` are a pair from `plots`. Traces with a threshold can be clicked."""

    threshold_picked = Signal(float)

    def __init__(self, draw: Callable[..., None], points_of: Callable[[Curve], np.ndarray]) -> None:
        super().__init__("Click or drag on a curve to set the threshold. Dashed: trained on.", 110)
        self.traces: Sequence[Trace] = []
        self._draw_traces, self._points_of = draw, points_of
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.show_plot(partial(draw, traces=self.traces))

    def show_traces(self, traces: Sequence[Trace]) -> None:
        if traces != self.traces:
            self.traces = traces
            self.show_plot(partial(self._draw_traces, traces=traces))

    def positions(self, curve: Curve) -> np.ndarray:
        """Where each of the curve's points is in the widget, as rows of x and y."""
        assert self.rendering is not None
        return self.rendering.locate(self._points_of(curve))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        curves = [trace.curve for trace in self.traces if trace.threshold is not None]
        if event is None or not event.buttons() & Qt.MouseButton.LeftButton:
            return
        if not curves or self.rendering is None:
            return
        # The last of the thresholds is above 1.
        points = np.array([self.positions(curve)[:-1] for curve in curves])
        place = event.position()
        distances = np.hypot(*(points - (place.x(), place.y())).T).min(axis=1)
        nearest = np.flatnonzero(distances == distances.min())
        self.threshold_picked.emit(float(str(THRESHOLDS[nearest[len(nearest) // 2]])))
