"""Which root each branch grows from, and by which way."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from ..centrelines import Centrelines
from ..following.passages import Passages
from ..following.strands import end_directions
from ..parts import split_at
from .bodies import Bodies, contact_distance
from .somas import Somas

NONE = -1
# A way costs the square of each turn, in right angles, and this much for each pixel.
_PER_PIXEL = 1 / 300
# A mask often stops short of a body. A turn into another line at a crossing is the last resort.
_SHORT_OF_BODY, _ACROSS = 1.0, 1e4
# A branch changes to another parent that it turns less from by this angle.
_STRAIGHTER = np.radians(15)

_Links = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Origins:
    """The cells, as in `Arbors`, and the cost, end and cell of each way out in `starts`."""

    centrelines: Centrelines
    numbers: np.ndarray
    centres: np.ndarray
    radii: np.ndarray
    starts: list[tuple[float, int, int]]


@dataclass(frozen=True, eq=False)
class Arbors:
    """A tree of branches for each cell. Positions and lengths are in finest pixels.

    Each cell has its label in `numbers`, its entry in `centres` (cells, 3), and its body's radius
    in `radii`.

    The `centrelines` are split where a root lies on a line. For each of their branches, `cells` and
    `parents` are indices or `NONE`. One that `is_reversed` grows from its last end. `gaps` is the
    length of a stretch before it that it shares with a crossing line, and which counts for both.
    """

    centrelines: Centrelines
    numbers: np.ndarray
    centres: np.ndarray
    radii: np.ndarray
    cells: np.ndarray
    parents: np.ndarray
    is_reversed: np.ndarray
    gaps: np.ndarray
    # The branches that have a cell, each after its parent.
    order: np.ndarray

    @classmethod
    def grown(cls, origins: Origins, passages: Passages) -> Arbors:
        """Assign the branches to cells, by following all ways out from them, straightest first."""
        growth = _Growth(origins.centrelines, origins.starts, passages).arrays()
        return cls(origins.centrelines, origins.numbers, origins.centres, origins.radii, *growth)

    @classmethod
    def of_trees(cls, origins: Origins) -> Arbors:
        """Assign centrelines that have no loops, each piece to the cell with its cheapest start."""
        trees, count = origins.centrelines, len(origins.centrelines.lines)
        cells, roots = np.full(count, NONE), np.full(count, NONE)
        for _, end, cell in sorted(origins.starts, reverse=True):
            piece = trees.components[end % count]
            cells[piece], roots[piece] = cell, trees.nodes.flat[end]
        # One more node, above all the roots, makes it one search.
        top, roots = len(trees.degrees), roots[roots != NONE]
        pairs = np.hstack([trees.nodes, [np.full(len(roots), top), roots]])
        graph = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), (top + 1, top + 1))
        nodes, befores = breadth_first_order(graph, top, directed=False)
        is_reversed = befores[trees.nodes[0]] == trees.nodes[1]
        firsts, lasts = np.where(is_reversed, trees.nodes[::-1], trees.nodes)
        arrivals, cells = np.full(top + 1, NONE), cells[trees.components]
        arrivals[lasts[cells != NONE]] = np.flatnonzero(cells != NONE)
        order = arrivals[nodes][arrivals[nodes] != NONE]
        growth = cells, arrivals[firsts], is_reversed, np.zeros(count), order
        return cls(trees, origins.numbers, origins.centres, origins.radii, *growth)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each branch with its gap."""
        return self.centrelines.lines.lengths + self.gaps

    @cached_property
    def children(self) -> np.ndarray:
        """The number of children of each branch."""
        return np.bincount(self.parents[self.parents != NONE], minlength=len(self.parents))

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each branch's order, Strahler number and distance from its root, (3, branches).

        They are NaN for a branch with no cell.
        """
        count, parents = len(self.parents), self.parents.tolist()
        orders, strahlers, distances = ([np.nan] * count for _ in range(3))
        lengths, children = self.lengths.tolist(), self.children.tolist()
        for branch in self.order.tolist():
            is_primary = (parent := parents[branch]) == NONE
            orders[branch] = 1 if is_primary else orders[parent] + (children[parent] > 1)
            distances[branch] = 0 if is_primary else distances[parent] + lengths[parent]
        below = defaultdict[int, list[float]](list)
        for branch in self.order[::-1].tolist():
            top = max(below[branch], default=1)
            strahlers[branch] = top + (below[branch].count(top) > 1)
            below[parents[branch]].append(strahlers[branch])
        return np.array([orders, strahlers, distances], float)


def origins_of(
    centrelines: Centrelines, bodies: Bodies, somas: Somas, steps: np.ndarray, is_flat: bool
) -> Origins:
    """Find the ends of branches by which each cell is left.

    A cell starts at each of `bodies` and `somas`, and at each root that someone set on the
    centrelines. `steps` (3,) are the pixel's sides, and `is_flat` says that the image is a plane.
    """
    lines, widths = centrelines.lines, centrelines.widths
    points = bodies.points_on(centrelines)
    by_hand = [p for p in centrelines.root_points().values() if p not in points.values()]
    points |= dict(enumerate(by_hand, len(bodies.numbers) + len(somas.radii)))
    on_lines = {
        cell: lines.snapped_to_end(point, widths[point] / 2 + 1)
        for cell, point in points.items()
        if point is not None
    }
    sizes = bodies.sizes * np.prod(steps[int(is_flat) :]) / np.pi
    body_radii = np.sqrt(sizes) if is_flat else np.cbrt(0.75 * sizes)
    radii = np.concatenate([body_radii, somas.radii, widths[by_hand] / 2])
    further = bodies.numbers.max(initial=0) + 1 + np.arange(len(radii) - len(body_radii))
    numbers = np.append(bodies.numbers, further)
    centres = np.vstack([bodies.centres, somas.centres, lines.points[by_hand]])
    split = split_at(centrelines, [*on_lines.values(), *somas.attachments(centrelines)])
    ends = split.lines.points[split.lines.ends.ravel()]
    starts = _on_bodies(split, bodies, radii, steps) + [
        (0.0, int(end), cell)
        for cell, point in on_lines.items()
        for end in np.flatnonzero(np.linalg.norm(ends - lines.points[point], axis=1) < 1e-6)
        if split.degrees[split.nodes.flat[end]]
    ]
    for point, soma in somas.attachments(split).items():
        line = int(split.lines.owners[point])
        end = line if point == split.lines.offsets[line] else line + len(split.lines)
        starts.append((0.0, end, len(bodies.numbers) + soma))
    return Origins(split, numbers, centres, radii, starts)


def _on_bodies(
    centrelines: Centrelines, bodies: Bodies, radii: np.ndarray, steps: np.ndarray
) -> list[tuple[float, int, int]]:
    """Return a cost, an end and a cell for each tip that is on a body, or points at one."""
    tips = np.flatnonzero(centrelines.degrees[centrelines.nodes.ravel()] == 1)
    if not len(bodies.outline) or not len(tips):
        return []
    places = centrelines.lines.points[centrelines.lines.ends.ravel()[tips]]
    gaps, nearest = bodies.rims.query(places)
    cells, is_on = bodies.owners[nearest], gaps <= contact_distance(steps)
    from_body = places - bodies.outline[nearest]
    is_aimed = np.sum(end_directions(centrelines)[tips] * from_body, axis=1) > gaps / 2
    is_start = is_on | is_aimed & (gaps <= contact_distance(steps) + radii[cells])
    columns = np.where(is_on, 0, _SHORT_OF_BODY + _PER_PIXEL * gaps), tips, cells
    return list(zip(*(column[is_start].tolist() for column in columns), strict=True))


class _Growth:
    """Dijkstra's search over the ends of branches, and then a second look at each junction."""

    def __init__(
        self, centrelines: Centrelines, starts: list[tuple[float, int, int]], passages: Passages
    ) -> None:
        self._count, self._centrelines = len(centrelines.lines), centrelines
        self._lengths = centrelines.lines.lengths.tolist()
        costs = (passages.turns / (np.pi / 2)) ** 2 + _ACROSS * passages.is_across
        self._passages = defaultdict[int, list[tuple[int, float, _Links]]](list)
        columns = (column.tolist() for column in (passages.sources, passages.targets, costs))
        for source, target, cost, links in zip(*columns, passages.links, strict=True):
            self._passages[source].append((target, cost, links))
        # By branch: the end that it grows from, its parent, and whether a gap lies between.
        self._reached: dict[int, tuple[int, int, bool]] = {}
        self._roots: dict[int, int] = {}
        self._queue: list[tuple[float, int, int, _Links, int]]
        self._queue = [(cost, end, NONE, (), cell) for cost, end, cell in starts]
        heapq.heapify(self._queue)
        while self._queue:
            self._step(*heapq.heappop(self._queue))
        self._straighten(passages)

    def _step(self, cost: float, end: int, parent: int, links: _Links, cell: int) -> None:
        count, has_gap = self._count, False
        if end % count in self._reached:
            return
        for entry in (*links, end):
            if (branch := entry % count) in self._reached:
                has_gap = True
                continue
            self._reached[branch], self._roots[branch] = (entry, parent, has_gap), cell
            parent, has_gap = branch, False
            further = cost + _PER_PIXEL * self._lengths[branch]
            for target, turn, over in self._passages[(entry + count) % (2 * count)]:
                heapq.heappush(self._queue, (further + turn, target, branch, over, NONE))

    def _straighten(self, passages: Passages) -> None:
        """Give each branch its straightest parent. Where arbors touch, the nearer root had won."""
        count, reached = self._count, self._reached
        arrivals = defaultdict[int, dict[int, float]](dict)
        is_plain = np.array([not links for links in passages.links], bool) & ~passages.is_across
        is_exit = np.zeros(2 * count, bool)
        is_exit[[(end + count) % (2 * count) for end, _, _ in reached.values()]] = True
        is_plain &= is_exit[passages.sources]
        is_plain &= np.bincount(passages.targets, is_plain, 2 * count)[passages.targets] > 1
        columns = passages.sources, passages.targets, passages.turns
        for source, target, turn in zip(*(c[is_plain].tolist() for c in columns), strict=True):
            arrivals[target][source % count] = turn
        for branch, (end, parent, has_gap) in list(reached.items()):
            if parent in (turns := arrivals.get(end, {})) and not has_gap:
                best = ancestor = min(turns, key=turns.__getitem__)
                if turns[best] < turns[parent] - _STRAIGHTER:
                    while ancestor not in (branch, NONE):
                        ancestor = reached[ancestor][1]
                    reached[branch] = end, best if ancestor == NONE else parent, False

    def arrays(self) -> tuple[np.ndarray, ...]:
        """Return the fields of `Arbors` from `cells` on."""
        count, lines = self._count, self._centrelines.lines
        cells, parents = np.full((2, count), NONE)
        is_reversed, gaps = np.zeros(count, bool), np.zeros(count)
        children = defaultdict[int, list[int]](list)
        for branch, (end, parent, has_gap) in sorted(self._reached.items()):
            parents[branch], is_reversed[branch] = parent, end >= count
            children[parent].append(branch)
            if has_gap:
                last = (self._reached[parent][0] + count) % (2 * count)
                gaps[branch] = math.dist(*lines.points[lines.ends.flat[[end, last]]])
        order = children[NONE]
        for branch in order:
            parent = parents[branch]
            cells[branch] = self._roots[branch] if parent == NONE else cells[parent]
            order += children[branch]
        return cells, parents, is_reversed, gaps, np.array(order, int)
