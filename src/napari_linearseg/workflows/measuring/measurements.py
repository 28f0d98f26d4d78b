"""Measuring many masks, and the tables and centreline files that come of it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.measuring.measurement import Measurement
from ...core.measuring.settings import CleanUp, MeasureSettings
from ...core.progress import OnProgress, counted, silent
from ...io.atomic import locks_last
from ...io.results.outputs import (
    BRANCHES,
    SUMMARY,
    distinct_stems,
    mark_outdated,
    outdated,
)
from ...io.results.tables import write_table
from ...io.vectors.geojson import write_geojson
from ...io.vectors.swc.centrelines import write_swc
from ..faults import attempts
from .masks import MaskSource

# A number, or text for the image, the unit and a branch's kind.
Row = dict[str, Any]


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
        return [
            _heading(one) | one.summary | {"edited": "yes" if one.is_edited else "no"}
            for one in self._found
        ]

    @cached_property
    def branches(self) -> list[Row]:
        return list(self._branch_rows())

    @cached_property
    def centrelines(self) -> list[np.ndarray]:
        """For each of `branches`, its points as pixel indices: (count, 2), or (count, 3)."""
        return [one.in_pixels(line) for one in self._found for line in one.network.lines]

    @locks_last()
    def save(self, folder: str | Path, *, swc: bool = False, geojson: bool = False) -> None:
        """Write summary.csv and branches.csv, and on request each image's centrelines."""
        folder, first = Path(folder), self._found[0]
        stems = distinct_stems([one.name for one in self._found if one.time == 0])
        # Until they are written again, if they are.
        mark_outdated(folder, stems)
        written, names = [folder / BRANCHES, folder / SUMMARY], iter(stems)
        write_table(folder / BRANCHES, self._branch_rows(), [*_heading(first), *first.branches])
        write_table(folder / SUMMARY, self.summary)
        for one, following in zip(self._found, [*self._found[1:], first], strict=True):
            if one.time == 0:
                stem = next(names)
            name = stem + f"_t{one.time}" * bool(one.time or following.time) + "_centrelines"
            if swc:
                written.append(folder / f"{name}.swc")
                write_swc(written[-1], one)
            if geojson:
                written.append(folder / f"{name}.geojson")
                write_geojson(written[-1], one, list(_rows(one)))
        for path in written:
            outdated(path).unlink(missing_ok=True)

    def _branch_rows(self) -> Iterator[Row]:
        return (row for one in self._found for row in _rows(one))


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
        mark_outdated(folder, distinct_stems([mask.source.name for mask in masks]))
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
