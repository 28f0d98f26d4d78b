"""Small controls, made the same way in every dock."""

from collections.abc import Callable, Sequence
from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor, QIcon, QPainter, QPixmap
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QWidget,
)
from superqt import QCollapsible
from superqt.utils import signals_blocked

NOTICE_STYLE = "border-left: 3px solid orange; padding-left: 4px"
NAMES_SHOWN = 3
_NEXT_STYLE = "QPushButton:enabled { background: #1670c9; color: white }"


class Choice(QComboBox):
    """A combo box of any objects, whose `chosen` does not fire when it is refilled."""

    chosen = Signal(object)

    def __init__(self, on_chosen: Callable[[Any], None], tip: str) -> None:
        super().__init__()
        self._options: list[tuple[str, Any]] = []
        self.setToolTip(tip)
        # A long layer name must not widen the dock.
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(5)
        self.currentIndexChanged.connect(self._emit)
        self.chosen.connect(on_chosen)

    def offer(self, options: Sequence[tuple[str, Any]], current: Any) -> None:
        values = [value for _, value in options]
        with signals_blocked(self):
            if list(options) != self._options:
                self._options = list(options)
                self.clear()
                self.addItems([text for text, _ in options])
            self.setCurrentIndex(values.index(current) if current in values else 0)

    def _emit(self, index: int) -> None:
        self.chosen.emit(self._options[index][1])


def button(text: str, on_click: Callable[[], object], tip: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(tip)
    widget.clicked.connect(lambda: on_click())
    return widget


def check_box(text: str, on_toggled: Callable[[bool], None], tip: str) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tip)
    box.toggled.connect(on_toggled)
    return box


def text_label(text: str = "") -> QLabel:
    """Wrapping text that is never read as markup, since it may quote a name."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    policy = label.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    label.setSizePolicy(policy)
    return label


def first_names(names: Sequence[str]) -> str:
    """A few, so that a label keeps its size."""
    rest = len(names) - NAMES_SHOWN
    return "; ".join(names[:NAMES_SHOWN]) + f" and {rest} more" * (rest > 0)


def row(*widgets: QWidget, stretch: int | None = None) -> QHBoxLayout:
    """Side by side. The widget at index `stretch` takes the spare width."""
    layout = QHBoxLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, int(index == stretch))
    return layout


def form(rows: dict[str, Any]) -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for text, field in rows.items():
        layout.addRow(text, field)
    return layout


def advanced(subject: str, rows: dict[str, Any]) -> QCollapsible:
    return fold(f"Advanced: {subject}", rows, "Settings that most images do not need.")


def fold(title: str, rows: dict[str, Any], tip: str) -> QCollapsible:
    """Settings that are folded away at first."""
    content = QWidget()
    content.setLayout(form(rows))
    folded = QCollapsible(title, expandedIcon=_arrow("▼"), collapsedIcon=_arrow("►"))
    folded.toggleButton().setToolTip(tip)
    if (layout := folded.layout()) is not None:
        layout.setContentsMargins(0, 0, 0, 0)
    folded.addWidget(content)
    folded.collapse(animate=False)
    return folded


def emphasise(widget: QPushButton, is_next: bool) -> None:
    """The one button that the hint leads to stands out."""
    if (style := _NEXT_STYLE * is_next) != widget.styleSheet():
        widget.setStyleSheet(style)


def narrow(field: QDoubleSpinBox) -> None:
    field.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
    field.setStyleSheet("min-width: 46px; max-width: 46px; padding: 1px 2px")


def swatch(colour: str) -> QIcon:
    square = QPixmap(12, 12)
    square.fill(QColor(colour))
    return QIcon(square)


def _arrow(symbol: str) -> QIcon:
    """In a grey that shows in both themes; superqt's own is black."""
    picture = QPixmap(16, 16)
    picture.fill(Qt.GlobalColor.transparent)
    painter = QPainter(picture)
    painter.setPen(QColor("#8c929b"))
    painter.drawText(picture.rect(), Qt.AlignmentFlag.AlignCenter, symbol)
    painter.end()
    return QIcon(picture)


def scrolling(widget: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(widget)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    return area
