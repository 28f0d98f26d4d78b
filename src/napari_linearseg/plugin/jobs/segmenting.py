"""The jobs that segment and score the open images."""

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.data.arrays import blocks, is_large
from ...core.data.labels import Example
from ...core.errors import LinearsegError
from ...core.interactive.changes import labels_stamp
from ...core.metrics.curves import scored_labels
from ...core.model.model import Model
from ...core.model.polarity import Say, Vote, vote_among
from ...core.model.prediction import predict
from ...core.model.starter import adjusted, starter_model
from ...core.progress import OnProgress, counted, silent
from ...io.scratch import blank
from ...workflows.evaluation.scored import ScoredPrediction
from ...workflows.faults import attempts
from ...workflows.polarity import for_study
from ..actions.showing import Showing
from ..layers.conversion import pixels_of
from ..layers.examples import channel_in
from ..layers.results import Maps, Result
from ..layers.view import look_at_all
from ..state.entries import Entry, layers_of
from ..state.models import as_seen
from ..state.runner import Job
from ..state.session import Controller, MakeJob, Session
from .kinds import each_job, one_job

Segmented = tuple[Result, Maps]


class OpenPolarity(Controller):
    """The polarity that the starter found for the open images. One job at a time may use it.

    It holds for a channel while an image that was sure of it is still open.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        # Both are by an image layer's id and the channel.
        self._votes: dict[Hashable, Vote] = {}
        self._signs: dict[Hashable, int] = {}

    def known(self, entries: Sequence[Entry], channel: int | None) -> str | None:
        """Whether the lines are "bright" or "dark", if one of these images was sure of it."""
        signs = (self._signs.get((entry.image.unique_id, channel)) for entry in entries)
        return {1: "bright", -1: "dark"}.get(next(filter(None, signs), 0))

    def decider(self, model: Model) -> Callable[..., Model]:
        """Note the open images now. The function returned gives `model` their polarity.

        It may be told the id of the layer to segment, whose vote then need not be taken again.
        """
        if not model.survey.finds_polarity:
            return lambda _=None: model
        data, channel = self.session.data, self.session.settings.channel
        readers: dict[Hashable, Callable[[], Example]] = {}
        for entry in sorted(data.entries, key=lambda entry: entry is not data.current):
            with suppress(LinearsegError):  # That is told when the image's own turn comes.
                read = entry.reader(model.layout.axes, with_labels=False)
                readers[entry.image.unique_id, channel] = read

        def vote_of(key: Hashable) -> Vote:
            if key not in self._votes:
                example = model.prepared(readers[key]())
                self._votes[key] = model.vote(example, channel_in(example, channel))
            return self._votes[key]

        def shared_sign() -> int:
            if sign := next((self._signs[key] for key in readers if key in self._signs), 0):
                return sign
            vote = vote_among(partial(vote_of, key) for key in readers)
            if vote.say is Say.SURE:
                self._signs |= {key: vote.sign for key in readers if self._votes.get(key) == vote}
            return vote.sign

        def decide(layer_id: Hashable = None) -> Model:
            decided = for_study(model, sign := shared_sign())
            if (own := self._votes.get((layer_id, channel))) and own.sign == sign:
                return replace(decided, survey=replace(decided.survey, finds_polarity=False))
            return decided

        return decide


def segment(session: Session, done: str = "") -> Job[Segmented]:
    """The job that segments the current image, and then says `done` or the image's name."""
    entry = session.data.current
    assert entry is not None
    run = _predictor(session, entry, OpenPolarity.of(session).decider(session.models.required))

    def receive(segmented: Segmented) -> Iterator[None]:
        yield from session.results.add(*segmented)
        session.status.say(done or f"Segmented {entry.image.name}.")

    return Job("Segmenting", lambda report: iter([run(report)]), receive, entry.layers)


def lacks_result(session: Session) -> bool:
    """Whether the image in sight should be segmented unasked. A huge one would take too long."""
    entry, models = session.data.current, session.models
    if entry is None or models.current is None or models.is_live:
        return False
    is_huge = is_large(pixels_of(entry.image).shape)
    return not is_huge and entry.image not in session.results.by_image


def show_model(session: Session, done: str) -> None:
    """At the end of a job that brought a new model: say `done`, and show what the model finds."""
    session.status.say(done)
    if lacks_result(session):
        session.runner.run_next(partial(segment, done=done))


def turn_to(session: Session, entry: Entry, run: Callable[[MakeJob], None]) -> None:
    """Show the image of `entry`, and `run` the job that segments it if it has no result."""
    Showing.of(session).bring_forward(entry)
    look_at_all(session.viewer, entry.image)
    if lacks_result(session):
        run(segment)


def find_lines(session: Session, **controls: Any) -> Job[Model]:
    """The job that takes up the starter, with these `controls`, and segments the current image."""
    models = session.models
    current, starter = models.current, models.starter
    # A control changes what Live update builds on, and leaves it on.
    is_live = models.is_live and bool(controls)

    def load() -> Model:
        return adjusted(starter or starter_model(), **controls)

    def receive(model: Model) -> None:
        if is_live and models.is_live:
            models.set_starter(model)
        else:
            models.set_model(
                as_seen(model, current if current and current.is_starter else None, None)
            )
            session.runner.run_next(segment)

    return one_job("Finding lines", load, receive)


def evaluate(session: Session) -> Job[Any]:
    """The job that segments and scores every image that has labels."""
    return _for_each(session, session.data.labelled, "Evaluating", "Evaluated", is_scored=True)


def segment_all(session: Session) -> Job[Any]:
    """The job that segments every open image. All of them keep their result layers."""
    session.results.pinned |= {entry.image.unique_id for entry in session.data.entries}
    return _for_each(session, session.data.entries, "Segmenting", "Segmented", is_scored=False)


def _for_each(
    session: Session, entries: Sequence[Entry], task: str, done: str, *, is_scored: bool
) -> Job[Any]:
    finished = 0
    problems: list[str] = []
    decide = OpenPolarity.of(session).decider(session.models.required)

    def prepare(entry: Entry, _: OnProgress) -> tuple[str, Callable[[OnProgress], Segmented]]:
        return entry.image.name, _predictor(session, entry, decide, is_scored)

    def receive(segmented: Segmented) -> Iterator[None]:
        nonlocal finished
        if segmented[0].image in session.viewer.layers:
            if is_scored and not finished:
                session.results.forget_scores()
            finished += 1
            yield from session.results.add(*segmented)
            session.status.say(f"{done} {counted(finished, 'image')}.")

    named = [(entry.image.name, entry) for entry in entries]
    ready = list(attempts(named, prepare, task, silent, problems))
    layers = layers_of(entries) if is_scored else ()
    return each_job(session, task, ready, operator.call, receive, layers, problems)


def _predictor(
    session: Session, entry: Entry, decide: Callable[..., Model], is_scored: bool = False
) -> Callable[[OnProgress], Segmented]:
    """Notes the model and the layers now; the function returned segments on any thread."""
    model, layer, classes = session.models.required, entry.image, session.settings.classes
    chosen = session.settings.channel if len(model.layout.channels) == 1 else None
    read = entry.reader(model.layout.axes, with_labels=is_scored, classes=classes)
    read_strokes = entry.strokes_reader(model.layout.axes, classes=classes)
    has_models_classes = [one.name for one in classes] == [one.name for one in model.classes]
    earlier = None if is_scored else session.results.by_image.get(layer)

    def run(report: OnProgress) -> Segmented:
        example = model.prepared(read())
        channel = channel_in(example, chosen)
        labels = scored_labels(example, model.layout, channel, report, blank) if is_scored else None
        strokes = read_strokes(model)
        decided = decide(layer.unique_id)
        make = partial(predict, decided, channel=channel, progress=report, zeros=blank)
        prediction = make(example, strokes=strokes)
        stamp = labels_stamp(strokes)
        result = Result(layer, model, prediction, channel=channel, strokes_stamp=stamp)
        if labels is not None:
            # A mask that obeys strokes would score perfectly against them.
            unaided = prediction if strokes is None else make(prediction.probabilities)
            true_classes = example.classes_on_grid() if has_models_classes else None
            scored = ScoredPrediction.of(model, unaided, labels, true_classes)
            result = replace(result, scored=scored, is_dense=example.truth is not None)
        elif earlier and _are_equal(earlier.prediction.probability, prediction.probability):
            result = earlier.remade(model, strokes, report)  # which keeps its scores
        return result, result.maps()

    return run


def _are_equal(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and all(map(np.array_equal, blocks(a), blocks(b)))
