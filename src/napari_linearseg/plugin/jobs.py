"""The work behind the main buttons.

Each function notes what it needs of the session on the GUI thread, and returns a `Job`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import Cancelled, LinearsegError, require
from ..core.progress import Progress, Report
from ..options import has_bank
from ..scratch import blank, blocks
from .entries import Entry, Kind
from .examples import alike, channel_in, learn_from
from .large_labels import curve_of, labels_to_score
from .results import Result
from .runner import Job, explain, list_problems
from .session import Session
from .view import look_at

if TYPE_CHECKING:
    from ..core.filters.bank import Bank
    from ..core.model import Model
    from ..core.suggestions import Spot

Cut = tuple[Result, dict[str, Any]]


def learn(session: Session) -> Job[Bank]:
    entries, preset, channel = session.data.training, session.preset, session.channel
    readers, origin = [entry.reader() for entry in entries], session.bank_origin()

    def receive(bank: Bank) -> None:
        session.set_bank(bank, origin)
        session.say(f"Learned {bank.count} filters.")

    work = partial(learn_from, readers, preset, channel)
    return Job("Learning filters", work, receive, _layers(entries))


def train(session: Session) -> Job[Model]:
    entries, preset, channel = session.data.training, session.preset, session.channel
    readers, origin = [entry.reader() for entry in entries], session.bank_origin()
    bank = session.usable_bank if has_bank(preset) else None
    labelled = frozenset(entry.image.unique_id for entry in entries if entry.has_labels)
    # Someone who watched the live result expects to see the final one in its place.
    was_live = session.is_live

    def work(report: Report) -> Iterator[Model]:
        from ..core.training import train_model

        examples = alike([read() for read in readers])
        yield train_model(
            examples, preset, bank=bank, channel=channel_in(examples[0], channel), progress=report
        )

    def receive(model: Model) -> None:
        if bank is None and model.bank is not None:
            session.set_bank(model.bank, origin)
        session.set_model(model, labelled)
        session.say(f"Trained on {_images(len(labelled))}.")
        if was_live and session.data.current is not None:
            session.run_next(segment)

    return Job("Training", work, receive, _layers(entries))


def segment(session: Session) -> Job[Cut]:
    entry = session.data.current
    assert entry is not None
    predict, threshold = _predictor(session, entry), _model(session).threshold

    def work(report: Report) -> Iterator[Cut]:
        yield predict(report)

    def receive(cut: Cut) -> Iterator[None]:
        yield from session.result_layers.add_gradually(*cut)
        session.add_result(*cut, threshold)
        session.say(f"Segmented {entry.image.name}.")

    return Job("Segmenting", work, receive, entry.layers)


def evaluate(session: Session) -> Job[Cut]:
    entries, threshold = session.data.labelled, _model(session).threshold
    predictors = [_predictor(session, entry, scored=True) for entry in entries]
    finished: list[Result] = []

    def work(report: Report) -> Iterator[Cut]:
        for index, predict in enumerate(predictors):
            yield predict(_share(report, "Evaluating", index, len(predictors)))

    def receive(cut: Cut) -> Iterator[None]:
        yield from session.result_layers.add_gradually(*cut)
        if not finished:
            # Scores against labels that have since been taken away must not be pooled.
            for image, result in session.results.items():
                session.results[image] = replace(result, labels=None, curve=None)
        finished.append(cut[0])
        session.add_result(*cut, threshold)
        session.say(f"Evaluated {_images(len(finished))}.")

    return Job("Evaluating", work, receive, _layers(entries))


def segment_all(session: Session) -> Job[Cut | str]:
    """Every open image. One that fails is named, and the rest go on."""
    threshold = _model(session).threshold
    predictors, problems, finished = [], [], []
    for entry in session.data.entries:
        try:
            predictors.append((entry.image.name, _predictor(session, entry)))
        except LinearsegError as error:
            problems.append(str(error))
    require(predictors, list_problems(problems))

    def work(report: Report) -> Iterator[Cut | str]:
        for index, (name, predict) in enumerate(predictors):
            try:
                yield predict(_share(report, "Segmenting", index, len(predictors)))
            except Cancelled:
                raise
            except Exception as error:
                cause = explain(error)
                yield cause if name in cause else f"{name}: {cause}"

    def receive(outcome: Cut | str) -> Iterator[None]:
        if isinstance(outcome, str):
            problems.append(outcome)
        elif outcome[0].image in session.viewer.layers:
            yield from session.result_layers.add_gradually(*outcome)
            finished.append(outcome[0])
            session.add_result(*outcome, threshold)
        session.conclude(f"Segmented {_images(len(finished))}.", problems)

    return Job("Segmenting", work, receive)


def suggest(session: Session) -> Job[Spot]:
    model, channel = _model(session), session.channel
    entries = [entry for entry in session.data.training if entry.likely_kind() is not Kind.TRUTH]
    readers = [entry.reader(model.layout.axes) for entry in entries]
    seen = [list(session.suggested.get(entry.image.unique_id, ())) for entry in entries]

    def work(report: Report) -> Iterator[Spot]:
        from ..core.suggestions import next_spot

        yield next_spot(model, [read() for read in readers], channel, seen, report)

    def receive(spot: Spot) -> None:
        entry = entries[spot.example]
        session.suggested.setdefault(entry.image.unique_id, []).append(spot.position)
        if len(session.data.entries) > 1:
            session.bring_forward(entry)
        session.viewer.dims.ndisplay = 2  # for painting
        look_at(session.viewer, entry.image, spot.axes, spot.position)
        session.say(f"The model is unsure in the middle of this view of {entry.image.name}.")

    return Job("Looking for a place to label", work, receive, _layers(entries))


def _predictor(session: Session, entry: Entry, scored: bool = False) -> Callable[[Report], Cut]:
    model, layer = _model(session), entry.image
    chosen = session.channel if len(model.layout.channels) == 1 else None
    read = entry.reader(model.layout.axes, with_labels=scored)
    earlier = None if scored else session.results.get(layer)

    def predict(report: Report) -> Cut:
        example = read()
        image, channel = model.layout.settle(example.image), channel_in(example, chosen)
        labels = labels_to_score(example, model.layout, channel, report) if scored else None
        probability = model.probability(
            image,
            mask=example.mask,
            channel=channel,
            progress=report,
            out=blank(image.grid_shape, np.float32),
        )
        curve = None if labels is None else curve_of(probability, labels)
        result = Result(layer, image.axes, probability, labels, curve, example.truth is not None)
        if earlier is not None and _are_equal(earlier.probability, probability):
            result = earlier  # the same answer keeps its scores
        return result, result.cut(model.threshold)

    return predict


def _are_equal(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and all(np.array_equal(a[i], b[i]) for i in blocks(a.shape))


def _share(report: Report, task: str, index: int, count: int) -> Report:
    """Reports the work on one image as its share of the work on `count`."""
    task = f"{task} image {index + 1} of {count}"
    report(Progress(task, 100 * index, 100 * count))
    return lambda step: report(
        Progress(task, 100 * index + 100 * step.done // max(step.total, 1), 100 * count)
    )


def _model(session: Session) -> Model:
    assert session.model is not None
    return session.model


def _layers(entries: Sequence[Entry]) -> list[Any]:
    return [layer for entry in entries for layer in entry.layers]


def _images(count: int) -> str:
    return f"{count} image{'s' * (count != 1)}"
