"""The list of entries, kept in step with the viewer's layers."""

from collections.abc import Callable, Container
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QObject, Signal

from ...core.guesses import guesses_heard
from ..layers.conversion import PURPOSE, VIEW, file_of, glance, is_unplaced, lies_over
from ..layers.geometry import lay_over, read_file_facts
from ..layers.later import single_shot
from .assignment import pair, purpose_of
from .entries import Entry, Kind, Role

# napari's brush of 10 pixels is wider than most lines.
SCRIBBLE_BRUSH_PIXELS = 3


class TrainingList(QObject):
    """An entry for every open image that is not in `results`.

    `current` is the entry that the dock shows and segments. It follows the selected layer.
    """

    changed = Signal()
    # With a layer whose pixels were painted on or replaced.
    edited = Signal(object)
    # Labels or paths may have changed, by undo too. It can come just before the change.
    repainted = Signal()
    # With a list of sentences.
    guessed = Signal(object)

    def __init__(self, viewer: Callable[[], ViewerModel], results: Container[Layer]) -> None:
        super().__init__()
        self._viewer, self._results = viewer, results
        self.entries: list[Entry] = []
        self.current: Entry | None = None
        # What each of the `candidates` looked like when it was last changed as a whole.
        self.purposes: dict[Layer, str] = {}
        self._started_blank: set[Layer] = set()
        self._set_aside: set[Layer] = set()
        # The ids of the labels of held-out images, which stay held out wherever they go.
        self._held_out: set[Any] = set()
        self._had_several = False
        self._described: set[Any] = set()
        # Later, since a layer cannot be changed while napari is announcing it.
        self._fitting = single_shot(self, self.follow_files)
        self._slicing = single_shot(self, self._slice_again)
        viewer().dims.events.units.connect(self._note_units)
        layers = viewer().layers
        for event in (layers.events.inserted, layers.events.removed):
            event.connect(self._pair)
        layers.selection.events.active.connect(self._follow_selection)
        layers.selection.events.changed.connect(self._note_selection)
        self._pair()

    @property
    def candidates(self) -> list[Layer]:
        """The layers that can be chosen as labels or as a mask."""
        return list(self.purposes)

    @property
    def training(self) -> list[Entry]:
        """The entries that are not held out, with or without labels."""
        return [entry for entry in self.entries if entry.role is Role.TRAIN]

    @property
    def labelled(self) -> list[Entry]:
        """The entries that have labels, held out or not."""
        return [entry for entry in self.entries if entry.has_labels]

    def entry_of(self, image: Layer | None) -> Entry | None:
        """The entry whose image is that layer, if it has one."""
        return next((entry for entry in self.entries if entry.image is image), None)

    def select(self, entry: Entry) -> None:
        """Make `entry` the current one."""
        self.current = entry
        self.changed.emit()

    def choose(self, entry: Entry, slot: str, layer: Layer | None) -> None:
        """Make `layer` the entry's "labels" or "field_of_view", whatever pairing would propose."""
        if (replaced := getattr(entry, slot)) is not None:
            self._set_aside.add(replaced)
        setattr(entry, slot, layer)
        entry.chosen.add(slot)
        if slot == "labels":
            entry.kind = None
        self.current = entry
        self._pair()

    def add_aside(self, layer: Layer) -> None:
        """Add a drawing to the viewer that belongs to no image."""
        self._viewer().add_layer(layer)
        self._set_aside.add(layer)
        for entry in list(self.entries):
            for slot in ("labels", "field_of_view"):
                if getattr(entry, slot) is layer:
                    self.choose(entry, slot, None)

    def describe(self, entry: Entry, *, kind: Kind | None, role: Role) -> None:
        """Set what the entry's labels are, and whether they are trained on or held out."""
        entry.kind, entry.role = kind, role
        if role is Role.TRAIN and entry.labels is not None:
            self._held_out.discard(entry.labels.unique_id)
        self._keep_held_out()
        self.changed.emit()

    def follow_files(self) -> None:
        """Correct what napari's own reader opened, and lay drawings from files over images."""
        for layer in [layer for layer in self.purposes if layer.unique_id not in self._described]:
            self._described.add(layer.unique_id)
            was_unplaced = is_unplaced(layer)
            with guesses_heard() as guesses:
                corrected = read_file_facts(layer, self.entry_of(layer) is not None)
            if guesses:
                self.guessed.emit(guesses)
            if corrected is not layer:
                layers = self._viewer().layers
                index, name = layers.index(layer), layer.name
                layers.remove(layer)
                corrected.name = name
                layers.insert(index, corrected)
            # napari aimed the camera at the image as it was without its pixel size.
            if (
                was_unplaced
                and not is_unplaced(corrected)
                and self.current
                and corrected is self.current.image
            ):
                self._viewer().fit_to_view()
            if layer.source.path:
                self.changed.emit()
        for entry in self.entries:
            for layer in entry.layers[1:]:
                if file_of(layer) and is_unplaced(layer) and not lies_over(layer, entry.image):
                    lay_over(layer, entry.image)

    def _note_units(self, _event: Any) -> None:
        self._slicing.start()

    def _slice_again(self) -> None:
        """When the viewer's units change, napari finds a stack's plane by the old ones."""
        if (viewer := self._viewer()) is not None:
            for layer in viewer.layers:
                if layer.ndim > 2:
                    layer.events.reload(layer=layer)  # hands it the units, but reads no pixels
                    layer.refresh()

    def _pair(self, event: Any = None) -> None:
        if event is not None and event.type == "inserted" and event.value in self._results:
            return
        layers = [
            layer
            for layer in self._viewer().layers
            if isinstance(layer, Image | Labels)
            and layer not in self._results
            and layer.metadata.get(PURPOSE) != VIEW
        ]
        for layer in layers:
            if layer not in self.purposes:
                self._watch(layer)
        self.purposes = {layer: self.purposes[layer] for layer in layers}
        for entry in self.entries:
            if entry.image not in self.purposes:
                # Its labels must not pass to whichever image is left.
                self._set_aside.update(entry.layers)
        self._set_aside &= set(layers)
        self._started_blank &= set(layers)
        self.entries = pair(self.purposes, self.entries, self._set_aside)
        self._keep_held_out()
        if self.current not in self.entries:
            self.current = next(iter(self.labelled or self.entries), None)
        if not self._fitting.isActive():
            self._fitting.start()
        self.changed.emit()

    def _keep_held_out(self) -> None:
        """Only the user's own choice, in `describe`, makes held-out labels training labels."""
        for entry in self.entries:
            if entry.labels is None:
                continue
            if entry.role is Role.HELD_OUT:
                self._held_out.add(entry.labels.unique_id)
            elif entry.labels.unique_id in self._held_out:
                entry.role = Role.HELD_OUT
                self.guessed.emit([f"{entry.image.name} is held out, because its labels were."])

    def _watch(self, layer: Layer) -> None:
        self.purposes[layer] = purpose_of(layer)
        layer.events.name.connect(self._look_again)
        layer.events.data.connect(self._look_again)
        if isinstance(layer, Labels):
            layer.events.paint.connect(self._note_stroke)
            # Undo and redo announce themselves only with `set_data`.
            for event in (layer.events.paint, layer.events.set_data, layer.events.data):
                event.connect(self._note_repaint)
            if layer.metadata.get(PURPOSE) == Kind.SCRIBBLES:
                layer.brush_size = SCRIBBLE_BRUSH_PIXELS
            sample = glance(layer)
            if sample is not None and not sample.any():
                self._started_blank.add(layer)

    def _look_again(self, event: Any) -> None:
        layer = event.source
        if event.type == "data":
            self._started_blank.discard(layer)
            self.edited.emit(layer)
        if layer in self.purposes:
            self.purposes[layer] = purpose_of(layer)
            self._pair()

    def _note_stroke(self, event: Any) -> None:
        # By their values alone, strokes of one class would pass for truth.
        if event.source in self._started_blank:
            event.source.metadata.setdefault(PURPOSE, Kind.SCRIBBLES.value)
        self.edited.emit(event.source)

    def _note_repaint(self, event: Any) -> None:
        if any(event.source is entry.labels for entry in self.entries):
            self.repainted.emit()

    def _note_selection(self, _event: Any = None) -> None:
        # Several selected images can be joined as channels.
        has_several = len(self._viewer().layers.selection) > 1
        if has_several or self._had_several:
            self.changed.emit()
        self._had_several = has_several

    def _follow_selection(self, _event: Any = None) -> None:
        active = self._viewer().layers.selection.active
        owners = [entry for entry in self.entries if active in entry.layers]
        if owners and self.current not in owners:
            self.select(owners[0])
