"""A figure by group, with every point shown."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from .means import Comparison

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NO_GROUP = "no group"
# More points than this are drawn as pixels, or a browser would crawl.
_MOST_SHAPES = 600


def size_of(comparison: Comparison) -> tuple[float, float]:
    """In inches."""
    return min(2.4 + 0.55 * len(comparison.samples), 16), 3.4


def draw_groups(ax: Axes, comparison: Comparison) -> None:
    """Grey points are rows, blue ones are units, and the bar is their mean and its interval."""
    samples, rng = comparison.samples, np.random.default_rng(0)
    has_rows = any(len(sample.values) > len(sample.means) for sample in samples)
    layers = [("values", "#b0b0b0", 2.5)] * has_rows + [("means", "#0072b2", 4.5)]
    for name, colour, size in layers:
        values = [getattr(sample, name) for sample in samples]
        places = np.repeat(np.arange(len(samples)), [len(own) for own in values])
        is_crowded = len(places) > _MOST_SHAPES
        look = {"ms": size / (1 + is_crowded), "mew": 0, "alpha": 0.7, "rasterized": is_crowded}
        spread = places + rng.uniform(-0.3, 0.1, len(places))
        ax.plot(spread, np.concatenate(values), "o", color=colour, **look)  # type: ignore[arg-type]
    means, halves = np.transpose([(one.mean, one.interval[1] - one.mean) for one in samples])
    ax.errorbar(np.arange(len(samples)) + 0.25, means, halves, fmt="_", ms=12, color="k", capsize=3)
    names = [sample.group[-40:] for sample in samples]
    turn: dict = (
        {"rotation": 35, "ha": "right"} if max(map(len, names)) > 8 or len(names) > 24 else {}
    )
    ax.set_xticks(
        range(len(samples)), [name or NO_GROUP for name in names], parse_math=False, **turn
    )
    ax.set_xlim(-0.6, len(samples) - 0.4)
    ax.set_title(textwrap.fill(comparison.title[:120], 34), fontsize=10, parse_math=False)
    ax.set_ylabel(comparison.unit, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
