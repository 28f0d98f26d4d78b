"""The figures of each cell, and its Sholl profile."""

import numpy as np
from scipy.spatial import KDTree

from ...errors import require
from ..cells.arbors import NONE, Arbors
from ..cells.bodies import Bodies
from ..polylines import offsets_of, ranges

MOST_RADII = 10_000


def cell_figures(arbors: Arbors, scale: float) -> dict[str, np.ndarray]:
    """Return columns with a row for each cell. `scale` is a finest pixel in the table's unit."""
    branches, count = arbors.order, len(arbors.numbers)
    cells, (orders, _, distances) = arbors.cells[branches], arbors.ranks

    def highest(values: np.ndarray) -> np.ndarray:
        result = np.zeros(count)
        np.maximum.at(result, cells, values[branches])
        return result

    def counted(is_counted: np.ndarray) -> np.ndarray:
        return np.bincount(cells[is_counted[branches]], minlength=count)

    return {
        "cell": arbors.numbers,
        "total_length": scale * np.bincount(cells, arbors.lengths[branches], count),
        "primary_branches": counted(arbors.parents == NONE),
        "longest_path": scale * highest(distances + arbors.lengths),
        "branch_points": counted(arbors.children > 1),
        "tips": counted(arbors.children == 0),
        "highest_order": highest(orders).astype(int),
    }


def touches_border(
    arbors: Arbors, bodies: Bodies, shape: tuple[int, ...], steps: np.ndarray
) -> np.ndarray:
    """Return whether each cell reaches the edge of the image or of the field of view."""
    lines = arbors.centrelines.lines
    places = np.vstack([lines.points, bodies.outline])
    cells = np.append(arbors.cells[lines.owners], bodies.owners)
    margins = np.append(arbors.centrelines.widths / 2 + 1.5, np.full(len(bodies.owners), 0.5))
    rooms = np.minimum(places, (np.array(shape) - 1) * steps - places)[:, int(shape[0] == 1) :]
    gaps = rooms.min(axis=1)
    if len(bodies.edge):
        gaps = np.minimum(gaps, KDTree(bodies.edge).query(places)[0])
    return np.isin(np.arange(len(arbors.numbers)), cells[gaps <= margins])


def sholl_circles(arbors: Arbors, step: float, most: int) -> np.ndarray:
    """Return circles (N, points, 3) about each cell, `step` finest pixels apart in its XY plane.

    They end beyond the cell's branches. Of more than the `most`, the outer ones are left out.
    """
    lines, reaches = arbors.centrelines.lines, np.zeros(len(arbors.numbers))
    cells = arbors.cells[lines.owners]
    offsets = lines.points[cells != NONE] - arbors.centres[cells[cells != NONE]]
    np.maximum.at(reaches, cells[cells != NONE], np.linalg.norm(offsets, axis=1))
    counts = np.minimum(reaches // step + 1, most).astype(int)
    owners = np.repeat(np.arange(len(counts)), counts)
    radii = step * (ranges(0 * counts, counts) + 1)
    kept, angles = np.argsort(radii, kind="stable")[:most], np.linspace(0, 2 * np.pi, 73)
    circle = np.column_stack([0 * angles, np.sin(angles), np.cos(angles)])
    return arbors.centres[owners[kept], None] + radii[kept, None, None] * circle


def sholl_profiles(arbors: Arbors, step: float, scale: float) -> dict[str, np.ndarray]:
    """Return columns with a row for each cell and radius, up to the first beyond its branches.

    The radii are `step` apart in the table's unit, in which a finest pixel measures `scale`.
    """
    lines = arbors.centrelines.lines
    is_step = arbors.cells[lines.owners] != NONE
    starts, stops = lines.points[is_step], (lines.points + lines.steps)[is_step]
    # The stretches that are shared with a crossing line.
    later = np.flatnonzero(arbors.gaps)
    before, first_ends = arbors.parents[later], arbors.is_reversed.astype(int)
    starts = np.vstack([starts, lines.points[lines.ends[1 - first_ends[before], before]]])
    stops = np.vstack([stops, lines.points[lines.ends[first_ends[later], later]]])
    cells = arbors.cells[np.append(lines.owners[is_step], later)]
    radii = np.linalg.norm(np.stack([starts, stops]) - arbors.centres[cells], axis=2) * scale / step
    require(
        radii.max(initial=0) <= MOST_RADII,
        f"A Sholl step of {step:g} gives over {MOST_RADII:,} radii. Choose a larger one.",
    )
    inner, outer = np.sort(radii, axis=0).astype(int)
    counts = np.ones(len(arbors.numbers), int)
    np.maximum.at(counts, cells, outer + 1)
    firsts, changes = offsets_of(counts)[:-1], np.zeros(counts.sum(), int)
    np.add.at(changes, firsts[cells] + inner, 1)
    np.add.at(changes, firsts[cells] + outer, -1)
    return {
        "cell": np.repeat(arbors.numbers, counts),
        "radius": step * (ranges(0 * counts, counts) + 1.0),
        "crossings": np.cumsum(changes),
    }
