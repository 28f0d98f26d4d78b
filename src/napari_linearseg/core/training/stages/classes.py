"""Learning to tell the classes apart, from the structure that is labelled with one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...classes import Classes
from ...classifiers.logistic import fit_logistic
from ...classifiers.mlp import Mlp, fit_mlp
from ...features.protocol import Extractor, prepared
from ...features.starter_maps import OTHER, balancing
from ...guesses import say_guess
from ...model.classing import Classing, Colours, FeatureScorer, NetworkScorer
from ...model.stages import HeadStage, NetworkStage, PixelStage, Stage
from ...network.network import MAX_HALVINGS, Network
from ...preprocessing.levels import MapStack
from ...preprocessing.model_input import Crop
from .. import sampling
from ..banks import extractor_for
from ..corrections.features import head_features
from ..trainer import Training
from .network import fine_tune
from .patches import Targets
from .pixel import augmented, feature_noise, samples_at

# A feature is scaled as if it varied at least this much.
_LEAST_DEVIATION = 0.02


def train_classes(
    training: Training, first: Stage, classes: Classes, coloured: Training | None
) -> Classing | None:
    """Learn to tell `classes` apart, with the kind of features or network of a `first` stage.

    What an earlier model knew of the same classes is kept, unless all are labelled again.
    `coloured` has the same images with all their colours, where the lines are found in one.
    """
    own, channels = coloured or training, training.data.layout.channels
    # From here on, a crop's labels are its classes.
    crops = [replace(c, labels=c.classes) for c in own.data.labelled if c.classes is not None]
    crops = [crop for crop in crops if crop.labels.any()]
    learned = tuple(n for n in range(len(classes)) if any(n + 1 in c.labels for c in crops))
    before = training.earlier.classing if training.earlier else None
    if not before or [one.name for one in before.classes] != [one.name for one in classes]:
        before = None
    elif not set(before.learned) <= set(learned):
        say_guess("Not every class is labelled again, so they are told apart as before.")
        return replace(before, classes=classes)
    for one in (one for index, one in enumerate(classes) if index not in learned):
        say_guess(f"Nothing is labelled as {one.name}, so the model never finds that class.")
    if len(learned) < 2:
        return Classing(classes, learned) if learned else None
    colours = Colours(own.data.layout, own.data.normalisation) if coloured else None
    if isinstance(first, HeadStage):
        maps = head_features(own) if coloured else first.extractor
        return Classing(classes, learned, _regressions(own, maps, crops, learned), colours)
    if isinstance(first, PixelStage):
        extractor = extractor_for(own) if coloured else first.extractor
        fit_scorer = _perceptrons if any(crop.is_dense for crop in crops) else _regressions
        return Classing(classes, learned, fit_scorer(own, extractor, crops, learned), colours)
    assert isinstance(first, NetworkStage)
    start = _start(training, first.summed, len(learned), channels[0] if coloured else None)
    if before and (before.learned, before.colours) == (learned, colours):
        start = before.scorer.network if isinstance(before.scorer, NetworkScorer) else start
    return Classing(classes, learned, _on_network(training, start, crops, learned), colours)


def _start(training: Training, lines: Network, classes: int, colour: int | None) -> Network:
    """Make a network for classes from the one that finds the `lines`, perhaps in one `colour`.

    It sees the image at half the size, since a class shows in a line's surroundings and course.
    """
    settings, lines = training.preset.deep, lines.mixing_outputs(np.zeros((classes, 1)))
    assert settings is not None
    if colour is not None:
        lines = lines.seeing_colour(tuple((lines.mix[0] * np.eye(3)[colour]).tolist()))
    halvings = min(lines.halvings + 1, MAX_HALVINGS)
    return replace(lines, halvings=halvings, sharpening=settings.class_sharpening)


def _samples(
    training: Training,
    extractor: Extractor,
    crops: Sequence[Crop],
    learned: tuple[int, ...],
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the features (n, F) and the class, from 0, of at most `count` labelled pixels."""
    pools = [[crop.labels == n + 1 for crop in crops] for n in learned]
    draws = [sampling.draw(pool, count // len(learned), training.rng) for pool in pools]
    chosen = sampling.joined(*draws)
    features, _ = samples_at(extractor, crops, chosen, training.progress, training.cache, "classes")
    return features, sampling.labels_at(crops, chosen) - 1


def _scored(learned: tuple[int, ...]) -> tuple[int, ...]:
    """List the classes that get a classifier. Two share one."""
    return learned[:1] if len(learned) == 2 else learned


def _perceptrons(
    training: Training, extractor: Extractor, crops: Sequence[Crop], learned: tuple[int, ...]
) -> FeatureScorer:
    """Fit a perceptron for each class to dense truth. Every class gets as many samples."""
    preset, rng = training.preset, training.rng
    features, numbers = _samples(training, extractor, crops, learned, preset.sample_count // 2)
    most = np.bincount(numbers).max()
    pool = np.concatenate([np.resize(np.flatnonzero(numbers == n), most) for n in learned])
    noise = feature_noise(extractor, features, preset.class_noise)
    classifiers = tuple(
        fit_mlp(
            augmented((features, (numbers == n).astype(np.float32)), pool, noise, rng),
            **vars(preset.mlp),
            rng=rng,
            progress=training.progress,
        )
        for n in _scored(learned)
    )
    return FeatureScorer(extractor, classifiers)


def _regressions(
    training: Training, extractor: Extractor, crops: Sequence[Crop], learned: tuple[int, ...]
) -> FeatureScorer:
    """Fit a logistic regression for each class. A perceptron would learn a few strokes by heart.

    Every class weighs the same, since strokes do not say how common it is.
    """
    settings = training.preset.stroke_classes
    features, numbers = _samples(training, extractor, crops, learned, settings.samples)
    sampler = prepared(extractor, crops[0].pixels, training.cache)
    kinds = sampler.kinds if isinstance(sampler, MapStack) else np.full(features.shape[1], OTHER)
    scale = 1 / np.maximum(features.std(axis=0), _LEAST_DEVIATION)
    scale *= balancing(kinds, settings.hidden_norm, settings.filter_norm)
    mean = features.mean(axis=0)
    standard = np.column_stack([(features - mean) * scale, np.ones(len(features), np.float32)])
    shares = 1 / np.bincount(numbers)[numbers] / len(learned)
    weights = shares * len(numbers) / settings.stroke_pixels
    classifiers = []
    for n in _scored(learned):
        targets = (numbers == n).astype(float)
        beta = fit_logistic(standard, np.zeros(len(targets)), targets, weights, settings.ridge)
        slopes = beta[:-1] * scale
        classifiers.append(Mlp((slopes[:, None],), (beta[-1:] - np.sum(slopes * mean),)))
    return FeatureScorer(extractor, tuple(classifiers))


def _on_network(
    training: Training, start: Network, crops: Sequence[Crop], learned: tuple[int, ...]
) -> NetworkScorer:
    settings = training.preset.deep
    assert settings is not None
    targets = [
        Targets(crop, np.stack([crop.labels == n + 1 for n in learned]), crop.labels > 0)
        for crop in crops
    ]
    is_dense = any(crop.is_dense for crop in crops)
    # Few pixels of a crop have a class, and all of it is seen around them.
    pixels = sum(crop.valid.size for crop in crops)
    most = settings.class_steps if is_dense else settings.stroke_steps
    network, _ = fine_tune(training, start, targets, (), most, pixels, "Learning the classes")
    return NetworkScorer(network)
