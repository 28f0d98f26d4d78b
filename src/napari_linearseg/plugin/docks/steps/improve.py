"""The page for improving a result: brushes, the threshold, and the filters as they are learned."""

import importlib
import threading
from functools import partial

from napari.layers import Layer
from qtpy.QtWidgets import QVBoxLayout, QWidget

from ....core.data.drawings import BACKGROUND, STRUCTURE
from ....core.presets import StarterSettings
from ....options import CONNECT
from ...actions.brushes import take_brush, take_pen
from ...actions.showing import Showing
from ...jobs import segmenting, training
from ...layers.conversion import DRAWING_COLOURS
from ...live.changes import Changes
from ...state.entries import Kind
from ...widgets.controls import button, check_box, row, show_ticked, swatch, text_label
from ...widgets.starter_fields import StarterFields
from ...widgets.threshold import ThresholdSlider
from .. import hints
from ..keys import Keys
from .class_bar import ClassBar
from .filters import FiltersView
from .step import Step

# napari uses none of these, in any kind of layer.
KEYS = {"structure": "Q", "background": "W", "eraser": "Shift-E", "hide": "H", "suggest": "N"}
_SUGGEST = "Go to the unlabelled place where the model is least sure (key N)."


class ImproveStep(Step):
    """The Improve tab: the brushes, the threshold, the starter's settings and the filters."""

    title = "Improve"

    def build(self) -> None:
        session = self.session
        self._showing = Showing.of(session)
        # napari imports it at its first labels layer, which would hold the window up.
        threading.Thread(target=importlib.import_module, args=("pandas",)).start()
        self._was_stopped = False
        # The dock shows it beside Find lines.
        self.live = check_box(
            "Live update", self._set_live, "Learn from each stroke at once, and show the result."
        )
        brush = partial(self.attempt, take_brush)
        self.brushes = [
            button("Structure", brush(STRUCTURE), "Paint along lines (key Q)."),
            button("Background", brush(BACKGROUND), "Paint what is none (key W)."),
            button("Erase", brush(None), "Rub strokes out (Shift+E)."),
            button(
                "Draw paths",
                self.attempt(take_pen),
                "Click along a line, and double-click to end. Paths count as structure.",
            ),
        ]
        for one, colour in zip(self.brushes, DRAWING_COLOURS["scribbles"].values(), strict=False):
            one.setIcon(swatch(colour))
        self.classes = ClassBar(session, self.run)
        self._changes = Changes.of(session)
        self.changes = text_label()
        self.changes.setToolTip("What the last stroke did. Green was added, and orange removed.")
        # So that the filters below stay in place while the second line is worked out.
        self.changes.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self._changes.changed.connect(self._show_changes)
        self.uncertainty = check_box(
            "Uncertainty",
            session.results.set_uncertainty_shown,
            "Tint what the model is unsure of.",
        )
        self.hide_result = check_box(
            "Hide result", self._showing.set_result_hidden, "See the image underneath (key H)."
        )
        self.suggest = button("Where next?", partial(self.run, training.suggest), _SUGGEST)
        self.threshold = ThresholdSlider()
        self.threshold.moved.connect(session.models.set_mask_settings)
        self.connect_pieces = check_box(
            "Connect", lambda is_on: session.models.set_mask_settings(connect=is_on), CONNECT
        )
        self.starter = StarterFields(
            lambda **controls: self.run(partial(segmenting.find_lines, **controls))
        )
        self.filters = FiltersView(session, self.run)

        self.setStyleSheet("QPushButton { padding: 3px 4px }")
        self.column.addLayout(row(*self.brushes))
        self.column.addWidget(self.classes)
        self._adjustments = QWidget()
        column = QVBoxLayout(self._adjustments)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(row(self.uncertainty, self.hide_result, self.suggest))
        column.addLayout(row(self.threshold, self.connect_pieces, stretch=0))
        column.addWidget(self.starter)
        self.column.addWidget(self._adjustments)
        self.column.addWidget(self.changes)
        self.column.addWidget(self.filters, 1)

        actions = [control.click for control in (*self.brushes[:3], self.hide_result, self.suggest)]
        self._keys = Keys(session, dict(zip(KEYS.values(), actions, strict=True)))
        session.data.edited.connect(self._note_stroke)
        models, results = session.models, session.results
        self.listen(models.replaced, models.mask_settings_changed, models.live_toggled)
        self.listen(results.changed, results.uncertainty_toggled, self._showing.changed)

    def refresh(self) -> None:
        session, model = self.session, self.session.models.current
        is_live, results = session.models.is_live, session.results
        has_image = session.data.current is not None
        for box, is_on, can_be_on in (
            (self.live, is_live, has_image),
            (self.uncertainty, results.shows_uncertainty, is_live or results.by_image),
            (self.hide_result, self._showing.is_result_hidden, has_image and model is not None),
            (self.connect_pieces, model is not None and model.connects, model is not None),
        ):
            show_ticked(box, is_on)
            box.setEnabled(is_on or bool(can_be_on))
        for brush in self.brushes:
            brush.setEnabled(has_image)
        obstacle = hints.before_suggesting(session)
        self.suggest.setEnabled(self.is_idle and not obstacle)
        self.suggest.setToolTip(obstacle or _SUGGEST)
        self.threshold.show_value(None if model is None else model.threshold)
        starter = session.models.starter
        self.starter.setVisible(is_live or (model is not None and model.is_starter))
        self.starter.setEnabled(self.is_idle)
        if self.is_idle:
            self.starter.show_settings(starter.starter_settings if starter else StarterSettings())
        self._show_changes()

    def show_more(self, is_shown: bool) -> None:
        """Show every control, or only the brushes that correct a mask."""
        for widget in (*self.brushes[2:], self.classes.naming, self._adjustments):
            widget.setVisible(is_shown)

    def release(self) -> None:
        """Give the keys back and stop retraining, when the dock closes."""
        self._keys.release()
        self._was_stopped = True
        self.session.models.set_live(False)

    def _show_changes(self) -> None:
        self.changes.setText(self._changes.text)
        self.changes.setVisible(bool(self._changes.text))

    def _note_stroke(self, layer: Layer) -> None:
        """A stroke turns Live update on, unless that would replace a trained model."""
        models, entry = self.session.models, self.session.data.current
        is_stroke = entry and layer is entry.labels and entry.likely_kind() is Kind.SCRIBBLES
        is_replaceable = models.current and (models.current.is_starter or models.is_learned_live)
        if is_stroke and is_replaceable and not self._was_stopped:
            models.set_live(True)

    def _set_live(self, is_live: bool) -> None:
        self._was_stopped = not is_live
        self.session.models.set_live(is_live)
        if is_live and not any(entry.labels for entry in self.session.data.training):
            self.brushes[0].click()
