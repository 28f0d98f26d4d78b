"""The tables and plots of the last measurement, each on a tab that is there when it applies."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtWidgets import QTabWidget

from ...core.errors import LinearsegError
from ...core.measuring.settings import ANALYSES
from ...workflows.plots.branch_plots import draw_histogram, draw_sholl, heading_of
from ..widgets.column_table import ColumnTable
from ..widgets.plot_view import PlotView
from .measuring import Measuring

if TYPE_CHECKING:
    from ...workflows.measuring.branch_map import BranchMap

_FIRST_COLUMNS = ("time", "branch", "length", "mean_width")


class MeasureViews(QTabWidget):
    """The tabs of branches, histogram, cells, Sholl profiles, classes or regions, and analyses."""

    def __init__(self, measuring: Measuring) -> None:
        super().__init__()
        self._measuring = measuring
        self._shown: object = None
        self._filled: object = None
        self.table, self.cells, self.parts = ColumnTable(), ColumnTable(), ColumnTable()
        self.table.setToolTip("Click a row to go to its branch, and a heading to sort.")
        self.table.picked.connect(measuring.centre)
        self.histogram = PlotView("The column that colours the centrelines.", 70)
        self.sholl = PlotView("How often each cell's branches cross circles about its centre.", 70)
        self.setStyleSheet("QTabBar::tab { padding: 3px 6px; min-width: 0px }")
        titles = "Branches", "Histogram", "Cells", "Sholl", "Parts"
        pages = self.table, self.histogram, self.cells, self.sholl, self.parts
        for page, title in zip(pages, titles, strict=True):
            self.setTabVisible(self.addTab(page, title), page in pages[:2])
        self.findings = {name: ColumnTable() for name, one in ANALYSES.items() if one.table}
        for name, table in self.findings.items():
            table.picked.connect(partial(measuring.centre_on_row, name))
            self.setTabVisible(self.addTab(table, name.capitalize()), False)
        self.currentChanged.connect(self._fill)

    def refresh(self) -> None:
        """Show the last measurement, and turn to a table that it is the first to have."""
        branches = self._measuring.branches
        if branches is None:
            return
        first = branches.found[0]
        if branches is not self._shown:
            self._shown = branches
            columns = branches.columns
            leading = {name: columns[name] for name in _FIRST_COLUMNS if name in columns}
            self._show(self.table, leading | columns, branches)
            has_cells = any(one.has_cells for one in branches.found)
            self.setTabText(self.indexOf(self.parts), "Regions" if first.regions else "Classes")
            self.setTabVisible(self.indexOf(self.sholl), has_cells)
            tables = {self.cells: has_cells, self.parts: bool(first.classes or first.regions)}
            tables |= {table: name in first.analyses for name, table in self.findings.items()}
            for table, is_there in tables.items():
                is_new = is_there and not self.isTabVisible(self.indexOf(table))
                self.setTabVisible(self.indexOf(table), is_there)
                if is_new:
                    self.setCurrentWidget(table)
        self.table.show_picked(self._measuring.selected)
        self._fill()

    def _fill(self, _index: int = 0) -> None:
        """Fill only the tab in sight, so that an edit is answered at once."""
        branches, column = self._measuring.branches, self._measuring.column
        page = self.currentWidget()
        sholl_step = self._measuring.choices.chosen.sholl
        state = branches, page, column, sholl_step
        if branches is None or state == self._filled:
            return
        self._filled = state
        unit = branches.found[0].unit
        values = branches.columns[column]
        self.histogram.show_plot(partial(draw_histogram, column=column, values=values, unit=unit))
        for name, table in self.findings.items():
            if page is table and name in branches.found[0].analyses:
                self._show(table, branches.table_of(name), branches)
        if page is self.cells:
            self._show(self.cells, branches.cells, branches)
        elif page is self.parts:
            self._show(self.parts, branches.parts, branches)
        elif page is self.sholl:
            try:
                profiles = branches.sholl(sholl_step)
            except LinearsegError as error:
                self._measuring.session.status.warn(str(error))
            else:
                self.sholl.show_plot(partial(draw_sholl, profiles=profiles, unit=unit))

    @staticmethod
    def _show(table: ColumnTable, columns: dict[str, np.ndarray], branches: BranchMap) -> None:
        first = branches.found[0]
        headings = (heading_of(name, first.unit, first.is_stack) for name in columns)
        table.show_columns(dict(zip(headings, columns.values(), strict=True)))
