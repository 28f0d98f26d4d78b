"""The controls and keys that are used while painting."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget
from superqt.utils import signals_blocked

from ...core.data.drawings import BACKGROUND, STRUCTURE
from ..state.brushes import prepare_labels, take_brush, take_pen
from ..state.session import Session
from ..widgets.controls import button, check_box, row
from .keys import Keys

# napari uses none of these, in any kind of layer.
KEYS = {"structure": "Q", "background": "W", "eraser": "Shift-E", "hide": "H", "suggest": "N"}


class PaintBar(QWidget):
    def __init__(self, session: Session, suggest: QPushButton) -> None:
        super().__init__()
        self.session = session
        prepare_labels()
        self.live = check_box(
            "Live update",
            self._set_live,
            "Retrain a quick model after each stroke, and show its result.\n"
            "Keys: Q structure, W background, Shift+E eraser.",
        )
        self.uncertainty = check_box(
            "Uncertainty", session.set_uncertainty_shown, "Tint what the model is unsure of."
        )
        self.hide_result = check_box(
            "Hide result", session.set_result_hidden, "See the image underneath (key H)."
        )
        self.draw_paths = button(
            "Draw paths",
            self._draw_paths,
            "Click along a line, and double-click to end. Paths count as structure.",
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addLayout(row(self.live, self.uncertainty, self.hide_result))
        column.addLayout(row(self.draw_paths, suggest, stretch=1))

        actions: dict[str, Callable[[], None]] = {
            "structure": partial(self._brush, STRUCTURE),
            "background": partial(self._brush, BACKGROUND),
            "eraser": partial(self._brush, None),
            "hide": self.hide_result.click,
            "suggest": suggest.click,
        }
        self._keys = Keys(session, {KEYS[name]: action for name, action in actions.items()})

    def refresh(self) -> None:
        session = self.session
        has_image = session.data.current is not None
        for box, is_on, can_be_on in (
            (self.live, session.is_live, has_image),
            (self.uncertainty, session.shows_uncertainty, session.is_live or session.results),
            (self.hide_result, session.is_result_hidden, has_image and session.model is not None),
        ):
            with signals_blocked(box):
                box.setChecked(is_on)
            box.setEnabled(is_on or bool(can_be_on))
        self.draw_paths.setEnabled(has_image)

    def release(self) -> None:
        """Give the keys back and stop retraining, when the dock closes."""
        self._keys.release()
        self.session.set_live(False)

    def _set_live(self, is_live: bool) -> None:
        self.session.set_live(is_live)
        if is_live and not any(entry.labels for entry in self.session.data.training):
            self._brush(STRUCTURE)

    def _brush(self, value: int | None) -> None:
        self.session.attempt(partial(take_brush, self.session, value))

    def _draw_paths(self) -> None:
        self.session.attempt(partial(take_pen, self.session))
