"""A model's answer for an image, and its scores on many, in bounded memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np

from ...core.data.arrays import Array, is_large, mapped
from ...core.data.image import Image
from ...core.data.labels import Example
from ...core.data.volume import Layout
from ...core.errors import require
from ...core.metrics.centrelines import Overlap
from ...core.metrics.curves import Curve, binarise, error_map, scored_labels
from ...core.model.model import Model
from ...core.progress import OnProgress, silent
from ...io.atomic import writing
from ...io.scratch import blank
from ...io.sources import Source
from ..faults import attempts
from .model_scores import ImageScores, ModelScores

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Prediction:
    """On the image's grid. `labels` are 0 outside the field of view."""

    probability: np.ndarray
    labels: np.ndarray | None = None
    curve: Curve | None = None

    def errors(self, threshold: float) -> Array:
        assert self.labels is not None
        return mapped(
            lambda p, labels: error_map(binarise(p, threshold), labels),
            self.probability,
            self.labels,
        )

    def mask(self, threshold: float) -> Array:
        return mapped(partial(binarise, threshold=threshold), self.probability)

    def overlap(self, threshold: float, image: Image, layout: Layout) -> Overlap:
        assert self.labels is not None
        return Overlap.of(self.mask(threshold), self.labels, layout.settle(image), layout)


def predict(
    model: Model, example: Example, channel: int | None, progress: OnProgress
) -> Prediction:
    """It is scored if the example has labels."""
    example, labels = model.prepared(example), None
    if example.truth is not None or example.scribbles is not None:
        labels = scored_labels(example, model.layout, channel, progress, blank)
    probability = model.probability(example, channel=channel, progress=progress, zeros=blank)
    return Prediction(
        probability, labels, None if labels is None else Curve.of(probability, labels)
    )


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
    progress: OnProgress = silent,
    problems: list[str] | None = None,
    with_centrelines: bool = True,
    on_scored: Callable[[Source, Example, Prediction, float], None] | None = None,
) -> ModelScores:
    """Score the sources, at the rate that is given or else at the model's threshold.

    With `problems`, a source that fails adds a sentence to it and is left out.
    """
    threshold, parked = model.threshold, dict[Source, Callable[[], Prediction]]()

    def park(source: Source, report: OnProgress) -> Curve:
        prediction = predict(model, source.read(), channel, report)
        parked[source] = _parked(prediction, Path(folder, f"{len(parked)}.npz"))
        assert prediction.curve is not None
        return prediction.curve

    def score(source: Source, report: OnProgress) -> ImageScores:
        example = model.prepared(source.read())
        found = parked[source]() if parked else predict(model, example, channel, report)
        overlap = (
            found.overlap(threshold, example.image, model.layout) if with_centrelines else None
        )
        if on_scored:
            on_scored(source, example, found, threshold)
        assert found.curve is not None
        return ImageScores(source.name, found.curve, overlap)

    def each(work: Callable[[Source, OnProgress], T], task: str) -> list[T]:
        named = [(source.name, source) for source in parked or sources]
        results = list(attempts(named, work, task, progress, problems))
        require(results, "\n".join(problems or ()))
        return results

    with TemporaryDirectory(prefix="linearseg-") as folder:
        # A rate's threshold depends on every image, so their results wait on disk.
        if tpr is not None:
            threshold = Curve.pooled(each(park, "Segmenting")).at_tpr(tpr).threshold
        if fpr is not None:
            threshold = Curve.pooled(each(park, "Segmenting")).at_fpr(fpr).threshold
        return ModelScores(model.origin.preset, threshold, tuple(each(score, "Evaluating")))


def _parked(prediction: Prediction, path: Path) -> Callable[[], Prediction]:
    if is_large(prediction.probability.shape):
        return lambda: prediction  # it is on disk already
    curve, labels = prediction.curve, np.asarray(prediction.labels)
    with writing(path):
        np.savez(path, probability=prediction.probability, labels=labels)

    def load() -> Prediction:
        with np.load(path) as arrays:
            return Prediction(arrays["probability"], arrays["labels"], curve)

    return load
