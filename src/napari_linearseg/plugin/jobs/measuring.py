"""Measuring a layer, and the layers that show its centrelines and junctions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels, Layer, Points, Vectors

from ...core.data.volume import valid_pixels
from ...core.errors import LinearsegError, require
from ...core.measuring.settings import CleanUp
from ...core.progress import OnProgress
from ...workflows.plots.branch_plots import colours_of
from ..layers.conversion import PURPOSE, drawing_from, image_of, is_rgb, pixels_of, placement
from ..layers.geometry import read_file_facts
from ..layers.view import look_at
from ..state.assignment import fits
from ..state.entries import Entry, Kind
from ..state.image_settings import typed_size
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

    def masks(self) -> list[Layer]:
        """The layers that can be measured, likeliest first."""
        data, results = self.session.data, self.session.result_layers
        entries = sorted(data.entries, key=lambda entry: entry is not data.current)
        made = [results.of(entry.image).get("mask") for entry in entries]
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
        return [layer for layer in made if layer is not None] + drawn

    def owner(self, layer: Layer) -> Entry | None:
        """The image whose axes, pixel size and field of view are the mask's too."""
        for entry in self.session.data.entries:
            is_result = layer is self.session.result_layers.of(entry.image).get("mask")
            if is_result or (layer is entry.labels and fits(layer, entry.image)):
                return entry
        return None

    def measure(
        self, layer: Layer, axes: str, pixel_size: str, clean_up: CleanUp
    ) -> Job[BranchMap]:
        """`axes` are only for a mask that belongs to no image."""
        session, entry = self.session, self.owner(layer)
        source, result = layer if entry is None else entry.image, None
        if entry is None:
            read_file_facts(layer)
        elif layer in session.result_layers:
            # Live update fills only the view of a large image.
            result = session.results.get(source)
            require(result, f"Click Segment first: {layer.name} is unfinished or out of date.")
        like = "" if result is None else result.axes
        read_example = None if entry is None else entry.reader(like, with_labels=False)
        with _naming(UNDER_ADVANCED if entry is None else IN_STEP_ONE):
            image = image_of(source, like, axes if entry is None else "").settled()
        require(
            entry or image.length("C") == 1,
            f"{layer.name} has {image.length('C')} channels, and a mask has one. If they are "
            f"slices, name the axes {UNDER_ADVANCED}.",
        )
        image = image.with_pixel_size(typed_size(pixel_size, image.length("Z") > 1))
        data, rgb = pixels_of(layer), is_rgb(layer)
        name, place = layer.name, placement(source, image.axes)

        def work(report: OnProgress) -> Iterator[BranchMap]:
            from ...core.measuring.measurement import measure_mask
            from ...workflows.measuring.branch_map import BranchMap

            pixels = image.on_grid(drawing_from(data, rgb) if rgb else data, "mask")
            drawn = replace(image, data=pixels, axes=image.grid_axes, no_data=None)
            field = None if read_example is None else valid_pixels(read_example())
            probability = None if result is None else result.probability
            with _naming(UNDER_ADVANCED):
                found = measure_mask(drawn, clean_up, field, probability, report)
            branches = BranchMap(found, drawn.axes)
            # Here, so that the window waits for neither the work nor matplotlib's import.
            self._colours(branches)
            yield branches

        receive = partial(self._show, name, layer, source, place | {"ndim": len(image.grid_axes)})
        return Job("Measuring", work, receive, [layer, source])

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


@contextmanager
def _naming(place: str) -> Iterator[None]:
    """Errors say that the axes and the pixel size are set in this `place`."""
    try:
        yield
    except LinearsegError as error:
        raise LinearsegError(in_dock_words(str(error), place)) from error
