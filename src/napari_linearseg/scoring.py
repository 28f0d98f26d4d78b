"""A model's scores on labelled images, one by one and pooled."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from .core.errors import require
from .core.evaluation import THRESHOLDS, Curve, scored_labels
from .core.labels import Example
from .core.model import Model
from .core.progress import Progress, Report
from .io.dataset import Source

POOLED = "all images"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Scores of the mask at `threshold`, over the labelled pixels in the field of view.

    `recall` is the true positive rate and `fpr` the false positive rate; `tp`, `fp`, `fn` and
    `tn` count pixels. A ratio of 0 to 0 is NaN. `images` holds the same for each image.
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


def shares(progress: Report, count: int) -> Iterator[Report]:
    """A report for each of `count` images, which together fill one bar."""
    for index in range(count):

        def report(step: Progress, start: int = 100 * index) -> None:
            progress(Progress("Evaluating", start + 100 * step.done // step.total, 100 * count))

        yield report


def check_operating_point(tpr: float | None, fpr: float | None) -> None:
    require(tpr is None or fpr is None, "Choose a true or a false positive rate, not both.")
    for rate in (tpr, fpr):
        require(rate is None or 0 <= rate <= 1, f"A rate lies between 0 and 1, not at {rate}.")


def summarise(
    curves: Sequence[tuple[str, Curve]], threshold: float, tpr: float | None, fpr: float | None
) -> Evaluation:
    """Pool the named curves, at the rate that is given or else at `threshold`."""
    pooled = Curve.pooled([curve for _, curve in curves])
    if tpr is not None:
        threshold = pooled.at_tpr(tpr).threshold
    if fpr is not None:
        threshold = pooled.at_fpr(fpr).threshold
    images = tuple(_evaluation(name, curve, threshold, ()) for name, curve in curves)
    return _evaluation(POOLED, pooled, threshold, images)


def _evaluation(
    name: str, curve: Curve, threshold: float, images: tuple[Evaluation, ...]
) -> Evaluation:
    scores = curve.at(threshold)
    rates = scores.f1, scores.precision, scores.recall, scores.fpr
    return Evaluation(name, curve.auc, *rates, **asdict(scores), images=images, _curve=curve)
