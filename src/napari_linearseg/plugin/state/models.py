"""The current model, and what it was trained on."""

from dataclasses import replace
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from ...core.model.model import Model
from ...core.model.starter import adjusted, starter_model
from ...core.presets import StarterSettings, flattened
from ..layers.conversion import IS_SIZE_TYPED, in_file_order
from .settings import Settings
from .training_list import TrainingList

# A head's origin has the controls of its starter under this prefix.
_STARTER = "starter."


class Models(QObject):
    """The `current` model, and the `training_ids` of the image layers that it was trained on.

    `previous` holds both for a trained model while the starter has taken its place. `is_live` is
    whether Live update is on, and `are_labels_newer` whether labels have changed since training.
    `starter` is the last one that the user had, whose controls strokes build on.
    `first_connects` is whether the first model is to connect, if that was set before there was one.
    """

    replaced = Signal()
    # The threshold, or whether to connect.
    mask_settings_changed = Signal()
    live_toggled = Signal()
    starter_changed = Signal()

    def __init__(self, data: TrainingList, settings: Settings) -> None:
        super().__init__()
        self._data = data
        self._settings = settings
        self.current: Model | None = None
        self.starter: Model | None = None
        self.first_connects: bool | None = None
        self.training_ids: frozenset[Any] = frozenset()
        self.previous: tuple[Model, frozenset[Any]] | None = None
        self.is_live = False
        self.are_labels_newer = False
        self._is_from_live = False
        data.edited.connect(self._layer_edited)
        settings.classes_changed.connect(self._classes_changed)

    @property
    def required(self) -> Model:
        """The current model, for jobs whose button is off while there is none."""
        assert self.current is not None
        return self.current

    @property
    def is_learned_live(self) -> bool:
        """Whether the current model is one that Live update learned from labels."""
        return self._is_from_live and not self.required.is_starter

    def set_starter(self, starter: Model) -> None:
        """Have Live update and Train build on this `starter`, whichever model is current."""
        self.starter = starter
        self.starter_changed.emit()

    def set_model(
        self, model: Model, training_ids: frozenset[Any] = frozenset(), *, is_live: bool = False
    ) -> None:
        """Make `model` current. Unless Live update made it (`is_live`), that is turned off."""
        images = [e.image for e in self._data.entries if e.image.unique_id in training_ids]
        if (axes := in_file_order(model.layout.axes, images)) != model.layout.axes:
            model = replace(model, layout=replace(model.layout, axes=axes))
        if any(IS_SIZE_TYPED in image.metadata for image in images):
            model = model.with_stated_spacing()
        if self.first_connects is not None:
            model = model.with_mask_settings(None, self.first_connects)
            self.first_connects = None
        if not is_live:
            self.set_live(False)  # or the next stroke would replace this model
        was_trained = self.current and not (self.current.is_starter or self._is_from_live)
        if not (model.is_starter or is_live):
            self.previous = None
        elif model.is_starter and was_trained:
            self.previous = self.required, self.training_ids
        self._settings.set_classes(model.classes or self._settings.classes)
        self._is_from_live = is_live
        self.are_labels_newer &= model.is_starter
        self.current = model
        if model.is_starter:
            self.starter = model.with_mask_settings(_own_threshold(model))
        elif has_head(model) and not is_live:
            self.starter = _starter_of(model)
        self.training_ids = training_ids
        self.replaced.emit()

    def set_mask_settings(
        self, threshold: float | None = None, connect: bool | None = None
    ) -> None:
        """Change the current model's threshold, or whether it connects. None keeps its own."""
        if self.current is not None:
            self.current = self.current.with_mask_settings(threshold, connect)
            self.mask_settings_changed.emit()
        elif connect is not None:
            self.first_connects = connect

    def set_live(self, is_live: bool) -> None:
        """Turn Live update on or off."""
        if is_live != self.is_live:
            self.is_live = is_live
            self.live_toggled.emit()

    def _layer_edited(self, layer: Layer) -> None:
        self.are_labels_newer |= any(layer is entry.labels for entry in self._data.training)

    def _classes_changed(self) -> None:
        self.are_labels_newer |= self.current is not None


def has_head(model: Model) -> bool:
    """Whether `model` is of the kind that Live update learns."""
    return model.stages[0].kind == "head"


def as_seen(model: Model, current: Model | None, starter: Model | None) -> Model:
    """A starter or a head, with what the user chose while looking at the `current` model.

    That is whether to connect, and the threshold if it was moved. A head also records the controls
    of its `starter`, so that painting can go on with them once it is opened again.
    """
    if starter and starter.starter_settings != StarterSettings() and not model.is_starter:
        settings = model.origin.settings | flattened(starter.starter_settings, _STARTER)
        model = replace(model, origin=replace(model.origin, settings=settings))
    if current is None:
        return model
    is_moved = _own_threshold(current) not in (None, current.threshold)
    return model.with_mask_settings(current.threshold if is_moved else None, current.connects)


def _own_threshold(model: Model) -> float | None:
    """The threshold that a starter or a head came with, or None for any other model."""
    if model.is_starter:
        return starter_model().threshold
    threshold = model.origin.settings.get("corrections.threshold")
    return threshold if has_head(model) and isinstance(threshold, float) else None


def _starter_of(head: Model) -> Model:
    names = vars(StarterSettings())
    controls: dict[str, Any] = {name: head.origin.settings.get(_STARTER + name) for name in names}
    return adjusted(starter_model(), **controls)
