"""The starter's three controls, side by side."""

from collections.abc import Callable

from qtpy.QtWidgets import QDoubleSpinBox, QWidget
from superqt.utils import signals_blocked

from ...core.presets import MAX_FINEST, StarterSettings
from ...options import STARTER_CONTROLS
from .controls import Choice, row

_POLARITIES = [("any lines", "auto"), ("bright lines", "bright"), ("dark lines", "dark")]


class StarterFields(QWidget):
    """`on_change` gets the one setting that changed, as a keyword."""

    def __init__(self, on_change: Callable[..., None]) -> None:
        super().__init__()
        self.polarity = Choice(
            lambda value: on_change(polarity=value),
            f"<qt>{STARTER_CONTROLS['polarity'].replace('auto', 'any')}</qt>",
        )
        self.finest = _pixels("finest", "from ", 0, MAX_FINEST, on_change)
        self.widen = _pixels("widen", "widen ", -16, 32, on_change)
        self.setLayout(row(self.polarity, self.finest, self.widen))

    def show_settings(self, settings: StarterSettings) -> None:
        self.polarity.offer(_POLARITIES, settings.polarity)
        for field, value in ((self.finest, settings.finest), (self.widen, settings.widen)):
            if field.value() != value:
                with signals_blocked(field):
                    field.setValue(value)


def _pixels(
    name: str, prefix: str, low: float, high: float, on_change: Callable[..., None]
) -> QDoubleSpinBox:
    field = QDoubleSpinBox()
    field.setRange(low, high)
    field.setDecimals(1)
    field.setPrefix(prefix)
    field.setSuffix(" px")
    field.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
    field.setKeyboardTracking(False)
    field.setToolTip(f"<qt>{STARTER_CONTROLS[name]}</qt>")
    field.valueChanged.connect(lambda value: on_change(**{name: value}))
    return field
