"""Filling what a mask encloses. Thinning would leave a loop or a shell around it.

A stack's background is handled as runs along its last axis: (N, 4) rows of plane, row, start and
stop, in order. Labelling those takes a small part of the time and memory that voxels would.
"""

import numpy as np

from ...runtime.compiled import compiled
from ...runtime.parallel import pieces
from .solid import Solid

# In pixels.
_PINHOLE, _BAND = 3, 1024
# A lumen is at least this many times as long as its wall is thick. The eye of a loop is about once
# as long, or three times where the microscope draws vessels out along Z.
_SLENDERNESS = 4


def filled(solid: Solid) -> Solid:
    """Without a stack's lumens and cavities, or the pinholes that the grid leaves in forks."""
    if solid.is_flat:
        return Solid(_without_pinholes(solid.mask[0])[None], solid.steps)
    mask = solid.mask.copy()
    for order in ([0, 1, 2], [1, 0, 2], [2, 0, 1]):
        lumens = _lumens(Solid(solid.mask.transpose(order), solid.steps[order]))
        _fill(mask.transpose(order), lumens)
    # With its straight stretches filled, a tube's bends and forks are cavities.
    runs = _gaps(mask)
    groups = _groups(runs, True)
    is_open = _on_sides(runs, mask.shape).any(axis=0) | np.isin(runs[:, 0], (0, len(mask) - 1))
    _fill(mask, runs[~_any_of_group(groups, is_open)])
    return Solid(mask, solid.steps)


def _without_pinholes(plane: np.ndarray) -> np.ndarray:
    from skimage.morphology import remove_small_holes

    result = np.empty(plane.shape, bool)
    for rows in pieces(len(plane), _BAND):
        top = max(rows.start - _PINHOLE, 0)
        band = np.pad(plane[top : rows.stop + _PINHOLE], 1)
        band = remove_small_holes(band, max_size=_PINHOLE)[1:-1, 1:-1]
        result[rows] = band[rows.start - top : rows.stop - top]
    return result


def _lumens(solid: Solid) -> np.ndarray:
    """The runs of holes that go on from plane to plane for longer than their tube is wide.

    One side of the plane may close a hole, since the border can cut a tube lengthwise.
    """
    from scipy import ndimage

    runs = _gaps(solid.mask)
    holes = _groups(runs, False)
    sides = sum(_any_of_group(holes, on) for on in _on_sides(runs, solid.mask.shape))
    runs = runs[sides <= 1]
    if not len(runs):
        return runs
    _, firsts, tunnels = np.unique(_groups(runs, True), return_index=True, return_inverse=True)
    planes, rows, starts, stops = runs.T
    lasts = np.zeros(len(firsts), planes.dtype)
    np.maximum.at(lasts, tunnels, planes)
    lengths = (lasts - planes[firsts] + 1) * solid.steps[0]
    volumes = np.bincount(tunnels, stops - starts) * solid.steps.prod()
    bores = 2 * np.sqrt(volumes / lengths / np.pi)
    is_long = lengths > bores

    # The wall is probed from both ends of each run, but not where the border stands in for it.
    probed = np.tile(np.flatnonzero(is_long[tunnels]), 2)
    signs = np.repeat([-1, 1], len(probed) // 2)
    columns = np.where(signs < 0, starts[probed] - 1, stops[probed])
    origins = np.column_stack([planes[probed], rows[probed], columns]) * solid.steps
    depths = solid.reach(origins, signs[:, None] * np.array([0, 0, 1]), lengths[tunnels[probed]])
    if not (is_wall := depths > 0).any():
        return runs[:0]
    walls = np.full(len(firsts), np.inf)
    walled = np.unique(labels := tunnels[probed][is_wall])
    walls[walled] = np.add(ndimage.median(depths[is_wall], labels, walled), solid.steps[2] / 2)
    is_lumen = (lengths > bores + 2 * walls) & (lengths > _SLENDERNESS * walls)
    return runs[is_lumen[tunnels]]


def _on_sides(runs: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(4, N): which sides of its plane each run touches."""
    _, rows, starts, stops = runs.T
    return np.array([rows == 0, rows == shape[1] - 1, starts == 0, stops == shape[2]])


def _any_of_group(groups: np.ndarray, flags: np.ndarray) -> np.ndarray:
    found = np.zeros(len(groups), bool)
    found[groups[flags]] = True
    return found[groups]


def _gaps(mask: np.ndarray) -> np.ndarray:
    runs = []
    for plane, pixels in enumerate(mask):
        rows, columns = np.divmod(_changes(np.ascontiguousarray(pixels)), mask.shape[2] + 1)
        found = np.empty((len(rows) // 2, 4), np.int32)
        found[:, 0], found[:, 1], found[:, 2:] = plane, rows[::2], columns.reshape(-1, 2)
        runs.append(found)
    return np.concatenate(runs)


def _changes(plane: np.ndarray) -> np.ndarray:
    """Where gaps start and stop, as flat indices into rows that are one pixel longer."""
    edges = np.empty((len(plane), plane.shape[1] + 1), bool)
    edges[:, 0], edges[:, -1] = ~plane[:, 0], ~plane[:, -1]
    np.not_equal(plane[:, 1:], plane[:, :-1], out=edges[:, 1:-1])
    return np.flatnonzero(edges)


@compiled
def _groups(runs: np.ndarray, across_planes: bool) -> np.ndarray:
    """For each run, the first of those that it is joined to through faces."""
    roots = np.arange(len(runs), dtype=np.int32)
    for planes_back in range(1 + across_planes):
        first = 0
        for run in range(len(runs)):
            plane, row = runs[run, 0] - planes_back, runs[run, 1] - (1 - planes_back)
            while (runs[first, 0], runs[first, 1], runs[first, 3]) <= (plane, row, runs[run, 2]):
                first += 1
            other = first
            while (runs[other, 0], runs[other, 1], runs[other, 2]) < (plane, row, runs[run, 3]):
                one, two = _root(roots, run), _root(roots, other)
                roots[max(one, two)] = min(one, two)
                other += 1
    for run in range(len(runs)):
        roots[run] = roots[roots[run]]
    return roots


@compiled
def _root(roots: np.ndarray, run: int) -> int:
    while roots[run] != run:
        roots[run] = roots[roots[run]]
        run = roots[run]
    return run


def _fill(mask: np.ndarray, runs: np.ndarray) -> None:
    for plane, row, start, stop in runs.tolist():
        mask[plane, row, start:stop] = True
