"""The "Batch segment" dock: the model on a folder of files, or on every open image."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.components import ViewerModel
from qtpy.QtWidgets import QCheckBox, QSpinBox, QVBoxLayout, QWidget

from ...core.data.units import PixelSize
from ...core.errors import require
from ...core.measuring.settings import MeasureSettings
from ..jobs import files, segmenting
from ..jobs.folder_batch import Row, edits_by_file, segment_folder
from ..state.runner import Job
from ..state.session import Session
from ..widgets.controls import advanced, row, scrolling, text_label
from ..widgets.file_dialogs import MODEL, FolderField, file_button
from ..widgets.measure_fields import MeasureFields
from ..widgets.table import Table
from . import hints
from .connect_box import ConnectBox
from .dock import Dock
from .steps.classifier import describe_model

if TYPE_CHECKING:
    from ...workflows.batch.batch import Batch


class BatchDock(Dock):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, hints.next_batch_step)
        self.model = text_label()
        self.open_model = file_button("Open", MODEL, self.run, files.open_model)
        self.images = FolderField("Folder of images", "Images…", "folder of images")
        self.results = FolderField("Folder for the results", "Results…", "folder for the results")
        self.images.text.textChanged.connect(self._propose_results)
        self.finds_field = QCheckBox("Find the lit disc")
        self.finds_field.setToolTip("Leave out the dark surround of each fundus photograph.")
        self.with_probability = QCheckBox("Save probabilities")
        self.with_probability.setToolTip("Write a probability map beside each mask.")
        self.connect_pieces = ConnectBox(self.session)
        self.with_measures = QCheckBox("Measure the masks")
        self.with_measures.setToolTip("Write lengths and widths to summary.csv and branches.csv.")
        self.with_centrelines = QCheckBox("Save centrelines")
        self.with_centrelines.setToolTip("When measuring, write each image's as SWC and GeoJSON.")
        self.measuring = MeasureFields("as each file says")
        for field in (self.with_centrelines, *self.measuring.numbers.values()):
            field.setEnabled(False)
            self.with_measures.toggled.connect(field.setEnabled)
        self.overwrite = QCheckBox("replace them")
        self.overwrite.setToolTip("Otherwise a mask that someone has edited is kept as it is.")
        self.channel = QSpinBox()
        self.channel.setRange(-1, 99)
        self.channel.setValue(-1)
        self.channel.setSpecialValueText("as trained")
        self.channel.setToolTip("The channel to read in each file, counted from 0.")
        self.table = Table(["File", "Status", "Training set"])
        self.table.setSelectionMode(Table.SelectionMode.NoSelection)
        folder = self.action(
            "Segment folder",
            self._segment_folder,
            hints.before_batch,
            "Write a mask for each image, and batch.csv. Files that this model has finished "
            "are skipped.",
        )
        layers = self.action(
            "Segment open layers",
            segmenting.segment_all,
            hints.before_segmenting,
            "Find the lines in every image that is open in the viewer.",
        )
        self.settings = QWidget()
        settings = QVBoxLayout(self.settings)
        settings.setContentsMargins(0, 0, 0, 0)
        settings.addLayout(row(self.model, self.open_model, stretch=0))
        settings.addWidget(self.images)
        settings.addWidget(self.results)
        settings.addLayout(row(self.finds_field, self.with_probability, self.connect_pieces))
        settings.addLayout(row(self.with_measures, self.with_centrelines))
        fields = {"Channel": self.channel, **self.measuring.rows, "Edited masks": self.overwrite}
        settings.addWidget(advanced("files and clean-up", fields))
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.settings)
        column.addWidget(self.table, 1)
        self.body.addWidget(scrolling(page), 1)
        self.body.addLayout(row(folder, layers))
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        self.model.setText(describe_model(self.session.model))
        self.settings.setEnabled(not self.session.runner.busy)

    def _propose_results(self) -> None:
        proposal = self._proposal()
        self.results.text.setPlaceholderText(str(proposal or "folder for the results"))

    def _proposal(self) -> Path | None:
        images = self.images.path and self.images.path.absolute()
        return images.with_name(f"{images.name}_results") if images and images.name else None

    def _segment_folder(self, session: Session) -> Job[Any]:
        images, results = self.images.path, self.results.path or self._proposal()
        require(images and results, "Choose the folder of images and the folder for the results.")
        model, axes = session.current_model, self.measuring.axes.text().strip().upper()
        size = PixelSize.parse(self.measuring.pixel_size.text())
        field = "auto" if self.finds_field.isChecked() else None
        channel = None if self.channel.value() < 0 else self.channel.value()
        overwrite, is_connected = self.overwrite.isChecked(), session.is_connected
        noted = edits_by_file(session)
        formats = [self.with_centrelines.isChecked()] * 2
        measuring = MeasureSettings(self.measuring.clean_up, *formats)
        options = (
            self.with_probability.isChecked(),
            measuring if self.with_measures.isChecked() else None,
        )

        def make_batch() -> Batch:
            from ...io.finding import find_sources
            from ...io.sources import Reading
            from ...workflows.batch.batch import Batch, BatchSettings

            assert images is not None and results is not None
            sources = find_sources(images, Reading(axes or None, size), field_of_view=field)
            settings = BatchSettings(channel, *options, None, overwrite, is_connected, noted)
            return Batch(model, sources, results, settings)

        self.table.show_rows([])
        return segment_folder(session, make_batch, self._show_rows)

    def _show_rows(self, rows: list[Row]) -> None:
        # A file may end after the dock has been closed and deleted.
        with suppress(RuntimeError):
            self.table.show_rows(rows)
