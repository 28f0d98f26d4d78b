"""The current model's result for each image, with its layers kept up to date."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from ...core.data.labels import Example
from ...core.errors import LinearsegError
from ...core.model.model import Model
from ...core.progress import OnProgress
from ..layers.later import single_shot
from ..layers.result_layers import MAP_NAMES, ResultLayers
from ..layers.results import Maps, Result
from .entries import Kind
from .models import Models
from .runner import Job, Runner
from .settings import Settings
from .training_list import TrainingList


class Results(QObject):
    """A `Result` for each image layer that the current model has segmented.

    Only the current image, and those whose ids are `pinned`, have result layers in the viewer.
    The masks follow the model's threshold, and obey their image's strokes. That is done on a
    `runner` of their own, which disables nothing.
    """

    # A result or its layers, or whether the scores are stale.
    changed = Signal()
    uncertainty_toggled = Signal()

    def __init__(
        self,
        viewer: Callable[[], ViewerModel],
        data: TrainingList,
        settings: Settings,
        models: Models,
        layers: ResultLayers,
    ) -> None:
        super().__init__()
        self._viewer, self._data, self._models, self._layers = viewer, data, models, layers
        self._settings = settings
        self.by_image: dict[Layer, Result] = {}
        self.pinned: set[Any] = set()
        self.shows_uncertainty = False
        # Whether labels were painted after the scores were taken.
        self.are_scores_stale = False
        self._without_layers: set[Any] = set()
        self.runner = Runner()
        self._is_redraw_due = False
        # Later, since napari announces some edits before it makes them.
        self._obeying = single_shot(self, self._start_refreshing)
        data.repainted.connect(self._labels_changed)
        data.changed.connect(self._labels_changed)
        settings.classes_changed.connect(self._labels_changed)
        models.replaced.connect(self._model_replaced)
        models.mask_settings_changed.connect(self.refresh)
        data.edited.connect(self._layer_edited)
        viewer().layers.events.removed.connect(self._layer_removed)

    @property
    def current(self) -> Result | None:
        """The result of the current image, if it has one."""
        entry = self._data.current
        return None if entry is None else self.by_image.get(entry.image)

    @property
    def is_settled(self) -> bool:
        """Whether every mask has caught up with the threshold and the strokes."""
        return not (self.runner.busy or self._obeying.isActive())

    def add(self, result: Result, maps: Maps) -> Iterator[None]:
        """Keep a new `result` and show its `maps`, pausing after each layer that is added."""
        image = result.image
        is_shown = self._is_current(image) or image.unique_id in self.pinned
        if is_shown:
            yield from self._layers.add_gradually(result, maps, self._strokes_on(image))
        if image not in self._viewer().layers:
            return
        if result.model.stages is not self._models.required.stages:
            self._layers.hide(image)  # Live update replaced the model meanwhile
            return
        if is_shown:
            self._show(result, maps)
        else:
            self.remove_layers(image)
        self._keep(result, maps)
        self.follow_strokes()  # some may have been painted meanwhile

    def update(self, result: Result, maps: Maps) -> None:
        """Keep `result` and redraw its layers with its `maps`. Those that are hidden stay so."""
        image = result.image
        if image.unique_id in self._without_layers and self._is_current(image):
            self._show(result, maps)
        self._layers.update(image, maps)
        optional = {"classes", "uncertainty"} if self.shows_uncertainty else {"classes"}
        if "mask" in self._layers.of(image):
            for name in optional & maps.keys():
                is_new = name not in self._layers.of(image)
                self._layers.put(result.grid, name, maps[name], self._strokes_on(image))
                if is_new or self._models.is_live:
                    self._layers.of(image)[name].visible = image.visible
        self._keep(result, maps)

    def refresh(self) -> None:
        """Draw every mask again, with the present threshold, connecting and strokes."""
        self._is_redraw_due = True
        self._start_refreshing()

    def follow_strokes(self) -> None:
        """Shortly, make those masks again whose strokes have changed."""
        painted = {entry.image for entry in self._data.entries if entry.may_have_strokes}
        if any(image in painted or one.strokes_stamp for image, one in self.by_image.items()):
            self._obeying.start()

    def strokes_reader(self, result: Result) -> Callable[[Model], Example | None]:
        """`Entry.strokes_reader` for the image of `result`. Only the function returned can fail."""
        entry = self._data.entry_of(result.image)
        try:
            if entry is not None:
                return entry.strokes_reader(result.grid.axes, classes=self._settings.classes)
        except LinearsegError as error:
            return partial(_fail, error)
        return lambda _: None

    def forget_scores(self) -> None:
        """Drop every result's scores, whose labels may since have been taken away."""
        self.are_scores_stale = False
        self.by_image = {image: replace(one, scored=None) for image, one in self.by_image.items()}
        if self.runner.busy:
            self.refresh()

    def remove_layers(self, image: Layer | None) -> None:
        """Take the result layers of `image` away until `restore_layers`. An edited mask stays."""
        if image is not None and image.unique_id not in self.pinned:
            self._without_layers.add(image.unique_id)
            self._layers.keep_corrections(image)
            for name in MAP_NAMES:
                self._layers.remove(image, name)

    def restore_layers(self, image: Layer) -> None:
        """Bring back the layers that `remove_layers` took, once `image` is the current one."""
        if image.unique_id in self._without_layers:
            self.refresh()

    def set_uncertainty_shown(self, is_shown: bool) -> None:
        """Show or hide the layers that tint what the model is unsure of."""
        self.shows_uncertainty = is_shown
        for entry in self._data.entries:
            if (layer := self._layers.of(entry.image).get("uncertainty")) is not None:
                layer.visible = is_shown and entry.image.visible
        if is_shown:
            self.refresh()
        self.uncertainty_toggled.emit()

    def _labels_changed(self) -> None:
        # Once it has a head, Live update answers as soon itself.
        if not (self._models.is_live and self._models.is_learned_live):
            self.follow_strokes()

    def _start_refreshing(self) -> None:
        if self.by_image and self._viewer() is not None:
            self.runner.start_soon(self._refreshing)

    def _refreshing(self) -> Job[list[tuple[Result, Result, Maps]]]:
        before = [(result, self.strokes_reader(result)) for result in self.by_image.values()]
        model, with_uncertainty = self._models.required, self.shows_uncertainty
        redraws_all, self._is_redraw_due = self._is_redraw_due, False

        def work(progress: OnProgress) -> Iterator[list[tuple[Result, Result, Maps]]]:
            pairs = [(old, old.remade(model, read(model), progress)) for old, read in before]
            yield [
                (old, new, new.maps(with_uncertainty))
                for old, new in pairs
                if redraws_all or new is not old
            ]

        def receive(after: list[tuple[Result, Result, Maps]]) -> None:
            for old, new, maps in after:
                if self.by_image.get(old.image) is old:
                    self.update(new, maps)

        return Job("Thresholding", work, receive)

    def _keep(self, result: Result, maps: Maps) -> None:
        self.by_image[result.image] = result
        lacks_map = self.shows_uncertainty and "uncertainty" not in maps
        if lacks_map or not result.has_mask_settings_of(self._models.required):
            self.refresh()
        self.changed.emit()

    def _show(self, result: Result, maps: Maps) -> None:
        self._without_layers.discard(result.image.unique_id)
        self._layers.show(result, maps, self._strokes_on(result.image))
        if (entry := self._data.entry_of(result.image)) is not None:
            entry.uncover()

    def _is_current(self, image: Layer) -> bool:
        return self._data.current is not None and self._data.current.image is image

    def _strokes_on(self, image: Layer) -> Layer | None:
        """Results go under the strokes, so that what is painted can be seen."""
        entry = self._data.entry_of(image)
        return entry.labels if entry and entry.likely_kind() is Kind.SCRIBBLES else None

    def _model_replaced(self) -> None:
        self.by_image = {}
        for entry in self._data.entries:
            # Live update redraws the current image's result itself.
            if not (self._models.is_live and entry is self._data.current):
                self._layers.hide(entry.image)
        self.changed.emit()

    def _layer_edited(self, layer: Layer) -> None:
        """What was made of the layer's earlier pixels must not pass for current."""
        if self.by_image.pop(layer, None) is not None and not self._models.is_live:
            self._layers.hide(layer)
        for entry in self._data.entries:
            result = self.by_image.get(entry.image)
            self.are_scores_stale |= layer in entry.layers and bool(result and result.scored)
        self.changed.emit()

    def _layer_removed(self, event: Any) -> None:
        self.by_image.pop(event.value, None)
        self._layers.forget(event.value)
        self.changed.emit()


def _fail(error: LinearsegError, _model: Model) -> NoReturn:
    raise error
