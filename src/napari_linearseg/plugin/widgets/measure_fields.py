"""The settings that the Measure and Batch segment docks share."""

from qtpy.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from ...core.data.units import HOW_TO_TYPE
from ...core.measuring.settings import CleanUp
from ...options import CLEAN_UP

_LABELS = {"min_size": "Drop pieces under", "prune": "Prune spurs under", "bridge": "Bridge up to"}


class MeasureFields:
    """`placeholder` says where the axes and the pixel size come from if none are typed."""

    def __init__(self, placeholder: str) -> None:
        self.axes, self.pixel_size = QLineEdit(), QLineEdit()
        self.axes.setToolTip("A letter for each axis, such as ZCYX: T time, Z depth, C channel.")
        self.pixel_size.setToolTip(HOW_TO_TYPE)
        for text in (self.axes, self.pixel_size):
            text.setPlaceholderText(placeholder)
        self.numbers = {name: length_field(tip) for name, tip in CLEAN_UP.items()}

    @property
    def rows(self) -> dict[str, QWidget]:
        numbers = {_LABELS[name]: field for name, field in self.numbers.items()}
        return {"Axes": self.axes, "Pixel size": self.pixel_size, **numbers}

    @property
    def clean_up(self) -> CleanUp:
        return CleanUp(**{name: field.value() for name, field in self.numbers.items()})

    def show_unit(self, unit: str, power: str) -> None:
        for name, field in self.numbers.items():
            field.setSuffix(f" {unit}{power * (name == 'min_size')}")


def length_field(tip: str) -> QDoubleSpinBox:
    """It is off at 0."""
    field = QDoubleSpinBox()
    field.setRange(0, 1e9)
    field.setDecimals(3)
    field.setSpecialValueText("off")
    field.setKeyboardTracking(False)
    field.setToolTip(tip)
    return field
