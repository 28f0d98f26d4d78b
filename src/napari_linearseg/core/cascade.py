"""Adding context stages to a model, each trained on the scores of those before it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .context import Lesson, fit_context
from .crops import Crop, TrainingSet
from .evaluation import Curve
from .features.steered import SteeredFeatures
from .labels import STRUCTURE
from .model import Model
from .presets import ContextSettings
from .progress import Progress, Report, silent
from .pyramid import plan_strides
from .stage import Stage, logistic

# A context stage looks at pixels that score within this many log-odds of the threshold, or above.
_GATE = 3.5
# Another stage follows while the last one mended at least this share of the errors.
_WORTHWHILE = 0.1
_SELF_LEVELS, _SELF_BLIND = 5, 3


def with_context_stages(
    model: Model,
    data: TrainingSet,
    settings: ContextSettings,
    rng: np.random.Generator,
    progress: Report = silent,
) -> Model:
    """`model`, of one stage, with as many more as are worth their time."""
    if not settings.stages:
        return model
    crops = [crop for crop in data.labelled if crop.is_dense]
    if not crops:
        return _self_trained(model, data, settings, rng, progress)
    # Each level doubles the reach. Beyond a few line widths, that only helps to learn by heart.
    levels = int(np.clip(round(np.log2(_mean_width(crops)) + 1.7), 4, 7))
    extractor = _extractor(settings, levels, data)
    scores = _scores(model.stages[0], crops, [None] * len(crops), progress)
    best = _curve(crops, scores).best()
    for _ in range(settings.stages):
        gate = _log_odds(model.threshold) - _GATE
        lessons = [_lesson(c, s, gate) for c, s in zip(crops, scores, strict=True)]
        classifier = fit_context(extractor, lessons, settings, rng, _naming(model, progress))
        if classifier is None:
            break
        stage = Stage(extractor, classifier, gate)
        scores = _scores(stage, crops, scores, progress)
        before, best = best, _curve(crops, scores).best()
        model = replace(model, stages=(*model.stages, stage), threshold=best.threshold)
        if best.f1 - before.f1 < _WORTHWHILE * (1 - before.f1):
            break
    return model


def _self_trained(
    model: Model,
    data: TrainingSet,
    settings: ContextSettings,
    rng: np.random.Generator,
    progress: Report,
) -> Model:
    """Strokes are too few for a context stage, so it also learns the first stage's own mask.

    It is not shown the fine scales of that stage's scores, and so cannot copy them. What it can
    predict from the image and the surroundings is the mask without its specks and gaps.
    """
    scores = _scores(model.stages[0], data.crops, [None] * len(data.crops), progress)
    centre = _log_odds(model.threshold)
    gate, lessons = centre - _GATE, []
    for crop, score in zip(data.crops, scores, strict=True):
        indices = np.flatnonzero((score > gate) & crop.valid)
        guess, painted = score.ravel()[indices] > centre, crop.labels.ravel()[indices]
        answers = np.where(painted > 0, painted == STRUCTURE, guess)
        lessons.append(Lesson(crop.pixels, score, indices, answers))
    extractor = _extractor(settings, _SELF_LEVELS, data)
    brief = replace(settings.network, steps=settings.network.steps // 3 + 1)
    classifier = fit_context(
        extractor,
        lessons,
        replace(settings, network=brief),
        rng,
        _naming(model, progress),
        _SELF_BLIND,
    )
    if classifier is None:
        return model
    return replace(model, stages=(*model.stages, Stage(extractor, classifier, gate)), threshold=0.5)


def _extractor(settings: ContextSettings, levels: int, data: TrainingSet) -> SteeredFeatures:
    # Three planes of the full size would be three times the work.
    side = settings.size if data.z_step is None else settings.size - 2
    depth = 1 if data.z_step is None else 3
    return SteeredFeatures((depth, side, side), plan_strides(levels, data.z_step))


def _lesson(crop: Crop, scores: np.ndarray, gate: float) -> Lesson:
    indices = np.flatnonzero((scores > gate) & (crop.labels > 0))
    return Lesson(crop.pixels, scores, indices, crop.labels.ravel()[indices] == STRUCTURE)


def _mean_width(crops: Sequence[Crop]) -> float:
    """Twice the area over the outline, which is π / 4 of the steps along Y and X."""
    masks = [crop.labels == STRUCTURE for crop in crops]
    steps = sum(np.count_nonzero(np.diff(mask, axis=axis)) for mask in masks for axis in (1, 2))
    return max(1.0, 2 * sum(map(np.count_nonzero, masks)) / (np.pi / 4 * steps + 1))


def _log_odds(threshold: float) -> float:
    bounded = np.clip(threshold, 0.05, 0.95)
    return float(np.log(bounded / (1 - bounded)))


def _curve(crops: Sequence[Crop], scores: Sequence[np.ndarray]) -> Curve:
    pairs = zip(crops, scores, strict=True)
    return Curve.pooled([Curve.of(logistic(score), crop.labels) for crop, score in pairs])


def _naming(model: Model, progress: Report) -> Report:
    return lambda step: progress(replace(step, task=f"Training stage {len(model.stages) + 1}"))


def _scores(
    stage: Stage, crops: Sequence[Crop], before: Sequence[np.ndarray | None], progress: Report
) -> list[np.ndarray]:
    scores: list[np.ndarray] = []

    def report(_: Progress) -> None:
        progress(Progress("Scoring the training images", len(scores), len(crops)))

    for crop, previous in zip(crops, before, strict=True):
        scores.append(stage.scores(crop.pixels, crop.valid, previous, report))
    return scores
