"""The part of a mask that a stroke of background stands for."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import ndimage

from ..data.spacing import pixels_spanning
from ..data.tiling import corner_of, indices_of, marked, window_around
from ..measuring.pieces import labelled
from .following import Walk, follow, peaks
from .scene import Scene
from .strokes import Stroke
from .views import Canvas, values_at

# In the finest pixels: a shorter stretch or piece is no line of its own.
_SHORTEST_LINE = 30
# A stretch is surer than a false one if its probability is `_SURER` higher. From `_SURE`
# on, it is a line even where junctions break it into short stubs.
_SURER, _SURE = 0.17, 0.85
# A faint arm counts for this share of its length, in telling a line from a twig.
_FAINT_WEIGHT = 0.3


def false_branches(
    scene: Scene, mask: Canvas, stroke: Stroke, kept: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the pixels (n, 3) of the branches that `stroke` is aimed at, a window at a time.

    A branch ends at a junction, at one of the `kept` pixels (m, 3), or where a surer line begins.
    Where the stroke is off the mask, the faint trace under it leads to the branch's fragments.
    """
    is_on = values_at(mask, stroke.axis)
    rule = partial(_false_nodes, scene, mask, kept, stroke.is_dab and not is_on.any())
    for read, is_used in (
        (mask.__getitem__, np.ones(len(is_on), bool)),
        (lambda window: mask[window] | scene.faint(window), ~is_on),
    ):
        if is_used.any():
            aim = stroke, stroke.axis[is_used], is_on[is_used]
            for graph, is_false in follow(*aim, read, scene.shape, scene.steps, rule):
                if graph.at(mask[graph.window])[is_false].any():
                    yield graph.pixels_of(is_false)


def _false_nodes(
    scene: Scene,
    mask: Canvas,
    kept: np.ndarray,
    may_be_hollow: bool,
    walk: Walk,
    nodes: np.ndarray,
    level: float | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the nodes of a false branch, and give the probability that counts as false at each.

    The model may have learned a dab well enough to wear its branch hollow. With `may_be_hollow`,
    the branch is therefore judged by its whole width, and not by its middle.
    """
    graph = walk.graph
    probability = scene.chances(graph.window)
    chances, is_marked = peaks(probability, graph), graph.at(mask[graph.window])
    if may_be_hollow:
        for share in (0.4, 0.7):
            chances = np.maximum(
                chances, peaks(probability, graph, share * graph.radii / scene.steps[-1])
            )
    level = float(np.median(chances[nodes])) if level is None else level
    # Past a gap, whatever is marked is another line.
    levels = walk.lowest(np.where(chances < scene.threshold, np.minimum(chances, level), level))
    is_surer = is_marked & (chances >= np.maximum(levels + _SURER, scene.threshold))
    is_surer |= is_marked & (chances >= scene.threshold) & (levels < scene.threshold)
    is_surer[nodes] = False
    is_junction = walk.forks(np.where(is_marked, 1, _FAINT_WEIGHT))[0]
    is_line = graph.long_runs(is_surer, _SHORTEST_LINE)
    # A short and doubtful stub on a line is one more fragment.
    is_sure = graph.at(probability) >= _SURE
    is_line &= graph.long_runs(is_surer & ~is_junction, _SHORTEST_LINE) | is_sure
    is_kept = peaks(marked(kept, graph.window), graph)
    is_kept[nodes] = False
    return walk.until(is_line | is_kept | is_junction), levels


def small_remains(scene: Scene, mask: Canvas, removed: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return the pixels of the small pieces of `mask` that touch the `removed` pixels (n, 3).

    A piece that holds one of the `kept` pixels stays.
    """
    window = window_around(removed, scene.shape, pixels_spanning(_SHORTEST_LINE + 2, scene.steps))
    pieces, _ = labelled(mask[window])
    near = window_around(removed - corner_of(window), pieces.shape, (1, 1, 1))
    is_beside = ndimage.maximum_filter(marked(removed - corner_of(window), near), 3)
    boxes, found = ndimage.find_objects(pieces), [removed[:0]]
    for number in set(pieces[near][is_beside]) - set(pieces[marked(kept, window)]) - {0}:
        box = boxes[number - 1]
        if np.linalg.norm([part.stop - part.start for part in box] * scene.steps) < _SHORTEST_LINE:
            found.append(indices_of(pieces[box] == number) + corner_of(box) + corner_of(window))
    return np.concatenate(found)
