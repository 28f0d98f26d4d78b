"""Adding context stages to a model, each trained on the scores of those before it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .classifiers.mlp import Mlp
from .context import Lesson, fit_context
from .crops import Crop, TrainingSet
from .evaluation import Curve, Scores
from .features.steered import SteeredFeatures
from .labels import STRUCTURE
from .model import Model
from .presets import ContextSettings, NetworkSettings
from .progress import Progress, Report, silent
from .pyramid import plan_strides
from .stage import Stage, logistic
from .strokes import widened

# A context stage looks at pixels that score within this many log-odds of the threshold, or above.
_GATE = 2.75
# Another stage follows while the last one mended at least this share of the errors.
_WORTHWHILE = 0.1
# Strokes are few, and so are labelled stacks. A larger or longer fit would learn them by heart.
_MODEST = ContextSettings(
    stages=1, components=64, network=NetworkSettings((32, 16), 400, rate=0.005, decay=0.5)
)
# So is the truth of one small picture.
_FEW_PIXELS = 100_000
_STROKE_SHARE = 0.3
# Where the first stage parts the strokes this well (AUC), a second opinion only adds noise.
_GOOD_ENOUGH = 0.98
# In pixels. A speckled surface in 3D thins to loops and twigs, which can triple a line's length.
_STACK_SMOOTHING = 0.7


def with_context_stages(
    model: Model,
    data: TrainingSet,
    settings: ContextSettings,
    rng: np.random.Generator,
    progress: Report = silent,
) -> Model:
    """`model`, of one stage, with as many more as are worth their time."""
    if crops := [crop for crop in data.labelled if crop.is_dense]:
        if settings.stages:
            model = _with_cascade(model, crops, data, settings, rng, progress)
    else:
        strokes = [widened(crop) for crop in data.labelled]
        model = _smoothed(model, strokes)
        if settings.stages:
            model = _with_second_opinion(model, strokes, data, settings, rng, progress)
    *earlier, last = model.stages
    if data.z_step is None or not isinstance(last.classifier, Mlp):
        return model
    last = replace(last, smoothing=max(last.smoothing, _STACK_SMOOTHING))
    return replace(model, stages=(*earlier, last))


def _with_cascade(
    model: Model,
    crops: Sequence[Crop],
    data: TrainingSet,
    settings: ContextSettings,
    rng: np.random.Generator,
    progress: Report,
) -> Model:
    # Each level doubles the reach. Beyond a few line widths, that only helps to learn by heart.
    levels = int(np.clip(round(np.log2(mean_width(crops)) + 1.7), 4, 7))
    if data.z_step is not None:
        settings, levels = _MODEST, 4
    elif sum(np.count_nonzero(crop.labels) for crop in crops) < _FEW_PIXELS:
        settings = _MODEST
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
        model = replace(model, stages=(*model.stages, stage), threshold=_cut(best))
        if best.f1 - before.f1 < _WORTHWHILE * (1 - before.f1):
            break
    return model


def _smoothed(model: Model, strokes: Sequence[Crop]) -> Model:
    """A fit to few labels leaves specks and gaps, which a blur narrower than a line removes."""
    (stage,) = model.stages
    if not isinstance(stage.classifier, Mlp):
        return model
    # With the threshold at one half, blurring moves no edge.
    *biases, last = stage.classifier.biases
    centred = replace(stage.classifier, biases=(*biases, last - _log_odds(model.threshold)))
    smoothing = round(min(1.3, 0.3 * mean_width(strokes)), 2)
    stage = replace(stage, classifier=centred, smoothing=smoothing)
    return replace(model, stages=(stage,), threshold=0.5)


def _with_second_opinion(
    model: Model,
    strokes: Sequence[Crop],
    data: TrainingSet,
    settings: ContextSettings,
    rng: np.random.Generator,
    progress: Report,
) -> Model:
    """Add a stage that sees the image's turned patches, but not the scores.

    The first stage is right on nearly every stroke, so a stage that saw its scores would copy
    them. This one errs in other places, and a mix of the two beats either.
    """
    crops = data.labelled
    before = _scores(model.stages[0], crops, [None] * len(crops), progress)
    if _curve(crops, before).auc > _GOOD_ENOUGH:
        return model
    lessons = [_lesson(c, s, -np.inf) for c, s in zip(strokes, before, strict=True)]
    extractor, report = _extractor(settings, 5, data), _naming(model, progress)
    classifier = fit_context(extractor, lessons, _MODEST, rng, report, sees_scores=False)
    if classifier is None:
        return model
    gate = _log_odds(model.threshold) - _GATE
    stage = Stage(extractor, classifier, gate, _STROKE_SHARE, model.stages[0].smoothing / 2)
    after = _scores(stage, crops, before, progress)
    # Strokes cannot set a threshold by F1, so it marks as much as the first stage's did.
    old, new = (
        np.concatenate([s[c.valid] for c, s in zip(crops, x, strict=True)]) for x in (before, after)
    )
    cut = np.quantile(new, np.mean(old < _log_odds(model.threshold)))
    threshold = round(float(np.clip(logistic(cut), 0.2, 0.8)), 3)
    return replace(model, stages=(*model.stages, stage), threshold=threshold)


def _extractor(settings: ContextSettings, levels: int, data: TrainingSet) -> SteeredFeatures:
    # Three planes of the full size would be three times the work.
    side = settings.size if data.z_step is None else settings.size - 2
    depth = 1 if data.z_step is None else 3
    return SteeredFeatures((depth, side, side), plan_strides(levels, data.z_step))


def _lesson(crop: Crop, scores: np.ndarray, gate: float) -> Lesson:
    indices = np.flatnonzero((scores > gate) & (crop.labels > 0))
    return Lesson(crop.pixels, scores, indices, crop.labels.ravel()[indices] == STRUCTURE)


def mean_width(crops: Sequence[Crop]) -> float:
    """Twice the area over the outline, which is π / 4 of the steps along Y and X."""
    masks = [crop.labels == STRUCTURE for crop in crops]
    steps = sum(np.count_nonzero(np.diff(mask, axis=axis)) for mask in masks for axis in (1, 2))
    return max(1.0, 2 * sum(map(np.count_nonzero, masks)) / (np.pi / 4 * steps + 1))


def _cut(best: Scores) -> float:
    """Half the best F1, which is the best threshold for true probabilities (Lipton et al., 2014).

    The threshold that is best on the training pixels is higher, since the fit is surer of those.
    """
    return round(best.f1 / 2, 3)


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
