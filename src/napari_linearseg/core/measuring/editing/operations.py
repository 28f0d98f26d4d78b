"""What each kind of edit does to a graph, in place. Each returns whether it found its place.

Paths are (N, 3) and places (1, 3), along Z, Y and X in finest pixels. `near` is the part of the
graph around an edit.
"""

import itertools

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from ..centrelines import SMOOTHING, Centrelines
from ..morphology.binary_image import unit_vectors
from ..polylines import Polylines
from .graph import Branch, End, Graph

# No edit looks farther from its place.
_MARGIN = 100
# A line may have moved this much more than its radius since an edit was made.
_SLACK = 3
# The cosines from which a branch runs along a path, and two ends run into each other.
_ALONG, _STRAIGHT = 0.5, 0.7


def erase(graph: Graph, path: np.ndarray) -> bool:
    """Take out what runs along `path`, and leave what only meets or crosses it."""
    near = graph.around(path, _MARGIN)
    for number, line in zip(near.ids.tolist(), near.lines, strict=True):
        if len(line) == len(path) and np.allclose(line, path, atol=0.1 * graph.steps.max(), rtol=0):
            graph.dissolve(graph.branches.pop(number).nodes)
            return True
    is_covered, touched = _runs_along(graph, near, path), list[int]()
    # A stub that is left inside the line that it stands on is no branch.
    stubs = near.node_widths / 2 + _SLACK
    for index in np.unique(near.lines.owners[is_covered]):
        branch = graph.branches[number := int(near.ids[index])]
        covered = np.flatnonzero(is_covered[near.lines.owners == index])
        if len(covered) < min(_SLACK, len(path) / 3, len(branch.values) / 2):
            continue
        first = Branch(branch.values[: max(covered[0], 1)], (branch.nodes[0], graph.new_node()))
        last = Branch(branch.values[covered[-1] + 1 :], (graph.new_node(), branch.nodes[1]))
        parts = zip((first, last), stubs[near.nodes[:, index]], strict=True)
        graph.replace(number, *(part for part, stub in parts if part.length > stub))
        touched += branch.nodes
    graph.dissolve(touched)
    return bool(touched)


def _runs_along(graph: Graph, near: Centrelines, path: np.ndarray) -> np.ndarray:
    """Return whether each point of `near` lies on `path` and runs in its direction."""
    line, points = _resampled(path), near.lines.points
    distances, at = KDTree(line.points).query(points)
    is_close = distances <= _reach(graph, near.widths)
    if len(line.points) == 1:
        return is_close & (near.lines.lengths < _SLACK)[near.lines.owners]
    tangents = unit_vectors(line.tangents())[at]
    outwards = np.select([at == 0, at == len(line.points) - 1], [-1, 1])
    beyond = np.sum((points - line.points[at]) * tangents, axis=1) * outwards
    is_aligned = np.abs(np.sum(unit_vectors(near.lines.tangents()) * tangents, axis=1)) > _ALONG
    return is_close & is_aligned & (beyond < 0.5)


def add(graph: Graph, path: np.ndarray) -> bool:
    """Add those stretches of `path` that the graph lacks, so that no line is counted twice."""
    path, is_first = _resampled(path).points, True
    while len(path) > 1:
        near = graph.around(path, _MARGIN)
        if (missing := _first_missing(graph, near, path, is_first)) is None:
            break
        (start, stop), anchors = missing
        _add_branch(graph, near, path[start : stop + 1], anchors)
        path, is_first = path[stop:], False
    return True


def _first_missing(
    graph: Graph, near: Centrelines, path: np.ndarray, is_first: bool
) -> tuple[tuple[int, int], tuple[int | None, int | None]] | None:
    """Find the first stretch of `path` that the graph lacks, or return None.

    The result is its two indices in `path`, and the points of `near` at its ends, each None for a
    free end.
    """
    last = len(path) - 1
    if not len(near.lines):
        return (0, last), (None, None)
    distances, at = KDTree(near.lines.points).query(path)
    reach = _reach(graph, near.widths[at])
    is_end = np.isin(np.arange(len(path)), [0, last] if is_first else [last])
    on = np.flatnonzero(distances <= reach + _SLACK * is_end).tolist()
    if not on:
        return (0, last), (None, None)
    if on[0]:
        return (0, on[0]), (None, at[on[0]])
    lengths = _point_graph(near)
    for start, stop in itertools.pairwise(on):
        # Cutting a corner, or slipping from one arm of a fork to the other, adds nothing.
        detour = 1.5 * (stop - start) + 8 * max(reach[start], reach[stop])
        is_astray = (distances[start:stop] > 2 * reach[start:stop] + _SLACK).any()
        owners = near.lines.owners[at[[start, stop]]]
        is_next = abs(at[start] - at[stop]) < _SLACK and owners[0] == owners[1]
        length = 0 if is_next else dijkstra(lengths, False, at[start], limit=detour)[at[stop]]
        if is_astray or length > detour:
            return (start, stop), (at[start], at[stop])
    return None if on[-1] == last else ((on[-1], last), (at[on[-1]], None))


def _point_graph(centrelines: Centrelines) -> sparse.csr_array:
    """Return the lengths between neighbouring points as a graph. The nodes are further vertices."""
    lines, count = centrelines.lines, len(centrelines.widths)
    inner = np.flatnonzero(np.diff(lines.owners) == 0)
    lengths = np.linalg.norm(lines.steps[inner], axis=1)
    pairs = np.hstack([[inner, inner + 1], [lines.ends.ravel(), count + centrelines.nodes.ravel()]])
    weights = np.append(lengths, np.zeros(lines.ends.size)) + 1e-9
    return sparse.csr_array((weights, tuple(pairs)), (count + len(centrelines.degrees),) * 2)


def _add_branch(
    graph: Graph, near: Centrelines, path: np.ndarray, anchors: tuple[int | None, int | None]
) -> None:
    """Add `path` between the points `anchors`, as wide as the tip it continues, or those around."""
    path, tips = path.copy(), near.lines.ends[near.degrees[near.nodes] <= 1]
    nodes, attached = list[int](), list[int]()
    for end, anchor in zip((0, -1), anchors, strict=True):
        if anchor is None:
            nodes.append(graph.new_node())
            continue
        anchor = _snapped(graph, near, anchor)
        path[end] = near.lines.points[anchor]
        attached.append(anchor)
        # Found anew, since the first end may have split this branch.
        number, index = _point_at(graph, path[end], near, anchor)
        nodes.append(graph.split(number, index))
        if len(graph.branches[number].values) == 1:
            del graph.branches[number]
    models = next((a for a in (np.intersect1d(attached, tips), tips, attached) if len(a)), None)
    width = 1.0 if models is None else float(np.median(near.widths[models]))
    kind = next((kind for kind in near.types[attached] if kind != near.SOMA), near.DENDRITE)
    points = _resampled(path).smoothed(SMOOTHING * graph.steps, np.zeros(1, bool)).points
    # Two tips at one place are tied by a branch of no length.
    points = points if len(points) > 1 else points[[0, 0]]
    attributes = width, kind, next(iter(near.classes[attached]), 0)
    graph.add(Branch(np.hstack([points, [attributes] * len(points)]), (nodes[0], nodes[1])))
    graph.dissolve(nodes)


def _snapped(graph: Graph, near: Centrelines, point: int) -> int:
    return near.lines.snapped_to_end(point, _reach(graph, near.widths[point]) + 1)


def _point_at(graph: Graph, place: np.ndarray, near: Centrelines, point: int) -> tuple[int, int]:
    """Return the id and index in `graph` of a point of `near`, whose branch may have been split."""
    for number in (int(near.ids[near.lines.owners[point]]), graph.last_id):
        if number in graph.branches:
            found = np.flatnonzero((graph.branches[number].values[:, :3] == place).all(axis=1))
            if len(found):
                return number, int(found[0 if near.lines.from_ends[:, point].argmin() == 0 else -1])
    raise AssertionError("The point is on no branch.")


def cut(graph: Graph, place: np.ndarray) -> bool:
    """Cut the line at `place`. Both sides get a tip there, so the length stays."""
    near = graph.around(place, _MARGIN)
    if (point := _nearest(graph, near, place, np.arange(len(near.widths)))) is None:
        return False
    line = near.lines.owners[point]
    number, index = int(near.ids[line]), point - near.lines.offsets[line]
    nodes, node = graph.branches[number].nodes, graph.split(number, index)
    if len(ends := graph.ends_at(node)) < 2 or near.lines.counts[line] == 1:
        return False
    graph.attach((number, int(index > 0)) if node in nodes else ends[0], graph.new_node())
    graph.dissolve([*nodes, node])
    return True


def uncross(graph: Graph, place: np.ndarray) -> bool:
    """Take the junction at `place` apart into its straightest pairs. A branch left over ends."""
    near = graph.around(place, _MARGIN)
    forks = near.lines.ends[near.degrees[near.nodes] > 2]
    if (point := _nearest(graph, near, place, forks)) is None:
        return False
    line = near.lines.owners[point]
    node = graph.branches[near.ids[line]].nodes[int(point > near.lines.offsets[line])]
    ends = graph.ends_at(node)
    if len(ends) == 3 and any(_undo_shared_stretch(graph, link, ends) for link in ends):
        return True
    nodes = [node]
    while len(ends) > 2:
        pair = max(itertools.combinations(ends, 2), key=lambda p: _straightness(graph, *p))
        ends, nodes = [end for end in ends if end not in pair], [*nodes, graph.new_node()]
        for end in pair:
            graph.attach(end, nodes[-1])
    graph.dissolve(nodes)
    return True


def _undo_shared_stretch(graph: Graph, link: End, ends: list[End]) -> bool:
    """Separate two lines that cross at a slant, if `link` leads to their other fork.

    Thinning makes two forks of such a crossing. Both lines get the stretch between those.
    """
    shared = graph.branches[link[0]].leaving(link[1])
    here = [end for end in ends if end[0] != link[0]]
    there = [end for end in graph.ends_at(shared.nodes[1]) if end[0] != link[0]]
    if len(here) != 2 or len(there) != 2 or shared.length > 6 * shared.values[:, 3].mean() + 8:
        return False
    pairings = ([*zip(here, order, strict=True)] for order in (there, there[::-1]))
    scored = [(min(_straightness(graph, *pair) for pair in pairs), pairs) for pairs in pairings]
    straightness, pairs = max(scored)
    if straightness < _STRAIGHT:
        return False
    twin = Branch(shared.values, (graph.new_node(), graph.new_node()))
    graph.add(twin)
    for end, node in zip(pairs[0], twin.nodes, strict=True):
        graph.attach(end, node)
    graph.dissolve([*shared.nodes, *twin.nodes])
    return True


def _straightness(graph: Graph, first: End, second: End) -> float:
    """Return the cosine of the turn from one end into the other: 1 if they run straight."""
    runs = []
    for number, end in (first, second):
        values = graph.branches[number].leaving(end).values
        reach = min(int(3 * np.median(values[:, 3])) + 8, len(values) - 1)
        runs.append(values[reach, :3] - values[reach // 4, :3])
    return -float(np.prod(unit_vectors(np.array(runs)), axis=0).sum())


def root(graph: Graph, place: np.ndarray) -> bool:
    """Mark the point of a line at `place` as the start of its tree."""
    near = graph.around(place, _MARGIN)
    if (point := _nearest(graph, near, place, np.arange(len(near.widths)))) is None:
        return False
    graph.roots = np.vstack([graph.roots, near.lines.points[_snapped(graph, near, point)]])
    return True


def are_on_lines(graph: Graph, places: np.ndarray) -> bool:
    """Change nothing, and tell whether each of `places` is on a line, for an edit of the fibres."""
    nears = ((graph.around(place, _MARGIN), place) for place in places[:, None])
    return all(_nearest(graph, n, p, np.arange(len(n.widths))) is not None for n, p in nears)


def set_class(graph: Graph, path: np.ndarray, number: int) -> bool:
    """Give the class `number` to the branches that mostly run along `path`."""
    near = graph.around(path, _MARGIN)
    shares = near.lines.sums(_runs_along(graph, near, path)) / near.lines.counts
    chosen = near.ids[shares > 0.5].tolist()
    for branch_id in chosen:
        branch = graph.branches[branch_id]
        values = np.column_stack([branch.values[:, :5], np.full(len(branch.values), number)])
        graph.branches[branch_id] = Branch(values, branch.nodes)
    return bool(chosen)


def _nearest(graph: Graph, near: Centrelines, place: np.ndarray, among: np.ndarray) -> int | None:
    """Return the one of the points `among` that is nearest to `place`, if it is within reach."""
    if not len(among):
        return None
    distances = np.linalg.norm(near.lines.points[among] - place, axis=1)
    point = int(among[distances.argmin()])
    return point if distances.min() <= _reach(graph, near.widths[point]) + _SLACK else None


def _reach(graph: Graph, widths: np.ndarray) -> np.ndarray:
    """Return the distance from a centreline to just outside its line."""
    return widths / 2 + 1 + graph.steps.max() / 2


def _resampled(path: np.ndarray) -> Polylines:
    return Polylines.of([path]).resampled(np.zeros(len(path)))[0]
