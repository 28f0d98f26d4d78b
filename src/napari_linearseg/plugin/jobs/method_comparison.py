"""The latest comparison of methods, and the jobs that make it and export it."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...core.presets import PRESETS
from ...core.progress import OnProgress
from ...io.sources import Source
from ...workflows.comparison.method_scores import MethodScores, save_comparison
from ...workflows.comparison.methods import SHARED_OPTIONS, choose_methods
from ..layers.examples import alike, channel_in
from ..state.entries import Role, layers_of
from ..state.runner import Job
from ..state.session import Controller, Session
from .kinds import saving_job


class MethodComparison(Controller):
    """The `outcomes` of the last comparison, and the names of the images `held_out` from it.

    It leaves the session's filters, model and results alone.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.outcomes: tuple[MethodScores, ...] = ()
        self.held_out: list[str] = []

    @property
    def changed_options(self) -> dict[str, Any]:
        """The settings under Advanced that differ from the preset's, and so go to every method."""
        settings = self.session.settings
        preset = PRESETS[settings.preset_name]
        values = {option: option.value_in(settings.preset) for option in SHARED_OPTIONS}
        return {o.name: value for o, value in values.items() if value != o.value_in(preset)}

    def compare(
        self, session: Session, names: Sequence[str]
    ) -> Job[tuple[list[str], MethodScores]]:
        """The job that trains the methods of these `names`, and scores them on held-out labels."""
        presets, channel = choose_methods(names, **self.changed_options), session.settings.channel
        training = session.data.training
        aside = [entry for entry in session.data.labelled if entry.role is Role.HELD_OUT]
        training_readers = [entry.reader(classes=session.settings.classes) for entry in training]
        held_out_readers = [entry.reader(classes=session.settings.classes) for entry in aside]
        outcomes: list[MethodScores] = []

        def work(report: OnProgress) -> Iterator[tuple[list[str], MethodScores]]:
            from ...workflows.comparison.comparison import Comparison
            from ...workflows.comparison.split import split_sources

            examples = alike([read() for read in training_readers])
            held_out = [Source.of(read()) for read in held_out_readers]
            chosen = channel_in(examples[0], channel)
            split = split_sources([Source.of(one) for one in examples], held_out, channel=chosen)
            comparison = Comparison(split, channel=chosen)
            names_held_out = [source.name for source in split.held_out]
            for name, preset in presets.items():
                yield names_held_out, comparison.run(name, preset, report)

        def receive(news: tuple[list[str], MethodScores]) -> None:
            outcomes.append(news[1])
            self.held_out, self.outcomes = news[0], tuple(outcomes)
            self.changed.emit()
            problems = [f"{o.method}: {o.problem}" for o in outcomes if o.problem]
            done = f"Compared {len(outcomes) - len(problems)} of {len(presets)} methods."
            session.status.conclude(done, problems)

        return Job("Comparing methods", work, receive, layers_of([*training, *aside]))

    def export(self, session: Session, path: Path) -> Job[object]:
        """The job that saves the outcomes in the CSV `path`, and their ROC curves beside it."""
        save = partial(save_comparison, path, path.with_name(f"{path.stem}_roc.png"), self.outcomes)
        done = f"Saved {path.name}, and the plot beside it."
        return saving_job(session, "Exporting the comparison", save, done)
