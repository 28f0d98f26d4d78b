"""The latest comparison of methods, and the jobs that make it and export it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import require
from ..core.labels import Example
from ..core.presets import PRESETS
from ..core.progress import Report
from ..methods import SHARED_OPTIONS, choose_methods
from ..outcomes import Outcome, save_outcomes
from .companion import Companion
from .entries import Role
from .examples import alike, channel_in
from .runner import Job
from .session import Session

if TYPE_CHECKING:
    from ..io.dataset import Source


class MethodComparison(Companion):
    """It leaves the session's filters, model and results alone."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.outcomes: tuple[Outcome, ...] = ()
        self.held_out: list[str] = []

    @property
    def changed_options(self) -> dict[str, Any]:
        """The settings under Advanced that differ from the preset's, and so go to every method."""
        ours, preset = self.session.preset, PRESETS[self.session.preset_name]
        values = {option: option.value_in(ours) for option in SHARED_OPTIONS}
        return {o.name: value for o, value in values.items() if value != o.value_in(preset)}

    def compare(self, session: Session, names: Sequence[str]) -> Job[tuple[list[str], Outcome]]:
        presets, channel = choose_methods(names, **self.changed_options), session.channel
        training = session.data.training
        aside = [entry for entry in session.data.labelled if entry.role is Role.HELD_OUT]
        require(training, "Every image is held out. Set one to be trained on.")
        readers = [[entry.reader() for entry in entries] for entries in (training, aside)]
        outcomes: list[Outcome] = []

        def work(report: Report) -> Iterator[tuple[list[str], Outcome]]:
            from ..comparison import Contest
            from ..split import split_sources

            examples, held_out = ([read() for read in group] for group in readers)
            examples = alike(examples)
            chosen = channel_in(examples[0], channel)
            split = split_sources(_sources(examples), _sources(held_out), channel=chosen)
            contest = Contest(split, channel=chosen)
            for name, preset in presets.items():
                yield [source.name for source in split.held_out], contest.run(name, preset, report)

        def receive(news: tuple[list[str], Outcome]) -> None:
            outcomes.append(news[1])
            self.held_out, self.outcomes = news[0], tuple(outcomes)
            problems = [f"{o.method}: {o.problem}" for o in outcomes if o.problem]
            done = f"Compared {len(outcomes) - len(problems)} of {len(presets)} methods."
            session.conclude(done, problems)

        layers = [layer for entry in (*training, *aside) for layer in entry.layers]
        return Job("Comparing methods", work, receive, layers)

    def export(self, session: Session, path: Path) -> Job[str]:
        outcomes = self.outcomes

        def work(_: Report) -> Iterator[str]:
            save_outcomes(path, path.with_name(f"{path.stem}_roc.png"), outcomes)
            yield f"Saved {path.name}, and the plot beside it."

        return Job("Exporting the comparison", work, session.say)


def _sources(examples: Sequence[Example]) -> list[Source]:
    from ..io.dataset import Source

    def drawings(example: Example) -> dict[str, Any]:
        kinds = {"truth": example.truth, "scribbles": example.scribbles, "mask": example.mask}
        return {kind: drawing for kind, drawing in kinds.items() if drawing is not None}

    return [Source(example.image.name, example.image, drawings(example)) for example in examples]
