"""Plots, and pictures of banks, results and errors, for files and docks alike.

matplotlib is loaded by the first plot, so a dock can leave that to another thread.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from .core.errors import require
from .core.evaluation import (
    FALSE_NEGATIVE,
    FALSE_POSITIVE,
    THRESHOLDS,
    TRUE_POSITIVE,
    Curve,
    Scores,
)
from .io.atomic import atomic_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .core.filters.bank import Bank
    from .core.model import Model
    from .core.volume import Volume

ERROR_COLOURS = {
    TRUE_POSITIVE: (255, 0, 0),
    FALSE_POSITIVE: (0, 255, 0),
    FALSE_NEGATIVE: (0, 0, 255),
}
MASK_COLOUR = (255, 220, 0)
PLOT_SUFFIXES = (".png", ".pdf", ".svg")
# At this resolution, a plot's text is about as large as a window's.
SCREEN_DPI = 80
LOWEST_LOGARITHMIC_RATE = 0.001

Draw = Callable[["Axes"], None]
# matplotlib's fonts and caches are not made for two threads at once.
_drawing = threading.Lock()


@dataclass(frozen=True)
class Trace:
    """A curve in a plot, with a dot at its `threshold`. Without one it is drawn thinner."""

    name: str
    curve: Curve
    colour: str | None = None
    is_dashed: bool = False
    threshold: float | None = None


@dataclass(frozen=True, eq=False)
class Rendering:
    """A plot as RGBA. `locate` maps rows of (x, y) on its axes to points from the top left."""

    pixels: np.ndarray
    locate: Callable[[np.ndarray], np.ndarray]


def roc_points(curve: Curve) -> np.ndarray:
    return np.column_stack([curve.fpr, curve.tpr])


def precision_recall_points(curve: Curve) -> np.ndarray:
    return np.column_stack([curve.tpr, curve.precision])


def draw_roc(ax: Axes, traces: Sequence[Trace], is_logarithmic: bool = False) -> None:
    _draw_traces(ax, traces, roc_points, "lower right")
    ax.set(xlabel="False positive rate", ylabel="True positive rate")
    if is_logarithmic:
        ax.set_xlim(LOWEST_LOGARITHMIC_RATE, 1)
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")


def draw_precision_recall(ax: Axes, traces: Sequence[Trace]) -> None:
    _draw_traces(ax, traces, precision_recall_points, "lower left")
    ax.set(xlabel="Recall", ylabel="Precision")


def _draw_traces(
    ax: Axes,
    traces: Sequence[Trace],
    points_of: Callable[[Curve], np.ndarray],
    corner: Literal["lower left", "lower right"],
) -> None:
    lines = []
    for rank, trace in enumerate(traces):
        points = points_of(trace.curve)
        (line,) = ax.plot(
            *points.T,
            color=trace.colour,
            linestyle="--" if trace.is_dashed else "-",
            linewidth=1.1 if trace.threshold is None else 1.8,
            zorder=2 + 1 / (rank + 1),
        )
        lines.append(line)
        if trace.threshold is not None:
            dot = points[np.searchsorted(THRESHOLDS, np.float32(trace.threshold))]
            ax.plot(*dot, "o", color=line.get_color(), zorder=4)
    ax.set(xlim=(-0.01, 1.01), ylim=(0, 1.02))
    ax.grid(color="grey", alpha=0.3)
    if traces:
        names = [trace.name for trace in traces]
        key = ax.legend(lines, names, loc=corner, frameon=False, fontsize="small", labelspacing=0.2)
        for text in key.get_texts():
            text.set_parse_math(False)  # names come from files, and may hold dollar signs


def landscape_of(model: Model) -> np.ndarray | None:
    """The search of the model's SVM, as rows of (C, ν, error), if it has an SVM."""
    return getattr(model.stages[0].classifier, "landscape", None)


def draw_landscape(ax: Axes, landscape: np.ndarray) -> None:
    """The cross-validation error over C and ν (Fig. 4.3), with a frame round the lowest."""
    from matplotlib.colors import PowerNorm
    from matplotlib.patches import Rectangle

    costs, rows = np.unique(landscape[:, 0], return_inverse=True)
    variances, columns = np.unique(landscape[:, 1], return_inverse=True)
    errors = 100 * landscape[:, 2]
    grid = np.full((len(costs), len(variances)), np.nan)
    grid[rows, columns] = errors
    # The root spreads out the colours near the lowest error, where the choice is made.
    shade = PowerNorm(0.5, errors.min(), errors.max())
    ax.imshow(grid, cmap="viridis", norm=shade, origin="lower", aspect="auto")
    for row, column, error in zip(rows, columns, errors, strict=True):
        ink = "white" if shade(error) < 0.6 else "black"
        ax.text(column, row, f"{error:.1f}", color=ink, ha="center", va="center", size="x-small")
    best = errors.argmin()
    corner = columns[best] - 0.5, rows[best] - 0.5
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, color="orangered", lw=2, clip_on=False))
    ax.set_xticks(range(len(variances)), [f"{variance:.3g}" for variance in variances])
    ax.set_yticks(range(len(costs)), [f"{cost:.3g}" for cost in costs])
    ax.tick_params(labelsize="small")
    ax.set(xlabel="Kernel variance ν", ylabel="Cost C")
    ax.set_title("Cross-validation error (%)", size="medium")


def save_roc(path: Path, curves: dict[str, Curve], point: Scores | None = None) -> None:
    """Each named curve with its AUC, and the operating `point`."""
    named = {f"{name} (AUC {curve.auc:.3f})": curve for name, curve in curves.items()}
    save_plot(path, partial(draw_roc, traces=_traces(named, point)))


def save_precision_recall(
    path: Path, curves: dict[str, Curve], point: Scores | None = None
) -> None:
    save_plot(path, partial(draw_precision_recall, traces=_traces(curves, point)))


def _traces(curves: dict[str, Curve], point: Scores | None) -> list[Trace]:
    return [
        Trace(f"{name}\ndot at threshold {point.threshold:.3g}", curve, threshold=point.threshold)
        if point is not None and curve.at(point.threshold) == point
        else Trace(name, curve)
        for name, curve in curves.items()
    ]


def save_plot(path: Path, draw: Draw) -> None:
    from matplotlib.figure import Figure

    require(
        path.suffix.lower() in PLOT_SUFFIXES,
        f"A plot's name ends in one of {', '.join(PLOT_SUFFIXES)}, unlike {path.name}.",
    )
    with _drawing, atomic_path(path) as unfinished:
        figure = Figure(figsize=(5, 5), dpi=120, layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(unfinished)


def render(draw: Draw, size: tuple[int, int], ink: str, zoom: float = 1) -> Rendering:
    """A plot in `ink` on a clear ground, of `size` (width, height) points of `zoom` pixels."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    inches = size[0] / SCREEN_DPI, size[1] / SCREEN_DPI
    with _drawing:
        figure = Figure(inches, SCREEN_DPI * zoom, facecolor="none", layout="constrained")
        canvas, ax = FigureCanvasAgg(figure), figure.add_subplot(facecolor="none")
        draw(ax)
        ax.tick_params(which="both", colors=ink)
        ax.spines[:].set_color(ink)
        key = ax.get_legend()
        for text in (ax.title, ax.xaxis.label, ax.yaxis.label, *(key.get_texts() if key else ())):
            text.set_color(ink)
        canvas.draw()
        pixels = np.array(canvas.buffer_rgba())

    def locate(points: np.ndarray) -> np.ndarray:
        return (ax.transData.transform(points) * (1, -1) + (0, len(pixels))) / zoom

    return Rendering(pixels, locate)


def bank_picture(bank: Bank, width: int = 512) -> np.ndarray:
    """The mosaic as uint8 grey, 0 at mid-grey and white between filters, about `width` wide."""
    mosaic = np.nan_to_num(bank.mosaic(), nan=1.0)
    zoom = max(1, width // mosaic.shape[1])
    return np.round(127.5 * (mosaic + 1)).astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)


def backdrop(volume: Volume) -> np.ndarray:
    """What the model reads, as (Y, X) grey in [0, 1]; a stack shows its brightest plane."""
    pixels, valid = volume.read()
    if not valid.any():
        return np.zeros(valid.shape[1:], np.float32)
    grey = np.where(valid, pixels, 0).mean(axis=0, dtype=np.float32)
    low, high = np.percentile(grey[valid], [0.5, 99.5])
    scaled = np.clip((grey - low) / ((high - low) or 1), 0, 1)
    return (scaled * valid).max(axis=0).astype(np.float32)


def error_overlay(grey: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """uint8 RGB: true positives red, false positives green and misses blue, over `grey`."""
    picture = _dimmed(grey)
    for value, colour in ERROR_COLOURS.items():
        picture[errors == value] = colour
    return picture


def mask_overlay(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """uint8 RGB: `grey` alone on the left, and under `mask` on the right."""
    marked = _dimmed(grey)
    marked[mask] = MASK_COLOUR
    return np.hstack([_dimmed(grey, 255), marked])


def _dimmed(grey: np.ndarray, white: int = 190) -> np.ndarray:
    return np.repeat((grey * white).astype(np.uint8)[..., None], 3, axis=-1)
