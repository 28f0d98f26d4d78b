"""A model's scores on labelled images, one by one and pooled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .core.errors import LinearsegError, require
from .core.evaluation import THRESHOLDS, Curve, binarise, scored_labels
from .core.labels import Example
from .core.measuring.overlap import Overlap
from .core.model import Model
from .core.progress import Progress, Report, shares, silent
from .io.atomic import writing
from .io.dataset import Source, problem_with

POOLED = "all images"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Scores of the mask at `threshold`, over the labelled pixels in the field of view.

    `recall` is the true positive rate and `fpr` the false positive rate; `tp`, `fp`, `fn` and
    `tn` count pixels. `centreline_precision` is the share of the mask's centreline that lies in the
    truth, `centreline_recall` the reverse, and `cldice` their harmonic mean.
    A ratio of 0 to 0 is NaN. `images` holds the same for each image.
    """

    name: str
    auc: float
    f1: float
    precision: float
    recall: float
    fpr: float
    threshold: float
    tp: int
    fp: int
    fn: int
    tn: int
    cldice: float
    centreline_precision: float
    centreline_recall: float
    images: tuple[Evaluation, ...] = field(repr=False)
    _curve: Curve = field(repr=False)

    def roc(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """False positive rates, true positive rates, and their thresholds from high to low."""
        return self._curve.fpr[::-1], self._curve.tpr[::-1], THRESHOLDS[::-1].copy()


@dataclass(frozen=True, eq=False)
class Comparison:
    """An example beside the model's answer; `labels` are 0 outside the field of view."""

    example: Example
    probability: np.ndarray
    labels: np.ndarray

    @property
    def curve(self) -> Curve:
        return Curve.of(self.probability, self.labels)


def compare(model: Model, example: Example, channel: int | None, progress: Report) -> Comparison:
    example = replace(example, image=model.layout.settle(example.image))
    labels = scored_labels(example, model.layout, channel)
    probability = model.probability(
        example.image, mask=example.mask, channel=channel, progress=progress
    )
    return Comparison(example, probability, labels)


def with_truth(sources: Sequence[Source]) -> list[Source]:
    scored = [source for source in sources if source.drawings.get("truth") is not None]
    require(scored, "There is no truth to score against.")
    return scored


def check_operating_point(tpr: float | None, fpr: float | None) -> None:
    require(tpr is None or fpr is None, "Choose a true or a false positive rate, not both.")
    for rate in (tpr, fpr):
        require(rate is None or 0 <= rate <= 1, f"A rate lies between 0 and 1, not at {rate}.")


def evaluate_sources(
    model: Model,
    sources: Sequence[Source],
    *,
    tpr: float | None = None,
    fpr: float | None = None,
    channel: int | None = None,
    progress: Report = silent,
    problems: list[str] | None = None,
    on_scored: Callable[[Source, Comparison, float], None] | None = None,
) -> Evaluation:
    """Pool the sources, at the rate that is given or else at the model's threshold.

    With `problems`, a source that fails adds a sentence to it and is left out.
    """
    scored: list[tuple[Source, Curve, Path]] = []
    # The threshold may depend on every image, so their results wait on disk.
    with TemporaryDirectory(prefix="linearseg-") as scratch:
        for source, share in zip(
            sources, shares(progress, "Evaluating", len(sources)), strict=True
        ):
            try:
                comparison = compare(model, source.read(), channel, share)
            except (LinearsegError, MemoryError) as error:
                if problems is None:
                    raise
                problems.append(problem_with(source, error))
                continue
            path = Path(scratch, f"{len(scored)}.npz")
            with writing(path):
                np.savez(path, probability=comparison.probability, labels=comparison.labels)
            scored.append((source, comparison.curve, path))
        require(scored, "\n".join(problems or ()))
        pooled, threshold = Curve.pooled([curve for _, curve, _ in scored]), model.threshold
        if tpr is not None:
            threshold = pooled.at_tpr(tpr).threshold
        if fpr is not None:
            threshold = pooled.at_fpr(fpr).threshold
        images, overlaps = list[Evaluation](), list[Overlap]()
        for source, curve, path in scored:
            progress(Progress("Comparing centrelines", len(images), len(scored)))
            example = source.read()
            image = model.layout.settle(example.image)
            with np.load(path) as arrays:
                comparison = Comparison(replace(example, image=image), **arrays)
            mask = binarise(comparison.probability, threshold)
            overlaps.append(Overlap.of(mask, comparison.labels, image, model.layout))
            images.append(_evaluation(source.name, curve, overlaps[-1], threshold, ()))
            if on_scored:
                on_scored(source, comparison, threshold)
    return _evaluation(POOLED, pooled, Overlap.pooled(overlaps), threshold, tuple(images))


def _evaluation(
    name: str, curve: Curve, overlap: Overlap, threshold: float, images: tuple[Evaluation, ...]
) -> Evaluation:
    scores = curve.at(threshold)
    rates = scores.f1, scores.precision, scores.recall, scores.fpr
    figures: dict[str, Any] = asdict(scores) | overlap.scores
    return Evaluation(name, curve.auc, *rates, **figures, images=images, _curve=curve)
