"""Step 1: the images, and the labels, field of view and channel of each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from napari.layers import Labels, Layer
from qtpy.QtWidgets import QLineEdit, QTreeWidgetItem, QWidget

from ....core.data.drawings import BACKGROUND, HOW_TO_SAY, STRUCTURE
from ....core.data.image import Image
from ....core.data.units import HOW_TO_TYPE
from ....core.errors import LinearsegError
from ...jobs import correction, drawing_files, files
from ...layers import geometry
from ...layers.conversion import SCENE, STRUCTURE_VALUES, TRACING, TRACING_UNIT, file_of, image_of
from ...state import brushes, image_settings
from ...state.entries import Entry, Kind, Role
from ...widgets.controls import Choice, advanced, button, form, row
from ...widgets.file_dialogs import ask_for_pictures
from ...widgets.table import Table
from .project_bar import ProjectBar
from .step import Step

if TYPE_CHECKING:
    from ....io.images.reader import Scene

KINDS = [
    ("tell from the values", None),
    ("truth: every line is marked", Kind.TRUTH),
    ("scribbles: a few strokes", Kind.SCRIBBLES),
]
ROLES = [("train on it", Role.TRAIN), ("hold it out for testing", Role.HELD_OUT)]
FIND_HERE, FIND_IN_ALL = "find the lit disc", "find the lit disc of every image"
COLOURS = ("red", "green", "blue")


class DataStep(Step):
    title = "Data"

    def build(self) -> None:
        self.project = ProjectBar(self.session, self.run)
        self.open_images = button(
            "Open images…",
            self._open_images,
            "Keeps the axes, pixel size and place on a map.\n"
            "For an OME-Zarr, open the zarr.json or .zattrs inside it.",
        )
        self.open_labels = button(
            "Open labels…",
            partial(self._open_drawings, "labels"),
            "Truth, scribbles, or an SWC, ImageJ ROI or GeoJSON tracing.\n"
            "One file goes to the selected image; several pair by name.",
        )
        self.open_field = button(
            "Open…",
            partial(self._open_drawings, "field_of_view"),
            "Open a field of view from a file.",
        )
        self.table = Table(["Image", "Labels", "Mask", "Use"])
        self.table.currentItemChanged.connect(self._select)

        self.labels = Choice(partial(self._choose, "labels"), "The layer that marks the lines.")
        self.kind = Choice(
            self._set_kind,
            "In truth, 0 is background. In scribbles, 0 is unlabelled, 1 is structure and 2 is "
            "background.",
        )
        self.field_choice = Choice(self._choose_field, "Pixels outside are ignored.")
        self.role = Choice(self._set_role, "Only a held-out image gives an honest score.")
        self.channel = Choice(
            self.session.set_channel, "Applies to all images. Green is best on fundus photographs."
        )
        self.axes = self._text_field(
            lambda text: image_settings.name_axes(self._entry, text.upper()),
            "A letter for each axis: T time, Z depth, C channel, Y, X, S colour.",
        )
        self.pixel_size = self._text_field(
            self._set_pixel_size,
            f"{HOW_TO_TYPE}\nA 3D model needs the z step.",
        )
        self.pixel_size.setPlaceholderText("pixel size unknown")
        self.join = button(
            "Join channels",
            partial(self.session.attempt, partial(image_settings.join_channels, self.session)),
            "Make one image of the selected layers, or of those from the same file.",
        )
        self.new_scribbles = button(
            "New scribbles",
            partial(self.session.attempt, partial(brushes.new_scribbles, self.session)),
            "Add a layer to paint on this image.",
        )
        self.brushes = [
            button("Structure", partial(self._brush, STRUCTURE), "Paint along some lines."),
            button("Background", partial(self._brush, BACKGROUND), "Paint beside and between."),
        ]

        self.copy_result = button(
            "Copy result",
            partial(self.run, correction.copy_result),
            "After Segment: copy the result into new labels, to correct it and use it as truth.",
        )

        self.scene = Choice(self._choose_scenes, "This file holds several images. Choose one.")
        self.structure = self._text_field(
            lambda text: image_settings.set_structure(self._entry, text),
            f"Which values of the truth are structure: {HOW_TO_SAY}.",
        )
        self.structure.setPlaceholderText("tell from its look")
        self.tracing_unit = self._text_field(
            self._set_tracing_unit, "The unit of this image's SWC or GeoJSON: px, um, nm and so on."
        )
        self.tracing_unit.setPlaceholderText("tell from the file")
        self.details = QWidget()
        fields = {
            "Scene": self.scene,
            "Labels": row(self.labels, self.copy_result, stretch=0),
            "Field of view": row(self.field_choice, self.open_field, stretch=0),
            "Use": self.role,
            "Channel": row(self.channel, self.join, stretch=0),
            "Axes, pixel": row(self.axes, self.pixel_size, stretch=1),
        }
        self.axes.setMaximumWidth(7 * self.fontMetrics().horizontalAdvance("X"))
        self.fields = form(fields)
        self.details.setLayout(self.fields)
        self.column.addWidget(self.project)
        self.column.addLayout(row(self.open_images, self.open_labels))
        self.column.addWidget(self.table, 1)
        self.column.addLayout(row(self.new_scribbles, *self.brushes))
        self.column.addWidget(self.details)
        rare = {"Kind": self.kind, "Structure is": self.structure, "Tracing in": self.tracing_unit}
        self.column.addWidget(advanced("data", rare))

    def refresh(self) -> None:
        entry = self.session.data.current
        self.project.refresh()
        self._fill_table()
        self.copy_result.setEnabled(correction.current_mask(self.session) is not None)
        self.open_images.setEnabled(self.is_idle)
        for widget in (self.open_labels, self.new_scribbles, self.details, self.kind):
            widget.setEnabled(self.is_idle and entry is not None)
        for brush in self.brushes:
            brush.setEnabled(entry is not None and isinstance(entry.labels, Labels))
        layers = [
            (layer.name, layer)
            for layer in self.session.data.candidates
            if entry is not None and layer is not entry.image
        ]
        self.labels.offer([("none", None), *layers], entry and entry.labels)
        finding = [(text, text) for text in (FIND_HERE, FIND_IN_ALL)]
        self.field_choice.offer(
            [("whole image", None), *finding, *layers], entry and entry.field_of_view
        )
        self.join.setVisible(bool(image_settings.channel_layers(self.session)))
        self.kind.offer(KINDS, entry and entry.kind)
        self.role.offer(ROLES, entry and entry.role)
        self._show_scenes(entry)
        image, labels = self._image(), entry and entry.labels
        self.channel.offer([("all", None), *_channels(image)], self.session.channel)
        for field, text in (
            (self.axes, image and image.axes),
            (self.structure, labels and labels.metadata.get(STRUCTURE_VALUES)),
            (self.tracing_unit, entry and entry.image.metadata.get(TRACING_UNIT)),
            (self.pixel_size, image and geometry.describe_pixel_size(image)),
        ):
            if not (field.hasFocus() and field.isModified()):
                field.setText(text or "")

    @property
    def _entry(self) -> Entry:
        assert self.session.data.current is not None
        return self.session.data.current

    def _image(self) -> Image | None:
        entry = self.session.data.current
        try:
            return None if entry is None else image_of(entry.image)
        except LinearsegError:
            return None  # the cause is shown when a step is run

    def _fill_table(self) -> None:
        data = self.session.data
        rows: list[tuple[str, ...]] = [
            (
                entry.image.name,
                _describe_labels(entry),
                "no" if entry.field_of_view is None else "yes",
                str(entry.role),
            )
            for entry in data.entries
        ]
        self.table.show_rows(rows, data.entries.index(data.current) if data.current else -1)

    def _select(self, item: QTreeWidgetItem | None, _previous: object) -> None:
        if item is not None:
            entry = self.session.data.entries[self.table.indexOfTopLevelItem(item)]
            self.session.bring_forward(entry)

    def _choose(self, slot: str, layer: Layer | None) -> None:
        self.session.data.choose(self._entry, slot, layer)

    def _set_pixel_size(self, text: str) -> None:
        image_settings.set_pixel_size(self.session, self._entry, text)
        self._redraw_tracing()

    def _set_tracing_unit(self, text: str) -> None:
        self._entry.image.metadata[TRACING_UNIT] = text
        self._redraw_tracing()

    def _redraw_tracing(self) -> None:
        entry = self._entry
        if entry.labels is not None and TRACING in entry.labels.metadata:
            self.run(partial(drawing_files.redraw_tracing, entry=entry))

    def _show_scenes(self, entry: Entry | None) -> None:
        index = None if entry is None else entry.image.metadata.get(SCENE)
        path = file_of(entry.image) if entry is not None and index is not None else None
        scenes = _scenes_of(path) if path else ()
        options = [
            (scene.name.removeprefix(scene.path.name).strip(" []"), (scene,)) for scene in scenes
        ]
        self.scene.offer(
            [*options, ("open them all", scenes)], tuple(s for s in scenes if s.index == index)
        )
        self.fields.setRowVisible(self.scene, bool(scenes))

    def _choose_scenes(self, scenes: Sequence[Scene]) -> None:
        shown = {
            (file_of(e.image), e.image.metadata.get(SCENE)): e for e in self.session.data.entries
        }
        if missing := [scene for scene in scenes if (scene.path, scene.index) not in shown]:
            self.run(partial(files.open_scenes, scenes=missing))
        elif scenes:
            self.session.bring_forward(shown[scenes[0].path, scenes[0].index])

    def _set_kind(self, kind: Kind | None) -> None:
        self.session.data.describe(self._entry, kind=kind, role=self._entry.role)

    def _set_role(self, role: Role) -> None:
        self.session.data.describe(self._entry, kind=self._entry.kind, role=role)

    def _choose_field(self, choice: Layer | str | None) -> None:
        if isinstance(choice, str):
            entries = [self._entry] if choice == FIND_HERE else self.session.data.entries
            self.run(partial(drawing_files.find_fields_of_view, entries=entries))
        else:
            self._choose("field_of_view", choice)

    def _text_field(self, apply: Callable[[str], None], tip: str) -> QLineEdit:
        field = QLineEdit()
        field.setToolTip(tip)

        def finish() -> None:
            if self.session.data.current is not None and field.isModified():
                text = field.text().strip()
                field.setModified(False)
                self.session.say("")
                self.session.attempt(partial(apply, text))
                self.session.changed.emit()

        field.editingFinished.connect(finish)
        return field

    def _open_images(self) -> None:
        if paths := ask_for_pictures(self, "Open images"):
            self.run(partial(files.open_images, paths=paths))

    def _open_drawings(self, slot: str) -> None:
        if paths := ask_for_pictures(self, "Open labels" if slot == "labels" else "Open masks"):
            self.run(partial(drawing_files.open_drawings, paths=paths, slot=slot))

    def _brush(self, value: int) -> None:
        self.session.attempt(partial(brushes.take_brush, self.session, value))


@lru_cache(16)
def _scenes_of(path: Path) -> tuple[Scene, ...]:
    from ....io.images.reader import list_scenes

    return tuple(list_scenes([path]))


def _describe_labels(entry: Entry) -> str:
    if entry.labels is None:
        return "paths" if entry.has_labels else "none"
    return str(entry.likely_kind() or "labels")


def _channels(image: Image | None) -> list[tuple[str, int]]:
    if image is None or image.length("CS") == 1:
        return []
    if image.length("S") >= len(COLOURS):
        return [(f"{index} ({colour})", index) for index, colour in enumerate(COLOURS)]
    return [(str(index), index) for index in range(image.length("C"))]
