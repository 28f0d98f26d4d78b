"""Fitting the first stage's classifier and choosing its threshold, from training data alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from . import sampling
from .classifiers import Classifier
from .classifiers.adaboost import fit_adaboost
from .classifiers.mlp import Mlp, Samples, fit_mlp
from .classifiers.svm import fit_svm
from .crops import Crop
from .evaluation import THRESHOLDS, Curve
from .features import Extractor
from .labels import BACKGROUND, STRUCTURE
from .parallel import in_parallel, pieces
from .presets import NetworkSettings, Preset
from .progress import Progress, Report, silent
from .stage import Stage, classify, logistic
from .strokes import widened

_THRESHOLD_SAMPLES = 200_000
# The SVM and AdaBoost go through all their samples again and again.
_MOST_SAMPLES = 20_000
UNLABELLED_SAMPLES = 30_000
_CHUNK = 4096
FOLDS, _FOLD_BLOCK = 3, 64


def fit_first_stage(
    extractor: Extractor,
    crops: Sequence[Crop],
    preset: Preset,
    rng: np.random.Generator,
    progress: Report = silent,
) -> tuple[Stage, float]:
    """The stage, and its threshold."""
    labelled = [crop for crop in crops if crop.labels.any()]
    if preset.centrelines:
        chosen = sampling.centrelines(labelled, preset.samples, rng)
    else:
        labelled = [widened(crop) for crop in labelled]
        count = preset.samples if preset.classifier == "mlp" else min(preset.samples, _MOST_SAMPLES)
        chosen = sampling.natural(labelled, count, rng)
    samples = samples_at(extractor, labelled, chosen, progress)
    classifier: Classifier
    if preset.classifier == "svm":
        classifier = fit_svm(*samples, rng, progress)
    elif preset.classifier != "mlp":
        projections = preset.classifier == "adaboost-projections"
        classifier = fit_adaboost(*samples, preset.learners, rng, progress, projections=projections)
    elif any(crop.is_dense for crop in labelled):
        # People label few stacks, and a fit without noise learns those by heart.
        noise = _noise(extractor, samples[0], 0.4) if len(labelled[0].valid) > 1 else None
        chunks = augmented(samples, np.arange(len(samples[1])), noise, rng)
        classifier = fit_mlp(chunks, **vars(preset.network), rng=rng, progress=progress)
    else:
        anywhere = sampling.draw([crop.valid for crop in crops], UNLABELLED_SAMPLES, rng)
        unlabelled, _ = samples_at(extractor, crops, anywhere, progress)
        places = places_of(labelled, chosen)
        return fit_to_strokes(extractor, samples, places, unlabelled, preset, rng, progress)
    stage = Stage(extractor, classifier)
    return stage, best_threshold(stage, labelled, rng, progress)


def samples_at(
    extractor: Extractor,
    crops: Sequence[Crop],
    chosen: list[np.ndarray],
    progress: Report = silent,
) -> Samples:
    width = extractor.feature_count(len(crops[0].pixels))
    features = np.empty((sum(map(len, chosen)), width), np.float32)
    done = 0
    for crop, indices in zip(crops, chosen, strict=True):
        progress(Progress("Computing features", done, len(features)))
        sampler = extractor.prepare(crop.pixels)
        for piece in pieces(len(indices), _CHUNK):
            features[done:][piece] = sampler(indices[piece])
        done += len(indices)
    labels = np.concatenate([c.labels.ravel()[i] for c, i in zip(crops, chosen, strict=True)])
    return features, (labels == STRUCTURE).astype(np.float32)


def best_threshold(
    stage: Stage, crops: Sequence[Crop], rng: np.random.Generator, progress: Report
) -> float:
    """The threshold of best F1 on random pixels of dense truth, or one half if there is none."""
    crops = [crop for crop in crops if crop.is_dense]
    if not crops:
        return 0.5
    chosen = sampling.draw([crop.labels > 0 for crop in crops], _THRESHOLD_SAMPLES, rng)
    curves: list[Curve] = []
    for index, (crop, indices) in enumerate(zip(crops, chosen, strict=True)):
        progress(Progress("Choosing the threshold", index, len(crops)))
        scores = classify(stage.extractor.prepare(crop.pixels), stage.classifier, indices)
        curves.append(Curve.of(logistic(scores), crop.labels.ravel()[indices]))
    return Curve.pooled(curves).best().threshold


def places_of(crops: Sequence[Crop], chosen: list[np.ndarray]) -> np.ndarray:
    """A number for each chosen pixel, which those that are near each other share."""
    blocks = []
    for index, (crop, indices) in enumerate(zip(crops, chosen, strict=True)):
        _, y, x = np.unravel_index(indices, crop.labels.shape)
        blocks.append((index << 32) + (y // _FOLD_BLOCK << 16) + x // _FOLD_BLOCK)
    return np.concatenate(blocks)


def fit_to_strokes(
    extractor: Extractor,
    samples: Samples,
    places: np.ndarray,
    unlabelled: np.ndarray,
    preset: Preset,
    rng: np.random.Generator,
    progress: Report = silent,
) -> tuple[Stage, float]:
    """A perceptron for few labels, and its threshold. `unlabelled` are random pixels' features."""
    folds = np.searchsorted(np.unique(places[samples[1] > 0]), places) % FOLDS
    network = preset.scribble_network
    fits, threshold = fit_folds(extractor, samples, folds, unlabelled, network, {}, rng, progress)
    return Stage(extractor, fits[FOLDS]), threshold


def fit_folds(
    extractor: Extractor,
    samples: Samples,
    folds: np.ndarray,
    unlabelled: np.ndarray,
    network: NetworkSettings,
    starts: Mapping[int, Mlp],
    rng: np.random.Generator,
    progress: Report = silent,
) -> tuple[dict[int, Mlp], float]:
    """Perceptrons by the fold that they left out, each going on from `starts`, and a threshold.

    Strokes say nothing of how common structure is, so F1 cannot be counted. But precision × recall
    is proportional to recall² / (share of all pixels marked), as Lee and Liu (2003) showed, and
    that can be. Recall is cross-validated over `folds`, because a fit knows its own strokes.
    """
    features, targets = samples
    noise = _noise(extractor, features, 0.6)

    def fit(job: tuple[int, np.random.Generator]) -> Mlp:
        left_out, own = job
        chunks = augmented(samples, np.flatnonzero(folds != left_out), noise, own)
        return fit_mlp(chunks, **vars(network), rng=own, start=starts.get(left_out))

    # Fold `FOLDS` is empty, so the last fit sees every sample.
    can_validate = all(len(np.unique(targets[folds != k])) == 2 for k in range(FOLDS))
    jobs = list(enumerate(rng.spawn(FOLDS + 1)))[0 if can_validate else -1 :]
    fits = {}
    for (left_out, _), classifier in zip(jobs, in_parallel(fit, jobs), strict=True):
        fits[left_out] = classifier
        progress(Progress("Training", len(fits), len(jobs)))
    if not can_validate:
        return fits, 0.5
    curves = []
    for fold in range(FOLDS):
        parts = features[(folds == fold) & (targets > 0)], unlabelled[fold::FOLDS]
        labels = np.repeat((STRUCTURE, BACKGROUND), [len(part) for part in parts])
        curves.append(Curve.of(logistic(fits[fold].scores(np.vstack(parts))), labels))
    curve = Curve.pooled(curves)
    candidates = np.arange(15, 91) / 100
    at = np.searchsorted(THRESHOLDS, candidates.astype(np.float32))
    # The power is a little over 2, because strokes miss the faintest structure.
    merit = curve.tpr[at] ** 2.2 / (curve.fpr[at] + 1e-3)
    # The peak is flat and noisy, so its middle is steadier than its top.
    return fits, round(float(np.median(candidates[merit >= 0.95 * merit.max()])), 2)


def _noise(extractor: Extractor, features: np.ndarray, share: float) -> np.ndarray:
    """Labels are many samples of a fine scale but few of a coarse one, so those get more."""
    return share * 1.2 ** extractor.level_of(features.shape[1]) * features.std(axis=0)


def augmented(
    samples: Samples, pool: np.ndarray, noise: np.ndarray | None, rng: np.random.Generator
) -> Iterator[Samples]:
    """Endless random chunks of `samples[pool]`, at other contrasts and with `noise` added."""
    features, targets = samples
    if noise is not None:
        # Drawing numbers costs more than fitting to them, so one chunk of noise serves all.
        noise = noise.astype(np.float32) * rng.standard_normal((_CHUNK, len(noise)), np.float32)
    while True:
        chosen = rng.choice(pool, _CHUNK)
        chunk = features[chosen]
        chunk *= np.exp(0.15 * rng.standard_normal((_CHUNK, 1), np.float32))
        if noise is not None:
            chunk += noise
        yield chunk, targets[chosen]
