"""Step 1: the images, and the labels, field of view and channel of each."""

from __future__ import annotations

from functools import partial

import numpy as np
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QLineEdit, QTreeWidgetItem, QWidget

from ...core.errors import LinearsegError
from ...core.image import Image
from ...core.labels import BACKGROUND, STRUCTURE
from .. import correction, files
from ..entries import Entry, Kind, Role
from ..layers import AXES, drawing_options, image_of, is_rgb, pick_brush, pixels_of, placement
from ..widgets.controls import Choice, advanced, button, form, row
from ..widgets.file_dialogs import ask_for_pictures
from ..widgets.table import Table
from .project_bar import ProjectBar
from .step import Step

KINDS = [
    ("tell from the values", None),
    ("truth: every line is marked", Kind.TRUTH),
    ("scribbles: a few strokes", Kind.SCRIBBLES),
]
ROLES = [("train on it", Role.TRAIN), ("hold it out for testing", Role.HELD_OUT)]
COLOURS = ("red", "green", "blue")


class DataStep(Step):
    title = "Data"

    def build(self) -> None:
        self.project = ProjectBar(self.session, self.run)
        self.open_images = button(
            "Open images…", self._open_images, "Keeps a TIFF's axes and pixel size."
        )
        self.open_labels = button(
            "Open labels…",
            partial(self._open_drawings, "labels"),
            "Truth or scribbles. One file goes to the selected image; several pair by name.",
        )
        self.open_mask = button(
            "Open…", partial(self._open_drawings, "mask"), "Open a field of view from a file."
        )
        self.table = Table(["Image", "Labels", "Mask", "Use"])
        self.table.currentItemChanged.connect(self._select)

        self.labels = Choice(partial(self._choose, "labels"), "The layer that marks the lines.")
        self.kind = Choice(
            self._set_kind,
            "In truth, 0 is background. In scribbles, 0 is unlabelled, 1 is structure and 2 is "
            "background.",
        )
        self.mask_choice = Choice(partial(self._choose, "mask"), "Pixels outside are ignored.")
        self.role = Choice(self._set_role, "Only a held-out image gives an honest score.")
        self.channel = Choice(
            self.session.set_channel, "Applies to all images. Green is best on fundus photographs."
        )
        self.axes = QLineEdit()
        self.axes.setToolTip("A letter for each axis: T time, Z depth, C channel, Y, X, S colour.")
        self.axes.editingFinished.connect(self._set_axes)
        self.new_scribbles = button(
            "New scribbles", self._new_scribbles, "Add a layer to paint on this image."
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

        self.details = QWidget()
        fields = {
            "Labels": row(self.labels, self.copy_result, stretch=0),
            "Field of view": row(self.mask_choice, self.open_mask, stretch=0),
            "Use": self.role,
            "Channel": self.channel,
        }
        self.details.setLayout(form(fields))
        self.column.addWidget(self.project)
        self.column.addLayout(row(self.open_images, self.open_labels))
        self.column.addWidget(self.table, 1)
        self.column.addLayout(row(self.new_scribbles, *self.brushes))
        self.column.addWidget(self.details)
        self.column.addWidget(advanced("data", {"Kind": self.kind, "Axes": self.axes}))

    def refresh(self) -> None:
        entry = self.session.data.current
        self.project.refresh()
        self._fill_table()
        self.copy_result.setEnabled(correction.current_mask(self.session) is not None)
        self.open_images.setEnabled(self.is_idle)
        for widget in (self.open_labels, self.new_scribbles, self.details, self.kind, self.axes):
            widget.setEnabled(self.is_idle and entry is not None)
        for brush in self.brushes:
            brush.setEnabled(entry is not None and isinstance(entry.labels, Labels))
        layers = [
            (layer.name, layer)
            for layer in self.session.data.candidates
            if entry is not None and layer is not entry.image
        ]
        self.labels.offer([("none", None), *layers], entry and entry.labels)
        self.mask_choice.offer([("whole image", None), *layers], entry and entry.mask)
        self.kind.offer(KINDS, entry and entry.kind)
        self.role.offer(ROLES, entry and entry.role)
        image = self._image()
        self.channel.offer([("all", None), *_channels(image)], self.session.channel)
        if not self.axes.hasFocus():
            self.axes.setText("" if image is None else image.axes)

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
                "no" if entry.mask is None else "yes",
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

    def _set_kind(self, kind: Kind | None) -> None:
        self.session.data.describe(self._entry, kind=kind, role=self._entry.role)

    def _set_role(self, role: Role) -> None:
        self.session.data.describe(self._entry, kind=self._entry.kind, role=role)

    def _set_axes(self) -> None:
        if self.session.data.current is None or not self.axes.isModified():
            return
        layer, axes = self._entry.image, self.axes.text().strip().upper()
        self.axes.setModified(False)
        try:
            named = Image(pixels_of(layer), axes, name=layer.name).axes if axes else ""
            if is_rgb(layer) and named and named[-1] not in "CS":
                raise LinearsegError(f"The last axis of {layer.name} holds colours: name it S.")
        except LinearsegError as error:
            self.session.say(str(error), is_problem=True)
        else:
            layer.metadata[AXES] = named
            self.session.say("")

    def _open_images(self) -> None:
        if paths := ask_for_pictures(self, "Open images"):
            self.run(partial(files.open_images, paths=paths))

    def _open_drawings(self, slot: str) -> None:
        if paths := ask_for_pictures(self, "Open labels" if slot == "labels" else "Open masks"):
            self.run(partial(files.open_drawings, paths=paths, slot=slot))

    def _new_scribbles(self) -> None:
        entry = self._entry
        try:
            image = image_of(entry.image)
        except LinearsegError as error:
            self.session.say(str(error), is_problem=True)
            return
        layer = Labels(
            np.zeros(image.grid_shape, np.uint8),
            **drawing_options(f"{image.name} scribbles", "scribbles"),
            **placement(entry.image, image.axes),
        )
        self.session.viewer.add_layer(layer)
        self.session.data.choose(entry, "labels", layer)
        self._brush(STRUCTURE)

    def _brush(self, value: int) -> None:
        layer = self._entry.labels
        assert isinstance(layer, Labels)
        self.session.viewer.layers.selection.active = layer
        is_truth = self._entry.likely_kind() is Kind.TRUTH
        pick_brush(layer, 0 if is_truth and value == BACKGROUND else value)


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
