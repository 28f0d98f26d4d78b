"""The "Measure" dock: length, width and branching of one mask layer."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.layers import Layer
from qtpy.QtWidgets import QFileDialog, QTabWidget

from ..branch_plots import draw_histogram, heading_of
from .dock import Dock
from .measuring import Measured, Measuring
from .runner import Job
from .session import Session
from .widgets.column_table import ColumnTable
from .widgets.controls import Choice, advanced, button, form, row, text_label
from .widgets.measure_fields import MeasureFields
from .widgets.plot_view import PlotView

if TYPE_CHECKING:
    from napari.components import ViewerModel

NO_MASK = "Segment an image in the Segment lines dock, or open a mask."
_FIRST_COLUMNS = ("branch", "length", "mean_width")


class MeasureDock(Dock):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, _next_step)
        self.measuring = Measuring.of(self.session)
        self._chosen: Layer | None = None
        self._shown: Measured | None = None
        self._plotted: object = None
        self.mask_choice = Choice(self._choose, "The mask or drawing to measure.")
        self.settings = MeasureFields("as the layer says")
        self.summary = text_label()
        self.colour = Choice(self.measuring.colour_by, "The column that colours the centrelines.")
        self.table = ColumnTable()
        self.table.setToolTip("Click a row to go to its branch, and a heading to sort.")
        self.table.picked.connect(self.measuring.centre)
        self.histogram = PlotView("The column that colours the centrelines.", 90)
        self.views = QTabWidget()
        self.views.addTab(self.table, "Branches")
        self.views.addTab(self.histogram, "Histogram")
        measure = self.action(
            "Measure", self._measure, _before_measuring, "Find the centrelines, and measure them."
        )
        self.export = button(
            "Export…", self._export, "Save the tables as CSV and the lines as SWC and GeoJSON."
        )
        self.body.addLayout(form({"Mask": self.mask_choice}))
        self.body.addWidget(advanced("size and clean-up", self.settings.rows))
        self.body.addLayout(row(measure, self.export))
        self.body.addWidget(self.summary)
        self.body.addLayout(form({"Colour by": self.colour}))
        self.body.addWidget(self.views, 1)
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        measured, column = self.measuring.measured, self.measuring.column
        masks = self.measuring.masks()
        self.mask_choice.offer([(layer.name, layer) for layer in masks], self._chosen)
        self.export.setEnabled(measured is not None and not self.session.runner.busy)
        self.colour.setEnabled(measured is not None)
        if measured is None:
            return
        columns, unit = measured.map.columns, measured.map.found[0].unit
        column = column if column in columns else "mean_width"
        self.colour.offer([(heading_of(name, unit), name) for name in columns], column)
        if measured is not self._shown:
            self._shown = measured
            self.summary.setText(_describe(measured))
            names = dict.fromkeys([*_FIRST_COLUMNS, *columns])
            self.table.show_columns({heading_of(name, unit): columns[name] for name in names})
        if self._plotted != (measured, column):
            self._plotted = measured, column
            draw = partial(draw_histogram, column=column, values=columns[column], unit=unit)
            self.histogram.show_plot(draw)

    def _choose(self, layer: Layer) -> None:
        self._chosen = layer

    def _measure(self, _session: Session) -> Job[Any]:
        masks = self.measuring.masks()
        layer = self._chosen if self._chosen in masks else masks[0]
        return self.measuring.measure(layer, self.settings.clean_up, self.settings.spacing)

    def _export(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Folder for the measurements"):
            self.run(lambda _: self.measuring.export(Path(name), swc=True, geojson=True))


def _before_measuring(session: Session) -> str:
    return "" if Measuring.of(session).masks() else NO_MASK


def _next_step(session: Session) -> str:
    if Measuring.of(session).measured is not None:
        return "Click a row to see its branch, or Export the tables."
    return _before_measuring(session) or "Choose a mask, and click Measure."


def _describe(measured: Measured) -> str:
    first, count = measured.map.found[0], len(measured.map.found)
    figures = first.summary
    if not figures["branches"] and count == 1:
        return "The mask is empty."
    return (
        f"At the first of {count} time points:\n"
        * (count > 1)
        + "Total length {total_length:,.1f} {unit}, mean width {mean_width:.3g} {unit}\n"
        "Junctions: {junctions}, ends: {end_points}, loops: {loops}, pieces: {components}\n"
        "Fills {fraction:.1%} of the field of view"
    ).format(**figures, unit=first.unit)
