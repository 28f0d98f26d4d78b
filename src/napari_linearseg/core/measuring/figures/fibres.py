"""The figures of each fibre, and how well all are aligned."""

import itertools
import math

import numpy as np

from ...data.tiling import nearest_pixels
from ..centrelines import Centrelines
from ..morphology.runs import Runs
from ..polylines import Polylines
from .branches import branch_figures

# In finest pixels: an end that comes within this and its radius of an edge may go on beyond it.
_AT_EDGE = 1.5


def fibre_figures(fibres: Centrelines, scale: float) -> dict[str, np.ndarray]:
    """Return columns with a row for each fibre. `scale` is a finest pixel in the table's unit."""
    lines, shared = fibres.lines, branch_figures(fibres, scale)
    # Over a shorter reach, the grid's stairs would pass for bends.
    reach = np.minimum(3 * fibres.mean_widths + 8, lines.lengths / 3)[lines.owners]
    is_inner = lines.from_ends.min(axis=0) >= reach
    turning = lines.sums(lines.turns(reach) / reach * is_inner)
    return {
        "fibre": fibres.ids,
        "length": shared["length"],
        "mean_width": shared["mean_width"],
        "straightness": np.nan_to_num(1 / shared["tortuosity"]),
        "curvature": turning / np.maximum(lines.sums(is_inner), 1) / scale,
        "orientation": shared["orientation"],
        "elevation": shared["elevation"],
    }


def alignment_figures(lines: Polylines, is_stack: bool) -> dict[str, float]:
    """Return the `alignment` of all stretches of `lines`, and their mean direction in degrees.

    T is the mean of u uᵀ over their unit directions u, weighted by length. Its largest eigenvalue λ
    gives the order parameter (d λ - 1) / (d - 1) in d dimensions, and its eigenvector the
    direction. In a plane the first is the length of the mean of exp(2iθ).
    """
    names = "alignment", "mean_orientation", "mean_elevation"
    lengths = np.linalg.norm(lines.steps, axis=1)
    if not lengths.any():
        return dict.fromkeys(names, math.nan)
    tensor = (lines.steps.T / np.maximum(lengths, 1e-9)) @ lines.steps / lengths.sum()
    values, vectors = np.linalg.eigh(tensor)
    (z, y, x), dimensions = vectors[:, -1], 3 if is_stack else 2
    alignment = float((dimensions * values[-1] - 1) / (dimensions - 1))
    # Rows count downwards, and angles upwards.
    orientation = round(math.degrees(math.atan2(-y, x)), 2) % 180
    elevation = math.degrees(math.asin(min(abs(z), 1)))
    return dict(zip(names, (alignment, orientation, elevation), strict=True))


def ends_at_edge(fibres: Centrelines, outside: Runs, steps: np.ndarray) -> np.ndarray:
    """Tell for each fibre whether it ends at the image's edge, or beside what is `outside`."""
    ends, is_flat = fibres.lines.ends.ravel(), outside.shape[0] == 1
    places = fibres.lines.points[ends] / steps
    reach = (fibres.widths[ends, None] / 2 + _AT_EDGE) / steps
    is_at_edge = np.zeros(len(ends), bool)
    for way in itertools.product((0,) if is_flat else (-1, 0, 1), (-1, 0, 1), (-1, 0, 1)):
        probes = places + reach * way / max(math.hypot(*way), 1)
        pixels = nearest_pixels(probes, outside.shape)
        # Only a probe beyond the image is over half a pixel from its nearest one.
        is_at_edge |= (np.abs(probes - pixels) > 0.5 + 1e-6).any(axis=1) | (outside.at(pixels) > 0)
    return np.logical_or(*is_at_edge.reshape(2, -1))
