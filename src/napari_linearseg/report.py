"""An evaluation as a folder: a table, the ROC plot and a picture of each image's errors."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .batch import problem_with
from .core.errors import LinearsegError, require
from .core.evaluation import Curve, binarise, error_map
from .core.labels import BACKGROUND, STRUCTURE
from .core.model import Model
from .core.progress import Progress, Report, silent
from .core.volume import volumes
from .io.dataset import Source
from .io.outputs import result_paths
from .io.pictures import write_png
from .io.tables import write_table
from .plots import backdrop, error_overlay, save_roc
from .scoring import POOLED, Comparison, Evaluation, compare, shares, summarise

SCORE_COLUMNS = ("auc", "f1", "precision", "recall", "fpr", "threshold", "tp", "fp", "fn", "tn")


def write_report(
    model: Model,
    sources: Sequence[Source],
    folder: Path,
    *,
    tpr: float | None = None,
    fpr: float | None = None,
    channel: int | None = None,
    progress: Report = silent,
) -> tuple[Evaluation, list[str]]:
    """The scores, and a sentence for each source that could not be scored and is left out."""
    paths = [path for (path,) in result_paths(sources, folder, ["_errors.png"])]
    curves: list[tuple[str, Curve]] = []
    problems: list[str] = []
    # The threshold may depend on every image, so what the overlays need waits on disk.
    waiting: dict[Path, Path] = {}
    with TemporaryDirectory(prefix="linearseg-") as scratch:
        for source, path, share in zip(sources, paths, shares(progress, len(paths)), strict=True):
            try:
                comparison = compare(model, source.read(), channel, share)
            except (LinearsegError, MemoryError) as error:
                problems.append(problem_with(source, error))
                continue
            curves.append((source.name, comparison.curve))
            waiting[path] = Path(scratch, f"{len(waiting)}.npy")
            np.save(waiting[path], _from_above(comparison, model, channel))
        require(curves, "\n".join(problems))
        evaluation = summarise(curves, model.threshold, tpr, fpr)
        for done, (path, planes) in enumerate(waiting.items(), 1):
            grey, probability, labels = np.load(planes)
            errors = error_map(binarise(probability, evaluation.threshold), labels)
            write_png(path, error_overlay(grey, errors))
            progress(Progress("Drawing the errors", done, len(waiting)))
    pooled = Curve.pooled([curve for _, curve in curves])
    save_roc(folder / "roc.png", {POOLED: pooled}, pooled.at(evaluation.threshold))
    rows = [
        {"image": scores.name, **{column: getattr(scores, column) for column in SCORE_COLUMNS}}
        for scores in (*evaluation.images, evaluation)
    ]
    write_table(folder / "scores.csv", rows)
    return evaluation, problems


def _from_above(comparison: Comparison, model: Model, channel: int | None) -> np.ndarray:
    """The picture, the probability and the labels as three (Y, X) planes; a stack is projected."""
    example = comparison.example
    parts = volumes(example.image, model.layout, example.mask, channel)

    def projected(grid: np.ndarray) -> np.ndarray:
        return np.max([part.take(grid).max(axis=0) for part in parts], axis=0)

    grey = np.max([backdrop(part) for part in parts], axis=0)
    classes = [STRUCTURE, BACKGROUND]
    labels = np.select([projected(comparison.labels == value) for value in classes], classes)
    return np.stack([grey, projected(comparison.probability), labels], dtype=np.float32)
