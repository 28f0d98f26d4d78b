"""The branches of one image, over all its time points, laid out on its grid for showing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.measuring.measurement import Measurement
from ...core.measuring.polylines import Polylines

# More than this many pieces of line would stall the viewer.
_MOST_SEGMENTS = 100_000


@dataclass(frozen=True, eq=False)
class BranchMap:
    """`axes` are those of the grid."""

    found: list[Measurement]
    axes: str

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        tables = [one.branches for one in self.found]
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        times = np.repeat(np.arange(len(tables)), [len(table["branch"]) for table in tables])
        return columns | ({"time": times} if len(tables) > 1 else {})

    @cached_property
    def lines(self) -> Polylines:
        points = [self._placed(one, one.network.lines.points) for one in self.found]
        counts = np.concatenate([[0], *(one.network.lines.counts for one in self.found)])
        return Polylines(np.concatenate(points), np.cumsum(counts))

    @cached_property
    def junctions(self) -> np.ndarray:
        places = ((one, one.network.places[one.network.degrees > 2]) for one in self.found)
        return np.concatenate([self._placed(one, points) for one, points in places])

    @cached_property
    def segments(self) -> tuple[np.ndarray, np.ndarray]:
        """(count, 2, axes) as a start and a run, and the branch of each."""
        lines = self.lines
        step = max(3, len(lines.points) // _MOST_SEGMENTS)
        index, (first, last) = np.arange(len(lines.points)), lines.ends[:, lines.owners]
        starts = index[((index - first) % step == 0) & (index < last)]
        runs = lines.points[np.minimum(starts + step, last[starts])] - lines.points[starts]
        return np.stack([lines.points[starts], runs], axis=1), lines.owners[starts]

    def middle_of(self, branch: int) -> np.ndarray:
        return self.lines.points[self.lines.ends[:, branch].sum() // 2]

    def _placed(self, one: Measurement, points: np.ndarray) -> np.ndarray:
        columns = dict(zip("XYZ", one.in_pixels(points).T[::-1], strict=False))
        fixed = [np.full(len(points), one.time * (axis == "T"), float) for axis in self.axes]
        return np.column_stack(list(map(columns.get, self.axes, fixed)))
