"""Pictures of banks, results and errors, for files and docks alike."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from matplotlib.figure import Figure

from .core.evaluation import FALSE_NEGATIVE, FALSE_POSITIVE, TRUE_POSITIVE, Curve, Scores
from .io.atomic import atomic_path

if TYPE_CHECKING:
    from .core.filters.bank import Bank
    from .core.volume import Volume

ERROR_COLOURS = {
    TRUE_POSITIVE: (255, 0, 0),
    FALSE_POSITIVE: (0, 255, 0),
    FALSE_NEGATIVE: (0, 0, 255),
}
MASK_COLOUR = (255, 220, 0)


def save_roc(path: Path, curves: dict[str, Curve], point: Scores | None = None) -> None:
    """Each named curve with its AUC, and the operating `point`."""
    lines = {f"{name} (AUC {c.auc:.3f})": (c.fpr, c.tpr) for name, c in curves.items()}
    marks = {} if point is None else {point.threshold: (point.fpr, point.recall)}
    _save_plot(path, lines, marks, ("False positive rate", "True positive rate"), "lower right")


def save_precision_recall(
    path: Path, curves: dict[str, Curve], point: Scores | None = None
) -> None:
    lines = {name: (curve.tpr, curve.precision) for name, curve in curves.items()}
    marks = {} if point is None else {point.threshold: (point.recall, point.precision)}
    _save_plot(path, lines, marks, ("Recall", "Precision"), "lower left")


def _save_plot(
    path: Path,
    lines: dict[str, tuple[np.ndarray, np.ndarray]],
    marks: dict[float, tuple[float, float]],
    titles: tuple[str, str],
    corner: Literal["lower left", "lower right"],
) -> None:
    figure = Figure(figsize=(5, 5), dpi=120, layout="constrained")
    ax = figure.add_subplot()
    handles = [ax.plot(*line)[0] for line in lines.values()]
    handles += [ax.plot(*mark, "o")[0] for mark in marks.values()]
    names = [*lines, *(f"threshold {threshold:.3g}" for threshold in marks)]
    ax.set(xlim=(-0.01, 1.01), ylim=(0, 1.01), xlabel=titles[0], ylabel=titles[1])
    ax.grid(alpha=0.3)
    for text in ax.legend(handles, names, loc=corner, fontsize="small").get_texts():
        text.set_parse_math(False)  # names come from files, and may hold dollar signs
    with atomic_path(path) as partial:
        figure.savefig(partial)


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
