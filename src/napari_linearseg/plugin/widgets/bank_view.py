"""The filters and their objective, painted directly because they change many times a second."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtCore import QPointF, QRect, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QSizePolicy, QWidget

if TYPE_CHECKING:
    from ...core.filters.bank import Bank


class BankPicture(QWidget):
    def __init__(self, tip: str) -> None:
        super().__init__()
        self.bank: Bank | None = None
        self.setToolTip(tip)
        self.setMinimumSize(90, 150)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_bank(self, bank: Bank | None) -> None:
        if bank is not self.bank:
            self.bank = bank
            self.update()

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        if self.bank is not None:
            painter = QPainter(self)
            try:
                self.paint(painter, self.bank)
            finally:
                painter.end()

    def paint(self, painter: QPainter, bank: Bank) -> None:
        raise NotImplementedError


class Mosaic(BankPicture):
    def __init__(self) -> None:
        super().__init__("The filters. Most come to look like short lines and edges.")

    def paint(self, painter: QPainter, bank: Bank) -> None:
        values = bank.mosaic()
        grey = np.nan_to_num(127.5 * (values + 1))
        rgba = np.dstack([grey, grey, grey, 255 * np.isfinite(values)]).astype(np.uint8)
        height, width = values.shape
        pixels = rgba.tobytes()
        picture = QImage(pixels, width, height, 4 * width, QImage.Format.Format_RGBA8888)
        size = picture.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        target = QRect(0, 0, size.width(), size.height())
        target.moveCenter(self.rect().center())
        painter.drawImage(target, picture)


class ObjectiveCurve(BankPicture):
    def __init__(self) -> None:
        super().__init__(
            "How badly the filters describe the images, step by step. It levels off when they "
            "have learned what they can."
        )

    def paint(self, painter: QPainter, bank: Bank) -> None:
        values = np.asarray(bank.objective)
        if len(values) < 2:
            return
        line = self.fontMetrics().lineSpacing()
        side = min(self.height(), 1.5 * self.width())
        frame = QRectF(2, (self.height() - side) / 2, self.width() - 4, side)
        box = frame.adjusted(0, line + 2, 0, -line - 2)
        painter.drawText(frame, Qt.AlignmentFlag.AlignTop, f"objective {values[-1]:.3g}")
        corner = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight
        painter.drawText(frame, corner, "steps")
        painter.drawPolyline(QPolygonF([box.topLeft(), box.bottomLeft(), box.bottomRight()]))
        xs = np.linspace(box.left(), box.right(), len(values))
        ys = box.bottom() - 4 - (box.height() - 4) * (values - values.min()) / (np.ptp(values) or 1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor("dodgerblue"), 1.5))
        painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in zip(xs, ys, strict=True)]))
