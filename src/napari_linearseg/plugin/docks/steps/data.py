"""The page of images, with the labels and the field of view of each."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

from napari.layers import Layer
from qtpy.QtWidgets import QTreeWidgetItem, QWidget

from ....core.data.drawings import HOW_TO_SAY
from ....io.images.reader import Scene, list_scenes
from ...actions import brushes, image_settings
from ...jobs import correction, drawing_files, files, segmenting
from ...layers.conversion import SCENE, STRUCTURE_VALUES, TRACING_UNIT, file_of
from ...live.update import LiveUpdate
from ...state.entries import Entry, Kind, Role
from ...widgets.controls import Choice, advanced, button, form, row
from ...widgets.file_dialogs import ask_for_pictures
from ...widgets.table import Table
from .project_bar import ProjectBar
from .step import Step

KINDS = [
    ("tell from the values", None),
    ("ground truth: all is marked", Kind.TRUTH),
    ("scribbles: a few strokes", Kind.SCRIBBLES),
]
ROLES = [("train on it", Role.TRAIN), ("hold it out for testing", Role.HELD_OUT)]
FIND_HERE, FIND_IN_ALL = "leave out the dark surround", "leave it out in every image"
KEEP_IN_ALL = "keep it in every image"


class DataStep(Step):
    """The Images tab: a row for each image, and the labels and settings of the current one."""

    title = "Images"

    def build(self) -> None:
        self.project = ProjectBar(self.session, self.run)
        self.open_labels = button(
            "Open labels…",
            partial(self._open_drawings, "labels"),
            "Ground truth, scribbles, or an SWC, ImageJ ROI or GeoJSON tracing.\n"
            "One file goes to the selected image; several pair by name.",
        )
        self.open_field = button(
            "Open…",
            partial(self._open_drawings, "field_of_view"),
            "Open a field of view from a file.",
        )
        self.table = Table(["Image", "Labels", "Field of view", "Use"])
        self.table.currentItemChanged.connect(self._select)

        self.labels = Choice(partial(self._choose, "labels"), "The layer that marks the lines.")
        self.kind = Choice(
            self._set_kind,
            "In ground truth, 0 is background. In scribbles, 0 is unlabelled, 1 is structure "
            "and 2 is background.",
        )
        self.field_choice = Choice(
            self._choose_field,
            "Pixels outside are ignored. Automatic is the whole image, or its lit disc.",
        )
        self.role = Choice(self._set_role, "Only a held-out image gives an honest score.")
        self.axes = self.text_field(
            lambda text: image_settings.name_axes(self.entry, text.upper()),
            "A letter for each axis: T time, Z depth, C channel or colour, Y and X.",
        )
        self.new_scribbles = button(
            "New scribbles",
            self.attempt(brushes.new_scribbles),
            "Add a layer to paint on this image.",
        )
        self.copy_result = button(
            "Copy result",
            partial(self.run, correction.copy_result),
            "After Segment: copy the result into new labels, to correct it as ground truth.",
        )

        self.scene = Choice(self._choose_scenes, "This file holds several images. Choose one.")
        self.structure = self.text_field(
            lambda text: image_settings.set_structure(self.entry, text),
            f"Which values of the truth are structure: {HOW_TO_SAY}.",
        )
        self.structure.setPlaceholderText("tell from its look")
        self.tracing_unit = self.text_field(
            self._set_tracing_unit, "The unit of this image's SWC or GeoJSON: px, um, nm and so on."
        )
        self.tracing_unit.setPlaceholderText("tell from the file")
        self.details = QWidget()
        fields = {
            "Scene": self.scene,
            "Labels": row(self.labels, self.copy_result, stretch=0),
            "Field of view": row(self.field_choice, self.open_field, stretch=0),
            "Use": self.role,
            "Axes": self.axes,
        }
        self.fields = form(fields)
        self.details.setLayout(self.fields)
        self.column.addWidget(self.project)
        self.column.addLayout(row(self.open_labels, self.new_scribbles))
        self.column.addWidget(self.table, 1)
        self.column.addWidget(self.details)
        rare = {"Kind": self.kind, "Structure is": self.structure, "Tracing in": self.tracing_unit}
        self.column.addWidget(advanced("data", rare))
        self.listen(self.session.results.changed, LiveUpdate.of(self.session).changed)

    def refresh(self) -> None:
        entry = self.session.data.current
        self._fill_table()
        self.copy_result.setEnabled(correction.current_mask(self.session) is not None)
        for widget in (self.open_labels, self.new_scribbles, self.details, self.kind):
            widget.setEnabled(self.is_idle and entry is not None)
        layers = [
            (layer.name, layer)
            for layer in self.session.data.candidates
            if entry is not None and layer is not entry.image
        ]
        self.labels.offer([("none", None), *layers], entry and entry.labels)
        finding = [(text, text) for text in (FIND_HERE, FIND_IN_ALL, KEEP_IN_ALL)]
        self.field_choice.offer(
            [("automatic", None), *finding, *layers], entry and entry.field_of_view
        )
        self.kind.offer(KINDS, entry and entry.kind)
        self.role.offer(ROLES, entry and entry.role)
        self._show_scenes(entry)
        image, labels = self.image, entry and entry.labels
        # A plain picture's axes leave no doubt.
        self.fields.setRowVisible(self.axes, entry is not None and entry.image.ndim > 2)
        self.show_text(self.axes, image and image.axes.replace("S", "C"))
        self.show_text(self.structure, labels and labels.metadata.get(STRUCTURE_VALUES))
        self.show_text(self.tracing_unit, entry and entry.image.metadata.get(TRACING_UNIT))

    def _fill_table(self) -> None:
        data = self.session.data
        rows: list[tuple[str, ...]] = []
        for entry in data.entries:
            field = "all" if entry.field_of_view is None else "part"
            rows.append((entry.image.name, _describe_labels(entry), field, str(entry.role)))
        self.table.show_rows(rows, data.entries.index(data.current) if data.current else -1)

    def _select(self, item: QTreeWidgetItem | None, _previous: object) -> None:
        if item is not None:
            entry = self.session.data.entries[self.table.indexOfTopLevelItem(item)]
            segmenting.turn_to(self.session, entry, self.run)

    def _choose(self, slot: str, layer: Layer | None) -> None:
        self.session.data.choose(self.entry, slot, layer)

    def _set_tracing_unit(self, text: str) -> None:
        self.entry.image.metadata[TRACING_UNIT] = text
        if traced := drawing_files.with_tracings([self.entry]):
            self.run(partial(drawing_files.redraw_tracings, entries=traced))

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
            segmenting.turn_to(self.session, shown[scenes[0].path, scenes[0].index], self.run)

    def _set_kind(self, kind: Kind | None) -> None:
        self.session.data.describe(self.entry, kind=kind, role=self.entry.role)

    def _set_role(self, role: Role) -> None:
        self.session.data.describe(self.entry, kind=self.entry.kind, role=role)

    def _choose_field(self, choice: Layer | str | None) -> None:
        if isinstance(choice, str):
            entries = [self.entry] if choice == FIND_HERE else self.session.data.entries
            find, is_whole = drawing_files.find_fields_of_view, choice == KEEP_IN_ALL
            self.run(partial(find, entries=entries, is_whole=is_whole))
        else:
            self._choose("field_of_view", choice)

    def _open_drawings(self, slot: str) -> None:
        title = "Open labels" if slot == "labels" else "Open fields of view"
        if paths := ask_for_pictures(self, title):
            self.run(partial(drawing_files.open_drawings, paths=paths, slot=slot))


@lru_cache(16)
def _scenes_of(path: Path) -> tuple[Scene, ...]:
    return tuple(list_scenes([path]))


def _describe_labels(entry: Entry) -> str:
    if entry.labels is None:
        return "paths" if entry.has_labels else "none"
    return str(entry.likely_kind() or "labels").replace("truth", "ground truth")
