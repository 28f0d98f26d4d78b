"""The figures of all centrelines together, or of those in a region."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..centrelines import Centrelines
from ..parts import part_of
from .branches import tortuosities
from .fractal import fractal_dimension

# Which of some places (N, 3) count.
Contains = Callable[[np.ndarray], np.ndarray]


def centreline_figures(
    centrelines: Centrelines, angles: np.ndarray, scale: float, contains: Contains | None = None
) -> dict[str, float]:
    """Return the totals and means of the centrelines, or of what `contains` accepts of them.

    `angles` are those of `fork_angles`, and `scale` is a finest pixel in the table's unit. A branch
    that leaves a region counts by its length inside, and gains no end there.
    """
    part, degrees = replace(centrelines, ids=np.arange(len(centrelines.lines))), centrelines.degrees
    if contains is not None:
        part = part_of(part, contains(centrelines.lines.middles))
        degrees = degrees * contains(centrelines.places)
    lengths, components = part.lines.lengths, int(part.components.max(initial=-1)) + 1
    weights = lengths if lengths.any() else np.ones(len(lengths))
    return {
        "total_length": float((scale * lengths).sum()),
        "mean_width": weighted_mean(scale * part.mean_widths, weights),
        "junctions": int((degrees > 2).sum()),
        "end_points": int((degrees == 1).sum()),
        "branches": len(np.unique(part.ids)),
        "loops": int(part.degrees.sum()) // 2 - len(part.degrees) + components,
        "components": components,
        "tortuosity": weighted_mean(tortuosities(centrelines)[part.ids], lengths),
        "branching_angle": weighted_mean(angles[degrees == 3]),
        "fractal_dimension": fractal_dimension(part.lines),
    }


def weighted_mean(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the mean of those `values` that are known, or NaN if none has any weight."""
    is_known = np.isfinite(values)
    weights = (np.ones(len(values)) if weights is None else weights)[is_known]
    return float(np.average(values[is_known], weights=weights)) if weights.any() else math.nan
