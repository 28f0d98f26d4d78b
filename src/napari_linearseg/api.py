"""The public Python interface.

An *image* is a path, an array or an `Image`. *Images* may also be a folder or a list. Truth,
scribbles and masks are given the same way: folders pair with the images by name, lists by position.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .core.data.image import Image  # noqa: F401
from .core.data.labels import Example, binarise
from .core.data.units import PixelSize
from .core.errors import LinearsegError, require  # noqa: F401
from .core.filters import bank as core_bank
from .core.guesses import guesses_heard, log_guess
from .core.measuring.settings import CleanUp
from .core.metrics.curves import THRESHOLDS, Curve
from .core.model import model as core_model
from .core.model.starter import adjusted
from .core.presets import DEFAULT_PRESET, Setting, choose
from .core.progress import OnProgress, silent
from .core.training import training
from .io.archives import model_file
from .io.images.reader import read_image  # noqa: F401
from .io.sources import Examples, Images, Reading, find_sources
from .options import OPTIONS
from .workflows.evaluation.model_scores import ImageScores
from .workflows.evaluation.scoring import Scoring, evaluate_sources, with_truth
from .workflows.measuring.masks import find_masks
from .workflows.measuring.measurements import Measurements, measure_sources

# Called with (task, done, total). Whatever it raises stops the work.
ProgressCallback = Callable[[str, int, int], None]


class Bank:
    """Learned filters, from `learn_filters`."""

    def __init__(self, bank: core_bank.Bank) -> None:
        self._bank = bank

    def __repr__(self) -> str:
        return f"<Bank of {self._bank.count} filters, {self._bank.size} pixels wide>"

    @property
    def filters(self) -> np.ndarray:
        """A float32 copy, as (count, Y, X) or (count, Z, Y, X)."""
        filters = self._bank.filters
        return np.array(filters[:, 0] if self._bank.ndim == 2 else filters)

    def save(self, path: str | Path) -> None:
        """Write a file for `train(filters=path)`, the command line or the dock."""
        model_file.save_bank(self._bank, path)


class Model:
    """A trained segmenter, from `train` or `load_model`."""

    def __init__(self, model: core_model.Model) -> None:
        self._model = model

    def __repr__(self) -> str:
        return f"<Model '{self._model.origin.preset}', threshold {self.threshold:.3g}>"

    @property
    def threshold(self) -> float:
        """The probability from which a pixel counts as structure."""
        return self._model.threshold

    @guesses_heard(log_guess)
    def probability(
        self,
        image: Images,
        *,
        mask: Images | None = None,
        channel: int | None = None,
        polarity: str | None = None,
        finest: float | None = None,
        widen: float | None = None,
        progress: ProgressCallback | None = None,
    ) -> np.ndarray:
        """float32 in the image's shape without its channels; 0 outside `mask` and at NaN.

        `polarity`, `finest` and `widen` are for the starter, as in `load_model`.
        """
        return adjusted(self._model, polarity, finest, widen).probability(
            _one(image, mask), channel=channel, progress=_report(progress)
        )

    @guesses_heard(log_guess)
    def segment(
        self,
        image: Images,
        *,
        mask: Images | None = None,
        channel: int | None = None,
        threshold: float | None = None,
        connect: bool = False,
        polarity: str | None = None,
        finest: float | None = None,
        widen: float | None = None,
        progress: ProgressCallback | None = None,
    ) -> np.ndarray:
        """True where the probability reaches `threshold`, which defaults to the model's.

        `connect` joins the pieces along their most probable paths, and drops what stays a speck.
        """
        model, report = adjusted(self._model, polarity, finest, widen), _report(progress)
        model = model if threshold is None else replace(model, threshold=threshold)
        example = _one(image, mask)
        probability = model.probability(example, channel=channel, progress=report)
        if connect:
            return model.connect(probability, example.image, report).mask
        return binarise(probability, model.threshold)

    def save(self, path: str | Path) -> None:
        model_file.save_model(self._model, path)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Scores of the mask at `threshold`, over the labelled pixels in the field of view.

    `recall` is the true positive rate and `fpr` the false positive rate; `tp`, `fp`, `fn` and
    `tn` count pixels. `centreline_precision` is the share of the mask's centreline that lies in the
    truth, `centreline_recall` the reverse, and `cldice` their harmonic mean.
    `line_precision` and `line_recall` are the shares of either centreline's length that lie
    `within` a distance of the other. The errors of length and junctions are relative to the
    truth's, and the absolute ones are means over the images. `pieces` is the mask's count over the
    truth's, and `joined` the share of true connections that the mask keeps.
    A ratio of 0 to 0 is NaN. `images` holds the same for each image.
    """

    name: str
    auc: float
    f1: float
    precision: float
    recall: float
    fpr: float
    threshold: float
    tp: int
    fp: int
    fn: int
    tn: int
    cldice: float
    centreline_precision: float
    centreline_recall: float
    images: tuple[Evaluation, ...] = field(repr=False)
    _curve: Curve = field(repr=False)
    line_precision: float = math.nan
    line_recall: float = math.nan
    within: float = math.nan
    length_error: float = math.nan
    junction_error: float = math.nan
    absolute_length_error: float = math.nan
    absolute_junction_error: float = math.nan
    pieces: float = math.nan
    joined: float = math.nan

    def roc(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """False positive rates, true positive rates, and their thresholds from high to low."""
        return self._curve.fpr[::-1], self._curve.tpr[::-1], THRESHOLDS[::-1].copy()


@guesses_heard(log_guess)
def learn_filters(
    images: Images,
    *,
    truth: Images | None = None,
    mask: Images | None = None,
    preset: str = DEFAULT_PRESET,
    count: int | None = None,
    size: int | None = None,
    sparsity: float | None = None,
    diversity: float | None = None,
    steps: int | None = None,
    rate: float | None = None,
    zeros: float | None = None,
    turns: bool | None = None,
    whiten: bool | None = None,
    supervision: float | None = None,
    polarity: str | None = None,
    junction_weight: float | None = None,
    acceptance: float | None = None,
    channel: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    structure: str | None = None,
    tracing_unit: str | None = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Bank:
    """Learn `count` filters, `size` pixels wide.

    The options from `count` to `acceptance` replace the preset's; `linearseg learn --help`
    describes them. Only `supervision`, `junction_weight` and `acceptance` need `truth`.
    """
    settings = choose(preset, **_among(locals()))
    examples = Examples(
        find_sources(
            images,
            truth=truth,
            field_of_view=mask,
            reading=Reading(axes, _size(spacing), structure, tracing_unit),
        )
    )
    report = _report(progress)
    return Bank(
        training.learn_bank(examples, settings, channel=channel, seed=seed, progress=report)
    )


@guesses_heard(log_guess)
def train(
    images: Images,
    *,
    truth: Images | None = None,
    scribbles: Images | None = None,
    mask: Images | None = None,
    preset: str = DEFAULT_PRESET,
    filters: Bank | str | Path | None = None,
    count: int | None = None,
    size: int | None = None,
    sparsity: float | None = None,
    diversity: float | None = None,
    steps: int | None = None,
    rate: float | None = None,
    zeros: float | None = None,
    turns: bool | None = None,
    whiten: bool | None = None,
    supervision: float | None = None,
    polarity: str | None = None,
    junction_weight: float | None = None,
    acceptance: float | None = None,
    features: str | None = None,
    map_sparsity: float | None = None,
    separable_error: float | None = None,
    classifier: str | None = None,
    learners: int | None = None,
    samples: int | None = None,
    effort: float | None = None,
    device: str | None = None,
    teacher: str | Path | None = None,
    from_model: Model | str | Path | None = None,
    channel: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    structure: str | None = None,
    tracing_unit: str | None = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Model:
    """Train a model from either `truth` or `scribbles`. Images with neither still teach filters.

    Parameters
    ----------
    truth
        Full drawings: 0 is background.
    scribbles
        Strokes: 0 unlabelled, 1 structure, 2 background.
    mask
        The field of view. One mask may serve every image. "auto" finds a photograph's lit disc.
    filters
        A bank, or its file, to use instead of learning one.
    count, ..., teacher
        Replace the preset's settings. `linearseg train --help` describes them.
    from_model
        A model, or its file, for the preset "deep" to go on from.
    channel
        The one channel to read, from 0. By default all are read.
    axes, spacing
        As in `read_image`.
    structure
        Which values of the truth are structure, where its look would mislead: "nonzero",
        "bright", "dark", or values such as "2", "1,3" or "128-255".
    tracing_unit
        That of SWC tracings: "px", or a length such as "um".
    """
    require((truth is None) != (scribbles is None), "Give either `truth` or `scribbles`.")
    teacher = teacher and str(teacher)
    settings = choose(preset, **_among(locals()))
    if isinstance(from_model, str | Path):
        from_model = load_model(from_model)
    earlier = None if from_model is None else from_model._model
    if isinstance(filters, str | Path):
        filters = Bank(model_file.load_bank(filters))
    bank = None if filters is None else filters._bank
    examples = Examples(
        find_sources(
            images,
            truth=truth,
            scribbles=scribbles,
            field_of_view=mask,
            reading=Reading(axes, _size(spacing), structure, tracing_unit),
        )
    )
    model = training.train_model(
        examples,
        settings,
        bank=bank,
        earlier=earlier,
        channel=channel,
        seed=seed,
        progress=_report(progress),
    )
    return Model(model if spacing is None else model.with_stated_spacing())


def load_model(
    path: str | Path,
    *,
    polarity: str | None = None,
    finest: float | None = None,
    widen: float | None = None,
) -> Model:
    """Open a model saved by `Model.save`, the command line or the dock, or else "starter".

    The starter needs no training. It finds lines of that `polarity` ("auto", "bright" or "dark")
    that are at least `finest` pixels wide, and draws them `widen` pixels wider.
    """
    return Model(adjusted(model_file.load_model(path), polarity, finest, widen))


@guesses_heard(log_guess)
def evaluate(
    model: Model,
    images: Images,
    *,
    truth: Images,
    mask: Images | None = None,
    tpr: float | None = None,
    fpr: float | None = None,
    connect: bool = False,
    within: float | None = None,
    channel: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    structure: str | None = None,
    tracing_unit: str | None = None,
    polarity: str | None = None,
    finest: float | None = None,
    widen: float | None = None,
    progress: ProgressCallback | None = None,
) -> Evaluation:
    """Score `model` on the images that have truth, pooled over their pixels.

    The threshold is the model's, or the one that gives the true positive rate `tpr` or the
    false positive rate `fpr`. `connect` is as in `Model.segment`. A centreline is right if it lies
    `within` this distance of a true one, in the image's unit; by default that is 3 pixels.
    """
    scoring = Scoring(tpr, fpr, channel, connect, within)
    sources = with_truth(
        find_sources(
            images,
            truth=truth,
            field_of_view=mask,
            reading=Reading(axes, _size(spacing), structure, tracing_unit),
        )
    )
    scores = evaluate_sources(
        adjusted(model._model, polarity, finest, widen),
        sources,
        scoring,
        progress=_report(progress),
    )

    def public(one: ImageScores, parts: tuple[Evaluation, ...] = ()) -> Evaluation:
        figures: dict[str, Any] = one.figures(scores.threshold)
        return Evaluation(one.name, **figures, images=parts, _curve=one.curve)

    return public(scores.pooled, tuple(map(public, scores.images)))


@guesses_heard(log_guess)
def measure(
    masks: Images,
    *,
    mask: Images | None = None,
    probability: Images | None = None,
    min_size: float = 0,
    prune: float = 0,
    bridge: float = 0,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    structure: str | None = None,
    tracing_unit: str | None = None,
    progress: ProgressCallback | None = None,
) -> Measurements:
    """The length, width and branching of `masks`, or of SWC files.

    Parameters
    ----------
    mask
        The field of view, inside which fractions and densities are taken.
    min_size, prune, bridge
        Drop pieces under this area or volume, drop spurs under this length, and join gaps up to
        this length. All are in the image's unit, and off at 0.
    probability
        The maps that bridges follow; without them they are straight.
    axes, spacing
        As in `read_image`. An axis with no name is taken for Z.
    structure, tracing_unit
        As in `train`.
    """
    clean_up = CleanUp(min_size, prune, bridge)
    found = find_masks(
        masks,
        probability=probability,
        field_of_view=mask,
        reading=Reading(axes, _size(spacing), structure, tracing_unit),
    )
    return measure_sources(found, clean_up, _report(progress))


def _one(image: Images, mask: Images | None) -> Example:
    sources = find_sources(image, field_of_view=mask)
    require(len(sources) == 1, f"Give one image at a time, not {len(sources)}.")
    return sources[0].read()


def _report(progress: ProgressCallback | None) -> OnProgress:
    if progress is None:
        return silent
    return lambda step: progress(step.task, step.done, step.total)


def _size(spacing: Sequence[float] | None) -> PixelSize | None:
    return None if spacing is None else PixelSize(tuple(spacing))


def _among(arguments: dict[str, Any]) -> dict[str, Setting]:
    """Those of a function's arguments that are options of training."""
    return {option.name: arguments.get(option.name) for option in OPTIONS}
