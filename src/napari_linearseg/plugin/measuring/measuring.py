"""Measuring a layer, or opening a tracing."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Labels, Layer, Vectors
from qtpy.QtCore import Signal

from ...core.data.arrays import is_large
from ...core.data.labels import Example
from ...core.errors import LinearsegError, require
from ...core.measuring.settings import BodySearch
from ...core.progress import OnProgress
from ...core.runtime.cache import checksum
from ...io.names import EDITS_NOTE
from ...io.results.journal import Journal
from ...io.sources import Source
from ...workflows.plots.branch_plots import colours_of
from ..actions.image_settings import typed_size
from ..jobs.kinds import saving_job
from ..layers.conversion import (
    PURPOSE,
    TRACING_UNIT,
    file_of,
    image_of,
    pixels_of,
    placement,
    structure_of,
)
from ..layers.later import single_shot
from ..layers.view import look_at
from ..project.autosave import Autosave
from ..state.assignment import fits
from ..state.entries import Entry, Kind
from ..state.masks import classes_of, mask_reader, masks_of
from ..state.runner import Job
from ..state.session import Controller, Session
from ..state.status import MEASURE_PLACES, SEGMENT_PLACES, UNDER_ADVANCED, dock_sentence
from .choices import Choices
from .overlay import Overlay
from .subject import Subject, earlier_edits, file_with_edits, free_name_beside, held

if TYPE_CHECKING:
    from ...core.measuring.editing.history import History
    from ...workflows.measuring.branch_map import BranchMap

FIRST_COLOURING = "mean_width"
_PICKED = (1, 1, 1, 1)


class Measuring(Controller):
    """The last measurement, which outlives a closed dock and the layer that was measured."""

    # The measurement has given way to another.
    replaced = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.branches: BranchMap | None = None
        self.subject: Subject | None = None
        self.history: History | None = None
        self.overlay: Overlay | None = None
        # A row of `branches`.
        self.selected: int | None = None
        self.column = FIRST_COLOURING
        self.choices = Choices.of(session)
        self.choices.changed.connect(self._show_sholl)
        # The pixel size that was typed for the last measurement, or "".
        self.pixel_size = ""
        self._measured: Callable[[], object] = object
        self._state: object = None
        self._timer = single_shot(self, self._announce, 100)

    @property
    def is_stale(self) -> bool:
        """Whether the mask, its model, pixel size or field of view, or the choices have changed."""
        return self.branches is not None and self._measured() != self._state

    def masks(self) -> list[Layer]:
        """The layers that can be measured, likeliest first."""
        data = self.session.data
        entries = sorted(data.entries, key=lambda entry: entry is not data.current)
        made = [layer for entry in entries for layer in masks_of(self.session, entry)]
        truths = [entry.labels for entry in entries if entry.kind is Kind.TRUTH]
        drawn = [
            layer
            for layer, purpose in reversed(list(data.purposes.items()))
            if (purpose != "image" or isinstance(layer, Labels))
            and (layer.metadata.get(PURPOSE) != Kind.SCRIBBLES or layer in truths)
            and layer.metadata.get(PURPOSE) != "field_of_view"
        ]
        # A saved result that is opened again may be as full as a field of view.
        drawn.sort(key=lambda layer: data.purposes[layer] == "field_of_view")
        return list(dict.fromkeys(made + drawn))

    def owner(self, layer: Layer) -> Entry | None:
        """The entry whose image gives the mask `layer` its axes, pixel size and field of view."""
        for entry in self.session.data.entries:
            is_result = layer in masks_of(self.session, entry)
            if is_result or (layer is entry.labels and fits(layer, entry.image)):
                return entry
        return None

    def measure(
        self,
        layer: Layer,
        axes: str = "",
        pixel_size: str = "",
        structure: str = "",
        search: BodySearch | None = None,
    ) -> Job[tuple[Subject, History]]:
        """The job that measures the mask `layer` as is chosen, and makes its earlier edits again.

        `axes`, `pixel_size` and `structure` are as typed, and "" leaves each to the layer.
        `axes` are only for a mask that belongs to no image. `search` is that of the mask's run.
        """
        session, entry = self.session, self.owner(layer)
        source = layer if entry is None else entry.image
        result = session.results.by_image.get(source)
        # The axes of an image's mask are set with the image.
        places = MEASURE_PLACES | {"axes": SEGMENT_PLACES["axes"]} if entry else MEASURE_PLACES
        try:
            like = result.grid.axes if result else ""
            image = image_of(source, like, "" if entry else axes).settled()
        except LinearsegError as error:
            raise LinearsegError(dock_sentence(error, places)) from error
        require(
            entry or image.length("C") == 1,
            f"{layer.name} has {image.length('C')} channels, and a mask has one. If they are "
            f"slices, name the axes {UNDER_ADVANCED}.",
        )
        size = typed_size(pixel_size, image.length("Z") > 1)
        read = mask_reader(session, entry, layer) if entry else lambda: (image, None)
        chosen, channel = self.choices.chosen, session.settings.channel
        usual = result.model.body_search(result.channel) if result else BodySearch(channel=channel)
        read_extras = chosen.reader(source, image, search or usual)
        read_classes = classes_of(session, entry, layer) if entry else lambda: None
        # A reviewed result has a file, which knows its field of view and keeps its edits.
        is_result = entry is not None and layer in masks_of(session, entry) and not file_of(layer)
        is_edited = is_result and not session.result_layers.is_as_drawn(layer, source)
        structure = structure or ("nonzero" if is_result else structure_of(layer) or "")
        file = file_of(layer)
        prediction = result.prediction if result and is_result else None
        read_strokes = session.results.strokes_reader(result) if result and is_result else None
        holder = source if is_result else layer
        noted, axes = holder.metadata.get(EDITS_NOTE), image.grid_axes
        place = placement(source, image.axes)
        subject = Subject(layer.name, axes, place, source=held(source), holder=held(holder))
        # Weak, so that a deleted layer's pixels go. Its figures then stay as they were.
        state = partial(_state_of, session, weakref.ref(layer), weakref.ref(source))
        before = state()

        def work(report: OnProgress) -> Iterator[tuple[Subject, History]]:
            from ...core.measuring.editing.history import History
            from ...workflows.measuring.masks import map_beside, read_mask, with_classes

            (drawn, field), mask_file = read(), file_with_edits(file)
            probability = prediction.probability if prediction else map_beside(file, drawn)
            example = Example(drawn, field_of_view=field, structure=structure or None)
            record = Journal(file.parent).record_of(file) if file else None
            mask = read_mask(example, file, record, size, probability)
            context = mask.context
            if (classed := read_classes()) is not None:
                class_map = mask.drawn.on_grid(classed[1], "classes")
                context = with_classes(context, mask.drawn, classed[0], class_map)
            if result and read_strokes and (strokes := read_strokes(result.model)):
                context = replace(context, strokes=strokes.labels())
            extras = replace(read_extras(), image=Source(image.name, image) if entry else None)
            context = replace(extras.added_to(context, mask.drawn), analyses=chosen.analyses)
            gaps = prediction.gaps if prediction else mask.gaps
            mask = replace(mask, context=context, is_edited=is_edited or mask.is_edited, gaps=gaps)
            found = mask.measure(chosen.clean_up, report)
            history = History(found, earlier_edits(noted, mask_file))
            # Here, so that the window waits neither for the figures nor for matplotlib's import.
            for one in history.found:
                _ = one.branches, one.summary, one.findings
            colours_of(FIRST_COLOURING, np.ones(1))
            measured = replace(subject, image=drawn, probability=probability, mask_file=mask_file)
            yield replace(measured, mask=drawn.data if is_result else None), history

        def receive(found: tuple[Subject, History]) -> Iterator[None]:
            if source in session.viewer.layers:
                self._measured, self._state = lambda: state() or before, before
                self.pixel_size = pixel_size.strip()
                yield from self._show(*found)
                # Faint, so that the colours show on it.
                made = session.result_layers.of(source)
                for cover in filter(None, (layer, made.get("errors"), made.get("classes"))):
                    cover.opacity = min(cover.opacity, 0.3)

        for event in (layer.events.set_data, layer.events.data, source.events.scale):
            event.connect(self._look_again)
        for painted in (layer, entry and entry.field_of_view):
            if isinstance(painted, Labels):
                painted.events.paint.connect(self._look_again)
        for marked in chosen.layers.values():
            marked.events.data.connect(self._look_again)
        return Job("Measuring", work, receive, [layer, source], places)

    def _look_again(self, _event: object) -> None:
        # Later, since napari announces some edits before it makes them.
        self._timer.start()

    def _announce(self) -> None:
        if self.session.viewer is not None:
            self.changed.emit()

    def export(self, session: Session, folder: Path) -> Job[object]:
        """The job that saves the tables and centrelines in `folder`."""
        assert self.branches is not None
        found, sholl = self.branches.found, self.choices.chosen.sholl or None

        def save() -> None:
            from ...workflows.measuring.measurements import in_memory

            in_memory(found, sholl).save(folder, swc=True, geojson=True, rois=True)

        done = f"Saved the tables and the centrelines in {folder.name}."
        return saving_job(session, "Exporting", save, done)

    def open_tracing(self, session: Session, path: Path) -> Job[tuple[Subject, History]]:
        """The job that measures the SWC in `path`, on the current image if there is one."""
        entry, result = session.data.current, session.results.current
        source = entry.image if entry else None
        image = source and image_of(source, result.grid.axes if result else "").settled("ZYX")
        place = placement(source, image.axes) if source and image else None
        unit = source and source.metadata.get(TRACING_UNIT)

        def work(_: OnProgress) -> Iterator[tuple[Subject, History]]:
            from ...core.measuring.editing.history import History
            from ...io.vectors.swc.centrelines import measure_swc

            one = measure_swc(path, image, unit)
            axes = image.grid_axes if image else "ZYX" if one.is_stack else "YX"
            subject = Subject(
                path.stem,
                axes,
                place or {"scale": one.spacing[-len(axes) :]},
                image,
                probability=result.prediction.probability if result else None,
                source=held(source),
                tracing_file=free_name_beside(path),
            )
            yield subject, History([one])

        def receive(found: tuple[Subject, History]) -> Iterator[None]:
            self._measured, self._state = lambda: None, None
            return self._show(*found)

        return Job("Opening the tracing", work, receive, [source] if source else [])

    def follow_edits(self) -> None:
        """Show the centrelines with their edits as they now stand, and save the edits."""
        assert self.history and self.subject and self.overlay
        self.branches = _branch_map(self.subject, self.history)
        self.selected = None
        self.column = self.column if self.column in self.branches.columns else FIRST_COLOURING
        self.overlay.update(self.branches, self._colours())
        self._show_sholl()
        self.changed.emit()
        try:
            self.subject.keep(self.history)
        finally:
            if (holder := self.subject.holder()) is not None:
                Autosave.of(self.session).note_change(holder)

    def _show_sholl(self) -> None:
        if self.overlay is not None and self.branches is not None:
            self.overlay.outline("sholl", self.branches.sholl_circles(self.choices.chosen.sholl))

    def colour_by(self, column: str) -> None:
        """Colour the centrelines by this `column` of the table of branches."""
        self.column = column
        self.select(None)

    def select(self, branch: int | None) -> None:
        """Highlight the branch in that row of the table, or none."""
        self.selected = branch
        if self.overlay is not None:
            self.overlay.recolour(self._colours())
        self.changed.emit()

    def centre(self, branch: int) -> None:
        """Move the view to the branch in that row of the table, and highlight it."""
        if self.branches is not None and self._look_at(self.branches.middle_of(branch)):
            self.select(branch)

    def centre_on_row(self, analysis: str, row: int) -> None:
        """Move the view to what is in that `row` of the table of an optional analysis."""
        if self.branches is not None:
            self._look_at(self.branches.middle_of_row(analysis, row))

    def _look_at(self, position: np.ndarray) -> bool:
        """Return whether the centrelines are still there to look at."""
        if (lines := self.bring_lines_forward()) is not None and self.branches is not None:
            look_at(self.session.viewer, lines, self.branches.axes, tuple(position))
        return lines is not None

    def bring_lines_forward(self) -> Vectors | None:
        """Select the centrelines, so that a click paints nothing and Ctrl+Z undoes an edit."""
        if self.overlay is None or (lines := self.overlay.lines) is None:
            self.session.status.say(
                "The centrelines have been deleted. Click Measure to get them back."
            )
            return None
        lines.visible = True
        self.session.viewer.layers.selection.active = lines
        return lines

    def _colours(self) -> np.ndarray:
        assert self.branches is not None
        from matplotlib.colors import to_rgba

        colours = colours_of(self.column, self.branches.columns[self.column])
        if self.column == "class":
            for one in self.branches.found[0].classes:
                colours[self.branches.columns["class"] == one.name] = to_rgba(one.colour)
        colours[np.arange(len(colours)) == self.selected] = _PICKED
        return colours[self.branches.segments[1]]

    def _show(self, subject: Subject, history: History) -> Iterator[None]:
        self.subject, self.history, self.selected = subject, history, None
        self.branches = _branch_map(subject, history)
        self.overlay = Overlay(self.session, subject)
        new = [name for name in ("cell", "class") if name in self.branches.columns]
        column = new[0] if new and self.column == FIRST_COLOURING else self.column
        self.column = column if column in self.branches.columns else FIRST_COLOURING
        yield from self.overlay.add(self.branches, self._colours())
        self._show_sholl()
        self.replaced.emit()
        source, lost = subject.source(), len(history.unplaced)
        notes = [f"Measured {subject.name if subject.tracing_file or not source else source.name}."]
        if subject.tracing_file is not None:
            notes.append(f"Edits will be saved as {subject.tracing_file.name}.")
        if history.edits:
            count = len(history.edits)
            notes.append(f"Made {count - lost} of your {count} edits again.")
        if lost:
            notes.append("The rest found no centreline to change, and are kept for the next time.")
        self.session.status.say(" ".join(notes), is_problem=bool(lost))


def _branch_map(subject: Subject, history: History) -> BranchMap:
    from ...workflows.measuring.branch_map import BranchMap

    return BranchMap(list(history.found), subject.axes)


def _state_of(session: Session, mask: weakref.ref[Layer], source: weakref.ref[Layer]) -> object:
    """A value that stays equal while the figures hold, and is None once a layer has gone."""
    layer, image = mask(), source()
    if layer is None or image is None or layer not in session.viewer.layers:
        return None
    model = session.models.current if layer in session.result_layers else None
    made_by = model and (id(model.stages), model.threshold, image in session.results.by_image)
    chosen = Choices.of(session).chosen
    # A Sholl profile follows its step at once.
    choices = vars(chosen) | {"sholl": 0}
    for name, marks in chosen.layers.items():
        shapes = marks.data if isinstance(marks.data, list) else [marks.data]
        sums = [] if name == "nuclei" else [checksum(shape) for shape in shapes]
        choices[name] = marks.unique_id, sums
    fields = (entry.field_of_view for entry in session.data.entries if entry.image is image)
    pixels = [_pixels_state(one) for one in (layer, *filter(None, fields))]
    return pixels, choices, made_by, tuple(image.scale), image.units


def _pixels_state(layer: Layer) -> int:
    data = pixels_of(layer)
    return checksum(data) if isinstance(data, np.ndarray) and not is_large(data.shape) else id(data)
