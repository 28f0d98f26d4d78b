"""The rows that one mask adds to each table."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...core.guesses import say_guess
from ...core.measuring.measurement import Measurement
from ...io.results.outputs import BRANCHES, CELLS, CLASS_REGIONS, CLASSES, REGIONS, SHOLL, SUMMARY

# A number, or text such as the image, the unit and a branch's kind.
Row = dict[str, Any]
# By the name of its file, each as a structured array.
Tables = dict[str, np.ndarray]
# Whole numbers that may be missing.
_WHOLE = "cell", "cells", "branch_order", "strahler"
# Columns are only ever added at the end.
_LAST = "edits", "unplaced_edits", "tortuosity", "branching_angle", "fractal_dimension", "cells"


def tables_of(found: Sequence[Measurement], sholl: float | None = None) -> Tables:
    """`found` has a measurement for each time point, and `sholl` is the step of the profiles."""
    parts = defaultdict[str, list[dict[str, np.ndarray]]](list)
    for one in found:
        # In ASCII, the tables need no byte order mark, which R and Python's csv would trip on.
        heading: Row = {"time": one.time, "unit": one.unit.replace("µ", "u")}
        for name, columns in _blocks(one, sholl):
            values = np.broadcast_arrays(*np.atleast_1d(*(heading | columns).values()))
            parts[name].append(dict(zip(heading | columns, values, strict=True)))
    return {name: _stacked(blocks) for name, blocks in parts.items()}


def rows_of(table: np.ndarray, image: str, marks: Mapping[str, str]) -> Iterator[Row]:
    names = table.dtype.names or ()
    for start in range(0, len(table), 10_000):
        for values in table[start : start + 10_000].tolist():
            row = {name: _plain(name, value) for name, value in zip(names, values, strict=True)}
            yield {"image": image, **row, **marks}


def _plain(column: str, value: Any) -> Any:
    # Rows that hold the very same NaN are equal.
    return math.nan if value != value else int(value) if column in _WHOLE else value


def _blocks(one: Measurement, sholl: float | None) -> Iterator[tuple[str, Row]]:
    summary = one.summary | {"edited": "yes" if one.is_edited else "no"}
    yield SUMMARY, _reordered(summary)
    yield BRANCHES, one.branches
    if one.has_cells:
        yield CELLS, one.cells
    if sholl is not None and one.has_cells:
        yield SHOLL, one.sholl(sholl)
    elif sholl is not None:
        say_guess("A mask with no cell has no Sholl profile. Give its nuclei or its roots.")
    for name, number in one.shown_classes.items():
        yield CLASSES, {"class": name, **one.figures(number)}
    for region in one.regions:
        yield REGIONS, {"region": region.name, **one.figures(region=region)}
        for name, number in one.shown_classes.items():
            heading = {"region": region.name, "class": name}
            yield CLASS_REGIONS, heading | one.figures(number, region)


def _reordered(row: Row) -> Row:
    return dict(sorted(row.items(), key=lambda item: item[0] in (*_LAST, "unassigned_length")))


def _stacked(blocks: Sequence[dict[str, np.ndarray]]) -> np.ndarray:
    """A column that only some time points have is missing in the others."""
    names = list(dict.fromkeys(name for block in blocks for name in block))
    columns = [
        np.concatenate([own.get(name, np.full(len(own["time"]), np.nan)) for own in blocks])
        for name in names
    ]
    return np.asarray(
        np.rec.fromarrays(columns, [(n, c.dtype) for n, c in zip(names, columns, strict=True)])
    )
