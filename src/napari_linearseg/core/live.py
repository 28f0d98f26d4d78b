"""Retraining after each stroke, and scoring what is in view first."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from . import sampling
from .classifiers.mlp import Mlp, fit_mlp
from .crops import Crop, TrainingSet
from .errors import require
from .evaluation import Curve
from .filters.bank import Bank
from .fitting import FOLDS, UNLABELLED_SAMPLES, augmented, fit_folds, places_of
from .labels import BACKGROUND, STRUCTURE, Example
from .live_tiles import Tile, TileCache
from .model import Model
from .presets import Preset
from .progress import Progress, Report, silent
from .stage import Stage, classify, logistic
from .strokes import widened
from .training import extractor_for
from .volume import Layout, Volume, Window

# A larger image is scored only where it is in view, and there no further than this.
LIVE_PIXELS = 8_000_000
_SAMPLES = 2**17
_DENSE_STEPS = 800
_WARM_SHARE = 0.6

# The part of an image that is on screen, by the letter of each axis.
View = Mapping[str, slice]


@dataclass(frozen=True, eq=False)
class Patch:
    """The `probability` (Z, Y, X) in a `window` of `volume`."""

    volume: Volume
    window: Window
    probability: np.ndarray


@dataclass(frozen=True, eq=False)
class _Lesson:
    """What one tile's labels teach. `stamp` changes with them; `marks` are their flat indices."""

    stamp: tuple[int, ...]
    is_dense: bool
    marks: np.ndarray
    values: np.ndarray
    features: np.ndarray
    targets: np.ndarray
    places: np.ndarray
    # Random pixels, from which the threshold is chosen.
    anywhere: np.ndarray
    labels_anywhere: np.ndarray

    def follows(self, earlier: _Lesson) -> bool:
        """Whether labels were only added since then."""
        if self.is_dense or earlier.is_dense:
            return self.is_dense == earlier.is_dense
        kept = np.isin(self.marks, earlier.marks, assume_unique=True)
        return np.array_equal(self.values[kept], earlier.values)


class LiveTrainer:
    """For one thread at a time. Work that is cancelled keeps what it had cached."""

    def __init__(
        self, bank: Bank, layout: Layout, preset: Preset, channel: int | None, seed: int = 0
    ) -> None:
        extractor = extractor_for(bank, TrainingSet([], layout), preset)
        self.cache = TileCache(extractor, layout, channel)
        self._bank, self._preset, self._seed = bank, preset, seed
        self._lessons: dict[Tile, _Lesson] = {}
        self._anywhere: dict[Tile, tuple[int, np.ndarray, np.ndarray]] = {}
        self._taught: dict[Tile, _Lesson] = {}
        self._fits: dict[int, Mlp] = {}
        self._folds: dict[tuple[Tile, int], int] = {}
        self._turns = [itertools.cycle(range(FOLDS)) for _ in ("background", "structure")]
        self._model: Model | None = None

    def fit(self, examples: Mapping[Hashable, Example], progress: Report = silent) -> Model:
        """The model for these labels: the very same object while they do not change."""
        lessons = self._read(examples, progress)
        if self._model is not None and lessons == self._taught:
            return self._model
        targets = np.concatenate([[], *(lesson.targets for lesson in lessons.values())])
        require(targets.size, "Paint some lines as Structure, and some Background beside them.")
        require(targets.any(), "Now paint along some lines as Structure (key Q).")
        # Widening guesses some background, but too little to stand for all of it.
        has_background = any(
            not lesson.targets.all() if lesson.is_dense else BACKGROUND in lesson.values
            for lesson in lessons.values()
        )
        require(has_background, "Now paint some Background beside the lines (key W).")
        # A stroke that was erased or painted over must be forgotten, so that fit starts afresh.
        if not all(t in lessons and lessons[t].follows(old) for t, old in self._taught.items()):
            self._fits = {}
        self._fits, threshold = self._fit(lessons, targets.astype(np.float32), progress)
        stage = Stage(self.cache.extractor, self._fits[FOLDS])
        self._taught = lessons
        self._model = Model((stage,), self.cache.layout, threshold, self._bank, self._preset.name)
        return self._model

    def covers(self, key: Hashable, example: Example) -> bool:
        """Whether `patches` goes on from the view to all of this image."""
        return sum(tile.size for tile in self.cache.tiles_of(key, example)) <= LIVE_PIXELS

    def patches(
        self, model: Model, key: Hashable, example: Example, view: View, progress: Report = silent
    ) -> Iterator[Patch]:
        """What `model`, from `fit`, makes of an image: first in `view`, from the middle out."""
        tiles, covers = self.cache.tiles_of(key, example), self.covers(key, example)
        seen = {tile: part for tile in tiles if (part := _in_view(tile, view)) is not None}
        finished, room = set(), LIVE_PIXELS
        for tile in sorted(seen, key=lambda tile: _distance(tile, view)):
            size = replace(tile, window=seen[tile]).size
            # Two passes would cost more than they gain.
            if covers and size > tile.size / 2:
                finished.add(tile)
            yield self._patch(
                model, tile, tile.window if tile in finished else seen[tile], progress
            )
            if (room := room - size) <= 0:
                break
        for tile in tiles:
            if covers and tile not in finished:
                yield self._patch(model, tile, tile.window, progress)

    def _patch(self, model: Model, tile: Tile, window: Window, progress: Report) -> Patch:
        progress(Progress("Segmenting", 0, 1))
        prepared = self.cache.prepared(tile)
        inner = tuple(
            slice(part.start - outer.start, part.stop - outer.start)
            for part, outer in zip(window, tile.outer, strict=True)
        )
        wanted = np.zeros_like(prepared.valid)
        wanted[inner] = valid = prepared.valid[inner]
        classifier, indices = model.stages[0].classifier, np.flatnonzero(wanted)
        probability = np.zeros(valid.shape, np.float32)
        probability[valid] = logistic(classify(prepared.sampler, classifier, indices, progress))
        return Patch(tile.volume, window, probability)

    def _read(self, examples: Mapping[Hashable, Example], progress: Report) -> dict[Tile, _Lesson]:
        labelled = {}
        for key, example in examples.items():
            if (labels := example.labels()) is not None:
                for tile in self.cache.tiles_of(key, example):
                    if tile.volume.take(labels, tile.window).any():
                        own = tile.volume.take(labels, tile.outer)
                        labelled[tile] = own, example.truth is not None
        # Shares halve now and then, so that most new tiles leave the others' samples as they are.
        halvings = max(len(labelled) - 1, 0).bit_length()
        for done, (tile, (labels, is_dense)) in enumerate(labelled.items()):
            progress(Progress("Computing features", done, len(labelled)))
            stamp = zlib.crc32(np.ascontiguousarray(labels).data), is_dense, halvings
            if tile not in self._lessons or self._lessons[tile].stamp != stamp:
                self._lessons[tile] = self._lesson(tile, labels, is_dense, stamp, halvings)
        self._lessons = {tile: self._lessons[tile] for tile in labelled}
        self._anywhere = {tile: self._anywhere[tile] for tile in labelled}
        return dict(self._lessons)

    def _lesson(
        self, tile: Tile, labels: np.ndarray, is_dense: bool, stamp: tuple[int, ...], halvings: int
    ) -> _Lesson:
        prepared, rng = self.cache.prepared(tile), np.random.default_rng(self._seed)
        painted = labels * prepared.valid
        crop = widened(Crop(prepared.pixels, prepared.valid, painted, is_dense))
        (chosen,) = sampling.natural([crop], max(_SAMPLES >> halvings, 20), rng)
        if tile not in self._anywhere or self._anywhere[tile][0] != halvings:
            count = max(UNLABELLED_SAMPLES >> halvings, FOLDS)
            (indices,) = sampling.draw([crop.valid], count, np.random.default_rng(self._seed))
            self._anywhere[tile] = halvings, indices, prepared.sampler(indices)
        _, indices, anywhere = self._anywhere[tile]
        marks = np.empty(0, np.intp) if is_dense else np.flatnonzero(painted)
        return _Lesson(
            stamp,
            is_dense,
            marks,
            painted.ravel()[marks],
            prepared.sampler(chosen),
            crop.labels.ravel()[chosen] == STRUCTURE,
            places_of([crop], [chosen]),
            anywhere,
            painted.ravel()[indices],
        )

    def _fit(
        self, lessons: dict[Tile, _Lesson], targets: np.ndarray, progress: Report
    ) -> tuple[dict[int, Mlp], float]:
        rng = np.random.default_rng(self._seed)
        samples = np.vstack([lesson.features for lesson in lessons.values()]), targets
        dense = [lesson for lesson in lessons.values() if lesson.is_dense]
        network = self._preset.scribble_network
        if dense:
            network = replace(self._preset.network, steps=_DENSE_STEPS)
        if self._fits:
            network = replace(network, steps=round(_WARM_SHARE * network.steps))
        if dense:
            chunks = augmented(samples, np.arange(len(targets)), None, rng)
            start = self._fits.get(FOLDS)
            fit = fit_mlp(chunks, **vars(network), rng=rng, start=start, progress=progress)
            curves = [Curve.of(logistic(fit.scores(d.anywhere)), d.labels_anywhere) for d in dense]
            return {FOLDS: fit}, Curve.pooled(curves).best().threshold
        folds = np.concatenate([self._folds_of(*item) for item in lessons.items()])
        unlabelled = np.vstack([lesson.anywhere for lesson in lessons.values()])
        extractor = self.cache.extractor
        return fit_folds(extractor, samples, folds, unlabelled, network, self._fits, rng, progress)

    def _folds_of(self, tile: Tile, lesson: _Lesson) -> np.ndarray:
        """A place keeps its fold, or a fit that goes on would be tested on what it once saw."""
        places, inverse = np.unique(lesson.places, return_inverse=True)
        has_structure = np.isin(places, lesson.places[lesson.targets])
        for place, kind in zip(places.tolist(), has_structure.tolist(), strict=True):
            if (tile, place) not in self._folds:
                self._folds[tile, place] = next(self._turns[kind])
        return np.array([self._folds[tile, place] for place in places.tolist()], int)[inverse]


def _in_view(tile: Tile, view: View) -> Window | None:
    position = tile.volume.position
    if any(not view[a].start <= step < view[a].stop for a, step in position.items() if a in view):
        return None
    window = []
    for axis, own in zip("ZYX", tile.window, strict=True):
        shown = own if axis in position else view.get(axis, own)
        window.append(slice(max(own.start, shown.start), min(own.stop, shown.stop)))
    return tuple(window) if all(part.start < part.stop for part in window) else None


def _distance(tile: Tile, view: View) -> int:
    return sum(
        abs(own.start + own.stop - view[axis].start - view[axis].stop)
        for axis, own in zip("YX", tile.window[1:], strict=True)
        if axis in view
    )
