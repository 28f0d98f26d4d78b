"""Measuring a layer, and the layers that show its centrelines and junctions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels, Layer, Points, Vectors

from ..branch_plots import colours_of
from ..core.errors import require
from ..core.image import MICRON, Image
from ..core.progress import Report
from ..core.volume import valid_pixels
from .companion import Companion
from .entries import Entry
from .geometry import read_file_facts
from .layers import PURPOSE, image_of, is_rgb, pixels_of, placement
from .pairing import purpose_of
from .runner import Job
from .session import Session
from .view import look_at

if TYPE_CHECKING:
    from ..branch_map import BranchMap

_PICKED = (1, 1, 1, 1)


@dataclass(frozen=True, eq=False)
class Measured:
    """`source` gives the place in the viewer, and has the `axes`."""

    source: Layer
    axes: str
    map: BranchMap


class Measuring(Companion):
    """The last measurement, which outlives a closed dock."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.measured: Measured | None = None
        self.column = "mean_width"
        self._layers: dict[tuple[Any, str], Layer] = {}
        self._lines: Vectors | None = None

    def masks(self) -> list[Layer]:
        """The layers that can be measured, likeliest first."""
        session = self.session
        entries = sorted(session.data.entries, key=lambda entry: entry is not session.data.current)
        made = [session.result_layers.of(entry.image).get("mask") for entry in entries]
        drawn = [
            layer
            for layer in reversed(session.data.candidates)
            if purpose_of(layer) == "labels" and layer.metadata.get(PURPOSE) != "scribbles"
        ]
        # A saved result that is opened again may be as full as a field of view.
        others = [
            layer
            for layer in session.data.candidates
            if layer not in drawn and purpose_of(layer) == "mask"
        ]
        return [layer for layer in made if layer is not None] + drawn + others

    def measure(
        self, layer: Layer, clean_up: dict[str, float], spacing: tuple[float, ...] | None
    ) -> Job[Measured]:
        session, entry = self.session, self._owner(layer)
        if entry is None:
            read_file_facts(layer)
        source = layer if entry is None else entry.image
        result = session.results.get(source) if layer in session.result_layers else None
        like = session.model.layout.axes if session.model and result else ""
        image, read = image_of(source, like), self._reader(layer, entry, like)
        if spacing is not None:
            image = replace(image, spacing=spacing, unit=MICRON)

        def work(report: Report) -> Iterator[Measured]:
            from ..branch_map import BranchMap
            from ..core.measuring.cleaning import CleanUp
            from ..core.measuring.measurement import measure_mask

            (pixels, field), grid = read(), image.settled()
            drawn = Image(grid.on_grid(pixels, "mask"), grid.grid_axes, grid.spacing, grid.unit)
            drawn = replace(drawn, name=source.name, place=grid.place)
            probability = None if result is None else result.probability
            found = measure_mask(drawn, CleanUp(**clean_up), field, probability, report)
            measured = Measured(source, grid.axes, BranchMap(found, drawn.axes))
            # Here, so that the window waits for neither the work nor matplotlib's import.
            self._colours(measured.map)
            yield measured

        return Job("Measuring", work, self._receive, [layer, source])

    def export(self, path: Path, **formats: bool) -> Job[str]:
        require(self.measured, "Measure something first.")
        assert self.measured is not None
        found = self.measured.map.found

        def work(_: Report) -> Iterator[str]:
            from ..measurements import Measurements

            Measurements(found).save(path, **formats)
            yield f"Saved the tables and the centrelines in {path.name}."

        return Job("Exporting", work, self.session.say)

    def colour_by(self, column: str) -> None:
        self.column = column
        self._recolour()
        self.session.changed.emit()

    def centre(self, branch: int) -> None:
        measured, viewer = self.measured, self.session.viewer
        if measured is not None and measured.source in viewer.layers:
            look_at(viewer, measured.source, measured.axes, tuple(measured.map.middle_of(branch)))
            self._recolour(branch)

    def _owner(self, layer: Layer) -> Entry | None:
        for entry in self.session.data.entries:
            if layer in (entry.labels, self.session.result_layers.of(entry.image).get("mask")):
                return entry
        return None

    def _reader(
        self, layer: Layer, entry: Entry | None, like: str
    ) -> Callable[[], tuple[Any, Any]]:
        """The pixels and the field of view."""
        data, rgb = pixels_of(layer), is_rgb(layer)
        read_example = None if entry is None else entry.reader(like, with_labels=False)

        def read() -> tuple[Any, Any]:
            field = None if read_example is None else valid_pixels(read_example())
            return (np.asarray(data)[..., :3].max(axis=-1) if rgb else data), field

        return read

    def _colours(self, branches: BranchMap, picked: int = -1) -> np.ndarray:
        column = self.column if self.column in branches.columns else "mean_width"
        colours = colours_of(column, branches.columns[column])
        colours[np.arange(len(colours)) == picked] = _PICKED
        return colours[branches.segments[1]]

    def _recolour(self, picked: int = -1) -> None:
        if self.measured is not None and self._lines is not None and len(self._lines.data):
            self._lines.edge_color = self._colours(self.measured.map, picked)

    def _receive(self, measured: Measured) -> Iterator[None]:
        source, branches = measured.source, measured.map
        place = placement(source, measured.axes) | {"ndim": len(branches.axes)}
        segments, owners = branches.segments
        lines = Vectors(
            segments,
            features={name: values[owners] for name, values in branches.columns.items()},
            edge_color=self._colours(branches) if len(segments) else "white",
            edge_width=1.2,
            vector_style="line",
            opacity=1,
            **place,
        )
        self.measured, self._lines = measured, lines
        self._put(source, "centrelines", lines)
        yield
        dots = Points(branches.junctions, size=4, face_color="white", border_color="black", **place)
        self._put(source, "junctions", dots)
        for other in self.session.result_layers.of(source).values():
            if isinstance(other, Labels):
                other.opacity = min(other.opacity, 0.3)
        self.session.say(f"Measured {source.name}.")

    def _put(self, source: Layer, name: str, layer: Layer) -> None:
        """Replace the last one: napari cannot change a layer's data and colours at once."""
        stack, before = self.session.viewer.layers, self._layers.get((source.unique_id, name))
        layer.name, active = f"{source.name} {name}", stack.selection.active
        index = stack.index(before) if before in stack else len(stack)
        if before in stack:
            stack.remove(before)
        stack.insert(index, layer)
        self._layers = {key: kept for key, kept in self._layers.items() if kept in stack}
        self._layers[source.unique_id, name] = layer
        if active in stack:
            stack.selection.active = active
