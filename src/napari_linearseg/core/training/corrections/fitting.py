"""Fitting the head to strokes, to truth, and to the starter where the user left it alone.

Corrections are a perverse sample: missed lines are faint and false ones are strong. Fitted to them
alone, a classifier learns that faint means line. So unpainted pixels are fitted too, to the
starter's own answer. That is the anchor, and `CorrectionSettings` has its numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...classifiers.logistic import fit_logistic
from ...data.drawings import STRUCTURE
from ...features.protocol import prepared
from ...features.starter_maps import StarterMaps, balancing
from ...model.stages import HeadStage, logistic
from ...preprocessing.levels import MapStack
from ...preprocessing.model_input import Crop
from ...progress import Progress
from ...runtime.cache import checksum
from ...stroke_settings import CorrectionSettings
from ..trainer import Training
from .samples import FairSample, StrokeSample, attention, fair_sample, stroke_samples

# A feature is scaled as if it varied at least this much, and left out if it is constant.
_LEAST_DEVIATION, _CONSTANT = 0.2, 1e-4
_LEAST_SAMPLES = 300


@dataclass(frozen=True, eq=False)
class _Term:
    """One sum of the loss: `features` (n, F), with their `targets` and `weights` (n,)."""

    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def fit_head(training: Training, features: StarterMaps) -> HeadStage:
    """Fit a head on `features` to the labelled crops. It depends on their labels alone."""
    settings, cache, crops = training.preset.corrections, training.cache, training.data.labelled
    count = max(_LEAST_SAMPLES, settings.samples // len(crops))

    def sampled(crop: Crop, size: int) -> tuple[MapStack, FairSample]:
        maps = prepared(features, crop.pixels, cache)
        assert isinstance(maps, MapStack)
        stamp = features, size, crop.is_dense and checksum(crop.labels)
        return maps, cache.get(("fair", crop.key), partial(fair_sample, crop, maps, size), stamp)

    fair, terms, painted, strokes = [], [], [], []
    for done, crop in enumerate(crops):
        training.progress(Progress("Reading the labels", done, len(crops)))
        maps, sample = sampled(crop, count)
        fair.append(sample)
        if crop.is_dense:
            weights = settings.truth_weight * np.count_nonzero(crop.valid) * sample.shares
            labels = crop.labels.ravel()[sample.indices]
            terms.append(_Term(sample.features, labels == STRUCTURE, weights * (labels > 0)))
        else:
            own = stroke_samples(crop, maps, settings, cache, (features, settings))
            painted.append((sample, attention(sample, own, crop, settings)))
            strokes += own
    trust = trust_in_starter(strokes, settings)
    terms += [_anchor(sample, seen, len(painted), trust, settings) for sample, seen in painted]
    terms += _stroke_terms(strokes, trust, settings)
    # Nobody paints on an empty field, so the head would find lines in its noise.
    for crop in training.noise:
        _, sample = sampled(crop, _LEAST_SAMPLES)
        weights = settings.noise_weight / len(training.noise) * sample.shares
        terms.append(_Term(sample.features, np.zeros(len(weights)), weights))
    training.progress(Progress("Training", 0, 1))
    mean, scale = _standardisation(fair, maps.kinds, trust, settings)
    # Even when it is not trusted, its score is a good start in so far as it finds the examples.
    start = trust + (1 - trust) * settings.untrusted_start * _found(strokes)
    values = np.concatenate([term.features for term in terms])
    standard = np.ones((len(values), len(mean) + 1), np.float32)
    np.multiply(values - mean, scale, out=standard[:, :-1])
    prior = (1 - start) * settings.prior_score
    beta = fit_logistic(
        standard,
        start * values[:, 0] + prior,
        np.concatenate([term.targets for term in terms], dtype=float),
        np.concatenate([term.weights for term in terms]),
        settings.ridge * (2 - trust),
    )
    weights = beta[:-1] * scale
    bias = float(beta[-1] - np.sum(weights * mean) + prior)
    weights[0] += start
    return HeadStage(features, weights, bias, trust=float(trust))


def trust_in_starter(strokes: Sequence[StrokeSample], settings: CorrectionSettings) -> float:
    """Return how far the starter is believed where nothing is painted, from 0 to 1.

    Someone who corrects it paints background on its marks, and accepts the rest. Someone who paints
    background where it marks nothing is giving examples, which say nothing for it. With n pairs of
    an example of each kind, beyond those that corrections outweigh, the trust is
    1 / (1 + (n / `enough_examples`)³).
    """
    lines = sum(one.count for one in strokes if one.stroke.kind == STRUCTURE)
    examples = sum(
        -one.count if one.marked >= settings.least_marked else one.count
        for one in strokes
        if one.stroke.kind != STRUCTURE
    )
    return 1 / (1 + (max(0, min(lines, examples)) / settings.enough_examples) ** 3)


def _found(strokes: Sequence[StrokeSample]) -> float:
    """Return the share of the painted lines that the starter finds, or 1 if there are none."""
    lines = [one for one in strokes if one.stroke.kind == STRUCTURE]
    counts = [one.count for one in lines]
    return float(np.average([one.marked for one in lines], weights=counts)) if lines else 1.0


def _anchor(
    sample: FairSample,
    seen: np.ndarray,
    crop_count: int,
    trust: float,
    settings: CorrectionSettings,
) -> _Term:
    """Unpainted pixels are as the starter says, in so far as it is trusted, and else background."""
    chances = logistic(sample.features[:, 0])
    # A doubtful pixel is free to move.
    believed = trust * settings.anchor * (2 * chances - 1) ** 4 * seen
    weights = believed + (1 - trust) * settings.unlabelled_weight * (seen > 0)
    targets = chances * believed / np.maximum(weights, 1e-12)
    return _Term(sample.features, targets, weights * sample.shares / crop_count)


def _stroke_terms(
    strokes: Sequence[StrokeSample], trust: float, settings: CorrectionSettings
) -> list[_Term]:
    """Each stroke weighs 1. What the starter loses of its say is shared out among them.

    Examples do not tell how common lines are. They are taken to cover more of the image the wider
    they are, and the more of them the starter misses. Their edges count up to twice as much.
    """
    lines = [one for one in strokes if one.stroke.kind == STRUCTURE]
    counts = [one.count for one in lines]
    line_weight = background_weight = 1.0
    if trust < 1:
        width = np.average([one.width for one in lines], weights=counts)
        found = max(_found(strokes), settings.least_found)
        line_weight += (1 - trust) * settings.example_weight * width / found / sum(counts)
        others = sum(one.count for one in strokes) - sum(counts)
        background_weight += (1 - trust) * settings.background_weight / others
    terms = []
    for one in strokes:
        weights = np.where(
            one.targets > 0, line_weight, 2 - trust if one in lines else background_weight
        )
        terms.append(_Term(one.features, one.targets, one.count * one.shares * weights))
    return terms


def _standardisation(
    fair: Sequence[FairSample], kinds: np.ndarray, trust: float, settings: CorrectionSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's mean and scale, so that each kind as a whole has its set norm."""
    values = np.concatenate([one.features for one in fair])
    shares = np.concatenate([one.shares for one in fair]).astype(np.float32)
    mean = np.einsum("n,nf", shares, values) / shares.sum()
    deviation = np.sqrt(np.einsum("n,nf", shares, (values - mean) ** 2) / shares.sum())
    hidden = float(np.interp(trust, (0, 1), settings.hidden_norms))
    filters = float(np.interp(trust, (0, 1), settings.filter_norms))
    scale, varies = np.zeros(len(mean), np.float32), deviation > _CONSTANT
    spread = np.maximum(deviation[varies], _LEAST_DEVIATION)
    scale[varies] = balancing(kinds[varies], hidden, filters) / spread
    return mean, scale
