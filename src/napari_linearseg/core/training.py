"""From examples to a bank, and to a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from . import sampling
from .classifiers import Classifier
from .classifiers.mlp import Samples, fit_mlp
from .classifiers.svm import fit_svm
from .crops import Crop, TrainingSet, gather
from .errors import require
from .evaluation import Curve
from .features import Extractor
from .features.plain import PlainFeatures
from .features.pooled import PooledFeatures
from .filters.bank import Bank
from .labels import STRUCTURE, Example
from .model import Model
from .parallel import pieces
from .presets import FilterSettings, Preset
from .progress import Progress, Report, silent
from .pyramid import plan_strides
from .stage import Stage, classify, logistic

_THRESHOLD_SAMPLES = 200_000
_SVM_SAMPLES = 20_000


def learn_bank(
    examples: Sequence[Example],
    preset: Preset,
    *,
    channel: int | None = None,
    seed: int = 0,
    progress: Report = silent,
) -> Bank:
    """Learn the preset's filters. Labels are not needed."""
    reading, learning, _ = random_streams(seed)
    return bank_for(gather(examples, channel, reading, progress), preset, learning, progress)


def train_model(
    examples: Sequence[Example],
    preset: Preset,
    *,
    bank: Bank | None = None,
    channel: int | None = None,
    seed: int = 0,
    progress: Report = silent,
) -> Model:
    """Fit the preset's stages and choose the threshold, learning a bank if none is given."""
    reading, learning, fitting = random_streams(seed)
    data = gather(examples, channel, reading, progress)
    data.require_labels()
    bank = bank or bank_for(data, preset, learning, progress)
    extractor, crops = extractor_for(bank, data, preset), data.labelled
    stage = Stage(extractor, fit_classifier(extractor, crops, preset, fitting, progress))
    threshold = choose_threshold(stage, crops, fitting, progress)
    return Model((stage,), data.layout, threshold, bank, preset.name)


def random_streams(seed: int) -> list[np.random.Generator]:
    """One each for reading, learning and fitting, so a saved bank gives the same model."""
    require(seed >= 0, f"A seed is 0 or more, not {seed}.")
    return np.random.default_rng(seed).spawn(3)


def filter_shape(settings: FilterSettings, z_step: float | None) -> tuple[int, int, int]:
    """In 3D, about as deep as wide in real units, within 3 to 5 planes."""
    depth = 1 if z_step is None else 5 if settings.size / z_step >= 5 else 3
    return depth, settings.size, settings.size


def bank_for(
    data: TrainingSet, preset: Preset, rng: np.random.Generator, progress: Report = silent
) -> Bank:
    from .filters.learning import learn, random_bank
    from .filters.source import crop_batches

    shape = filter_shape(preset.filters, data.z_step)
    if preset.features == "random":
        return random_bank(preset.filters.count, shape, rng)
    images = [(crop.pixels, crop.valid) for crop in data.crops]
    batches = crop_batches(images, shape, plan_strides(min(preset.levels, 3), data.z_step), rng)
    return learn(batches, shape, preset.filters, rng, progress)


def extractor_for(bank: Bank, data: TrainingSet, preset: Preset) -> Extractor:
    require(
        bank.ndim == data.layout.ndim,
        f"The filters are {bank.ndim}D and the images are {data.layout.ndim}D.",
    )
    if preset.levels == preset.rotations == 1:
        return PlainFeatures(bank.filters)
    strides = plan_strides(preset.levels, data.z_step)
    return PooledFeatures.turning(bank.filters, preset.rotations, strides)


def fit_classifier(
    extractor: Extractor,
    crops: list[Crop],
    preset: Preset,
    rng: np.random.Generator,
    progress: Report = silent,
) -> Classifier:
    choose = sampling.centrelines if preset.centrelines else sampling.natural
    count = min(preset.samples, _SVM_SAMPLES) if preset.classifier == "svm" else preset.samples
    features, targets = samples_at(extractor, crops, choose(crops, count, rng), progress)
    if preset.classifier == "svm":
        return fit_svm(features, targets, rng, progress)
    network = preset.network if any(c.is_dense for c in crops) else preset.scribble_network
    chunks = resampled((features, targets), rng)
    return fit_mlp(chunks, **vars(network), rng=rng, progress=progress)


def samples_at(
    extractor: Extractor, crops: list[Crop], chosen: list[np.ndarray], progress: Report = silent
) -> Samples:
    width = extractor.feature_count(len(crops[0].pixels))
    features = np.empty((sum(map(len, chosen)), width), np.float32)
    done = 0
    for crop, indices in zip(crops, chosen, strict=True):
        progress(Progress("Computing features", done, len(features)))
        sampler = extractor.prepare(crop.pixels)
        for piece in pieces(len(indices), 4096):
            features[done:][piece] = sampler(indices[piece])
        done += len(indices)
    labels = np.concatenate([c.labels.ravel()[i] for c, i in zip(crops, chosen, strict=True)])
    return features, (labels == STRUCTURE).astype(np.float32)


def resampled(samples: Samples, rng: np.random.Generator) -> Iterator[Samples]:
    """Endless random chunks of `samples`, each sample at another contrast."""
    features, targets = samples
    while True:
        chosen = rng.integers(len(targets), size=4096)
        gain = np.exp(0.15 * rng.standard_normal((len(chosen), 1), np.float32))
        yield features[chosen] * gain, targets[chosen]


def choose_threshold(
    stage: Stage, crops: list[Crop], rng: np.random.Generator, progress: Report = silent
) -> float:
    """The threshold of best F1 on random pixels of the dense truth; for strokes alone, 0.5."""
    crops = [crop for crop in crops if crop.is_dense]
    if not crops:
        return 0.5
    chosen = sampling.draw([crop.labels > 0 for crop in crops], _THRESHOLD_SAMPLES, rng)
    curves: list[Curve] = []
    for crop, indices in zip(crops, chosen, strict=True):
        progress(Progress("Choosing the threshold", len(curves), len(crops)))
        scores = classify(stage.extractor.prepare(crop.pixels), stage.classifier, indices)
        curves.append(Curve.of(logistic(scores), crop.labels.ravel()[indices]))
    return Curve.pooled(curves).best().threshold
