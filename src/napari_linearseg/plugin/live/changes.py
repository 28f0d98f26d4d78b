"""Showing for a moment what the last stroke changed."""

import math

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

from ...core.interactive.changes import AreaChange, MaskChange
from ..actions.showing import Showing
from ..layers.later import single_shot
from ..layers.results import Result
from ..state.session import Controller, Session

TINT_MILLISECONDS = 1500
# A larger mask takes too long to compare on the GUI thread.
MOST_PIXELS = 8_000_000


class Changes(Controller):
    """Tints what a stroke added to the current mask and removed from it, and says it in `text`."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._here = ""
        self._elsewhere = ""
        self._before: Result | None = None
        self._follows_stroke = False
        self._shown: object = None
        # Later, so that the answer itself is drawn first.
        self._comparing = single_shot(self, self._compare)
        self._fading = single_shot(self, self._fade, TINT_MILLISECONDS)
        session.data.repainted.connect(self._note_stroke)
        session.data.changed.connect(self._follow_image)
        session.results.changed.connect(self._comparing.start)
        models, settings = session.models, session.settings
        for signal in (
            *(models.mask_settings_changed, models.starter_changed),
            *(settings.preset_changed, settings.channel_changed),
        ):
            signal.connect(self._clear)
        models.replaced.connect(self._follow_model)
        Showing.of(session).changed.connect(self._fade)

    @property
    def text(self) -> str:
        """A line about this image and one about the others, or "" if there is nothing to say."""
        return f"{self._here}\n{self._elsewhere}".strip()

    def tell_of_others(self, change: AreaChange) -> None:
        """Add how the other images changed with the last stroke."""
        if self._follows_stroke:
            self._elsewhere = change.describe()
            self.changed.emit()

    def _note_stroke(self) -> None:
        self._follows_stroke = True
        # With no result, an earlier stroke is still being answered.
        self._before = self.session.results.current or self._before

    def _follow_image(self) -> None:
        entry = self.session.data.current
        if self._before and (entry is None or entry.image is not self._before.image):
            self._clear()

    def _follow_model(self) -> None:
        if not self.session.models.is_live:
            self._clear()

    def _clear(self) -> None:
        self._follows_stroke = False
        self._before = self._shown = None
        self._here = self._elsewhere = ""
        self._fade()
        self.changed.emit()

    def _compare(self) -> None:
        before, after = self._before, self.session.results.current
        if before is None or after is None or after.strokes_stamp == before.strokes_stamp:
            return
        old, new = before.prediction.mask, after.prediction.mask
        if new is self._shown or old.shape != new.shape or math.prod(new.shape) > MOST_PIXELS:
            return
        change = MaskChange.between(old, new)
        self._shown = new
        self._here = change.describe()
        self._elsewhere = ""
        self._tint(after, change)
        self.changed.emit()

    def _tint(self, result: Result, change: MaskChange) -> None:
        session, layers = self.session, self.session.result_layers
        shown = layers.of(result.image)
        # A new layer takes the selection for a moment, which must not be in mid-stroke.
        can_draw = "changes" in shown or QApplication.mouseButtons() == Qt.MouseButton.NoButton
        if can_draw and "mask" in shown and shown["mask"].visible:
            assert session.data.current is not None
            marks = change.marks
            if "changes" in shown and shown["changes"].data.shape == marks.shape:
                # Quicker than giving the layer another array.
                marks = shown["changes"].data
                marks[...] = change.marks
                shown["changes"].refresh(extent=False, thumbnail=False)
            layers.put(result.grid, "changes", marks, session.data.current.labels)
            if not (tint := layers.of(result.image)["changes"]).visible:
                tint.visible = True
            self._fading.start()

    def _fade(self) -> None:
        for entry in self.session.data.entries:
            layer = self.session.result_layers.of(entry.image).get("changes")
            if layer is not None and layer.visible:
                layer.visible = False
