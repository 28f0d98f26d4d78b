"""Between centrelines and the rooted trees of an SWC file."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from ....core.measuring.cells.arbors import NONE, Arbors
from ....core.measuring.cells.roots import soma_points, thickest_ends
from ....core.measuring.cells.somas import Somas, centre_and_radius
from ....core.measuring.centrelines import Centrelines
from ....core.measuring.editing.graph import Branch, Graph
from ....core.measuring.pieces import groups_of

NO_PARENT = -1


@dataclass(eq=False)
class Trees:
    """The nodes of an SWC file: for each its `values` and the row of its parent.

    `values` are Z, Y, X and width, in units of the smallest side of a pixel, and then the type.
    Each pair of rows in `loops` is one place: where a loop was cut, or where lines that meet were
    parted to start at a soma.
    """

    values: list[np.ndarray] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    loops: list[tuple[int, int]] = field(default_factory=list)

    def add(self, values: np.ndarray, parent: int) -> int:
        """Append a node, and return its row."""
        self.values.append(values)
        self.parents.append(parent)
        return len(self.values) - 1


def trees_of(centrelines: Centrelines, somas: Somas, arbors: Arbors | None) -> Trees:
    """Return a tree for each of a tracing's `somas`, and for each other piece of `centrelines`.

    With no `somas`, the first starts with the one soma that readers allow, if any piece has one.
    Readers leave out the way from a soma to its neurites, so each neurite starts at its centre.
    """
    graph = Graph.of(centrelines, np.ones(3))
    attached, starts = somas.attachments(centrelines), _roots(centrelines, arbors)
    pieces = centrelines.components[centrelines.lines.owners]
    with_soma = {pieces[point] for point in attached}
    roots = [
        (_node_at(graph, centrelines, point), is_soma)
        for point, is_soma in starts
        if pieces[point] not in with_soma
    ]
    neurites = defaultdict[int, list[int]](list)
    for point, node in _nodes_at(graph, centrelines, list(attached)).items():
        neurites[attached[point]].append(node)
    walk = _Walk(graph)
    for index, (centre, radius) in enumerate(zip(somas.centres, somas.radii, strict=True)):
        # A neurite may join two somas.
        parent = next((walk.rows[node] for node in neurites[index] if node in walk.rows), NO_PARENT)
        soma = walk.trees.add(np.array([*centre, 2 * radius, Centrelines.SOMA]), parent)
        for node in neurites[index]:
            if node in walk.rows:
                continue
            is_joined = len(walk.leaving[node]) > 1 and (walk.values_at(node)[:3] == centre).all()
            walk.grow(node, soma if is_joined else walk.trees.add(walk.values_at(node), soma))
    for node, is_soma in roots:
        values = walk.values_at(node, is_soma and not walk.trees.values)
        walk.grow(node, walk.trees.add(values, NO_PARENT))
    return walk.trees


class _Walk:
    """Moves the branches of a graph into `trees`. `rows` has the row of each node reached."""

    def __init__(self, graph: Graph) -> None:
        self._branches, self.trees = graph.branches, Trees()
        self.rows: dict[int, int] = {}
        self.leaving = defaultdict[int, list[tuple[int, int]]](list)
        for number, branch in graph.branches.items():
            for end, node in enumerate(branch.nodes):
                self.leaving[node].append((number, end))

    def values_at(self, node: int, is_soma: bool = False) -> np.ndarray:
        """Return the values of a `node` that has not been reached."""
        number, end = self.leaving[node][0]
        values = self._branches[number].leaving(end).values
        return np.append(values[0, :4], Centrelines.SOMA if is_soma else _usual_type(values[:, 4]))

    def grow(self, root: int, root_row: int) -> None:
        """Add all that is connected to the node `root`, which is written in `root_row`."""
        trees, rows, queue = self.trees, self.rows, deque([root])
        rows[root] = root_row
        is_soma = trees.values[root_row][4] == Centrelines.SOMA
        while queue:
            for number, end in self.leaving[node := queue.popleft()]:
                if number not in self._branches:
                    continue
                branch, row = self._branches.pop(number).leaving(end), rows[node]
                own = branch.values[:, :5].copy()
                own[:, 4] = _usual_type(own[:, 4])
                if is_soma and node == root and len(own) > 1:
                    row = trees.add(own[0], row)
                    trees.loops.append((root_row, row))
                for one in own[1:]:
                    row = trees.add(one, row)
                if (reached := branch.nodes[1]) not in rows:
                    rows[reached] = row
                    queue.append(reached)
                elif len(own) > 1:
                    trees.loops.append((rows[reached], row))


def _nodes_at(graph: Graph, centrelines: Centrelines, points: list[int]) -> dict[int, int]:
    """Map `points` to nodes of `graph`. A line is split at one of its inner points at most."""
    lines, nodes, split = centrelines.lines, dict[int, int](), set[int]()
    for point in points:
        line = lines.owners[point]
        if point in lines.ends[:, line]:
            nodes[point] = int(centrelines.nodes[int(point != lines.offsets[line]), line])
        elif line not in split:
            split.add(line)
            nodes[point] = _node_at(graph, centrelines, point)
    return nodes


def _node_at(graph: Graph, centrelines: Centrelines, point: int) -> int:
    line = centrelines.lines.owners[point]
    return graph.split(int(centrelines.ids[line]), point - centrelines.lines.offsets[line])


def _roots(centrelines: Centrelines, arbors: Arbors | None) -> list[tuple[int, bool]]:
    """For each piece a point, and whether it is a cell body. The surest piece is first.

    It is where the user said, or else where it leaves a cell of the `arbors`, or else in a wide
    part that looks like a cell body, or else its thickest end.
    """
    lines = centrelines.lines
    if not len(lines):
        return []
    pieces = centrelines.components[lines.owners]
    somas = {pieces[point]: point for point in soma_points(centrelines, centrelines.widths)[::-1]}
    said, leaving = centrelines.root_points(), {}
    if arbors is not None and len(arbors.order):
        primary = arbors.order[arbors.parents[arbors.order] == NONE]
        own_lines = arbors.centrelines.lines
        starts = own_lines.points[own_lines.ends[1 * arbors.is_reversed[primary], primary]]
        leaving = {pieces[at]: at for at in KDTree(lines.points).query(starts[::-1])[1]}
    ranked, sizes = [], np.bincount(pieces)
    for piece, end in enumerate(lines.ends.flat[thickest_ends(centrelines)]):
        if piece in said:
            point, rank = said[piece], 2
        elif piece in leaving:
            point, rank = leaving[piece], 0
        elif piece in somas:
            point, rank = somas[piece], 1
        else:
            point, rank = end, 0
        ranked.append((rank, sizes[piece], int(point)))
    return [(point, rank > 0) for rank, _, point in sorted(ranked, reverse=True)]


def tree_of_cell(arbors: Arbors, cell: int) -> Trees:
    """Return a cell's soma and the branches that grow from it, as long as the table says."""
    centrelines, trees, rows = arbors.centrelines, Trees(), {NO_PARENT: 0}
    soma = np.array([*arbors.centres[cell], 2 * arbors.radii[cell], Centrelines.SOMA])
    trees.add(soma, NO_PARENT)
    for branch in arbors.order[arbors.cells[arbors.order] == cell].tolist():
        own = np.arange(*centrelines.lines.offsets[branch : branch + 2])
        own = own[:: -1 if arbors.is_reversed[branch] else 1]
        values = np.column_stack([centrelines.lines.points[own], centrelines.widths[own], 0 * own])
        values[:, 4], parent = _usual_type(centrelines.types[own]), int(arbors.parents[branch])
        rows[branch] = rows[parent]
        for one in values[int(parent != NO_PARENT and not arbors.gaps[branch]) :]:
            rows[branch] = trees.add(one, rows[branch])
    return trees


def _usual_type(types: np.ndarray) -> int:
    """Readers want one type from fork to fork."""
    return int(np.bincount(types.astype(int)).argmax())


def centrelines_from(trees: Trees) -> tuple[Centrelines, Somas]:
    """Turn trees into their somas, and centrelines that keep every other node and length.

    The way from a soma to a neurite's first node is no part of the neurite. Points are added where
    the nodes are over a pixel apart. A tree that is alone and has no soma keeps its root.
    """
    values, parents = np.pad(trees.values, ((0, 0), (0, 1))), np.array(trees.parents)
    edges = np.stack([parents, np.arange(len(parents))])[:, parents != NO_PARENT]
    is_soma = values[:, 4] == Centrelines.SOMA
    somas, attached = _somas(values, edges, is_soma)
    edges = edges[:, ~is_soma[edges].any(axis=0)]
    is_one = (values[edges[0], :3] == values[edges[1], :3]).all(axis=1)
    ties = np.hstack([edges[:, is_one], np.array(trees.loops, int).reshape(-1, 2).T])
    nodes = groups_of(len(values), ties)
    first = np.unique(nodes, return_index=True)[1]
    leaving: list[list[tuple[int, int]]] = [[] for _ in first]
    for index, (parent, child) in enumerate((edges := edges[:, ~is_one]).T.tolist()):
        leaving[nodes[parent]].append((index, 0))
        leaving[nodes[child]].append((index, 1))
    roots = np.flatnonzero(parents == NO_PARENT)
    is_said = np.full(len(roots), len(roots) == 1 and not is_soma.any())
    graph, walked = Graph({}, values[roots[is_said], :3], np.ones(3), 0, 0), set[int]()
    # A neurite that forks or ends at its first node has a stem of no length.
    loose = np.setdiff1d(nodes[attached], nodes[is_soma]).tolist()
    stems = [node for node in loose if len(leaving[node]) != 1]
    for tip, node in enumerate(stems, len(first)):
        graph.add(Branch(values[first[[node, node]]], (tip, node)))
    is_passed = np.array([len(ways) == 2 for ways in leaving])
    is_passed[stems] = False
    is_point = np.array([not ways for ways in leaving])
    is_point[[*stems, *nodes[is_soma]]] = False
    for start in np.argsort(is_passed, kind="stable").tolist():
        if is_point[start]:
            graph.add(Branch(values[first[[start]]], (start, start)))
        for edge, end in leaving[start]:
            rows, kinds, node = [edges[end, edge]], [], start
            while edge not in walked:
                walked.add(edge)
                rows.append(edges[1 - end, edge])
                kinds.append(values[edges[1, edge], 4])
                if is_passed[node := nodes[rows[-1]]]:
                    edge, end = next(way for way in leaving[node] if way != (edge, 1 - end))
            if len(rows) > 1:
                graph.add(Branch(_filled_in(values[rows], kinds), (start, int(node))))
    return graph.centrelines(), somas


def _somas(values: np.ndarray, edges: np.ndarray, is_soma: np.ndarray) -> tuple[Somas, np.ndarray]:
    """Return a soma for each connected group of soma nodes, and the rows where neurites start."""
    groups = groups_of(len(values), edges[:, is_soma[edges].all(axis=0)])
    members = defaultdict[int, list[int]](list)
    for row in np.flatnonzero(is_soma).tolist():
        members[groups[row]].append(row)
    balls = [centre_and_radius(values[own, :3], values[own, 3] / 2) for own in members.values()]
    indices = {group: index for index, group in enumerate(members)}
    links = edges[:, is_soma[edges].sum(axis=0) == 1]
    inner, outer = np.where(is_soma[links[0]], links, links[::-1])
    somas = Somas(
        centres=np.reshape([centre for centre, _ in balls], (-1, 3)),
        radii=np.array([radius for _, radius in balls]),
        starts=values[outer, :3],
        owners=np.array([indices[group] for group in groups[inner]], int),
    )
    return somas, outer


def _filled_in(values: np.ndarray, kinds: list[float]) -> np.ndarray:
    """Add points between nodes that are over a pixel apart. `kinds` has each stretch's type."""
    counts = np.ceil(np.linalg.norm(np.diff(values[:, :3], axis=0), axis=1)).clip(1).astype(int)
    places = np.append(0, np.cumsum(counts))
    filled = np.transpose([np.interp(np.arange(places[-1] + 1), places, c) for c in values.T])
    filled[:, 4] = np.append(kinds[0], np.repeat(kinds, counts))
    return filled
