"""Measuring many masks, and the tables and centreline files that come of it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.data.arrays import Array
from ...core.data.image import Image
from ...core.data.volume import Layout, valid_pixels
from ...core.errors import require
from ...core.measuring.measurement import Measurement, measure_mask
from ...core.measuring.settings import CleanUp, MeasureSettings
from ...core.progress import OnProgress, counted, silent
from ...io.labels import open_labels
from ...io.names import MASK_ENDING, PROBABILITY_ENDING, natural_order
from ...io.results.outputs import distinct_stems
from ...io.results.tables import write_table
from ...io.sources import AUTO, Images, Source, find_sources
from ...io.vectors.geojson import write_geojson
from ...io.vectors.swc import write_swc
from ..faults import attempts

SUMMARY, BRANCHES = "summary.csv", "branches.csv"
# A number, or text for the image, the unit and a branch's kind.
Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class MaskSource:
    """A mask's `source`. If it was just segmented, `origin` has the field of view that was used."""

    source: Source
    probability: Path | Array | None = None
    origin: tuple[Source, Layout] | None = None

    def measure(self, clean_up: CleanUp, progress: OnProgress = silent) -> list[Measurement]:
        example, probability = self.source.read(), self.probability if clean_up.bridge else None
        drawn = replace(example.image, name=self.source.name)
        if isinstance(self.source.image, Path) and (drawn.no_data or drawn.axes.endswith("S")):
            drawn = replace(drawn, data=open_labels(self.source.image), axes=drawn.grid_axes)
        field = example.field_of_view
        if self.origin is not None:
            original, layout = self.origin[0].read(), self.origin[1]
            field = valid_pixels(replace(original, image=layout.settle(original.image)))
        if isinstance(probability, Path):
            probability = open_labels(probability)
        return measure_mask(drawn, clean_up, field, probability, progress)


class Measurements:
    """Lengths, widths and branching, from `measure`. Rows are dicts, as pandas takes them."""

    def __init__(self, found: Sequence[Measurement]) -> None:
        self._found = list(found)

    def __repr__(self) -> str:
        branches = sum(len(one.network.lines) for one in self._found)
        return f"<Measurements: {len(self._found)} rows, {branches} branches>"

    @cached_property
    def summary(self) -> list[Row]:
        """A row for each image and time point."""
        return [_heading(one) | one.summary for one in self._found]

    @cached_property
    def branches(self) -> list[Row]:
        return list(self._branch_rows())

    @cached_property
    def centrelines(self) -> list[np.ndarray]:
        """For each of `branches`, its points as pixel indices: (count, 2), or (count, 3)."""
        return [one.in_pixels(line) for one in self._found for line in one.network.lines]

    def save(self, folder: str | Path, *, swc: bool = False, geojson: bool = False) -> None:
        """Write summary.csv and branches.csv, and on request each image's centrelines."""
        folder, first = Path(folder), self._found[0]
        write_table(folder / BRANCHES, self._branch_rows(), [*_heading(first), *first.branches])
        write_table(folder / SUMMARY, self.summary)
        stems = iter(distinct_stems([one.name for one in self._found if one.time == 0]))
        for one, following in zip(self._found, [*self._found[1:], first], strict=True):
            if one.time == 0:
                stem = next(stems)
            name = stem + f"_t{one.time}" * bool(one.time or following.time) + "_centrelines"
            if swc:
                write_swc(folder / f"{name}.swc", one)
            if geojson:
                write_geojson(folder / f"{name}.geojson", one, list(_rows(one)))

    def _branch_rows(self) -> Iterator[Row]:
        return (row for one in self._found for row in _rows(one))


def find_masks(
    masks: Images, *, probability: Images | None = None, **options: Any
) -> list[MaskSource]:
    """As `find_sources`. In a folder of results, each probability map goes with its mask."""
    field = options.get("field_of_view")
    require(
        not isinstance(field, str | os.PathLike) or str(field) != AUTO,
        "A field of view cannot be found in a mask. Give its file, or use `segment --measure`.",
    )
    files = [s.image for s in find_sources(masks) if isinstance(s.image, Path)]
    beside = {
        file: file.with_name(file.name.removesuffix(MASK_ENDING) + PROBABILITY_ENDING)
        for file in files
        if file.name.endswith(MASK_ENDING)
    }
    if len(files) > 1 and isinstance(masks, str | os.PathLike):
        # In the order of their images, as `segment --measure` lists them.
        masks = sorted(
            set(files) - set(beside.values()),
            key=lambda file: natural_order(file.name.replace(MASK_ENDING, ".tif")),
        )
    found = []
    for source in find_sources(masks, probability=probability, **options):
        own = beside.get(source.image) if isinstance(source.image, Path) else None
        given: Any = source.drawings.pop("probability", own if own and own.is_file() else None)
        found.append(MaskSource(source, given.data if isinstance(given, Image) else given))
    return found


def measure_sources(
    masks: Sequence[MaskSource],
    clean_up: CleanUp,
    progress: OnProgress,
    problems: list[str] | None = None,
) -> Measurements:
    """With `problems`, a mask that fails adds a sentence to it and is left out."""
    named = [(mask.source.name, mask) for mask in masks]
    found = attempts(
        named, lambda mask, report: mask.measure(clean_up, report), "Measuring", progress, problems
    )
    return Measurements([one for times in found for one in times])


def measure_into(
    folder: Path,
    masks: Sequence[MaskSource],
    settings: MeasureSettings,
    progress: OnProgress = silent,
) -> tuple[str, list[str]]:
    """Save what can be measured. Returns what was done, and a sentence for each that cannot."""
    problems: list[str] = []
    found = measure_sources(masks, settings.clean_up, progress, problems)
    if not (done := len(masks) - len(problems)):
        return "Measured nothing.", problems
    found.save(folder, swc=settings.swc, geojson=settings.geojson)
    return f"Measured {done} of {counted(len(masks), 'mask')} into {folder / SUMMARY}", problems


def _heading(one: Measurement) -> Row:
    # In ASCII, the tables need no byte order mark, which R and Python's csv would trip on.
    return {"image": one.name, "time": one.time, "unit": one.unit.replace("µ", "u")}


def _rows(one: Measurement) -> Iterator[Row]:
    heading, columns = _heading(one), (column.tolist() for column in one.branches.values())
    for row in zip(*columns, strict=True):
        yield heading | dict(zip(one.branches, row, strict=True))
