"""The job that segments a folder of files, without opening them in the viewer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.progress import OnProgress
from ...io.names import EDITS_NOTE
from ..layers.conversion import SCENE, file_of
from ..state.runner import UNDER_ADVANCED, Job, in_dock_words
from ..state.session import Session

if TYPE_CHECKING:
    from ...workflows.batch.batch import Batch, FileResult

Row = tuple[str, ...]


def edits_by_file(session: Session) -> dict[tuple[Path, int | None], str]:
    """Those of the open images, by their file and scene."""
    return {
        (file.resolve(), layer.metadata.get(SCENE)): layer.metadata[EDITS_NOTE]
        for layer in (entry.image for entry in session.data.entries)
        if EDITS_NOTE in layer.metadata and (file := file_of(layer))
    }


def segment_folder(
    session: Session, make_batch: Callable[[], Batch], show: Callable[[list[Row]], None]
) -> Job[list[Row] | Batch]:
    """`show` gets a row for each file that has ended: name, status, flag and problem."""
    rows: list[Row] = []

    def work(report: OnProgress) -> Iterator[list[Row] | Batch]:
        batch, unsent = make_batch(), []
        with closing(batch.run(lambda s: report(replace(s, task=batch.describe(s))))) as results:
            for result in results:
                unsent.append(_row(result))
                # The window takes one result a turn, and files are skipped far faster than that.
                if result.status.value != "skipped":
                    yield unsent
                    unsent = []
        yield from (unsent, batch)

    def receive(news: list[Row] | Batch) -> None:
        if isinstance(news, list):
            rows.extend(news)
            show(list(rows))
        else:
            problems = [in_dock_words(problem, UNDER_ADVANCED) for problem in news.problems]
            done = "\n".join(news.summary).replace(str(news.folder), news.folder.name)
            session.conclude(in_dock_words(done, UNDER_ADVANCED), problems)

    return Job("Segmenting", work, receive)


def _row(result: FileResult) -> Row:
    problem = in_dock_words(result.problem or "", UNDER_ADVANCED)
    return result.source.name, result.status.value, "unlike" * result.is_unlike, problem
