"""What the trainer of each kind of stage is given, and what it gives back."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from ..data.drawings import BACKGROUND, STRUCTURE
from ..errors import LinearsegError, require
from ..filters.bank import Bank
from ..model.model import Model, Origin
from ..model.stages import Block, Stage
from ..model.starter import starter_model
from ..preprocessing.model_input import Crop
from ..presets import Preset, flattened, package_version
from ..progress import OnProgress, shares, silent
from ..runtime.cache import NO_CACHE, Cache
from ..strokes.strokes import find_strokes
from ..strokes.tracing import trace_line
from .crops import TrainingSet, classes_in
from .noise import noise_crops

CACHE_BYTES = 2**29

T = TypeVar("T")


def random_streams(seed: int) -> list[np.random.Generator]:
    """Make a generator each for reading, learning and fitting, so a saved bank changes nothing."""
    require(seed >= 0, f"A seed is 0 or more, not {seed}.")
    return np.random.default_rng(seed).spawn(3)


class CachePart(Cache):
    """This part of a cache shares its room, and has keys of its own under a `name`."""

    def __init__(self, whole: Cache, name: str) -> None:
        super().__init__(0)
        self._whole = whole
        self._name = name

    def get(self, key: Hashable, compute: Callable[[], T], stamp: object = None) -> T:
        return self._whole.get((self._name, key), compute, stamp)


@dataclass(frozen=True)
class Split:
    """A split has the same crops twice: with the labels that are fitted, and with the rest."""

    fitted: list[Crop]
    held_out: list[Crop]


@dataclass(frozen=True, eq=False)
class Training:
    """A training is all that the trainers of one model share.

    The `cache` saves work and changes no result. A network is fine-tuned from the `earlier` model,
    or else from the `starter`. `corrected` has an entry for the key of each crop whose labels were
    completed from strokes: a boolean (Z, Y, X) of the pixels that the strokes decided.
    """

    data: TrainingSet
    preset: Preset
    bank: Bank | None
    rng: np.random.Generator
    progress: OnProgress = silent
    cache: Cache = NO_CACHE
    earlier: Model | None = None
    starter: Model = field(default_factory=starter_model)
    corrected: Mapping[Hashable, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        ndim = self.data.layout.ndim
        if self.bank is not None and self.bank.ndim != ndim:
            raise LinearsegError(f"The filters are {self.bank.ndim}D and the images are {ndim}D.")

    @cached_property
    def noise(self) -> list[Crop]:
        layout, rule = self.data.layout, self.data.normalisation
        kind = layout.input_count, layout.ndim == 3, rule
        return self.cache.get("noise", lambda: noise_crops(*kind), kind)

    @cached_property
    def truth(self) -> Split:
        """The crops with dense labels are split into what is fitted and what is held out."""
        dense = [crop for crop in self.data.labelled if crop.is_dense]
        return hold_out(dense, self.preset.held_out, self.rng.random(len(dense)))

    @cached_property
    def strokes(self) -> list[Crop]:
        """These are the painted crops that were not completed, with their strokes widened."""
        return [widened(crop) for crop in self.data.labelled if not crop.is_dense]

    def scores(
        self, stages: Sequence[Stage], crops: Sequence[Crop], before: Sequence[np.ndarray] = ()
    ) -> list[np.ndarray]:
        """Compute each crop's log-odds (Z, Y, X), by `stages` that go on from those `before`."""
        results = []
        reports = shares(self.progress, "Scoring the training images", len(crops))
        for crop, report, scores in itertools.zip_longest(crops, reports, before):
            for stage in stages:
                scores = stage.scores(Block(crop.pixels, crop.valid, scores, report, self.cache))
            results.append(scores)
        return results

    def model(self, fit: Fit, seed: int) -> Model:
        """Make the model of `fit`, which reads images as the crops were read. It has no classes."""
        data, preset, weights = self.data, self.preset, self.starter.origin.starter
        version, settings = package_version(), flattened(preset)
        origin = Origin(preset.name, version, settings, seed, data.names, weights, data.label_kinds)
        return Model(
            stages=fit.stages,
            layout=data.layout,
            threshold=fit.threshold,
            normalisation=data.normalisation,
            field_of_view=data.field_of_view,
            bank=fit.bank or self.bank,
            training_summary=data.summary,
            origin=origin,
            connects=preset.connects,
        )


@dataclass(frozen=True)
class Fit:
    """A fit holds the stages so far, the threshold for the last, and any filters they learned."""

    stages: tuple[Stage, ...]
    threshold: float
    bank: Bank | None = None

    def adding(self, stage: Stage, threshold: float) -> Fit:
        return replace(self, stages=(*self.stages, stage), threshold=threshold)


def widened(crop: Crop) -> Crop:
    """Label each painted line out to its edges, and background beside it. Paint stays as it is."""
    strokes = find_strokes(crop.labels * (crop.labels == STRUCTURE))
    lines = [trace_line(crop.pixels, stroke) for stroke in strokes]
    traced = np.zeros_like(crop.labels)
    for line in lines:
        traced[*line.beside.T] = BACKGROUND
    for line in lines:
        traced[*line.inside.T] = STRUCTURE
    return replace(crop, labels=np.where(crop.labels > 0, crop.labels, traced * crop.valid))


def hold_out(crops: Sequence[Crop], share: float, starts: Iterable[float]) -> Split:
    """Hold out a band of each crop that has about `share` of its structure, and of its area.

    A band begins at a share of `starts`, and may wrap round. Bands serve one image as well as
    many, and sample every image. If either side would lack a class, both get all the labels.
    """
    split = Split([], [])
    for crop, start in zip(crops, starts, strict=True):
        structure = crop.labels == STRUCTURE
        profiles = [structure.sum(axis=others, keepdims=True) for others in ((0, 1), (0, 2))]
        # A band lies across the lines, rather than along one.
        counts = min(profiles, key=np.max)
        weights = counts / max(counts.sum(), 1) + 1 / counts.size
        is_held = (np.cumsum(weights).reshape(counts.shape) / weights.sum() - start) % 1 < share
        split.fitted.append(replace(crop, labels=crop.labels * ~is_held))
        split.held_out.append(replace(crop, labels=crop.labels * is_held))
    is_sound = all(classes_in(split.fitted) + classes_in(split.held_out))
    return split if is_sound else Split(list(crops), list(crops))
