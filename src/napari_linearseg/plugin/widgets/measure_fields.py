"""The settings of measuring, for the two docks that offer it."""

from __future__ import annotations

from qtpy.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from ...options import CLEAN_UP, parse_spacing

_LABELS = {"min_size": "Drop pieces under", "prune": "Prune spurs under", "bridge": "Bridge up to"}


class MeasureFields:
    def __init__(self, own_size: str) -> None:
        self.pixel_size = QLineEdit()
        self.pixel_size.setPlaceholderText(own_size)
        self.pixel_size.setToolTip("In µm, as Y,X or Z,Y,X, such as 1.5,0.5,0.5.")
        self.numbers = {name: QDoubleSpinBox() for name in CLEAN_UP}
        for name, field in self.numbers.items():
            field.setRange(0, 1e6)
            field.setSpecialValueText("off")
            field.setToolTip(CLEAN_UP[name])

    @property
    def rows(self) -> dict[str, QWidget]:
        numbers = {_LABELS[name]: field for name, field in self.numbers.items()}
        return {"Pixel size": self.pixel_size, **numbers}

    @property
    def spacing(self) -> tuple[float, ...] | None:
        return parse_spacing(self.pixel_size.text().strip())

    @property
    def clean_up(self) -> dict[str, float]:
        return {name: field.value() for name, field in self.numbers.items()}
