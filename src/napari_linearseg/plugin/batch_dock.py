"""The "Batch segment" dock: the model on every open image."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QListWidget, QSizePolicy

from . import files, guidance, jobs
from .dock import Dock
from .steps.classifier import describe_model
from .widgets.controls import button, row, text_label
from .widgets.file_dialogs import MODEL, ask_to_open

if TYPE_CHECKING:
    from napari.components import ViewerModel


class BatchDock(Dock):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, guidance.next_batch_step)
        self.model = text_label()
        self.open_model = button("Open model…", self._open_model)
        self.images = QListWidget()
        self.images.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.images.setMinimumHeight(40)
        self.images.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        segment = self.action(
            "Segment open layers",
            jobs.segment_all,
            guidance.before_segmenting,
            "Find the lines in every image in this list.",
        )
        self.body.addWidget(self.model)
        self.body.addWidget(self.images, 1)
        self.body.addLayout(row(self.open_model, segment))
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        session = self.session
        self.model.setText(describe_model(session.model))
        self.open_model.setEnabled(not session.runner.busy)
        self.images.clear()
        for entry in session.data.entries:
            self.images.addItem(entry.image.name + " (done)" * (entry.image in session.results))

    def _open_model(self) -> None:
        if path := ask_to_open(self, MODEL):
            self.run(partial(files.open_model, path=path))
