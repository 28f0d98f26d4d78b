"""The work of Live update for one state of the labels, which runs on a thread."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.data.labels import Example
from ...core.data.volume import Volume
from ...core.filters.bank import Bank
from ...core.interactive.changes import AreaChange, labels_stamp
from ...core.model.model import Model
from ...core.model.prediction import predict
from ...core.model.segmenting import Tile
from ...core.model.starter import starter_model
from ...core.presets import Preset
from ...core.progress import OnProgress
from ...io.scratch import sparse
from ..jobs.segmenting import OpenPolarity
from ..layers.examples import alike, channel_in
from ..layers.results import Maps, Result
from ..layers.view import view_of
from ..state.models import as_seen
from ..state.session import Session
from .canvas import LiveCanvas

if TYPE_CHECKING:
    from ...core.interactive.retraining import LiveTrainer


@dataclass(eq=False)
class Memory:
    """What is kept while the images, fields of view, preset and filters stay the same."""

    trainer: LiveTrainer | None = None


@dataclass(frozen=True, eq=False)
class Answer:
    """The `model` for the labels, with the `maps` of one `part` or of the whole `result`.

    It has neither if the mask in sight is that model's already.
    """

    model: Model
    maps: Maps | None = None
    part: tuple[Volume, Tile] | None = None
    result: Result | None = None


class Answering:
    """Notes the session on the GUI thread. Its generators then run on another, in this order.

    `labelled` has the ids of the images that the model learns from.
    """

    def __init__(
        self,
        session: Session,
        canvas: LiveCanvas,
        memory: Memory,
        preset: Preset,
        bank: Bank | None,
    ) -> None:
        entry, training = canvas.entry, session.data.training
        self._memory = memory
        self._preset = preset
        self._bank = bank
        self._layer = entry.image
        self._key = entry.image.unique_id
        self._classes = session.settings.classes
        self._channel = session.settings.channel
        self._starter = session.models.starter or starter_model()
        self._decide = cache(OpenPolarity.of(session).decider(self._starter))
        self._before = session.models.current
        self._with_uncertainty = session.results.shows_uncertainty
        self._view = view_of(session.viewer, entry.image, canvas.grid.axes)
        self._shown = canvas.shows if entry.image in session.results.by_image else None
        self._readers = {e.image.unique_id: e.reader(classes=self._classes) for e in training}
        self._read_shown = entry.reader(with_labels=False)
        self._read_strokes = entry.strokes_reader(classes=self._classes)
        self._others: dict[Any, Example] = {}
        self._after: Model | None = None
        self.labelled = frozenset(e.image.unique_id for e in training if e.has_labels)
        self.is_whole = True

    @property
    def affects_others(self) -> bool:
        """Whether `answers` has found a new model, and there are other images to try it on."""
        before, after = self._before, self._after
        return bool(self._others and before and after and before.stages is not after.stages)

    def answers(self, report: OnProgress) -> Iterator[Answer]:
        """Fit the model, and segment the image in sight with it."""
        from ...core.interactive.retraining import LiveTrainer, is_covered

        examples = {key: read() for key, read in self._readers.items()}
        keys = {example: key for key, example in examples.items()}
        used = {keys[example]: example for example in alike([*examples.values()])}
        channel = channel_in(next(iter(used.values())), self._channel)
        trainer = self._memory.trainer
        if trainer is None or trainer.channel != channel:
            trainer = LiveTrainer(self._bank, self._preset, channel, classes=self._classes)
            self._memory.trainer = trainer
        fitted = trainer.fit(used, report, self._decide())
        # The polarity is that of the images which are open, and no part of the session's starter.
        fitted = self._starter if fitted.is_starter else fitted
        self._after = model = as_seen(fitted, self._before, self._starter)
        self._others = {key: example for key, example in used.items() if key != self._key}
        example = examples.get(self._key) or self._read_shown()
        self.is_whole = is_covered(example)
        if self._shown is not None and self._shown.stages is model.stages:
            yield Answer(model)
        else:
            yield from self._segment(trainer, model, example, report)

    def others(self, report: OnProgress) -> Iterator[AreaChange]:
        """Find how much more or less line the new model marks in the other images."""
        assert self._memory.trainer and self._before and self._after
        before, after = self._decided(self._before), self._decided(self._after)
        change = self._memory.trainer.area_change(before, after, self._others, report)
        if change.images:
            yield change

    def _decided(self, model: Model) -> Model:
        """Give a starter the polarity of the open images."""
        return replace(model, survey=self._decide().survey) if model.is_starter else model

    def _segment(
        self, trainer: LiveTrainer, model: Model, example: Example, report: OnProgress
    ) -> Iterator[Answer]:
        from ...core.interactive.retraining import is_quick, predict_tile

        strokes, channel = self._read_strokes(model), channel_in(example, trainer.channel)
        probability = sparse(example.image.grid_shape, np.float32)
        valid = sparse(example.image.grid_shape, bool)
        decided = self._decided(model)
        for volume, tile in trainer.tiles(decided, self._key, example, self._view, report):
            if self.is_whole:
                volume.put(probability, tile.window, tile.probability)
                volume.put(valid, tile.window, tile.valid)
            if not is_quick(example):
                part = predict_tile(model, volume, tile, channel, strokes)
                maps = Result(self._layer, model, part).maps(self._with_uncertainty)
                yield Answer(model, maps, part=(volume, tile))
        if self.is_whole:
            whole = trainer.probabilities(decided, self._key, example, probability, valid)
            prediction = predict(
                model, whole, channel, strokes=strokes, progress=report, cache=trainer.cache
            )
            stamp = labels_stamp(strokes)
            result = Result(self._layer, model, prediction, channel=channel, strokes_stamp=stamp)
            yield Answer(model, result.maps(self._with_uncertainty), result=result)
