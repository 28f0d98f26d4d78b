"""Measuring many masks, and the tables and centreline files that come of it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .core.errors import Cancelled, require
from .core.image import Image
from .core.measuring.cleaning import CleanUp
from .core.measuring.measurement import Measurement, measure_mask
from .core.progress import Report, shares, silent
from .core.volume import Layout, valid_pixels
from .io.dataset import Source, find_sources, problem_with
from .io.geojson import write_geojson
from .io.images import open_labels
from .io.names import MASK_ENDING, PROBABILITY_ENDING, natural_order
from .io.outputs import distinct_stems
from .io.swc import write_swc
from .io.tables import write_table

SUMMARY, BRANCHES = "summary.csv", "branches.csv"


@dataclass(frozen=True, eq=False)
class MaskSource:
    """A mask's `source`. If it was just segmented, `origin` has the field of view that was used."""

    source: Source
    probability: Any = None
    origin: tuple[Source, Layout] | None = None

    def measure(self, clean_up: CleanUp, progress: Report = silent) -> list[Measurement]:
        example, probability = self.source.read(), self.probability if clean_up.bridge else None
        drawn = replace(example.image, name=self.source.name)
        if isinstance(self.source.image, Path) and (drawn.no_data or drawn.axes.endswith("S")):
            drawn = replace(drawn, data=open_labels(self.source.image), axes=drawn.grid_axes)
        field = example.mask
        # A map's mask carries its field of view in its own file.
        if self.origin is not None and field is None:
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
    def summary(self) -> list[dict[str, Any]]:
        """A row for each image and time point."""
        return [_heading(one) | one.summary for one in self._found]

    @cached_property
    def branches(self) -> list[dict[str, Any]]:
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

    def _branch_rows(self) -> Iterator[dict[str, Any]]:
        return (row for one in self._found for row in _rows(one))


def find_masks(masks: Any, *, probability: Any = None, **options: Any) -> list[MaskSource]:
    """As `find_sources`. In a folder of results, each probability map goes with its mask."""
    field = options.get("mask")
    require(
        not isinstance(field, str | os.PathLike) or str(field) != "auto",
        "A field of view cannot be found in a mask. Give its file, or use `segment --measure`.",
    )
    files = [source.image for source in find_sources(masks)]
    beside = {
        file: file.with_name(file.name.removesuffix(MASK_ENDING) + PROBABILITY_ENDING)
        for file in files
        if isinstance(file, Path) and file.name.endswith(MASK_ENDING)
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
        given = source.drawings.pop("probability", own if own and own.is_file() else None)
        found.append(MaskSource(source, given.data if isinstance(given, Image) else given))
    return found


def measure_into(
    folder: Path,
    masks: Sequence[MaskSource],
    clean_up: CleanUp,
    progress: Report = silent,
    **formats: bool,
) -> list[str]:
    """Save what can be measured. Returns a sentence for each mask that cannot."""
    found, problems = list[Measurement](), []
    for mask, share in zip(masks, shares(progress, "Measuring", len(masks)), strict=True):
        try:
            found += mask.measure(clean_up, share)
        except Cancelled:
            raise
        except Exception as error:  # One strange file must not cost the others their rows.
            problems.append(problem_with(mask.source, error))
    if found:
        Measurements(found).save(folder, **formats)
    return problems


def _heading(one: Measurement) -> dict[str, Any]:
    # In ASCII, the tables need no byte order mark, which R and Python's csv would trip on.
    return {"image": one.name, "time": one.time, "unit": one.unit.replace("µ", "u")}


def _rows(one: Measurement) -> Iterator[dict[str, Any]]:
    heading, columns = _heading(one), (column.tolist() for column in one.branches.values())
    for row in zip(*columns, strict=True):
        yield heading | dict(zip(one.branches, row, strict=True))
