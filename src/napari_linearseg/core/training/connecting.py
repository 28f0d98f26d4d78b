"""Fitting the limits of connecting to dense truth."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..data.drawings import STRUCTURE
from ..data.labels import binarise, skeleton_of
from ..measuring.centrelines import trace_canonical
from ..measuring.connecting.joining import GapGraph
from ..measuring.morphology.binary_image import BinaryImage
from ..measuring.pieces import labelled
from ..measuring.settings import ConnectRule
from ..metrics.centreline_errors import joined_pairs, nearest_marked
from ..model.stages import logistic
from ..preprocessing.model_input import Crop
from ..presets import ConnectSettings
from ..progress import Progress
from ..runtime.parallel import in_parallel
from .crops import TrainingSet
from .trainer import Fit, Training


def starting_rule(data: TrainingSet, limits: ConnectRule) -> ConnectRule:
    """Return these `limits` as the rule for images like those of `data`.

    The rule records their z step. A model of planes connects each plane by itself.
    """
    return replace(limits, z_step=data.z_step, is_planar=data.layout.ndim == 2)


def fit_connecting(training: Training, fit: Fit) -> ConnectRule:
    """Fit the limits of connecting to the dense truth, by coordinate descent on `_loss`.

    With too little truth, the usual limits stay, or those of the earlier model.
    """
    settings, earlier = training.preset.connecting, training.earlier
    rule = starting_rule(training.data, earlier.connecting if earlier else ConnectRule())
    crops = [c for c in training.data.labelled if c.is_dense and STRUCTURE in c.labels]
    crops = crops[:: math.ceil(sum(c.valid.size for c in crops) / max(settings.pixels, 1)) or 1]
    # The other classifiers take minutes to score so many pixels.
    is_quick = settings.pixels and training.preset.classifier == "mlp"
    if not is_quick or sum(crop.valid.size for crop in crops) < settings.least_pixels:
        return rule
    rule = replace(rule, blur=settings.blurs[0]) if settings.is_measured else rule
    steps = np.array([training.data.z_step or 1, 1, 1], float)
    cases = [
        _Case(crop, logistic(scores) * crop.valid, fit.threshold, steps, max(settings.costs))
        for crop, scores in zip(crops, training.scores(fit.stages, crops), strict=True)
    ]
    cheap = [("cost", settings.costs, False), ("speck", settings.specks, False)]
    measured = [("blur", settings.blurs, True), ("cost_per_pixel", settings.costs_per_pixel, True)]
    # Once more, as the limits depend on each other.
    again = [(name, values, settings.is_measured) for name, values, _ in cheap]
    searches = [*cheap, *measured, *again] if settings.is_measured else [*cheap, *again]
    for done, (name, values, is_measured) in enumerate(searches):
        losses = {}
        for value in dict.fromkeys([getattr(rule, name), *values]):
            training.progress(Progress("Choosing how to connect", done, len(searches)))
            tried = replace(rule, **{name: value})  # type: ignore[arg-type]
            losses[tried] = _loss(cases, tried, is_measured, settings)
        rule = min(losses, key=lambda one: losses[one] + settings.inertia * (one != rule))
    return rule


class _Case:
    """A case is one crop's truth and probability, on which rules are tried."""

    def __init__(
        self, crop: Crop, probability: np.ndarray, threshold: float, steps: np.ndarray, limit: float
    ) -> None:
        self._probability, self._threshold, self._limit = probability, threshold, limit
        self._steps, self._truth = steps, crop.labels == STRUCTURE
        self._graphs: dict[float, GapGraph] = {}
        self._pieces, self._count = labelled(self._truth)
        self._points = np.argwhere(skeleton_of(self._truth))

    @cached_property
    def _true_figures(self) -> np.ndarray:
        return self._figures(self._truth)

    def _figures(self, mask: np.ndarray) -> np.ndarray:
        """Measure the total length of a mask's centrelines, and count their junctions."""
        centrelines = trace_canonical(BinaryImage(mask, self._steps / self._steps.min()))
        return np.array(
            [centrelines.lines.lengths.sum(), np.count_nonzero(centrelines.degrees > 2)]
        )

    def sums(self, rule: ConnectRule, is_measured: bool) -> np.ndarray:
        """Compute the numerator and the denominator of each ratio in `_loss`, as (2, 6)."""
        chances, truth = self._probability, self._truth
        if rule.blur not in self._graphs:
            settings = chances.shape, self._threshold, self._steps, rule, self._limit
            self._graphs[rule.blur] = GapGraph(chances.__getitem__, *settings)
        mask = np.empty(truth.shape, bool)
        self._graphs[rule.blur].draw(rule, mask.__getitem__, mask.__setitem__)
        labels, count = labelled(mask)
        points, nearest = nearest_marked(mask, self._steps, self._points)
        pairs, joined = joined_pairs(self._pieces[*points.T], labels[*nearest.T])
        ratios: list[tuple] = [(joined, pairs), (count, self._count)]
        for found in (binarise(chances, self._threshold), mask):  # F1, before and after
            total = np.count_nonzero(found) + np.count_nonzero(truth)
            ratios.append((2 * np.count_nonzero(found & truth), total))
        true = self._true_figures if is_measured else np.ones(2)
        misses = np.abs(self._figures(mask) - true) if is_measured else np.zeros(2)
        return np.transpose([*ratios, *zip(misses, true, strict=True)])


def _loss(
    cases: list[_Case], rule: ConnectRule, is_measured: bool, settings: ConnectSettings
) -> float:
    """Score a rule by five faults, each squared in units of its tolerance.

    They are the share of truly joined pairs left apart, log₂ of the pieces found for each true one,
    the F1 that connecting loses, and the relative errors of length and of junctions. The last two
    count only if `is_measured`.
    """
    sums = np.array([*in_parallel(lambda case: case.sums(rule, is_measured), cases)])
    # Each image's errors count alike, unless it has next to no lines.
    sums[..., 4:] /= sums[:, 1:, 4:] + 0.2 * sums[:, 1, 4:].mean(axis=0) + 1e-3
    parts, wholes = sums.sum(axis=0)
    joined, pieces, before, after, length, junctions = (parts + 1e-3) / (wholes + 1e-3)
    faults = 1 - joined, math.log2(pieces), max(0, before - after), length, junctions
    squares = np.divide(faults, settings.tolerances) ** 2
    # Where one figure is far off, the others are not given up to make that a little less.
    return float(squares[1:3].sum() + np.log1p(squares[[0, 3, 4]]).sum())
