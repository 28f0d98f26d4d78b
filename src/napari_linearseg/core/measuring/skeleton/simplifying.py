"""Removing the spurs and the doubled junctions that thinning makes."""

import numpy as np

from ..morphology.binary_image import BinaryImage
from .ends import EndFits, tolerance
from .pixel_graph import Skeleton
from .territories import Territories

# Lines that cross at 25° share a stretch of about this many radii.
_LONGEST_CROSSING = 9
# A branch stands out from its parent by at least this share of the parent's radius.
_STANDING_OUT = 0.6


def simplified(skeleton: Skeleton, binary: BinaryImage) -> Skeleton:
    """Return the skeleton without the spurs and the doubled junctions that thinning has made."""
    if not binary.is_flat:
        skeleton = _without_ribs(skeleton, binary)
    while True:
        if (spurs := _bumps(skeleton, binary)).any():
            skeleton = skeleton.without(spurs)
        elif (links := _short_links(skeleton, binary)).any():
            skeleton = skeleton.contracted(links)
        else:
            return skeleton.contracted(_crossings(skeleton, binary))


def spurs_of(skeleton: Skeleton) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return whether each branch runs from a junction to a tip, and those two vertices of each."""
    nodes, degrees = skeleton.nodes, skeleton.degrees[skeleton.nodes]
    tips, junctions = np.where(degrees[0] == 1, nodes, nodes[::-1])
    return (degrees.min(axis=0) == 1) & (degrees.max(axis=0) > 2), junctions, tips


def least_of_each(groups: np.ndarray, values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Flag the item of least value in each group, of those where `among` is true. All are (N,)."""
    ranked = np.flatnonzero(among)[np.argsort(values[among], kind="stable")]
    chosen = np.zeros_like(among)
    chosen[ranked[np.unique(groups[ranked], return_index=True)[1]]] = True
    return chosen


def _bumps(skeleton: Skeleton, binary: BinaryImage) -> np.ndarray:
    """Flag the spurs that hardly stand out at their junction, or run along inside the mask."""
    is_spur, junctions, tips = spurs_of(skeleton)
    radii, runs = skeleton.radii, skeleton.points[tips] - skeleton.points[junctions]
    lengths = np.maximum(np.linalg.norm(runs, axis=1), 0.7 * skeleton.branches.lengths)
    # The grid's own roughness, along the spur.
    grain = np.linalg.norm(runs * binary.steps, axis=1) / np.maximum(lengths, 1e-9)
    height = np.minimum(lengths, _sibling_gaps(skeleton, tips)) + radii[tips] - radii[junctions]
    is_bump = is_spur & (height < np.maximum(_STANDING_OUT * radii[junctions], 0.5) + grain)
    # A blob is all bumps. It loses one at a time, so that its longest way across stays.
    counts = np.bincount(junctions[is_bump], minlength=len(radii))
    is_blob = (counts == skeleton.degrees)[junctions]
    return is_bump & ~is_blob | least_of_each(junctions, height, is_bump & is_blob)


def _without_ribs(skeleton: Skeleton, binary: BinaryImage) -> Skeleton:
    """Remove bumps, and ribs: the spurs that thinning leaves across a flattened vessel."""
    territories = None
    while True:
        if not (spurs := _bumps(skeleton, binary)).any() and spurs_of(skeleton)[0].any():
            territories = territories or Territories(skeleton, binary)
            spurs = _ribs(skeleton, territories)
        if not spurs.any():
            return skeleton
        skeleton = skeleton.without(spurs)


def _ribs(skeleton: Skeleton, territories: Territories) -> np.ndarray:
    """Flag the spurs that hardly stand out from where they last lie against another branch."""
    branches, (is_spur, junctions, tips) = skeleton.branches, spurs_of(skeleton)
    gaps, lengths = territories.neighbours(skeleton)[skeleton.vertices], branches.lengths
    runs = np.where((skeleton.nodes[0] == junctions)[branches.owners], *branches.from_ends)
    touching = (gaps > 0) * [runs, runs + _STANDING_OUT * np.minimum(runs, gaps)]
    buried, needed = np.maximum.reduceat(touching, branches.offsets[:-1], axis=1)
    is_rib = is_spur & ((lengths < buried + 1) | (lengths + skeleton.radii[tips] < needed + 1))
    # A junction keeps two branches, or the vessel itself would be eaten from its end.
    for _ in range(2):
        counts = np.bincount(junctions[is_rib], minlength=len(skeleton.points))
        is_bare = (skeleton.degrees - counts < 2)[junctions]
        is_rib &= ~least_of_each(junctions, -lengths, is_rib & is_bare)
    return is_rib


def _sibling_gaps(skeleton: Skeleton, tips: np.ndarray) -> np.ndarray:
    """Return how far each spur's tip is from the other branches of its fork, equally far along."""
    branches, ends = skeleton.branches, skeleton.ends_at(np.flatnonzero(skeleton.degrees == 3))
    spurs, gaps = ends % len(branches), np.full(len(branches), np.inf)
    for siblings in (np.roll(ends, 1, axis=1), np.roll(ends, 2, axis=1)):
        distances = np.zeros(2 * len(branches))
        distances[siblings] = branches.lengths[spurs]
        beside = branches.at(distances.reshape(2, -1)).reshape(-1, 3)[siblings]
        np.minimum.at(gaps, spurs, np.linalg.norm(beside - skeleton.points[tips[spurs]], axis=-1))
    return gaps


def _short_links(skeleton: Skeleton, binary: BinaryImage) -> np.ndarray:
    """Flag the branches between junctions that lie inside each other."""
    is_link = (skeleton.degrees[skeleton.nodes] > 2).all(axis=0)
    longest = skeleton.radii[skeleton.nodes].mean(axis=0) + binary.coarsest
    # Three pixels around a corner are a loop in the graph, but enclose nothing.
    is_corner = (skeleton.nodes[0] == skeleton.nodes[1]) & (skeleton.branches.counts < 5)
    return is_link & ((skeleton.branches.lengths <= longest) | is_corner)


def _crossings(skeleton: Skeleton, binary: BinaryImage) -> np.ndarray:
    """Flag each link between two forks whose other four branches all point at one place on it."""
    nodes, branches = skeleton.nodes, skeleton.branches
    radii = skeleton.radii[nodes].mean(axis=0)
    is_short = branches.lengths < _LONGEST_CROSSING * radii + 2 * binary.coarsest
    is_link = (skeleton.degrees[nodes] == 3).all(axis=0) & (nodes[0] != nodes[1])
    links = np.flatnonzero(is_link & is_short)
    ends = skeleton.ends_at(nodes[:, links].T).reshape(-1, 6)
    ends = ends[ends % len(branches) != links[:, None]]
    middles = skeleton.points[nodes[:, links]].mean(axis=0)
    groups = np.repeat(np.arange(len(links)), 4)
    points, misses = EndFits.of(skeleton, binary).intersections(groups, ends, middles)
    is_central = np.linalg.norm(points - middles, axis=1) < branches.lengths[links] / 4 + 1
    is_sound = is_central & (misses < tolerance(radii[links], binary))

    chosen, taken = np.zeros(len(branches), bool), set[int]()
    for link in links[is_sound][np.argsort(misses[is_sound])]:
        if taken.isdisjoint(pair := nodes[:, link].tolist()):
            chosen[link] = True
            taken.update(pair)
    return chosen
