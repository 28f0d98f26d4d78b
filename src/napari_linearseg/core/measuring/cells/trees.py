"""Centrelines with their loops opened, so that each cell is one rooted tree.

A loop, or a way from one cell to another, is first cut where the image shows a clear dip. What is
left grows from the roots as `Arbors` do, which opens the other loops by direction.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..centrelines import Centrelines, renumbered
from ..following.passages import Passages, passages_of
from ..following.strands import end_directions, meeting_ends
from ..parts import merged, part_of, split_at
from ..pieces import groups_of, spanning_forest
from ..polylines import Polylines
from ..skeleton.simplifying import least_of_each
from .arbors import NONE, Arbors, Origins
from .roots import thickest_ends

# A dip has under this share of the evidence on both its sides. Its lowest quarter is cut out.
_DIP, _DIP_FLOOR = 0.8, 0.25
# A branch that only touches another stops short of it by this share of the other's width.
_CLEARANCE = 0.25
# In finest pixels: how far the image's blur carries a line's contrast into a dip beside it.
_STUB = 2
# The cosine of the least angle at which a stub is taken to leave.
_SHALLOWEST = np.cos(np.radians(40))
# A twig of under so many widths is a spur if it has under this share of the lines' usual contrast.
_SHORT, _FAINT = 3, 0.2
# A longer dip that has this share is a thin line, which is cut at one end and stays.
_DIM = 0.5
# With no root given, a piece is a cell if it has this share of the longest piece's length, and
# is longer than the cells that have a soma.
_LEAST_CELL = 0.1


def as_trees(
    centrelines: Centrelines,
    origins_of: Callable[[Centrelines], Origins],
    contrast_of: Callable[[Centrelines], np.ndarray],
    joins: np.ndarray,
    finds_roots: bool,
) -> Centrelines:
    """Return the centrelines without loops or spurs, and with forks of two daughters.

    `contrast_of` gives the image's at each point, where 1 is usual. The branches at the
    places `joins` (N, 3) were drawn by hand, and stay. If it `finds_roots`, each large piece that
    has no cell gets a root at its thickest end, after those that `centrelines` has.
    """
    if not len(centrelines.lines):
        return centrelines
    origins = origins_of(centrelines)
    split, starts = origins.centrelines, np.array([end for _, end, _ in origins.starts], int)
    lengths = np.bincount(split.components, split.lines.lengths)
    is_bare = ~np.isin(np.arange(len(lengths)), split.components[starts % len(split.lines)])
    least = max(_LEAST_CELL * lengths.max(), _length_for_each_soma(origins, lengths))
    is_cell = is_bare & (lengths > least) & finds_roots
    ends = thickest_ends(split)
    roots = np.vstack([split.roots, split.lines.points[split.lines.ends.flat[ends[is_cell]]]])
    # Pieces that are no cells lose their loops too.
    origins = replace(
        origins, starts=origins.starts + [(0.0, end, NONE) for end in ends[is_bare].tolist()]
    )
    contrast, is_drawn = contrast_of(split), np.zeros(len(split.widths), bool)
    if len(joins):
        is_drawn[KDTree(split.lines.points).query(joins)[1]] = True
    passages = passages_of(split)
    is_gone = _dips(origins, passages, contrast, split.lines.sums(is_drawn) > 0)
    arbors = _grown_without(origins, passages, is_gone)
    is_left = ~(is_gone & np.roll(is_gone, 1))
    is_drawn = arbors.centrelines.lines.sums(is_drawn[is_left]) > 0
    trees = _as_grown(arbors, KDTree(split.places[split.degrees == 1]), contrast[is_left], is_drawn)
    return _with_own_ids(_in_twos(replace(trees, roots=roots)))


def _length_for_each_soma(origins: Origins, lengths: np.ndarray) -> float:
    """Return the mean total of the `lengths` of the pieces that leave a soma, or 0 with none."""
    split = origins.centrelines
    somas = len(origins.numbers) - len(split.root_points())
    branches = [end % len(split.lines) for _, end, cell in origins.starts if cell < somas]
    return float(lengths[np.unique(split.components[branches])].sum()) / max(somas, 1)


def _dips(
    origins: Origins, passages: Passages, contrast: np.ndarray, is_drawn: np.ndarray
) -> np.ndarray:
    """Flag the points of each loop's deepest dip in contrast times width, if it has a clear one.

    The cells count as connected, so a way between two is a loop too. A loop that a drawn branch
    closes is always cut, and elsewhere. A branch has one dip at most, and keeps both its ends.
    """
    lines, count = origins.centrelines.lines, len(origins.centrelines.lines)
    evidence, firsts = contrast * origins.centrelines.widths, lines.offsets[:-1]
    index, (first, last) = np.arange(len(evidence)), lines.ends[:, lines.owners]
    is_inner = (first < index) & (index < last - 1)
    weakest = np.lexsort([evidence, ~is_inner, lines.owners])[firsts]
    onwards = index - weakest[lines.owners]
    sides = [np.maximum.reduceat(evidence * side, firsts) for side in (onwards <= 0, onwards >= 0)]
    floors, rims = evidence[weakest], np.minimum(*sides)
    is_fixed = ~is_inner[weakest]
    is_fixed[[end % count for links in passages.links for end in links]] = True
    starts = np.array([end for _, end, _ in origins.starts], int)
    ties = np.stack([passages.sources, passages.targets])[:, ~passages.is_across]
    ties = np.hstack([ties, [starts, np.full(len(starts), 2 * count)]])

    def closes_loop(strengths: np.ndarray) -> np.ndarray:
        order = np.argsort(-strengths - is_fixed, kind="stable")
        is_used = spanning_forest(2 * count + 1, np.hstack([ties, [order, order + count]]))[1]
        return ~is_used[-count:][np.argsort(order)]

    is_cut, is_clear = closes_loop(floors / rims + is_drawn) & ~is_drawn, floors < _DIP * rims
    is_cut &= ~is_fixed & (is_clear | ~closes_loop(floors / rims - is_drawn))
    is_low = (evidence <= (floors + _DIP_FLOOR * (rims - floors))[lines.owners]) & is_inner
    is_low &= is_clear[lines.owners] | (onwards == 0)
    stretches = np.cumsum(np.diff(is_low, prepend=False))
    return _sparing_lines(
        origins.centrelines, passages, contrast, np.isin(stretches, stretches[weakest[is_cut]])
    )


def _sparing_lines(
    centrelines: Centrelines, passages: Passages, contrast: np.ndarray, is_gone: np.ndarray
) -> np.ndarray:
    """Shorten the dips that are thin lines to one point, at the end where they turn off most."""
    lines, count = centrelines.lines, len(centrelines.lines)
    sizes = lines.sums(is_gone)
    is_line = sizes > _SHORT * centrelines.mean_widths
    is_line &= lines.sums(contrast * is_gone) >= _DIM * sizes
    turns = np.full(2 * count, np.pi)
    np.minimum.at(turns, passages.targets, passages.turns)
    is_cut_first = (turns[:count] > turns[count:])[lines.owners]
    is_within = np.where(is_cut_first, np.roll(is_gone, 1), np.roll(is_gone, -1))
    return is_gone & ~(is_within & is_line[lines.owners])


def _grown_without(origins: Origins, passages: Passages, is_gone: np.ndarray) -> Arbors:
    """Grow the arbors without the segments that start where `is_gone`, as `_dips` gives it."""
    cut = part_of(origins.centrelines, ~is_gone)
    is_parted = origins.centrelines.lines.sums(is_gone) > 0
    lasts = np.cumsum(1 + is_parted) - 1
    ends = np.append(lasts - is_parted, lasts + len(cut.lines))
    starts = [(cost, int(ends[end]), cell) for cost, end, cell in origins.starts]
    links = [some and tuple(ends[list(some)].tolist()) for some in passages.links]
    sources, targets = ends[passages.sources], ends[passages.targets]
    passages = replace(passages, sources=sources, targets=targets, links=links)
    return Arbors.grown(replace(origins, centrelines=cut, starts=starts), passages)


def _as_grown(
    arbors: Arbors, tips: KDTree, contrast: np.ndarray, is_drawn: np.ndarray
) -> Centrelines:
    """Connect each branch to its parent alone, and drop the spurs.

    Those are short and faint, or are what opening a loop has left inside another line. `tips` are
    the free ends that the mask itself has.
    """
    grown, parents = arbors.centrelines, arbors.parents
    lines, count = grown.lines, len(grown.lines)
    branches, is_child, is_leaf = np.arange(count), parents != NONE, arbors.children == 0
    starts = branches + count * arbors.is_reversed
    stops = branches + count * ~arbors.is_reversed
    first_nodes, last_nodes = grown.nodes.flat[starts], grown.nodes.flat[stops]
    is_touching = is_leaf & (grown.degrees[last_nodes] > 1)
    clearances = np.minimum(_CLEARANCE * grown.node_widths[last_nodes], lines.lengths / 2)
    lengths = lines.lengths - clearances * is_touching
    # A branch that leaves at a slant runs inside its neighbour for longer.
    pairs, directions, cosines = meeting_ends(grown), end_directions(grown), np.zeros(2 * count)
    np.maximum.at(cosines, pairs[0], np.prod(directions[pairs], axis=0).sum(axis=1))
    sines = np.sqrt(1 - np.minimum(cosines[starts], _SHALLOWEST) ** 2)
    free = lengths * sines - grown.node_widths[first_nodes] / 2
    along = np.where(arbors.is_reversed[lines.owners], *lines.from_ends[::-1])
    is_outer = along >= lines.lengths[lines.owners] / 2
    is_faint = lines.sums(contrast * is_outer) < _FAINT * lines.sums(is_outer)
    is_stub = (tips.query(grown.places[last_nodes])[0] > 1e-6) & (free < _STUB)
    is_spur = is_stub | is_faint & (free < _SHORT * grown.mean_widths)
    is_spur &= is_leaf & is_child & ~is_drawn
    # A line that ends in spurs alone keeps the longest.
    is_spur &= ~least_of_each(parents, np.where(is_spur, -free, -np.inf), is_child)

    nodes, points = np.empty(2 * count, int), lines.points.copy()
    nodes[starts] = np.where(is_child, parents, count + first_nodes)
    nodes[stops] = np.where(lines.counts > 1, branches, nodes[starts])
    later = np.flatnonzero(arbors.gaps)
    points[lines.ends.flat[starts[later]]] = points[lines.ends.flat[stops[parents[later]]]]
    is_kept = ~is_spur[lines.owners] & (along <= lengths[lines.owners] + 1e-6)
    # A segment is kept with both its points.
    is_kept &= np.roll(is_kept, -1) | (lines.counts == 1)[lines.owners]
    nodes = renumbered(nodes.reshape(2, -1))
    trees = replace(grown, lines=Polylines(points, lines.offsets), nodes=nodes)
    return merged(part_of(trees, is_kept))


def _in_twos(trees: Centrelines) -> Centrelines:
    """Part each junction of over three branches into forks that are a point apart.

    The two branches that leave it most alike fork last. A root keeps all its branches.
    """
    while True:
        lines, nodes, count = trees.lines, trees.nodes.flatten(), len(trees.lines)
        is_crowded = (trees.degrees > 3) & (KDTree(trees.roots).query(trees.places)[0] > 1e-6)
        movers, hosts = pairs = meeting_ends(trees)
        directions = end_directions(trees)
        unlikeness = -np.sum(directions[movers] * directions[hosts], axis=1)
        is_possible = is_crowded[nodes[movers]] & (lines.counts[pairs % count] > 3).all(axis=0)
        movers, hosts = pairs[:, least_of_each(nodes[movers], unlikeness, is_possible)]
        if not len(movers):
            return trees
        forks = lines.ends.flat[hosts] + np.where(hosts < count, 1, -1)
        points = lines.points.copy()
        points[lines.ends.flat[movers]] = points[forks]
        nodes[movers] = len(trees.degrees) + np.arange(len(movers))
        trees = replace(trees, lines=Polylines(points, lines.offsets), nodes=nodes.reshape(2, -1))
        trees = split_at(trees, forks)
        ties = KDTree(trees.places).query(points[forks], 2)[1].T
        trees = replace(trees, nodes=groups_of(len(trees.degrees), ties)[trees.nodes])


def _with_own_ids(trees: Centrelines) -> Centrelines:
    """Give a new id to all but the longest of the branches that share one."""
    ids = trees.ids.copy()
    is_new = ~least_of_each(ids, -trees.lines.lengths, np.ones(len(ids), bool))
    ids[is_new] = ids.max(initial=0) + 1 + np.arange(np.count_nonzero(is_new))
    return replace(trees, ids=ids)
