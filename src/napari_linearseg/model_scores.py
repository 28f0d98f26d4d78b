"""The scores of several models on the same images, and their export."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .core.evaluation import THRESHOLDS, Curve
from .core.measuring.overlap import Overlap
from .io.tables import write_table

GROUP_NAMES = {False: "other images", True: "training images"}


@dataclass(frozen=True)
class ImageScores:
    name: str
    is_trained_on: bool
    curve: Curve
    # At the threshold; None with scribbles, and while it is being worked out.
    overlap: Overlap | None = None

    @property
    def centreline_scores(self) -> dict[str, float]:
        return (self.overlap or Overlap()).scores


@dataclass(frozen=True)
class ModelScores:
    name: str
    threshold: float
    images: tuple[ImageScores, ...]

    @cached_property
    def groups(self) -> list[ImageScores]:
        """The images pooled by whether they were trained on. The more honest group is first."""
        groups = []
        for is_trained_on, name in GROUP_NAMES.items():
            if images := [image for image in self.images if image.is_trained_on == is_trained_on]:
                overlaps = [image.overlap for image in images if image.overlap]
                overlap = Overlap.pooled(overlaps) if len(overlaps) == len(images) else None
                curve = Curve.pooled([image.curve for image in images])
                groups.append(ImageScores(name, is_trained_on, curve, overlap))
        return groups


def export_scores(path: Path, models: Sequence[ModelScores]) -> None:
    """Write the scores to `path`, and beside it the curves as a table and as two pictures."""
    from .plots import save_precision_recall, save_roc

    write_table(path, [row for model in models for row in _score_rows(model)])
    points = [row for model in models for row in _curve_rows(model)]
    write_table(path.with_name(f"{path.stem}_curves.csv"), points)
    curves = {f"{m.name}, {group.name}": group.curve for m in models for group in m.groups}
    point = models[-1].groups[0].curve.at(models[-1].threshold)
    save_roc(path.with_name(f"{path.stem}_roc.png"), curves, point)
    save_precision_recall(path.with_name(f"{path.stem}_precision_recall.png"), curves, point)


def _score_rows(model: ModelScores) -> Iterator[dict[str, Any]]:
    from .report import SCORE_COLUMNS

    for image in (*model.images, *model.groups):
        scores = image.curve.at(model.threshold)
        yield {
            "model": model.name,
            "image": image.name,
            "trained_on": image.is_trained_on,
            **{c: getattr(image.curve if c == "auc" else scores, c) for c in SCORE_COLUMNS},
            **image.centreline_scores,
        }


def _curve_rows(model: ModelScores) -> Iterator[dict[str, Any]]:
    for group in model.groups:
        curve = group.curve
        columns = {"tpr": curve.tpr, "fpr": curve.fpr, "precision": curve.precision}
        # Most thresholds give the same mask as the next.
        for index in np.flatnonzero(np.diff(curve.tp + curve.fp, append=-1)):
            yield {
                "model": model.name,
                "trained_on": group.is_trained_on,
                "threshold": THRESHOLDS[index],
                **{name: values[index] for name, values in columns.items()},
            }
