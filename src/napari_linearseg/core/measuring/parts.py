"""Cutting centrelines into parts, and joining branches again."""

from dataclasses import replace

import numpy as np

from .centrelines import Centrelines, renumbered
from .following.strands import Partners, Strands, chains_of
from .polylines import Polylines, offsets_of, ranges


def part_of(
    centrelines: Centrelines, is_kept: np.ndarray, breaks: np.ndarray | bool = False
) -> Centrelines:
    """Return the segments that start at the points where `is_kept` (points,) is true.

    A line is also split at the points where `breaks` is true. All stretches of a branch have its
    id.
    """
    lines, index = centrelines.lines, np.arange(len(is_kept))
    first, last = lines.ends[:, lines.owners]
    is_step, is_lone = is_kept & (index < last), is_kept & (first == last)
    continues = is_step & np.roll(is_step, 1) & np.logical_not(breaks)
    starts = np.flatnonzero(is_step & ~continues | is_lone)
    stops = np.flatnonzero(is_step & ~np.roll(continues, -1) | is_lone)
    stops += is_step[stops]
    nodes = index + len(centrelines.degrees)
    nodes[lines.ends] = centrelines.nodes
    rows, offsets = ranges(starts, stops + 1), offsets_of(stops + 1 - starts)
    return of_rows(centrelines, rows, offsets, nodes[np.stack([starts, stops])])


def split_at(centrelines: Centrelines, points: np.ndarray | list[int]) -> Centrelines:
    """Return the centrelines with a node at each of the indices `points`."""
    breaks = np.isin(np.arange(len(centrelines.widths)), points)
    return part_of(centrelines, np.ones_like(breaks), breaks)


def merged(centrelines: Centrelines) -> Centrelines:
    """Return the centrelines with one branch wherever only two met."""
    count, nodes = len(centrelines.lines), centrelines.nodes.ravel()
    ends = np.flatnonzero(centrelines.degrees[nodes] == 2)
    if not len(ends):
        return centrelines
    pairs = ends[np.argsort(nodes[ends], kind="stable")].reshape(-1, 2).tolist()
    partners: Partners = {a: (b, []) for pair in pairs for a, b in (pair, pair[::-1])}
    by_branch = np.arange(2 * count).reshape(2, -1).T.ravel().tolist()
    strands = Strands.of(centrelines, chains_of(partners, count, by_branch))
    return of_rows(centrelines, *strands.rows, strands.nodes)


def of_rows(
    centrelines: Centrelines, rows: np.ndarray, offsets: np.ndarray, nodes: np.ndarray
) -> Centrelines:
    """Return centrelines of the points with the indices `rows`, split into lines at `offsets`."""
    return replace(
        centrelines,
        lines=Polylines(centrelines.lines.points[rows], offsets),
        widths=centrelines.widths[rows],
        nodes=renumbered(nodes),
        ids=centrelines.ids[centrelines.lines.owners[rows[offsets[:-1]]]],
        types=centrelines.types[rows],
        classes=centrelines.classes[rows],
    )
