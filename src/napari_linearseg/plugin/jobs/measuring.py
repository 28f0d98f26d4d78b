"""Measuring a layer, and the layers that show its centrelines and junctions."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels, Layer, Points, Vectors
from qtpy.QtCore import QTimer

from ...core.data.arrays import is_large
from ...core.data.labels import Example
from ...core.errors import LinearsegError, require
from ...core.measuring.settings import CleanUp
from ...core.progress import OnProgress
from ...core.runtime.cache import checksum
from ...workflows.plots.branch_plots import colours_of
from ..layers.conversion import PURPOSE, file_of, image_of, pixels_of, placement, structure_of
from ..layers.view import look_at
from ..state.assignment import fits
from ..state.entries import Entry, Kind
from ..state.image_settings import typed_size
from ..state.masks import mask_reader, masks_of
from ..state.runner import IN_STEP_ONE, UNDER_ADVANCED, Job, in_dock_words
from ..state.session import Companion, Session
from .kinds import saving_job

if TYPE_CHECKING:
    from ...workflows.measuring.branch_map import BranchMap

FIRST_COLOURING = "mean_width"
_PICKED = (1, 1, 1, 1)


class Measuring(Companion):
    """The last measurement, which outlives a closed dock and the layer that was measured."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.branches: BranchMap | None = None
        self.mask_name = ""
        self.column = FIRST_COLOURING
        self._lines: Vectors | None = None
        self._measured: Callable[[], object] = object
        self._state: object = None
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setInterval(100)
        self._timer.timeout.connect(session.changed)

    @property
    def is_stale(self) -> bool:
        """Whether the mask, its model or its pixel size has changed since it was measured."""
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
        """The image whose axes, pixel size and field of view are the mask's too."""
        for entry in self.session.data.entries:
            is_result = layer in masks_of(self.session, entry)
            if is_result or (layer is entry.labels and fits(layer, entry.image)):
                return entry
        return None

    def measure(
        self, layer: Layer, axes: str, pixel_size: str, clean_up: CleanUp, structure: str = ""
    ) -> Job[BranchMap]:
        """`axes` are only for a mask that belongs to no image."""
        session, entry = self.session, self.owner(layer)
        source, result = (
            (layer, None) if entry is None else (entry.image, session.results.get(entry.image))
        )
        with _naming(UNDER_ADVANCED if entry is None else IN_STEP_ONE):
            image = image_of(source, result.axes if result else "", "" if entry else axes).settled()
        require(
            entry or image.length("C") == 1,
            f"{layer.name} has {image.length('C')} channels, and a mask has one. If they are "
            f"slices, name the axes {UNDER_ADVANCED}.",
        )
        size = typed_size(pixel_size, image.length("Z") > 1)
        read = mask_reader(session, entry, layer) if entry else lambda: (image, None)
        is_result = entry is not None and layer in masks_of(session, entry)
        is_edited = is_result and (
            layer not in session.result_layers or session.result_layers.is_edited(source)
        )
        structure, file = (
            structure or ("nonzero" if is_result else structure_of(layer) or ""),
            file_of(layer),
        )
        probability = result.probability if result and is_result else None
        name, place = layer.name, placement(source, image.axes)
        # Weak, so that a deleted layer's pixels go. Its figures then stay as they were.
        state = partial(_state_of, session, weakref.ref(layer), weakref.ref(source))
        before = state()

        def work(report: OnProgress) -> Iterator[BranchMap]:
            from ...workflows.measuring.branch_map import BranchMap
            from ...workflows.measuring.measurements import measure_drawing

            drawn, field = read()
            with _naming(UNDER_ADVANCED):
                example = Example(drawn, field_of_view=field, structure=structure or None)
                found = measure_drawing(example, file, size, clean_up, probability, report)
            branches = BranchMap(
                [replace(f, is_edited=f.is_edited or is_edited) for f in found], drawn.grid_axes
            )
            # Here, so that the window waits for neither the work nor matplotlib's import.
            self._colours(branches)
            yield branches

        def receive(branches: BranchMap) -> Iterator[None]:
            self._measured, self._state = lambda: state() or before, before
            return self._show(name, layer, source, place | {"ndim": len(image.grid_axes)}, branches)

        for event in (layer.events.set_data, layer.events.data, source.events.scale):
            event.connect(self._look_again)
        if isinstance(layer, Labels):
            layer.events.paint.connect(self._look_again)
        return Job("Measuring", work, receive, [layer, source])

    def _look_again(self, _event: object) -> None:
        # Later, since napari announces some edits before it makes them.
        self._timer.start()

    def export(self, session: Session, folder: Path) -> Job[object]:
        from ...workflows.measuring.measurements import Measurements

        assert self.branches is not None
        save = partial(Measurements(self.branches.found).save, folder, swc=True, geojson=True)
        done = f"Saved the tables and the centrelines in {folder.name}."
        return saving_job(session, "Exporting", save, done)

    def colour_by(self, column: str) -> None:
        self.column = column
        self._recolour()
        self.session.changed.emit()

    def centre(self, branch: int) -> None:
        branches, lines, viewer = self.branches, self._lines, self.session.viewer
        if branches is None or lines is None or lines not in viewer.layers:
            self.session.say("The centrelines have been deleted. Click Measure to get them back.")
            return
        look_at(viewer, lines, branches.axes, tuple(branches.middle_of(branch)))
        self._recolour(branch)

    def _colours(self, branches: BranchMap, picked: int = -1) -> np.ndarray:
        column = self.column if self.column in branches.columns else FIRST_COLOURING
        colours = colours_of(column, branches.columns[column])
        colours[np.arange(len(colours)) == picked] = _PICKED
        return colours[branches.segments[1]]

    def _recolour(self, picked: int = -1) -> None:
        if self.branches is not None and self._lines is not None and len(self._lines.data):
            self._lines.edge_color = self._colours(self.branches, picked)

    def _show(
        self, name: str, mask: Layer, source: Layer, place: dict[str, Any], branches: BranchMap
    ) -> Iterator[None]:
        """New layers each time: napari cannot change a layer's data and colours at once."""
        stack, results = self.session.viewer.layers, self.session.result_layers
        if source not in stack:
            return
        segments, owners = branches.segments
        lines = Vectors(
            segments,
            name=f"{source.name} centrelines",
            features={column: values[owners] for column, values in branches.columns.items()},
            edge_color=self._colours(branches) if len(segments) else "white",
            edge_width=1.2,
            vector_style="line",
            opacity=1,
            **place,
        )
        self.branches, self.mask_name, self._lines = branches, name, lines
        self.column = self.column if self.column in branches.columns else FIRST_COLOURING
        results.replace(source, "centrelines", lines)
        yield
        if source not in stack:
            return
        look = {"size": 4, "face_color": "white", "border_color": "black"}
        dots = Points(branches.junctions, name=f"{source.name} junctions", **look, **place)
        results.replace(source, "junctions", dots)
        # Faint, so that the colours show on it.
        for layer in (mask, results.of(source).get("errors")):
            if layer is not None:
                layer.opacity = min(layer.opacity, 0.3)
        self.session.say(f"Measured {source.name}.")


def _state_of(session: Session, mask: weakref.ref[Layer], source: weakref.ref[Layer]) -> object:
    """Equal while the figures hold, and None once a layer has gone."""
    layer, image = mask(), source()
    if layer is None or image is None or layer not in session.viewer.layers:
        return None
    data, model = pixels_of(layer), session.model if layer in session.result_layers else None
    is_small = isinstance(data, np.ndarray) and not is_large(data.shape)
    made_by = model and (id(model.stages), model.threshold, image in session.results)
    return checksum(data) if is_small else id(data), made_by, tuple(image.scale), image.units


@contextmanager
def _naming(place: str) -> Iterator[None]:
    """Errors say that the axes and the pixel size are set in this `place`."""
    try:
        yield
    except LinearsegError as error:
        raise LinearsegError(in_dock_words(str(error), place)) from error
