"""The job that segments a folder of files, without opening them in the viewer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.progress import Progress, Report
from ..time_left import TimeLeft
from .runner import UNDER_ADVANCED, Job, in_dock_words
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
    spacing: tuple[float, ...] | None
    # None where nothing is to be measured.
    clean_up: dict[str, float] | None
    with_centrelines: bool


@dataclass(frozen=True)
class _Ending:
    summary: str
    problems: list[str]


def segment_folder(
    session: Session, request: Request, show: Callable[[list[Row]], None]
) -> Job[list[Outcome] | _Ending]:
    """`show` gets a row for each file that has ended: name, status, flag and problem."""
    from .. import batch
    from ..io.dataset import find_sources

    model, outcomes = session.model, list["Outcome"]()
    assert model is not None

    def work(report: Report) -> Iterator[list[Outcome] | _Ending]:
        mask = "auto" if request.finds_field else None
        sources = find_sources(
            request.images, axes=request.axes or None, spacing=request.spacing, mask=mask
        )
        count, time_left, ended = len(sources), TimeLeft(), list["Outcome"]()
        sent = 0

        def relay(step: Progress) -> None:
            task = f"Segmenting: {len(ended)} of {count} files done{time_left.phrase(step)}"
            report(replace(step, task=task))

        run = batch.segment_files(
            model,
            sources,
            request.results,
            with_probability=request.with_probability
            or bool((request.clean_up or {}).get("bridge")),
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
        problems = [outcome.problem for outcome in ended if outcome.problem]
        said = [f"Segmented {count - len(problems)} of {count} into {request.results.name}."]
        said += batch.describe(ended)
        if request.clean_up is not None:
            from ..core.measuring.cleaning import CleanUp
            from ..measurements import SUMMARY, measure_into

            masks = batch.masks_of(model, ended, request.results)
            formats = dict.fromkeys(("swc", "geojson"), request.with_centrelines)
            clean_up = CleanUp(**request.clean_up)
            failed = measure_into(request.results, masks, clean_up, report, **formats)
            if len(masks) > len(failed):
                said.append(f"Measured {len(masks) - len(failed)} into {SUMMARY}.")
            problems += failed
        yield _Ending(" ".join(said), [in_dock_words(p, UNDER_ADVANCED) for p in problems])

    def receive(news: list[Outcome] | _Ending) -> None:
        if isinstance(news, _Ending):
            session.conclude(news.summary, news.problems)
        else:
            outcomes.extend(news)
            show(list(map(_row, outcomes)))

    return Job("Segmenting", work, receive)


def _row(outcome: Outcome) -> Row:
    problem = in_dock_words(outcome.problem or "", UNDER_ADVANCED)
    return outcome.source.name, outcome.status.value, "unlike" * outcome.is_unlike, problem
