"""Segmenting many files into a folder, with a table of what became of each."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from .cluster import Cluster, connect
from .core.errors import Cancelled, LinearsegError
from .core.model import Model
from .core.parallel import single_threaded_blas
from .core.progress import Progress, Report, silent
from .file_task import FileTask, Findings
from .io.dataset import Source, problem_with
from .io.names import MASK_ENDING, PROBABILITY_ENDING
from .io.outputs import result_paths
from .io.tables import write_table
from .journal import Journal, fingerprint

if TYPE_CHECKING:
    from .measurements import MaskSource

TABLE = "batch.csv"
# While one file is being read or written, the other keeps the cores busy.
FILES_AT_ONCE = 2
_REPORT_SECONDS = 0.1
_TABLE_SECONDS = 30


class Status(Enum):
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"
    WAITING = "waiting"


@dataclass(frozen=True)
class Outcome:
    """What became of one file; `problem` is a sentence that names it, or None."""

    source: Source
    status: Status
    problem: str | None = None
    findings: Findings = field(default_factory=Findings)

    @property
    def is_unlike(self) -> bool:
        return self.findings.distance > 1


def segment_files(
    model: Model,
    sources: Sequence[Source],
    folder: Path,
    *,
    with_probability: bool = False,
    channel: int | None = None,
    scheduler: str | None = None,
    progress: Report = silent,
) -> Generator[Outcome, None, None]:
    """Write `<stem>_mask.tif` for each source, and yield the outcomes in order.

    A file that fails does not stop the others. Closing the generator stops the work. `progress`
    leaves out the files that are skipped, so that its pace tells the time left.
    """
    endings = [MASK_ENDING, PROBABILITY_ENDING][: 1 + with_probability]
    paths = result_paths(sources, folder, endings)
    tasks = [FileTask(source, channel, *own) for source, own in zip(sources, paths, strict=True)]
    batch = _Batch(model, tasks, folder)
    with ExitStack() as stack:
        cluster = None if scheduler is None else stack.enter_context(connect(scheduler, model))
        try:
            yield from batch.run(cluster, progress)
        except BaseException:
            with suppress(LinearsegError):  # or it would hide why the batch stopped
                batch.write_table()
            raise
    batch.write_table()


def masks_of(model: Model, outcomes: Sequence[Outcome], folder: Path) -> list[MaskSource]:
    """The masks that a whole batch left, named after their images, for measuring."""
    from .measurements import MaskSource

    sources = [outcome.source for outcome in outcomes]
    paths = result_paths(sources, folder, [MASK_ENDING, PROBABILITY_ENDING])
    return [
        MaskSource(Source(source.name, mask), probability, (source, model.layout))
        for source, outcome, (mask, probability) in zip(sources, outcomes, paths, strict=True)
        if outcome.problem is None
    ]


def describe(outcomes: Sequence[Outcome]) -> list[str]:
    """A sentence on the files that were skipped and one on those flagged, if there are any."""
    sentences = []
    if skipped := sum(outcome.status is Status.SKIPPED for outcome in outcomes):
        sentences.append(f"Skipped {skipped} that this model had already finished.")
    if unlike := sum(outcome.is_unlike for outcome in outcomes):
        verb = "looks" if unlike == 1 else "look"
        sentences.append(f"{unlike} {verb} unlike the training images: see {TABLE}.")
    return sentences


class _Batch:
    def __init__(self, model: Model, tasks: list[FileTask], folder: Path) -> None:
        self._model, self._tasks, self._folder = model, tasks, folder
        self._journal = Journal(folder)
        # Taken before any file is read, so one that changes in mid-run is done again next time.
        model_print = fingerprint(model)
        self._recipes = [fingerprint((model_print, task.source, task.channel)) for task in tasks]
        self._outcomes = list(map(self._recall, tasks, self._recipes))
        self._percents, self._counting = 0, threading.Lock()
        self._stopping = threading.Event()

    def run(self, cluster: Cluster | None, progress: Report) -> Generator[Outcome, None, None]:
        waiting = [i for i, known in enumerate(self._outcomes) if known.status is Status.WAITING]
        threads, table_due = cluster.files_at_once if cluster else FILES_AT_ONCE, 0.0
        run = cluster.run if cluster else lambda task, report: task.run(self._model, report)
        with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
            try:
                futures = {index: pool.submit(self._work, index, run) for index in waiting}
                for index in range(len(self._tasks)):
                    while index in futures:
                        if wait([futures[index]], _REPORT_SECONDS).done:
                            futures.pop(index).result()
                        task = cluster.state() if cluster else "Segmenting"
                        progress(Progress(task, self._percents, 100 * len(waiting)))
                        if time.monotonic() > table_due:
                            with suppress(LinearsegError):  # the last one will say why
                                self.write_table()
                            table_due = time.monotonic() + _TABLE_SECONDS
                    yield self._outcomes[index]
            finally:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)

    def write_table(self) -> None:
        write_table(self._folder / TABLE, list(map(_row, self._tasks, self._outcomes)))

    def _recall(self, task: FileTask, recipe: str) -> Outcome:
        findings = self._journal.recall(task.results, recipe)
        if findings is None:
            return Outcome(task.source, Status.WAITING)
        return Outcome(task.source, Status.SKIPPED, findings=findings)

    def _work(self, index: int, run: Callable[[FileTask, Report], Findings]) -> None:
        task, counted = self._tasks[index], 0

        def count(percent: int) -> None:
            nonlocal counted
            with self._counting:
                self._percents += max(percent - counted, 0)
                counted = max(percent, counted)

        def report(step: Progress) -> None:
            if self._stopping.is_set():
                raise Cancelled
            count(99 * step.done // step.total)

        try:
            findings = run(task, report)
        except Cancelled:
            return
        except Exception as error:  # No file, however strange, may end a night's run.
            outcome = Outcome(task.source, Status.FAILED, problem_with(task.source, error))
        else:
            self._journal.note(task.results, self._recipes[index], findings)
            outcome = Outcome(task.source, Status.DONE, findings=findings)
        self._outcomes[index] = outcome
        count(100)


def _row(task: FileTask, outcome: Outcome) -> dict[str, str | float]:
    distance = outcome.findings.distance
    return {
        "image": outcome.source.name,
        "status": outcome.status.value,
        "mask": task.mask_path.name if outcome.status in (Status.DONE, Status.SKIPPED) else "",
        "unlike_training": "" if math.isnan(distance) else "yes" if outcome.is_unlike else "no",
        "distance": round(distance, 3),
        "problem": outcome.problem or "",
    }
