"""The pixels that a stroke of structure adds to a mask."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..data.spacing import pixels_spanning
from ..data.tiling import corner_of, indices_of, marked, window_around
from ..measuring.morphology.binary_image import unit_vectors
from ..measuring.pieces import labelled
from .following import Walk, follow
from .scene import Scene
from .strokes import Stroke
from .tracing import TracedLine
from .views import Canvas, values_at

# In the finest pixels: the longest gap that is joined, and the stretch that gives an end's heading.
_LONGEST_GAP, _HEADING = 10, 8
# The cosine of the widest angle between an end's heading and a join.
_AHEAD = 0.6
# In pixels: a hole is a flaw if it is this small, or nowhere wider than 2.
_LARGEST_PINHOLE = 20
# A pixel and its four neighbours in its plane.
_SIDES = np.pad([ndimage.generate_binary_structure(2, 1)], ((1, 1), (0, 0), (0, 0)))


@dataclass(frozen=True, eq=False)
class Addition:
    """What a `stroke` adds: pixels (n, 3) that are `painted`, and the `body` that goes with them.

    `centre` is the line's centreline, with the ends `tips`. `radius` is half its width, in pixels.
    """

    stroke: Stroke
    painted: np.ndarray
    body: np.ndarray
    centre: np.ndarray
    tips: np.ndarray
    radius: float

    @property
    def nbytes(self) -> int:
        return self.painted.nbytes + self.body.nbytes + self.centre.nbytes

    @classmethod
    def of(cls, stroke: Stroke, line: TracedLine) -> "Addition":
        """Add the traced `line`, and all of a narrow `stroke` with the sliver between the two."""
        area = np.count_nonzero(line.body[:, 0] == stroke.pixels[0, 0])
        # The radius of a line of that area, with round ends.
        length = 1.1 * len(line.centre)
        radius = (np.sqrt(length**2 + np.pi * area) - length) / np.pi
        if not stroke.is_narrow:
            return cls(stroke, line.painted, line.body, line.centre, _tips(line.centre), radius)
        nearest = line.centre[KDTree(line.centre).query(stroke.pixels)[1]]
        slivers = np.rint(np.linspace(stroke.pixels, nearest, 12)).astype(int).reshape(-1, 3)
        body = np.unique(np.concatenate([line.body, slivers]), axis=0)
        return cls(stroke, stroke.pixels, body, line.centre, _tips(line.centre), radius)


def faint_branches(
    scene: Scene, mask: Canvas, line: Addition, barred: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield centrelines (n, 3) that go on from `line`, along the faint branches that it follows.

    They end at a junction, in the mask, or at one of the `barred` pixels (m, 3).
    """
    if not len(line.tips) or values_at(mask, line.tips).all():
        return
    is_missed = ~values_at(mask, line.centre)
    aim = line.stroke, line.centre[is_missed], np.ones(is_missed.sum(), bool)
    rule = partial(_faint_nodes, mask, line, barred)
    for graph, is_taken in follow(*aim, scene.faint, scene.shape, scene.steps, rule):
        points = graph.points[is_taken]
        # Beside the stroke, the image has already shown where the line is.
        beyond = points[KDTree(line.centre).query(points)[0] > 1.5]
        if len(beyond):
            yield beyond


def _faint_nodes(
    mask: Canvas, line: Addition, barred: np.ndarray, walk: Walk, nodes: np.ndarray, _: float | None
) -> tuple[np.ndarray, np.ndarray]:
    graph = walk.graph
    is_junction, is_twig = walk.forks()
    is_haze = graph.radii > 2 * line.radius + 3
    is_end = is_junction | graph.at(mask[graph.window])
    is_stop = is_twig | is_haze | graph.at(marked(barred, graph.window))
    is_past_end = is_end[walk.parents]
    is_past_end[walk.order[0]] = False
    return walk.until(is_stop | is_past_end), graph.radii


def _tips(centre: np.ndarray) -> np.ndarray:
    return centre[KDTree(centre).query_ball_point(centre, 1.8, return_length=True) <= 2]


def joins(
    scene: Scene, mask: Canvas, line: Addition, extensions: list[np.ndarray]
) -> Iterator[np.ndarray]:
    """Yield straight paths (n, 3) from each end of an extended line to a piece just ahead."""
    centre, tips, reach = line.centre, line.tips, _LONGEST_GAP + line.radius
    if extensions:
        centre = np.unique(np.concatenate([centre, *extensions]), axis=0)
        tips = _tips(centre)
    for tip in tips:
        window = window_around(tip[None], scene.shape, pixels_spanning(reach, scene.steps))
        pieces, count = labelled(mask[window])
        if count < 2:
            continue
        behind = (tip - centre) * scene.steps
        heading = behind[np.linalg.norm(behind, axis=1) <= _HEADING + line.radius].mean(axis=0)
        own = pieces[*(tip - corner_of(window))]
        others = indices_of((pieces > 0) & (pieces != own)) + corner_of(window)
        ways = (others - tip) * scene.steps
        distances = np.linalg.norm(ways, axis=1)
        is_ahead = unit_vectors(ways) @ heading >= _AHEAD * np.linalg.norm(heading)
        distances[~is_ahead] = np.inf
        if own and distances.min(initial=np.inf) <= reach:
            end = others[distances.argmin()]
            yield np.rint(np.linspace(tip, end, np.abs(end - tip).max() + 1)).astype(int)


def widened(scene: Scene, path: np.ndarray, radius: float) -> np.ndarray:
    """Return the pixels (m, 3) within `radius` pixels of a `path` (n, 3)."""
    radius *= scene.steps[-1]
    margins = np.minimum(pixels_spanning(radius, scene.steps), np.subtract(scene.shape, 1))
    ball = indices_of(np.ones(2 * margins + 1, bool)) - margins
    ball = ball[np.linalg.norm(ball * scene.steps, axis=1) <= radius]
    window = window_around(path, scene.shape, tuple(margins))
    return indices_of(marked((path[:, None] + ball).reshape(-1, 3), window)) + corner_of(window)


def pinholes(scene: Scene, mask: Canvas, added: np.ndarray) -> np.ndarray:
    """Return the pixels of the small or slit-like holes that touch the `added` pixels (n, 3)."""
    window = window_around(added, scene.shape, (0, 8, 8))
    is_open = ~mask[window]
    holes, count = ndimage.label(is_open, _SIDES)
    is_flaw = np.zeros(count + 1, bool)
    beside = (added - corner_of(window))[:, None] + np.argwhere(_SIDES) - 1
    is_flaw[holes[*np.clip(beside, 0, np.subtract(holes.shape, 1)).T]] = True
    is_flaw[0] = is_flaw[holes[:, [0, -1]]] = is_flaw[holes[..., [0, -1]]] = False
    if not is_flaw.any():
        return added[:0]
    is_slit = np.ones(count + 1, bool)
    is_slit[holes[ndimage.minimum_filter(is_open, (1, 3, 3))]] = False
    is_flaw &= is_slit | (np.bincount(holes.ravel()) <= _LARGEST_PINHOLE)
    return indices_of(is_flaw[holes]) + corner_of(window)
