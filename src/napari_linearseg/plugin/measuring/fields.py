"""The controls of `Choices`, of which the Measure dock and the Batch dock each have a set."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from napari import layers
from napari.layers import Layer
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from ...core.data.units import HOW_TO_TYPE
from ...core.measuring.settings import ANALYSES
from ...options import CLEAN_UP, MEASURING
from ..actions.marks import mark_layers
from ..state.session import Session
from ..widgets.controls import Choice, check_box, number_field, show_number, show_ticked
from ..widgets.file_dialogs import ask_for_path
from .choices import FOUND_BODIES, Choices
from .marks import new_marks, unpair

_CLEAN_UP = {
    "min_size": "Drop pieces under",
    "prune": "Prune spurs under",
    "bridge": "Bridge up to",
}
_TIPS = {
    "roots": "Where cells start: their nuclei, their bodies, points or labelled cells.\n"
    "Classes that are bodies, and Set root, give cells too.",
    "regions": "Each region gets its own figures. In a batch, a layer serves every image.",
    "centre": "One point, or a table with the columns image, x and y in pixels.",
}
# The options that ask for their value.
_NEW, _FILE, _FOLDER = "a new layer…", "a file…", "a folder…"
_DRAW = {"roots": "click them…", "regions": "draw them…", "centre": "click it…"}
# With no image to say how many there are.
_USUAL_CHANNELS = 4


class MeasureFields(QObject):
    """The fields that show and change the session's `Choices`, on the page `parent`.

    `axes` and `pixel_size` are the page's own, and `placeholder` says what holds if they are empty.
    An option of the lists in `marks` is a field of `Chosen` with its value.
    """

    def __init__(self, parent: QWidget, session: Session, placeholder: str) -> None:
        super().__init__(parent)
        self._page, self._session = parent, session
        self.choices = choices = Choices.of(session)
        self.axes, self.pixel_size = QLineEdit(), QLineEdit()
        self.axes.setToolTip("A letter for each axis, such as ZCYX: T time, Z depth, C channel.")
        self.pixel_size.setToolTip(HOW_TO_TYPE)
        for text in (self.axes, self.pixel_size):
            text.setPlaceholderText(placeholder)
        self.numbers = {
            name: _length_field(partial(self._set_clean_up, name), tip)
            for name, tip in CLEAN_UP.items()
        }
        self.boxes = {
            name: check_box(name.capitalize(), self._set_analyses, f"<qt>{one.help}</qt>")
            for name, one in ANALYSES.items()
        }
        self.marks = {name: Choice(self._choose, tip) for name, tip in _TIPS.items()}
        self.sholl = _length_field(lambda step: choices.change(sholl=step), MEASURING["sholl"])
        self.rings = QLineEdit()
        self.rings.setToolTip("Measure in the rings between these radii too.")
        self.rings.textChanged.connect(lambda text: choices.change(rings=text))

    @property
    def cell_rows(self) -> dict[str, QWidget]:
        """The fields of cells, regions and rings by their labels, for a form."""
        return {
            "Cells from": self.marks["roots"],
            "Sholl step": self.sholl,
            "Regions": self.marks["regions"],
            "Rings": self.rings,
            "Rings about": self.marks["centre"],
        }

    @property
    def advanced_rows(self) -> dict[str, QWidget]:
        """The fields of the axes, the pixel size and the clean-up by their labels, for a form."""
        numbers = {_CLEAN_UP[name]: field for name, field in self.numbers.items()}
        return {"Axes": self.axes, "Pixel size": self.pixel_size, **numbers}

    @property
    def in_words(self) -> list[str]:
        """A phrase for each choice that has been made in the rows of the two forms."""
        numbers = {_CLEAN_UP[name].lower(): field for name, field in self.numbers.items()}
        numbers["Sholl step"] = self.sholl
        words = [f"{name} {n.value():g}{n.suffix()}" for name, n in numbers.items() if n.value()]
        if radii := self.rings.text().strip():
            words.append(f"rings {radii}")
        for name, label in {"roots": "cells from", "regions": "regions", "centre": "about"}.items():
            if self.marks[name].currentIndex() > 0:
                words.append(f"{label} {self.marks[name].currentText()}")
        return words

    def refresh(self, unit: str, power: str, channels: int | None) -> None:
        """Show the choices, for an image with so many `channels`, if that is known.

        Lengths are in `unit`, and `power`, such as "²", is that of a size.
        """
        chosen = self.choices.chosen
        for name, field in self.numbers.items():
            suffix = f" {unit}{power}" if name == "min_size" else f" {unit}"
            show_number(field, getattr(chosen.clean_up, name), suffix)
        show_number(self.sholl, chosen.sholl, f" {unit}")
        for name, box in self.boxes.items():
            show_ticked(box, name in chosen.analyses)
        if self.rings.text() != chosen.rings:
            self.rings.setText(chosen.rings)
        self.rings.setPlaceholderText(f"radii in {unit}: 0, 50, 100")
        for name, choice in self.marks.items():
            kind = "nuclei" if name == "roots" and chosen.nuclei is not None else name
            current = kind, getattr(chosen, kind)
            options = self._options(name, _USUAL_CHANNELS if channels is None else channels)
            if current not in options:
                options.insert(1, current)
            choice.offer([(_describe(*option), option) for option in options], current)

    def _options(self, name: str, channels: int) -> list[tuple[str, Any]]:
        session = self._session
        options: list[tuple[str, Any]] = [(name, None)]
        kinds: tuple[type[Layer], ...] = (layers.Points,)
        if name == "roots":
            options += [("nuclei", channel) for channel in range(channels) if channels > 1]
            options.append((name, FOUND_BODIES))
            others = (e.image for e in session.data.entries if e is not session.data.current)
            options += [("nuclei", layer) for layer in others]
            options.append(("nuclei", _FOLDER))
            kinds = layers.Points, layers.Labels, layers.Shapes
        elif name == "regions":
            kinds = layers.Shapes, layers.Labels
        options += [(name, layer) for layer in mark_layers(session, *kinds)]
        if session.data.current is not None:
            options.append((name, _NEW))
        return [*options, (name, _FILE), (name, _FOLDER)]

    def _choose(self, option: tuple[str, Any]) -> None:
        name, value = option
        if value == _NEW:
            value = new_marks(self._session, name)
        elif value in (_FILE, _FOLDER):
            value = ask_for_path(self._page, f"Choose the {name}", is_folder=value == _FOLDER)
        elif isinstance(value, Layer):
            unpair(self._session, value)
        if value is None and option[1] is not None:
            self.choices.changed.emit()  # The dialog was cancelled, so the list goes back.
        elif name in ("roots", "nuclei"):
            self.choices.change(**{"roots": None, "nuclei": None, name: value})
        else:
            self.choices.change(**{name: value})

    def _set_clean_up(self, name: str, value: float) -> None:
        self.choices.change(clean_up=replace(self.choices.chosen.clean_up, **{name: value}))

    def _set_analyses(self, _is_on: bool) -> None:
        ticked = (name for name, box in self.boxes.items() if box.isChecked())
        self.choices.change(analyses=tuple(ticked))


def _describe(name: str, value: Any) -> str:
    """The text of the option that gives the field `name` of `Chosen` this `value`."""
    if value is None:
        return "the largest body" if name == "centre" else "none"
    if value == FOUND_BODIES:
        return "cell bodies in the image"
    if value == _NEW:
        return _DRAW[name]
    if isinstance(value, int):
        return f"nuclei in channel {value}"
    place = value if isinstance(value, str) else value.name
    is_plain = name in ("regions", "centre") or (name == "roots" and isinstance(value, Layer))
    return place if is_plain else f"{name} in {place}"


def _length_field(on_change: Callable[[float], None], tip: str) -> QDoubleSpinBox:
    """Make a field for a length or a size, which reads "off" at 0."""
    field = number_field(0, 1e9, 3, f"<qt>{tip}</qt>")
    field.setSpecialValueText("off")
    field.valueChanged.connect(on_change)
    return field
