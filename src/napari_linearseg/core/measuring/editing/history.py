"""Measurements with a run of edits on them, which can be undone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ...errors import require
from ..edits import Edit, Gap
from ..measurement import Measurement
from . import operations
from .graph import Checkpoint, Graph

# In pixels: a verdict is on the gap whose middle lies this near its path.
_SAME_GAP = 2
_OPERATIONS: dict[str, Callable[[Graph, np.ndarray], bool]] = {
    "delete": operations.erase,
    "join": operations.add,
    "cut": operations.cut,
    "uncross": operations.uncross,
    "root": operations.root,
    "accept": operations.add,
    "split_fibre": operations.are_on_lines,
    "join_fibres": operations.are_on_lines,
    # Where the gap is open already, nothing is amiss.
    "reject": lambda graph, path: operations.erase(graph, path) or True,
}


@dataclass(frozen=True, eq=False)
class _Step:
    """An `edit` and the state of its graph `before` it, or None if it found no place."""

    edit: Edit
    before: Checkpoint | None


class History:
    """One mask's measurements under a list of edits, with undo and redo.

    `found` has the edited measurement of each time point. One of the given `edits` that finds no
    place is kept.
    """

    def __init__(self, found: Sequence[Measurement], edits: Sequence[Edit] = ()) -> None:
        self._unedited, self.found = list(found), list(found)
        self._done: list[_Step] = []
        self._undone: list[Edit] = []
        self._graphs: dict[int, Graph] = {}
        for edit in edits:
            self._done.append(self._step(edit))
        self._update(*{edit.time for edit in edits})

    @property
    def edits(self) -> list[Edit]:
        """The edits that have not been undone, oldest first."""
        return [step.edit for step in self._done]

    @property
    def unplaced(self) -> list[Edit]:
        """The edits that found no centreline to change."""
        return [step.edit for step in self._done if step.before is None]

    @property
    def can_redo(self) -> bool:
        """Whether there is an undone edit to make again."""
        return bool(self._undone)

    @property
    def open_gaps(self) -> list[Gap]:
        """The gaps that nobody has accepted or rejected yet."""
        return [gap for gap, verdict in self._verdicts() if verdict is None]

    @property
    def joins(self) -> list[Gap]:
        """The gaps that connecting has joined, less those that were rejected."""
        return [gap for gap, verdict in self._verdicts() if gap.is_joined and verdict != "reject"]

    def _verdicts(self) -> list[tuple[Gap, str | None]]:
        gaps = [gap for measurement in self.found for gap in measurement.gaps]
        verdicts: list[str | None] = [None] * len(gaps)
        if not gaps:
            return []
        # The ends of a gap move a little with the threshold. Time points lie too far apart to mix.
        apart = 2 * _SAME_GAP
        middles = KDTree([(*gap.path[len(gap.path) // 2], apart * gap.time) for gap in gaps])
        for edit in self.edits:
            if edit.kind in ("accept", "reject"):
                distances, at = middles.query([(*point, apart * edit.time) for point in edit.path])
                if distances.min() <= _SAME_GAP:
                    verdicts[at[distances == distances.min()].min()] = edit.kind
        return list(zip(gaps, verdicts, strict=True))

    def make(self, edit: Edit) -> None:
        """Apply a new `edit`, or raise if there is nothing at its place."""
        step = self._step(edit)
        require(step.before, "There is nothing to edit at that place.")
        self._done.append(step)
        self._undone.clear()
        self._update(edit.time)

    def undo(self) -> None:
        """Take back the last edit, if there is one."""
        if not self._done:
            return
        step = self._done.pop()
        if step.before is not None:
            self._graphs[step.edit.time].restore(step.before)
        self._undone.append(step.edit)
        self._update(step.edit.time)

    def redo(self) -> None:
        """Make the last undone edit again, if there is one."""
        if self._undone:
            edit = self._undone.pop()
            self._done.append(self._step(edit))
            self._update(edit.time)

    def _step(self, edit: Edit) -> _Step:
        """Apply `edit` to the graph of its time point. One that finds no place changes nothing."""
        if edit.time >= len(self.found):
            return _Step(edit, None)
        unedited = self._unedited[edit.time]
        if edit.time not in self._graphs:
            self._graphs[edit.time] = Graph.of(unedited.network, unedited.steps)
        graph = self._graphs[edit.time]
        before, is_placed = graph.checkpoint(), False
        path = np.array(edit.path) * unedited.steps
        names = [kind.name for kind in unedited.classes]
        try:
            if edit.kind != "class":
                is_placed = _OPERATIONS[edit.kind](graph, path)
            elif edit.name in names:
                is_placed = operations.set_class(graph, path, names.index(edit.name) + 1)
        finally:
            if not is_placed:
                graph.restore(before)
        return _Step(edit, before if is_placed else None)

    def _update(self, *times: int) -> None:
        """Bring `found` up to date at `times`. The last also counts edits of any later time."""
        last = len(self.found) - 1
        for time in {min(time, last) for time in times}:
            unedited = self._unedited[time]
            steps = [step for step in self._done if min(step.edit.time, last) == time]
            placed = tuple(step.edit for step in steps if step.before is not None)
            edited = replace(unedited, edits=placed, unplaced_edits=len(steps) - len(placed))
            if placed:
                edited = edited.with_network(self._graphs[time].centrelines())
            self.found[time] = edited
