"""Colours for a column of the branches' table, and the histogram that is their legend."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The columns that are in the image's unit, and those in degrees.
LENGTHS, ANGLES = ("length", "mean_width", "min_width"), ("orientation", "elevation")
_NAMES = ("branch", "component", "kind")
_UNKNOWN = (0.6, 0.6, 0.6, 1)
_BINS = 24


def heading_of(column: str, unit: str) -> str:
    suffix = f" ({unit})" if column in LENGTHS else " (°)" * (column in ANGLES)
    return column.replace("_", " ") + suffix


def colours_of(column: str, values: np.ndarray, at: np.ndarray | None = None) -> np.ndarray:
    """RGBA for each of `values`, or for `at` on their scale."""
    from matplotlib import colormaps

    at = values if at is None else at
    if column in _NAMES:
        return colormaps["tab10"](np.searchsorted(np.unique(values), at) % 10)
    if column == "orientation":
        colours = colormaps["hsv"](at / 180)
    else:
        known = values[np.isfinite(values)]
        low, high = np.percentile(known, [2, 98]) if known.size else (0, 1)
        # The ends of the map are too dark to see on an image.
        colours = colormaps["turbo"](0.1 + 0.8 * np.clip((at - low) / ((high - low) or 1), 0, 1))
    return np.where(np.isfinite(at)[:, None], colours, _UNKNOWN)


def draw_histogram(ax: Axes, column: str, values: np.ndarray, unit: str) -> None:
    if values.dtype.kind == "U":
        names, counts = np.unique(values, return_counts=True)
        ax.barh(names, counts, color=colours_of(column, values, names))
        ax.set(xlabel="branches")
        return
    known = values[np.isfinite(values)]
    # Rounding keeps equal values from spanning a range too small to split.
    counts, edges = np.histogram(known.round(6), _BINS)
    centres = (edges[:-1] + edges[1:]) / 2
    colours = _UNKNOWN if column in _NAMES else colours_of(column, values, centres)
    ax.bar(centres, counts, np.diff(edges), color=[colours] if column in _NAMES else colours)
    ax.set_xlabel(heading_of(column, unit), parse_math=False)
    ax.set(ylabel="branches")
