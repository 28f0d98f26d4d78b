"""The job that segments a folder of files, without opening them in the viewer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.progress import Progress, Report
from ..time_left import TimeLeft
from .runner import COMMAND_LINE_HINT, Job, list_problems
from .session import Session

if TYPE_CHECKING:
    from ..batch import Outcome

Row = tuple[str, ...]


@dataclass(frozen=True)
class Request:
    images: Path
    results: Path
    finds_field: bool
    with_probability: bool
    channel: int | None
    axes: str


def segment_folder(
    session: Session, request: Request, show: Callable[[list[Row]], None]
) -> Job[list[Outcome]]:
    """`show` gets a row for each file that has ended: name, status, flag and problem."""
    from .. import batch
    from ..io.dataset import find_sources

    model, outcomes, count = session.model, list["Outcome"](), 0
    assert model is not None

    def work(report: Report) -> Iterator[list[Outcome]]:
        nonlocal count
        mask = "auto" if request.finds_field else None
        sources = find_sources(request.images, axes=request.axes or None, mask=mask)
        count, time_left, ended = len(sources), TimeLeft(), list["Outcome"]()
        sent = 0

        def relay(step: Progress) -> None:
            task = f"Segmenting: {len(ended)} of {count} files done{time_left.phrase(step)}"
            report(replace(step, task=task))

        run = batch.segment_files(
            model,
            sources,
            request.results,
            with_probability=request.with_probability,
            channel=request.channel,
            progress=relay,
        )
        with closing(run):
            for outcome in run:
                ended.append(outcome)
                # The window takes one result a turn, and files are skipped far faster than that.
                if outcome.status is not batch.Status.SKIPPED or len(ended) == count:
                    yield ended[sent:]
                    sent = len(ended)

    def receive(news: list[Outcome]) -> None:
        outcomes.extend(news)
        show(list(map(_row, outcomes)))
        if len(outcomes) == count:
            problems = [_problem(outcome) for outcome in outcomes if outcome.problem]
            done = f"Segmented {count - len(problems)} of {count} into {request.results.name}."
            summary = " ".join([done, *batch.describe(outcomes)])
            session.say(f"{summary}\n{list_problems(problems)}".strip(), is_problem=bool(problems))

    return Job("Segmenting", work, receive)


def _row(outcome: Outcome) -> Row:
    flag = "unlike" * outcome.is_unlike
    return outcome.source.name, outcome.status.value, flag, _problem(outcome)


def _problem(outcome: Outcome) -> str:
    return COMMAND_LINE_HINT.sub("under Advanced", outcome.problem or "")
