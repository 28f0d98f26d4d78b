"""Learning to tell the classes apart, from the structure that is labelled with one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...classes import Classes
from ...classifiers.mlp import fit_mlp
from ...guesses import say_guess
from ...model.classing import Classing, FeatureScorer, NetworkScorer
from ...model.stages import NetworkStage, PixelStage
from ...network.network import Network
from ...preprocessing.model_input import Crop
from .. import sampling
from ..trainer import Fit, Training
from .network import trained_on
from .patches import Targets
from .pixel import augmented, feature_noise, samples_at


def train_classes(training: Training, fit: Fit, classes: Classes) -> Classing | None:
    """What an earlier model knew of the same classes is kept, unless all are labelled again."""
    crops = [c for c in training.data.labelled if c.classes is not None and c.classes.any()]
    learned = tuple(n for n in range(len(classes)) if any(n + 1 in _classes(c) for c in crops))
    before = training.earlier and training.earlier.classing
    if not before or [one.name for one in before.classes] != [one.name for one in classes]:
        before = None
    elif not set(before.learned) <= set(learned):
        say_guess("Not every class is labelled again, so they are told apart as before.")
        return replace(before, classes=classes)
    for one in (one for index, one in enumerate(classes) if index not in learned):
        say_guess(f"Nothing is labelled as {one.name}, so the model never finds that class.")
    if len(learned) < 2:
        return Classing(classes, learned) if learned else None
    first = fit.stages[0]
    if isinstance(first, PixelStage):
        return Classing(classes, learned, _on_features(training, first, crops, learned))
    assert isinstance(first, NetworkStage)
    start = first.summed.mixing_outputs(np.zeros((len(learned), 1)))
    if before and before.learned == learned and isinstance(before.scorer, NetworkScorer):
        start = before.scorer.network
    return Classing(classes, learned, _on_network(training, start, crops, learned))


def _classes(crop: Crop) -> np.ndarray:
    assert crop.classes is not None
    return crop.classes


def _on_features(
    training: Training, stage: PixelStage, crops: Sequence[Crop], learned: tuple[int, ...]
) -> FeatureScorer:
    """Each class gets as many samples as any other, since strokes do not say how common it is."""
    preset, rng, is_dense = training.preset, training.rng, any(crop.is_dense for crop in crops)
    count = preset.sample_count // 2 // len(learned)
    draws = [sampling.draw([_classes(c) == n + 1 for c in crops], count, rng) for n in learned]
    chosen = [np.sort(np.concatenate(own)) for own in zip(*draws, strict=True)]
    reading = training.progress, training.cache, "classes"
    features, _ = samples_at(stage.extractor, crops, chosen, *reading)
    numbers = np.concatenate([_classes(c).ravel()[i] for c, i in zip(crops, chosen, strict=True)])
    most = np.bincount(numbers).max()
    pool = np.concatenate([np.resize(np.flatnonzero(numbers == n + 1), most) for n in learned])
    settings = preset.network if is_dense else preset.strokes.network
    noise = feature_noise(
        stage.extractor, features, preset.class_noise if is_dense else preset.strokes.noise
    )
    classifiers = tuple(
        fit_mlp(
            augmented((features, (numbers == n + 1).astype(np.float32)), pool, noise, rng),
            **vars(settings),
            rng=rng,
            progress=training.progress,
        )
        for n in learned[: 1 if len(learned) == 2 else None]
    )
    return FeatureScorer(stage.extractor, classifiers)


def _on_network(
    training: Training, start: Network, crops: Sequence[Crop], learned: tuple[int, ...]
) -> NetworkScorer:
    settings = training.preset.deep
    assert settings is not None
    targets = [
        Targets(crop, np.stack([_classes(crop) == n + 1 for n in learned]), _classes(crop) > 0)
        for crop in crops
    ]
    is_dense = any(crop.is_dense for crop in crops)
    # Few pixels of a crop have a class, and all of it is seen around them.
    pixels = sum(crop.valid.size for crop in crops)
    most = settings.class_steps if is_dense else settings.stroke_steps
    network, _ = trained_on(training, start, targets, (), most, pixels, "Learning the classes")
    return NetworkScorer(network)
