"""Each figure by group: its points, and their mean with a confidence interval."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

from ...core.errors import require
from ...io.groups import GROUP, RENAMED
from ...io.names import natural_order
from ...io.results.listing import number_in
from ...io.results.outputs import CELLS, CLASS_REGIONS, CLASSES, REGIONS, SUMMARY
from ...io.results.tables import read_table

IMAGE, LEVEL = "image", 0.95
_PARTS = "total_length", "length_density", "fraction", "mean_width", "tortuosity"
_SHAPE = "junctions", "end_points", "branching_angle", "fractal_dimension"
_CELLS = "total_length", "primary_branches", "longest_path", "branch_points", "tips"
FIGURES = {
    CELLS: (*_CELLS, "highest_order", "body_size"),
    SUMMARY: ("cells", "unassigned_length", *_PARTS, *_SHAPE),
    CLASSES: _PARTS,
    CLASS_REGIONS: _PARTS[1:],
    REGIONS: _PARTS,
}
# Rows that differ in these are never pooled.
_APART = "class", "region", "time", "unit", "dimensions"


@dataclass(frozen=True, eq=False)
class Sample:
    """One group's `values`, a row of the table each, and the `means` of its units."""

    group: str
    values: np.ndarray
    means: np.ndarray
    images: int

    @property
    def mean(self) -> float:
        return float(self.means.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """From Student's t over the units. One unit has none."""
        if (count := len(self.means)) < 2:
            return math.nan, math.nan
        half = stats.t.ppf((1 + LEVEL) / 2, count - 1) * self.means.std(ddof=1) / math.sqrt(count)
        return self.mean - float(half), self.mean + float(half)


@dataclass(frozen=True, eq=False)
class Comparison:
    """One `figure` of a `table`, in the rows that are as `subset` says."""

    table: str
    figure: str
    subset: dict[str, str]
    unit: str
    samples: list[Sample]

    @property
    def title(self) -> str:
        name = self.figure.replace("_", " ").capitalize() + " of a cell" * (self.table == CELLS)
        return ", ".join([name, *(f"{key} {value}" for key, value in self.subset.items())])


def units_of(folder: Path, per: str) -> dict[str, str]:
    """For each image that is not excluded, the well, animal or the like that it is from."""
    rows = [row for row in read_table(folder / SUMMARY) if row.get("excluded") != "yes"]
    require(rows, f"{folder} has no measured image that is not excluded.")
    known = {name.casefold(): name for name in rows[0]}
    column = known.get(f"{per}{RENAMED}".casefold()) or known.get(per.casefold())
    require(column, f"{SUMMARY} has no column '{per}'. It comes from the table of groups.")
    blank = [row[IMAGE] for row in rows if not row[column or ""]]
    require(not blank, f"The table of groups gives no {per} for {', '.join(blank[:3])}.")
    return {row[IMAGE]: row[column or ""] for row in rows}


def comparisons_in(folder: Path, per: str) -> Iterator[Comparison]:
    """Rows are averaged within each image, and then images within each unit."""
    units = units_of(folder, per)
    depths = {row[IMAGE]: row["dimensions"] for row in read_table(folder / SUMMARY)}
    for table, figures in FIGURES.items():
        subsets: dict = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for row in (row for row in read_table(folder / table) if row[IMAGE] in units):
            row["dimensions"] = depths[row[IMAGE]]
            subset = tuple(row.get(name, "") for name in _APART)
            numbers = [number_in(row.get(figure, "")) for figure in figures]
            subsets[subset][row.get(GROUP, "")][row[IMAGE]].append(numbers)
        varies = [len(set(column)) > 1 for column in zip(*subsets, strict=True)]
        for subset, groups in subsets.items():
            said = zip(_APART, subset, varies, strict=True)
            named = {
                key: text for key, text, differs in said if differs or (text and key in _APART[:2])
            }
            for index, figure in enumerate(figures):
                names = sorted(groups, key=natural_order)
                samples = [_sample(name, groups[name], index, units) for name in names]
                if samples := [sample for sample in samples if sample.images]:
                    yield Comparison(table, figure, named, _unit(figure, *subset[-2:]), samples)


def _sample(
    group: str, images: dict[str, list[list[float]]], index: int, units: dict[str, str]
) -> Sample:
    values, by_unit = list[float](), defaultdict[str, list[float]](list)
    for image, rows in images.items():
        if own := [row[index] for row in rows if math.isfinite(row[index])]:
            values += own
            by_unit[units[image]].append(sum(own) / len(own))
    means = np.array([sum(own) / len(own) for own in by_unit.values()])
    return Sample(group, np.array(values), means, sum(map(len, by_unit.values())))


def _unit(figure: str, length: str, dimensions: str) -> str:
    length = length.replace("um", "µm")
    size = length + {"2": "²", "3": "³"}.get(dimensions, "")
    lengths = dict.fromkeys(
        ("total_length", "unassigned_length", "mean_width", "longest_path"), length
    )
    others = {"length_density": f"{length}/{size}", "body_size": size, "branching_angle": "°"}
    return (lengths | others).get(figure, "")
