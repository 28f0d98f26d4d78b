"""The smooth centrelines of a mask, with their widths."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..errors import require
from ..progress import OnProgress, Progress, silent
from .morphology.axis_transform import AxisTransform
from .morphology.binary_image import BinaryImage, unit_vectors
from .morphology.hollows import filled
from .morphology.thinning import thin
from .pieces import groups_of
from .polylines import Polylines
from .skeleton.ends import place_ends
from .skeleton.pixel_graph import Skeleton
from .skeleton.simplifying import least_of_each, simplified, spurs_of

# A quarter of this in a stack, where each has more neighbours to look up.
MOST_CENTRELINE_PIXELS = 8_000_000
# In pixels of each axis. Less leaves the grid's stairs in a length, and more flattens real bends.
SMOOTHING = 2.5
# In pixels: how far a root may lie from its line.
_BESIDE = 3


@dataclass(frozen=True, eq=False)
class Centrelines:
    """A graph of smooth branches, with a width at each point. All is in finest pixels.

    `lines` has a line of (Z, Y, X) points for each branch. `widths`, `types` (SWC's) and `classes`
    (from 1, or 0 for none) have an entry for each point. `nodes` (2, branches) numbers the
    branches' ends from 0, so branches that share a number meet. A branch keeps its entry in `ids`
    while others are edited. `roots` (N, 3) are places where someone said that a tree starts.
    """

    SOMA: ClassVar[int] = 1
    DENDRITE: ClassVar[int] = 3
    lines: Polylines
    widths: np.ndarray
    nodes: np.ndarray
    ids: np.ndarray
    types: np.ndarray
    classes: np.ndarray
    roots: np.ndarray

    @classmethod
    def of(cls, lines: Polylines, widths: np.ndarray, nodes: np.ndarray) -> Centrelines:
        """Make centrelines with no classes or roots. `nodes` (2, branches) may hold any numbers."""
        ids = np.arange(len(lines)) + 1
        types = np.full(len(widths), cls.DENDRITE, np.int16)
        classes = np.zeros(len(widths), np.uint8)
        return cls(lines, widths, renumbered(nodes), ids, types, classes, np.empty((0, 3)))

    @cached_property
    def mean_widths(self) -> np.ndarray:
        """The mean width of each branch, (branches,)."""
        return self.lines.sums(self.widths) / self.lines.counts

    @cached_property
    def branch_classes(self) -> np.ndarray:
        """The class that most of a branch's points have, among those that have any."""
        votes = np.zeros((len(self.lines), int(self.classes.max(initial=0)) + 1))
        np.add.at(votes, (self.lines.owners, self.classes), self.classes > 0)
        return votes.argmax(axis=1)

    def point_near(self, place: np.ndarray) -> int | None:
        """Return the index of the nearest point, or None if `place` (3,) is off its line."""
        if not len(self.widths):
            return None
        distance = self._tree.query(place)[0]
        # Branches share their points at a junction, and the first is taken.
        point = min(self._tree.query_ball_point(place, distance + 1e-9))
        return point if distance <= self.widths[point] / 2 + _BESIDE else None

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.lines.points)

    def root_points(self) -> dict[int, int]:
        """Map each component that has `roots` on it to the index of the last root's point."""
        points = (point for point in map(self.point_near, self.roots) if point is not None)
        return {int(self.components[self.lines.owners[point]]): point for point in points}

    @cached_property
    def degrees(self) -> np.ndarray:
        """The degree of each node: 0 a lone point, 1 a tip, 2 on a ring, and more a junction."""
        is_point = self.lines.counts == 1
        return np.bincount(self.nodes[:, ~is_point].ravel(), minlength=self._node_count)

    @cached_property
    def places(self) -> np.ndarray:
        """The position of each node, (nodes, 3)."""
        places = np.empty((self._node_count, 3))
        places[self.nodes] = self.lines.points[self.lines.ends]
        return places

    @cached_property
    def node_widths(self) -> np.ndarray:
        """The width of the widest end at each node, (nodes,)."""
        widths = np.zeros(self._node_count)
        np.maximum.at(widths, self.nodes, self.widths[self.lines.ends])
        return widths

    @cached_property
    def components(self) -> np.ndarray:
        """The connected component of each branch, from 0."""
        return groups_of(self._node_count, self.nodes)[self.nodes[0]]

    @property
    def _node_count(self) -> int:
        return int(self.nodes.max(initial=-1)) + 1


def renumbered(nodes: np.ndarray) -> np.ndarray:
    """Return `nodes` (2, branches) numbered from 0 without gaps, in the same order."""
    return np.unique(nodes, return_inverse=True)[1].reshape(2, -1)


def trace_centrelines(
    binary: BinaryImage,
    shortest_spur: float = 0,
    progress: OnProgress = silent,
    painted: np.ndarray | None = None,
) -> Centrelines:
    """Trace the centrelines of a mask in the orientation in which it is given.

    Thinning breaks ties by direction, so a flipped mask gives slightly different lines;
    `trace_canonical` does not. Spurs under `shortest_spur` finest pixels are pruned, one for each
    junction at a time, so a line that ends in two twigs keeps the longer. A spur stays if most of
    it runs along pixels that are True in `painted`.
    """
    if not binary.mask.any():
        return Centrelines.of(Polylines.of([]), np.empty(0), np.empty((2, 0), int))
    binary = filled(binary)
    thinned = thin(binary, progress)
    count = np.count_nonzero(thinned)
    limit = MOST_CENTRELINE_PIXELS // (1 if binary.is_flat else 4)
    require(
        count <= limit,
        f"Its centrelines have {count:,} pixels, and the limit is {limit:,}. "
        "Measure it in parts, or drop its small pieces.",
    )
    progress(Progress("Measuring", 1, 3))
    skeleton = simplified(Skeleton.of(thinned, binary), binary)
    while True:
        progress(Progress("Measuring", 2, 3))
        centrelines = _refined(skeleton, binary)
        is_spur, junctions, _ = spurs_of(skeleton)
        lengths = centrelines.lines.lengths
        if painted is not None and shortest_spur:
            is_spur = is_spur & ~_runs_along(centrelines, np.argwhere(painted) * binary.steps)
        spurs = least_of_each(junctions, lengths, is_spur & (lengths < shortest_spur))
        if not spurs.any():
            return centrelines
        skeleton = skeleton.without(spurs)


def _runs_along(centrelines: Centrelines, points: np.ndarray) -> np.ndarray:
    """Tell for each branch whether most of it has one of `points` (n, 3) within its width."""
    lines = centrelines.lines
    is_near = KDTree(points).query(lines.points)[0] <= centrelines.widths / 2 + 1
    return lines.sums(is_near - 0.5) > 0


def trace_canonical(binary: BinaryImage) -> Centrelines:
    """Trace a mask in its canonical orientation, so that no quarter turn or flip matters.

    The points are in the mask's own axes. These are the lines that are measured with no clean-up.
    """
    transform = AxisTransform.canonical(binary)
    return restored(trace_centrelines(transform.forward_mask(binary)), transform, binary.steps)


def restored(centrelines: Centrelines, transform: AxisTransform, steps: np.ndarray) -> Centrelines:
    """Undo `transform` on centrelines. `steps` (3,) are those of the mask before it."""
    points = transform.inverse_points(centrelines.lines.points, steps)
    return replace(centrelines, lines=replace(centrelines.lines, points=points))


def _refined(skeleton: Skeleton, binary: BinaryImage) -> Centrelines:
    """Turn a skeleton's chains of pixels into smooth lines with true ends and widths."""
    chains = skeleton.branches
    places, cuts = place_ends(skeleton, binary)
    # Each point that is cut off moves to the new end, so that every line keeps its points.
    points = chains.points.copy()
    for end in (0, 1):
        is_cut = chains.from_ends[end] < cuts[end, chains.owners]
        points[is_cut] = places[end, chains.owners[is_cut]]
    lines, radii = Polylines(points, chains.offsets).resampled(skeleton.radii[skeleton.vertices])
    is_ring = skeleton.degrees[skeleton.nodes[0]] == 2
    lines = lines.smoothed(SMOOTHING * binary.steps, is_ring)
    margins = np.linalg.norm(chains.at(cuts) - places, axis=-1) * ~is_ring
    return Centrelines.of(lines, _widths(binary, lines, radii, margins), skeleton.nodes)


def _widths(
    binary: BinaryImage, lines: Polylines, radii: np.ndarray, margins: np.ndarray
) -> np.ndarray:
    """Return the smoothed width of the mask at each point of `lines`.

    Within `margins` (2, lines) of an end, a cross-section would take in a cap or a neighbour, so
    the nearest width beyond the margin is used.
    """
    _, widths = binary.cross_sections(lines.points, unit_vectors(lines.tangents()), radii)
    gaps = lines.counts - 1
    inset = np.minimum(np.rint(margins * gaps / np.maximum(lines.lengths, 1e-9)), gaps // 2)
    first, last = (lines.ends + inset.astype(int) * [[1], [-1]])[:, lines.owners]
    index = np.arange(len(widths))
    # Lines are set apart in one row, so that one blur serves them all.
    sigma = 1.5 * binary.coarsest
    spread = index + lines.owners * int(4 * sigma + 1)
    sums = np.zeros((2, spread[-1] + 1), np.float32)
    sums[:, spread] = ((first <= index) & (index <= last)) * np.array([widths, np.ones(len(index))])
    total, weight = ndimage.gaussian_filter1d(sums, sigma, mode="constant")
    nearest = spread[np.clip(index, first, last)]
    return np.maximum(total[nearest] / weight[nearest], 1).astype(float)
