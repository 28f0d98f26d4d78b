"""Whole fibres: strands without stubs, parted at corners, and with a person's splits and joins."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from ..centrelines import Centrelines
from ..polylines import Polylines, offsets_of
from ..skeleton.simplifying import least_of_each
from .strands import strands_of

# Two fibres that meet tip to tip make a corner, which turns this much within about three widths.
_CORNER = np.radians(70)
# In widths: a link that is shorter lies inside its crossing.
_FOLD = 4
# Of the places where two fibres meet, the one nearest to the clicks is meant. A pixel along the
# fibres weighs this much against one of a gap.
_ALONG = 0.1


def fibres_of(centrelines: Centrelines, edits: Sequence[np.ndarray] = ()) -> Centrelines:
    """Return a branch for each fibre. None is connected to another.

    Each of `edits` is one place (1, 3), at which a fibre is split, or a place on each of two fibres
    that are joined.
    """
    strands, points = strands_of(centrelines), centrelines.lines.points
    rows, offsets = _without_folds(centrelines, *strands.rows)
    widths = _own_widths(centrelines, rows, offsets, strands.is_shared)
    lines, nodes = Polylines(points[rows], offsets), strands.nodes
    buried = (centrelines.node_widths[nodes] / 2 * (centrelines.degrees[nodes] > 2)).sum(axis=0)
    mean_widths = lines.sums(widths) / lines.counts
    is_fibre = lines.lengths - buried >= mean_widths
    # From here on, a fibre is an array of indices into `lines.points`.
    corners = _corners(lines, mean_widths)
    starts = np.sort(np.append(lines.ends[0], corners))
    stops = np.sort(np.append(lines.ends[1], corners))
    ranges = np.column_stack([starts, stops + 1])[is_fibre[lines.owners[starts]]]
    fibres = [np.arange(*one) for one in ranges.tolist()]
    if edits and fibres:
        fibres = _edited(fibres, lines.points, widths, edits)
    chosen = np.concatenate([np.empty(0, int), *fibres])
    lines = Polylines(lines.points[chosen], offsets_of([len(fibre) for fibre in fibres]))
    found = Centrelines.of(lines, widths[chosen], np.arange(2 * len(lines)).reshape(2, -1))
    found.classes[:] = centrelines.classes[rows[chosen]]
    return found


def _without_folds(
    centrelines: Centrelines, rows: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take from the points `rows` of strands the inner ones of short links.

    Between two forks of one crossing a link may double back, where the line runs straight through.
    """
    lines = centrelines.lines
    is_link = (centrelines.degrees[centrelines.nodes] > 2).all(axis=0)
    is_inner = (is_link & (lines.lengths < _FOLD * centrelines.mean_widths))[lines.owners]
    is_inner[lines.ends] = False
    return rows[~is_inner[rows]], offsets - offsets_of(is_inner[rows])[offsets]


def _own_widths(
    centrelines: Centrelines, rows: np.ndarray, offsets: np.ndarray, is_shared: np.ndarray
) -> np.ndarray:
    """Return the widths at the points `rows` of strands, and their usual one where they overlap."""
    owners = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    widths, is_own = centrelines.widths[rows], ~is_shared[centrelines.lines.owners[rows]]
    usual = np.bincount(owners, widths * is_own) / np.bincount(owners, is_own)
    return np.where(is_own, widths, usual[owners])


def _corners(lines: Polylines, widths: np.ndarray) -> np.ndarray:
    """Return the indices of the points at which `lines` of these `widths` turn a corner."""
    reach = (1.5 * widths + 4)[lines.owners]
    turns = lines.turns(reach)
    is_sharp = (turns > _CORNER) & (lines.from_ends.min(axis=0) > 2 * reach)
    return np.flatnonzero(least_of_each(np.cumsum(~is_sharp), -turns, is_sharp))


def _edited(
    fibres: list[np.ndarray], points: np.ndarray, widths: np.ndarray, edits: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Make the `edits` in turn. Each of `fibres` has indices into `points` and `widths`."""
    owners, used = np.zeros(len(points), int), np.concatenate(fibres)
    owners[used] = np.repeat(np.arange(len(fibres)), [len(fibre) for fibre in fibres])
    search, kept, count = KDTree(points[used]), dict(enumerate(fibres)), len(fibres)
    for places in edits:
        numbers = owners[used[search.query(places)[1]]].tolist()
        if len({*numbers} & kept.keys()) < len(places):
            continue
        old = [kept.pop(number) for number in numbers]
        clicks = [
            int(np.linalg.norm(points[fibre] - place, axis=1).argmin())
            for fibre, place in zip(old, places, strict=True)
        ]
        parts = _parted(old[0], clicks[0], 0) if len(old) == 1 else _joined(old, clicks, points)
        for part in (part for part in parts if len(part) > widths[part].mean() + 1):
            kept[count], owners[part] = part, count
            count += 1
    return list(kept.values())


def _parted(fibre: np.ndarray, at: int, click: int) -> list[np.ndarray]:
    """Return the two parts of `fibre`, each ending at the index `at`, the clicked one first."""
    parts = [fibre[: at + 1], fibre[at:][::-1]]
    is_first = click < at if abs(click - at) > 2 else 2 * at >= len(fibre)
    return parts if is_first else parts[::-1]


def _joined(pair: list[np.ndarray], clicks: list[int], points: np.ndarray) -> list[np.ndarray]:
    """Join the clicked parts of a `pair` of fibres where they come nearest, and add the rest."""
    gaps, nearest = KDTree(points[pair[1]]).query(points[pair[0]])
    detours = np.abs(np.arange(len(gaps)) - clicks[0]) + np.abs(nearest - clicks[1])
    at = int(np.argmin(gaps + _ALONG * detours))
    first, first_rest = _parted(pair[0], at, clicks[0])
    second, second_rest = _parted(pair[1], int(nearest[at]), clicks[1])
    return [first_rest, second_rest, np.concatenate([first, second[::-1]])]
