"""Training the first stage: a classifier on the image's features, and its threshold."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ...classifiers import Classifier
from ...classifiers.adaboost import fit_adaboost
from ...classifiers.mlp import Samples, fit_mlp
from ...classifiers.svm import fit_svm
from ...data.drawings import STRUCTURE
from ...features.protocol import Extractor, prepared
from ...metrics.curves import Curve
from ...model.stages import PixelStage, classify, logistic
from ...preprocessing.model_input import Crop
from ...progress import OnProgress, Progress, silent
from ...runtime.cache import NO_CACHE, Cache, checksum
from ...runtime.parallel import in_parallel, pieces
from .. import sampling
from ..banks import extractor_for
from ..trainer import Fit, Training

_THRESHOLD_SAMPLES = 200_000
_CHUNK = 4096


def train_pixel_stage(training: Training) -> Fit:
    """Make a stage of the preset's classifier on its features, fitted to a sample of the labels."""
    preset, crops = training.preset, training.truth.fitted + training.strokes
    extractor = extractor_for(training)
    choose = sampling.centrelines if preset.centrelines else sampling.natural
    chosen = choose(crops, preset.sample_count, training.rng)
    samples = samples_at(extractor, crops, chosen, training.progress, training.cache)
    if preset.uses_starter:
        samples = _with_noise(training, extractor, samples)
    stage = PixelStage(extractor, _classifier(training, extractor, samples))
    return Fit((stage,), best_threshold(training, stage))


def samples_at(
    extractor: Extractor,
    crops: Sequence[Crop],
    chosen: list[np.ndarray],
    progress: OnProgress = silent,
    cache: Cache = NO_CACHE,
    purpose: str = "labelled",
) -> Samples:
    """Compute the features (n, F) and targets (n,) of each crop's `chosen` flat indices.

    A cache keeps each crop's last features for each `purpose`.
    """
    width = extractor.feature_count(len(crops[0].pixels))
    features = np.empty((sum(map(len, chosen)), width), np.float32)

    def compute(crop: Crop, indices: np.ndarray) -> np.ndarray:
        sampler = prepared(extractor, crop.pixels, cache)
        parts = [indices[piece] for piece in pieces(len(indices), _CHUNK)]
        return np.concatenate([features[:0], *in_parallel(sampler, parts)])

    done = 0
    for crop, indices in zip(crops, chosen, strict=True):
        progress(Progress("Computing features", done, len(features)))
        key, stamp = (purpose, crop.key), (extractor, checksum(indices))
        features[done:][: len(indices)] = cache.get(key, partial(compute, crop, indices), stamp)
        done += len(indices)
    return features, (sampling.labels_at(crops, chosen) == STRUCTURE).astype(np.float32)


def _with_noise(training: Training, extractor: Extractor, samples: Samples) -> Samples:
    """Add samples of noise as background, since users label no empty field."""
    crops, count = training.noise, round(training.preset.noise_samples * len(samples[1]))
    chosen = sampling.draw([crop.valid for crop in crops], count, np.random.default_rng(0))
    features, targets = samples_at(extractor, crops, chosen, silent, training.cache)
    return np.vstack([samples[0], features]), np.hstack([samples[1], targets])


def best_threshold(training: Training, stage: PixelStage) -> float:
    """Find the threshold of best F1 on held-out truth, or else on all the completed masks.

    A held-out band of those masks would only show which lines they happen to lack there. With
    neither, it is one half.
    """
    truth = [crop for crop in training.truth.held_out if crop.key not in training.corrected]
    crops = truth or [crop for crop in training.data.labelled if crop.is_dense]
    if not crops:
        return 0.5
    curves = list[Curve]()
    chosen = sampling.draw([crop.labels > 0 for crop in crops], _THRESHOLD_SAMPLES, training.rng)
    for crop, indices in zip(crops, chosen, strict=True):
        training.progress(Progress("Choosing the threshold", len(curves), len(crops)))
        sampler = prepared(stage.extractor, crop.pixels, training.cache)
        scores = classify(sampler, stage.classifier, indices)
        curves.append(Curve.of(logistic(scores), crop.labels.ravel()[indices]))
    return Curve.pooled(curves).best().threshold


def _classifier(training: Training, extractor: Extractor, samples: Samples) -> Classifier:
    """Fit the preset's kind of classifier to `samples`."""
    preset, rng, progress = training.preset, training.rng, training.progress
    if preset.classifier == "svm":
        return fit_svm(*samples, rng, progress)
    if preset.classifier != "mlp":
        projections = preset.classifier == "adaboost-projections"
        return fit_adaboost(*samples, preset.learners, rng, progress, projections=projections)
    is_stack = training.data.layout.ndim == 3
    noise = feature_noise(extractor, samples[0], preset.stack_noise) if is_stack else None
    chunks = augmented(samples, np.arange(len(samples[1])), noise, rng)
    return fit_mlp(chunks, **vars(preset.mlp), rng=rng, progress=progress)


def feature_noise(extractor: Extractor, features: np.ndarray, share: float) -> np.ndarray:
    """Return the deviation (F,) of the noise to add to `features` (n, F): `share` of their own.

    Labels are many samples of a fine scale but few of a coarse one, so those get more.
    """
    scale = np.arange(features.shape[1]) * extractor.scales // features.shape[1]
    return share * 1.2**scale * features.std(axis=0)


def augmented(
    samples: Samples, pool: np.ndarray, noise: np.ndarray | None, rng: np.random.Generator
) -> Iterator[Samples]:
    """Yield endless random chunks of `samples[pool]`, at other contrasts and with `noise`."""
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
