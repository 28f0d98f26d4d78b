"""Cell bodies from labelled roots, and centrelines without what lies inside the bodies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ...data.spacing import pixels_spanning
from ...data.tiling import Window, corner_of, nearest_pixels, surround
from ...errors import require
from ..centrelines import Centrelines
from ..parts import merged, part_of, split_at
from ..pieces import labelled

MOST_ROOTS = 100_000
# In pixels: how far from its root a body is looked for.
_REACHES = (16, 48, 128)
# A body is what a ball of one of these shares of its radius can roll through. It reaches at most
# so many radii from its middle, or it is a line.
_BALLS, _LONGEST = (0.5, 0.75), 3.5
# In pixels: a stretch that stays this near a body is its rim.
_RIM = 3

# Takes a box and a root's pixels in it, and marks what may be body there besides the mask.
BodyPixels = Callable[[Window, np.ndarray], np.ndarray]


def _empty(*shape: int) -> np.ndarray:
    return np.empty((0, *shape), int)


@dataclass(frozen=True, eq=False)
class Bodies:
    """The cell bodies of one plane or stack. Positions are (N, 3), in finest pixels.

    Each has its root's label in `numbers`, its entry in `centres`, and its number of pixels in
    `sizes`. `outline` has places on the bodies' rims, and `owners` the index of each place's body.
    A root with no outline is a point. `edge` has places along the edge of the field of view.
    """

    numbers: np.ndarray = field(default_factory=_empty)
    centres: np.ndarray = field(default_factory=lambda: _empty(3))
    sizes: np.ndarray = field(default_factory=_empty)
    outline: np.ndarray = field(default_factory=lambda: _empty(3))
    owners: np.ndarray = field(default_factory=_empty)
    edge: np.ndarray = field(default_factory=lambda: _empty(3))

    @cached_property
    def rims(self) -> KDTree:
        """A search tree of `outline`."""
        return KDTree(self.outline)

    def points_on(self, centrelines: Centrelines) -> dict[int, int | None]:
        """Map the index of each root that is a point to that of its line's point, or to None."""
        cells = np.setdiff1d(np.arange(len(self.numbers)), self.owners).tolist()
        return {cell: centrelines.point_near(self.centres[cell]) for cell in cells}


def find_bodies(
    roots: np.ndarray, mask: np.ndarray, steps: np.ndarray, further: BodyPixels | None = None
) -> tuple[Bodies, np.ndarray]:
    """Grow the labels `roots` into cell bodies. Return those, and an image of their indices from 1.

    Arrays are (Z, Y, X). A root that is smaller than its body, as a click on a soma in the `mask`
    is, grows into what is thick around it there. Only `stored_runs` count `further` pixels.
    """
    is_root = roots != 0
    numbers, indices = np.unique(roots[is_root], return_inverse=True)
    count = len(numbers)
    require(count <= MOST_ROOTS, f"It has {count:,} roots; the limit is {MOST_ROOTS:,}.")
    seeds = np.zeros(roots.shape, np.int32)
    seeds[is_root] = indices + 1
    labels, centres, sizes, outlines = seeds.copy(), [], [], []
    for index, tight in enumerate(ndimage.find_objects(seeds), 1):
        box, body, is_point = _grown(index, tight, seeds, mask, steps, further)
        body &= np.isin(labels[box], (0, index))
        labels[box][body] = index * (not is_point)
        centres.append(np.argwhere(body).mean(axis=0) + corner_of(box))
        sizes.append(np.count_nonzero(body))
        outlines.append(np.argwhere(rim_of(body) & (not is_point)) + corner_of(box))
    owners = np.repeat(np.arange(count), [len(rim) for rim in outlines])
    middles = np.reshape(centres, (-1, 3)) * steps
    outline = np.vstack([_empty(3), *outlines]) * steps
    return Bodies(numbers.astype(int), middles, np.array(sizes), outline, owners), labels


def rim_of(mask: np.ndarray) -> np.ndarray:
    """Return the outermost pixels of `mask` (Z, Y, X). A plane has no rim along Z."""
    return mask & ~ndimage.minimum_filter(mask, (3 if len(mask) > 1 else 1, 3, 3), mode="constant")


def is_round(blob: np.ndarray, steps: np.ndarray, longest: float) -> bool:
    """Return whether all of `blob` (Z, Y, X) is within `longest` finest pixels of its centroid."""
    places = np.argwhere(blob) * steps
    return np.linalg.norm(places - places.mean(axis=0), axis=1).max() <= longest


def _grown(
    index: int,
    tight: Window,
    seeds: np.ndarray,
    mask: np.ndarray,
    steps: np.ndarray,
    further: BodyPixels | None,
) -> tuple[Window, np.ndarray, bool]:
    """Return a box, the body of root `index` in it, and whether that is only a point at a line."""

    def around(margin: float) -> tuple[Window, np.ndarray, np.ndarray]:
        box, _ = surround(tight, seeds.shape, pixels_spanning(margin, steps))
        root, filled = seeds[box] == index, mask[box] | (seeds[box] > 0)
        return box, root, filled if further is None else filled | further(box, root)

    box, root, filled = around(2)
    ring = ndimage.maximum_filter(root, (1, 5, 5)) & (seeds[box] == 0)
    if np.count_nonzero(filled & ring) <= 0.6 * np.count_nonzero(ring):
        return box, root, np.count_nonzero(root) == 1
    for margin in _REACHES:
        box, root, filled = around(margin)
        depths = _distances(filled, steps)
        # A click lies off the middle, so the ball is as large as any that covers it.
        radius = depths[_distances(~root, steps) <= depths].max()
        if margin >= 2 * radius:
            break
    nearest = ndimage.distance_transform_edt(seeds[box] == 0, steps, False, True)
    is_nearest = seeds[box][*nearest] == index
    for share in _BALLS:
        ball = share * radius
        opened = _distances(depths <= ball, steps) <= ball
        pieces, _ = labelled(opened & filled & is_nearest | root)
        body = np.isin(pieces, pieces[root])
        if is_round(body, steps, _LONGEST * radius) and not _leaves_box(body, box, seeds.shape):
            return box, body, False
    return box, root, bool(np.count_nonzero(root) < 4 * _RIM**2)


def _leaves_box(body: np.ndarray, box: Window, shape: tuple[int, ...]) -> bool:
    """Return whether `body` reaches a side of its box that is not the image's."""
    return any(
        body.take(end, axis).any()
        for axis, (part, length) in enumerate(zip(box, shape, strict=True))
        for end, is_inner in ((0, part.start > 0), (-1, part.stop < length))
        if is_inner
    )


def _distances(mask: np.ndarray, steps: np.ndarray) -> np.ndarray:
    if len(mask) == 1:
        return ndimage.distance_transform_edt(mask[0], steps[1:])[None]
    return ndimage.distance_transform_edt(mask, steps)


def outside_bodies(
    centrelines: Centrelines, bodies: Bodies, labels: np.ndarray, steps: np.ndarray, shortest: float
) -> Centrelines:
    """Return the centrelines less what lies in the bodies, whose `labels` are (Z, Y, X).

    Stubs on a body that are under `shortest` finest pixels go too. A line between two bodies is cut
    in the middle.
    """
    if not len(bodies.outline):
        return centrelines
    pixels = nearest_pixels(centrelines.lines.middles / steps, labels.shape)
    centrelines = part_of(centrelines, labels[*pixels.T] == 0)
    lines, degrees = centrelines.lines, centrelines.degrees[centrelines.nodes]
    gaps, _ = bodies.rims.query(lines.points, distance_upper_bound=2 * _RIM * steps.max())
    is_on_body = (degrees < 2) & (gaps[lines.ends] <= contact_distance(steps))
    is_rim = lines.sums(gaps > _RIM + steps.max() / 2) == 0
    is_stub = is_on_body.any(axis=0) & (degrees < 2).all(axis=0)
    is_stub &= is_rim | (lines.lengths < shortest)
    centrelines = merged(part_of(centrelines, ~is_stub[lines.owners]))

    lines, degrees = centrelines.lines, centrelines.degrees[centrelines.nodes]
    gaps, nearest = bodies.rims.query(lines.points[lines.ends])
    first, last = bodies.owners[nearest]
    is_between = ((degrees == 1) & (gaps <= contact_distance(steps))).all(axis=0) & (first != last)
    numbered = replace(centrelines, ids=np.arange(len(lines)))
    centrelines = split_at(numbered, lines.ends[:, is_between].sum(axis=0) // 2)
    # Each half gets a tip of its own.
    nodes, is_second = centrelines.nodes.copy(), np.diff(centrelines.ids, prepend=-1) == 0
    nodes[0, is_second] = len(centrelines.degrees) + np.arange(np.count_nonzero(is_second))
    return replace(centrelines, nodes=nodes, ids=np.arange(len(centrelines.lines)) + 1)


def contact_distance(steps: np.ndarray) -> float:
    """Return how near to a body's outline, in finest pixels, a tip must be to lie on the body."""
    return 1.5 + float(steps.max())
