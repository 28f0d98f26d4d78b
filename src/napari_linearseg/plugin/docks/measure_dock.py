"""The "Measure" dock: length, width and branching of one mask layer."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QLabel, QLineEdit, QWidget

from ...core.data.drawings import HOW_TO_SAY
from ...core.data.units import PIXEL, PixelSize
from ...core.errors import LinearsegError
from ...core.measuring.settings import ANALYSES, BodySearch
from ...io.results.outputs import SUMMARY
from ...workflows.plots.branch_plots import heading_of, unit_of
from ..layers.conversion import image_of
from ..measuring.choices import Chosen
from ..measuring.fields import MeasureFields
from ..measuring.labelling import copy_centrelines, labelled_entry
from ..measuring.measuring import Measuring
from ..measuring.proofreading import JOIN, SELECT, Proofreading
from ..measuring.views import MeasureViews
from ..review.reviewing import Reviewing
from ..state.runner import Job
from ..state.session import Session
from ..state.status import MEASURE_PLACES
from ..widgets.column_table import figure
from ..widgets.controls import Choice, advanced, button, emphasise, fold, form, row, text_label
from ..widgets.file_dialogs import TRACING, ask_for_folder, file_button
from .dock import Dock
from .proofread_bar import TOOLS, ProofreadBar

if TYPE_CHECKING:
    from ...core.measuring.measurement import Measurement
    from ...workflows.measuring.branch_map import BranchMap

NO_MASK = "Segment an image in the Segment lines dock, or open a mask with File > Open."
STALE = "Out of date: the mask or a setting has changed.\n"


class MeasureDock(Dock):
    """The dock that measures one mask or tracing, and has the tools to proofread it."""

    places = MEASURE_PLACES

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, _next_step)
        self.measuring = Measuring.of(self.session)
        self._chosen: Layer | None = None
        self.mask_choice = Choice(self._choose, "The mask or drawing to measure.")
        self.settings = MeasureFields(self, self.session, "as the layer says")
        self.structure = QLineEdit()
        self.structure.setPlaceholderText("tell from its look")
        self.structure.setToolTip(f"Which values of the mask are structure: {HOW_TO_SAY}.")
        self.summary = text_label()
        self.colour = Choice(self.measuring.colour_by, "The column that colours the centrelines.")
        self.views = MeasureViews(self.measuring)
        self.measure = self.action(
            "Measure", self._measure, _before_measuring, "Find the centrelines, and measure them."
        )
        self.export = button(
            "Export…",
            self._export,
            "Save the tables as CSV and the lines as SWC, GeoJSON and ROIs.",
        )
        self.open_tracing = file_button(
            "Open", TRACING, self.run, self.measuring.open_tracing, "Measure and edit a tracing."
        )
        as_labels = self.action(
            "Use as truth",
            copy_centrelines,
            _before_labelling,
            "Draw these centrelines as the image's truth, for the next training.",
        )
        self.to_batch = button(
            "Run on all ►", partial(self.lead_on, "Batch segment"), "Measure a folder in this way."
        )
        self.tools = ProofreadBar(self.session)
        self.body.setSpacing(4)
        self.body.addLayout(row(QLabel("Mask"), self.mask_choice, self.open_tracing, stretch=1))
        self.body.addLayout(row(*self.settings.boxes.values()))
        rare = {"Structure is": self.structure} | self.settings.advanced_rows
        self.folds = [
            fold("Cells and regions", self.settings.cell_rows, "Get figures for each of them."),
            advanced("size and clean-up", rare),
        ]
        for one in self.folds:
            self.body.addWidget(one)
            one.toggled.connect(partial(self._make_room, one))
        self.body.addLayout(row(self.measure, self.export, as_labels, self.to_batch))
        self.body.addWidget(self.summary)
        self.body.addWidget(self.tools)
        self._colouring = QWidget()
        self._colouring.setLayout(form({"Colour by": self.colour}))
        self.body.addWidget(self._colouring)
        self.body.addWidget(self.views, 1)
        self.listen(self.measuring.changed, self.tools.proofreading.changed)
        self.listen(self.measuring.choices.changed, self.session.models.mask_settings_changed)
        self.listen(self.settings.pixel_size.textChanged)
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        branches, column = self.measuring.branches, self.measuring.column
        masks = self.measuring.masks()
        self._chosen = self._chosen if self._chosen in masks else None
        self.mask_choice.offer([(layer.name, layer) for layer in masks], self._chosen)
        entry = self.measuring.owner(self._mask()) if masks else None
        # Otherwise they are its image's.
        self.settings.axes.setEnabled(entry is None)
        unit, image = PIXEL, None
        with suppress(LinearsegError):  # measuring says why
            image = image_of(entry.image if entry else self._mask()) if masks else None
            size = PixelSize.parse(self.settings.pixel_size.text())
            unit = size.unit if size else image.unit if image else PIXEL
        power = "³" if image and image.length("Z") > 1 else "²"
        self.settings.refresh(unit, power, image.channel_count if image else 0)
        is_stale = self.measuring.is_stale
        self.export.setEnabled(
            branches is not None and not is_stale and not self.session.runner.busy
        )
        self.colour.setEnabled(branches is not None)
        self.open_tracing.setEnabled(not self.session.runner.busy)
        self.tools.refresh()
        emphasise(self.measure, branches is None or is_stale)
        is_reviewed = bool(self._settings_of_run())
        self.to_batch.setEnabled(self.session.models.current is not None)
        emphasise(self.to_batch, branches is not None and not is_stale and not is_reviewed)
        # An open fold takes their place, or the window would grow past a small screen.
        has_room = not any(one.isExpanded() for one in self.folds)
        for widget in (self.tools, self._colouring):
            widget.setVisible(branches is not None and has_room)
        if branches is None or (subject := self.measuring.subject) is None:
            return
        columns, unit = branches.columns, branches.found[0].unit
        self.colour.offer([(heading_of(name, unit), name) for name in columns], column)
        description = _describe(subject.name, branches)
        self.summary.setText(STALE + description if is_stale else description)
        self.views.refresh()

    def begin(self) -> None:
        self._chosen = None
        if settings := self._settings_of_run():
            # As the run did, so that the totals are those in its tables.
            chosen = Chosen.recorded(settings)
            if self.measuring.owner(self._mask()) is None:  # Its image is not here.
                chosen = Chosen(chosen.clean_up, chosen.analyses)
            self.measuring.choices.take(chosen)
            self.settings.pixel_size.clear()
            for one in self.folds:
                one.collapse(animate=False)  # They would hide the tools.
        self.refresh()
        self.measure.click()

    def _settings_of_run(self) -> dict[str, Any]:
        """The settings of the run under review if the mask to measure is its result, or none."""
        reviewing = Reviewing.of(self.session)
        review, shown = reviewing.review, reviewing.shown
        masks = self.measuring.masks() if self._chosen is None else [self._chosen]
        return review.settings if review and shown and shown.mask in masks[:1] else {}

    def _make_room(self, opened: QWidget, is_open: bool) -> None:
        for other in (one for one in self.folds if is_open and one is not opened):
            other.collapse(animate=False)
        self.refresh()

    def closed(self) -> None:
        super().closed()
        self.tools.release()

    def _choose(self, layer: Layer) -> None:
        self._chosen = layer
        self.refresh()

    def _mask(self) -> Layer:
        return self.measuring.masks()[0] if self._chosen is None else self._chosen

    def _measure(self, _session: Session) -> Job[Any]:
        axes, pixel_size = self.settings.axes.text().strip(), self.settings.pixel_size.text()
        run, structure = self._settings_of_run(), self.structure.text().strip()
        search = BodySearch.recorded(run) if run else None
        return self.measuring.measure(self._mask(), axes, pixel_size, structure, search)

    def _export(self) -> None:
        if folder := ask_for_folder(self, "Folder for the measurements", SUMMARY):
            self.run(partial(self.measuring.export, folder=folder))


def _before_measuring(session: Session) -> str:
    return "" if Measuring.of(session).masks() else NO_MASK


def _before_labelling(session: Session) -> str:
    return "" if labelled_entry(session) else "Measure an image's mask, or open its tracing."


def _next_step(session: Session) -> str:
    proofreading = Proofreading.of(session)
    if proofreading.measuring.branches is None:
        return _before_measuring(session) or "Choose a mask, and click Measure."
    if proofreading.measuring.is_stale:
        return "Click Measure to bring the figures up to date."
    if not proofreading.has_mouse:
        return "A layer's own tool is in hand. Click Select to go back to the centrelines."
    if proofreading.has_start and proofreading.tool == JOIN:
        return "Click the other end of the white path. A right click gives it up."
    is_stack = proofreading.measuring.branches.found[0].is_stack
    if is_stack and proofreading.tool == SELECT and session.viewer.dims.ndisplay == 2:
        return "Click a branch in the picture or the table. napari's 3D view shows them all."
    return TOOLS[proofreading.tool][1]


def _describe(name: str, branches: BranchMap) -> str:
    first, count = branches.found[0], len(branches.found)
    figures = first.summary
    if not figures["branches"] and count == 1:
        return "The mask is empty."
    heading = name[-40:]
    if first.is_stack:
        heading += ", in 3D"
    if count > 1:
        heading += f", at the first of {count} times"
    if not figures["branches"]:
        return f"{heading}: empty"
    length, width = (f"{figure(figures[n])} {first.unit}" for n in ("total_length", "mean_width"))
    edits = sum(one.summary["edits"] for one in branches.found)
    lost = sum(one.summary["unplaced_edits"] for one in branches.found)
    notes = []
    if first.has_cells:
        unassigned = f"{figure(figures['unassigned_length'])} {first.unit}"
        notes.append(f"Cells: {figures['cells']}, unassigned {unassigned}")
    elif first.field:
        notes.append(f"Fills {figures['fraction']:.1%} of the field of view")
    if edits or lost:
        notes.append(f"Edits: {edits}, unplaced: {lost}" if lost else f"Edits: {edits}")
    counts = "Junctions: {junctions}, ends: {end_points}, loops: {loops}, pieces: {components}"
    lines = [f"{heading}:", f"Total length {length}, mean width {width}", counts.format(**figures)]
    lines.append(". ".join(notes))
    # Of several analyses only the first figures, so that the table keeps its room.
    most = {1: None, 2: 2}.get(len(first.findings), 1)
    sentences = []
    for analysis, findings in first.findings.items():
        known = (name for name in ANALYSES[analysis].figures if np.isfinite(findings.totals[name]))
        text = ", ".join(_named(name, findings.totals[name], first) for name in islice(known, most))
        sentences.append(text[:1].upper() + text[1:])
    if sentences:
        lines.append(". ".join(sentences))
    return "\n".join(lines)


def _named(column: str, value: float, measurement: Measurement) -> str:
    """Write a figure of summary.csv with its name and unit."""
    unit = unit_of(column, measurement.unit, measurement.is_stack)
    number = f"{value:,}" if isinstance(value, int) else figure(value)
    return f"{column.replace('_', ' ')}: {number} {unit}".rstrip()
