"""The ROC curves, in the colours of napari's theme."""

from __future__ import annotations

from typing import Any

from qtpy.QtCore import QEvent, QTimer
from qtpy.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from ...core.evaluation import Curve, Scores

REDRAW_DELAY_MILLISECONDS = 150


class RocPlot(QWidget):
    """matplotlib is loaded only when there is a curve, and draws once the threshold rests."""

    def __init__(self) -> None:
        super().__init__()
        self.canvas: Any = None
        self._curves: dict[str, Curve] = {}
        self._point: Scores | None = None
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setInterval(REDRAW_DELAY_MILLISECONDS)
        self._timer.timeout.connect(self._draw)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self.setMinimumHeight(190)
        # matplotlib asks for 640×480, which would push the axes out of the dock.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_curves(self, curves: dict[str, Curve], point: Scores | None) -> None:
        if (point, list(curves)) != (self._point, list(self._curves)):
            self._curves, self._point = curves, point
            self._timer.start()

    def changeEvent(self, event: QEvent | None) -> None:
        if event is not None and event.type() == QEvent.Type.PaletteChange and self._curves:
            self._timer.start()
        super().changeEvent(event)

    def _draw(self) -> None:
        if not self._curves:
            if self.canvas is not None:
                self.canvas.hide()
            return
        from matplotlib import rc_context
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
        from matplotlib.figure import Figure

        from ...plots import draw_roc

        if self.canvas is None:
            self.canvas = FigureCanvasQTAgg(Figure(layout="constrained"))
            self._layout.addWidget(self.canvas)
        ink, paper = self.palette().windowText().color(), self.palette().window().color()
        inked = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
        style: Any = dict.fromkeys(inked, ink.name())
        style.update({"axes.facecolor": paper.name(), "font.size": 8})
        figure = self.canvas.figure
        figure.clear()
        figure.set_facecolor(paper.name())
        with rc_context(style):
            axes = figure.add_subplot()
            draw_roc(axes, self._curves, self._point)
            axes.tick_params(colors=ink.name(), labelsize=8)
        self.canvas.show()
        self.canvas.draw_idle()
