"""The filters and their objective, painted directly because they change many times a second."""

import math
from dataclasses import replace

import numpy as np
from qtpy.QtCore import QPoint, QPointF, QRect, QRectF, QSize, Qt, Signal
from qtpy.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QSizePolicy, QWidget

from ...core.filters.bank import Bank


class BankPicture(QWidget):
    def __init__(self, tip: str) -> None:
        super().__init__()
        self.bank: Bank | None = None
        self.setToolTip(tip)
        self.setMinimumSize(90, 80)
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
    filter_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__("The filters. Click one to see what it finds in the image.")
        self.selected: int | None = None
        self._depth = 0
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def select(self, index: int | None) -> None:
        if index != self.selected:
            self.selected = index
            self.update()

    def show_plane(self, depth: int) -> None:
        """Of 3D filters, show the plane this far from the middle one."""
        self._depth = depth
        self.update()

    def cell(self, bank: Bank, index: int) -> QRectF:
        """Where a filter is drawn in the widget."""
        target, pitch = self._target(bank), bank.size + 1
        zoom = target.width() / (_columns(bank) * pitch - 1)
        row, column = divmod(index, _columns(bank))
        corner = QPointF(target.topLeft()) + QPointF(column, row) * pitch * zoom
        return QRectF(corner.x(), corner.y(), bank.size * zoom, bank.size * zoom)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is not None and (bank := self.bank) is not None:
            for index in range(bank.count):
                if self.cell(bank, index).contains(event.position()):
                    self.filter_clicked.emit(index)

    def _target(self, bank: Bank) -> QRect:
        columns, pitch = _columns(bank), bank.size + 1
        size = QSize(columns * pitch - 1, math.ceil(bank.count / columns) * pitch - 1)
        room = self.size() - QSize(4, 4)  # for the frame of the selected filter
        target = QRect(QPoint(), size.scaled(room, Qt.AspectRatioMode.KeepAspectRatio))
        target.moveCenter(self.rect().center())
        return target

    def paint(self, painter: QPainter, bank: Bank) -> None:
        values = replace(bank, filters=np.roll(bank.filters, -self._depth, 1)).mosaic(
            _columns(bank)
        )
        grey = np.nan_to_num(127.5 * (values + 1))
        rgba = np.dstack([grey, grey, grey, 255 * np.isfinite(values)]).astype(np.uint8)
        height, width = values.shape
        pixels = rgba.tobytes()
        picture = QImage(pixels, width, height, 4 * width, QImage.Format.Format_RGBA8888)
        painter.drawImage(self._target(bank), picture)
        if self.selected is not None:
            painter.setPen(QPen(QColor("dodgerblue"), 3))
            painter.drawRect(self.cell(bank, self.selected))


def _columns(bank: Bank) -> int:
    return math.ceil(math.sqrt(bank.count))


class ObjectiveCurve(BankPicture):
    def __init__(self) -> None:
        super().__init__(
            "The error that learning lowers, step by step. It levels off when the filters have "
            "learned what they can."
        )

    def paint(self, painter: QPainter, bank: Bank) -> None:
        values = np.asarray(bank.objective)
        if len(values) < 2:
            return
        line = self.fontMetrics().lineSpacing()
        side = min(self.height(), 1.5 * self.width())
        frame = QRectF(2, (self.height() - side) / 2, self.width() - 4, side)
        box = frame.adjusted(0, line + 2, 0, -line - 2)
        painter.drawText(frame, Qt.AlignmentFlag.AlignTop, "error")
        corner = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight
        painter.drawText(frame, corner, "steps")
        painter.drawPolyline(QPolygonF([box.topLeft(), box.bottomLeft(), box.bottomRight()]))
        xs = np.linspace(box.left(), box.right(), len(values))
        ys = box.bottom() - 4 - (box.height() - 4) * (values - values.min()) / (np.ptp(values) or 1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor("dodgerblue"), 1.5))
        painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in zip(xs, ys, strict=True)]))
