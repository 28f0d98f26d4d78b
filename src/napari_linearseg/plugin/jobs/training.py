"""The jobs that learn filters, train, and find where to label next."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from ...core.filters.bank import Bank
from ...core.progress import OnProgress, counted
from ..layers.examples import alike, channel_in, learn_from
from ..layers.view import look_at
from ..state.entries import Kind, layers_of
from ..state.runner import Job
from ..state.session import Session
from ..state.showing import Showing
from .segmenting import show_model

if TYPE_CHECKING:
    from ...core.interactive.suggestions import Spot
    from ...core.model.model import Model


def learn(session: Session) -> Job[Bank]:
    entries, preset, channel = session.data.training, session.preset, session.channel
    readers, origin = (
        [entry.reader(classes=session.classes) for entry in entries],
        session.bank_origin(),
    )

    def receive(bank: Bank) -> None:
        session.set_bank(bank, origin)
        session.say(f"Learned {bank.count} filters.")

    work = partial(learn_from, readers, preset, channel)
    return Job("Learning filters", work, receive, layers_of(entries))


def train(session: Session) -> Job[Model]:
    entries, preset, channel = session.data.training, session.preset, session.channel
    readers, origin = (
        [entry.reader(classes=session.classes) for entry in entries],
        session.bank_origin(),
    )
    bank = session.usable_bank if preset.has_bank else None
    labelled = frozenset(entry.image.unique_id for entry in entries if entry.has_labels)
    classes = session.classes
    earlier = session.model if preset.deep and session.goes_on else None

    def work(report: OnProgress) -> Iterator[Model]:
        from ...core.training.training import train_model

        examples = alike([read() for read in readers])
        yield train_model(
            examples,
            preset,
            bank=bank,
            earlier=earlier,
            classes=classes,
            channel=channel_in(examples[0], channel),
            progress=report,
        )

    def receive(model: Model) -> None:
        if bank is None and preset.has_bank:
            session.set_bank(model.bank, origin)
        session.set_model(model, labelled)
        show_model(session, f"Trained on {counted(len(labelled), 'image')}.")

    return Job("Training", work, receive, layers_of(entries))


def suggest(session: Session) -> Job[Spot]:
    model, channel = session.current_model, session.channel
    entries = [entry for entry in session.data.training if entry.likely_kind() is not Kind.TRUTH]
    readers = [entry.reader(model.layout.axes, classes=session.classes) for entry in entries]
    seen = [list(session.suggested.get(entry.image.unique_id, ())) for entry in entries]

    def work(report: OnProgress) -> Iterator[Spot]:
        from ...core.interactive.suggestions import next_spot

        yield next_spot(model, [read() for read in readers], channel, seen, report)

    def receive(spot: Spot) -> None:
        entry = entries[spot.example]
        session.suggested.setdefault(entry.image.unique_id, []).append(spot.position)
        if len(session.data.entries) > 1:
            Showing.of(session).bring_forward(entry)
        session.viewer.dims.ndisplay = 2  # for painting
        look_at(session.viewer, entry.image, spot.axes, spot.position)
        session.say(f"The model is unsure in the middle of this view of {entry.image.name}.")

    return Job("Looking for a place to label", work, receive, layers_of(entries))
