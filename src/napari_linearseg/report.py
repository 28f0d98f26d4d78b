"""An evaluation as a folder: a table, the ROC plot and a picture of each image's errors."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .core.evaluation import binarise, error_map
from .core.labels import BACKGROUND, STRUCTURE
from .core.measuring.overlap import CENTRELINE_SCORES
from .core.model import Model
from .core.progress import Report, silent
from .core.volume import volumes
from .io.dataset import Source
from .io.outputs import result_paths
from .io.pictures import write_png
from .io.tables import write_table
from .plots import backdrop, error_overlay, save_roc
from .scoring import POOLED, Comparison, Evaluation, evaluate_sources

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
    paths = dict(zip(sources, result_paths(sources, folder, ["_errors.png"]), strict=True))
    problems: list[str] = []

    def draw(source: Source, comparison: Comparison, threshold: float) -> None:
        grey, probability, labels = _from_above(comparison, model, channel)
        errors = error_map(binarise(probability, threshold), labels)
        write_png(paths[source][0], error_overlay(grey, errors))

    evaluation = evaluate_sources(
        model,
        sources,
        tpr=tpr,
        fpr=fpr,
        channel=channel,
        progress=progress,
        problems=problems,
        on_scored=draw,
    )
    pooled = evaluation._curve
    save_roc(folder / "roc.png", {POOLED: pooled}, pooled.at(evaluation.threshold))
    columns = *SCORE_COLUMNS, *CENTRELINE_SCORES
    rows = [
        {"image": scores.name, **{column: getattr(scores, column) for column in columns}}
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
