"""Segmenting many files into a folder, with a table of what became of each."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from ...core.errors import Cancelled, LinearsegError
from ...core.measuring.settings import MeasureSettings
from ...core.model.model import Model
from ...core.progress import OnProgress, Progress, counted, silent
from ...core.runtime.parallel import single_threaded_blas
from ...io.names import MASK_ENDING, PROBABILITY_ENDING
from ...io.results.outputs import result_paths
from ...io.results.tables import write_table
from ...io.sources import Source
from ..faults import explain
from .cluster import Cluster, connect
from .file_task import FileNotes, FileTask
from .journal import Journal, fingerprint
from .time_left import TimeLeft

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
class FileResult:
    """What became of one file; `problem` is a sentence that names it, or None."""

    source: Source
    status: Status
    problem: str | None = None
    notes: FileNotes = field(default_factory=FileNotes)

    @property
    def is_unlike(self) -> bool:
        return self.notes.distance > 1


@dataclass(frozen=True)
class BatchSettings:
    """With `measuring`, the masks are then measured. `scheduler` is a Dask cluster's address."""

    channel: int | None = None
    with_probability: bool = False
    measuring: MeasureSettings | None = None
    scheduler: str | None = None


class Batch:
    """Writes `<stem>_mask.tif` for each source. A file that fails does not stop the others.

    After `run`, `summary` says what was done, and `problems` what could not be.
    """

    def __init__(
        self, model: Model, sources: Sequence[Source], folder: Path, settings: BatchSettings
    ) -> None:
        self.ended: list[FileResult] = []
        self.summary: list[str] = []
        self.problems: list[str] = []
        # Bridges follow the probability.
        is_bridged = settings.measuring is not None and settings.measuring.clean_up.bridge > 0
        endings = [MASK_ENDING, PROBABILITY_ENDING][: 1 + (settings.with_probability or is_bridged)]
        paths = zip(sources, result_paths(sources, folder, endings), strict=True)
        self._tasks = tasks = [FileTask(source, settings.channel, *own) for source, own in paths]
        self._model, self.folder, self._settings = model, folder, settings
        self._time_left = TimeLeft()
        self._journal = Journal(folder)
        # Taken before any file is read, so one that changes in mid-run is done again next time.
        model_print = fingerprint(model)
        self._recipes = [fingerprint((model_print, task.source, task.channel)) for task in tasks]
        self._known = list(map(self._recall, tasks, self._recipes))
        self._percents, self._counting = 0, threading.Lock()
        self._stopping = threading.Event()

    def run(self, progress: OnProgress = silent) -> Generator[FileResult, None, None]:
        """Yield the files in order as they end. Closing the generator stops the work."""
        scheduler, measuring = self._settings.scheduler, self._settings.measuring
        with nullcontext() if scheduler is None else connect(scheduler, self._model) as cluster:
            try:
                yield from self._segment(cluster, progress)
            except BaseException:
                with suppress(LinearsegError):  # or it would hide why the batch stopped
                    self._write_table()
                raise
        self._write_table()
        done, count = len(self.ended) - len(self.problems), counted(len(self.ended), "image")
        self.summary.append(f"Segmented {done} of {count} into {self.folder}")
        if skipped := sum(result.status is Status.SKIPPED for result in self.ended):
            self.summary.append(f"Skipped {skipped} that this model had already finished.")
        if unlike := sum(result.is_unlike for result in self.ended):
            verb = "looks" if unlike == 1 else "look"
            self.summary.append(f"{unlike} {verb} unlike the training images: see {TABLE}.")
        if measuring is not None:
            self._measure(measuring, progress)

    def describe(self, step: Progress) -> str:
        """Progress in words. Files that are skipped are left out of the time left."""
        if len(self.ended) == len(self._tasks):
            return step.task
        images = counted(len(self._tasks), "image")
        return f"{step.task}: {len(self.ended)} of {images} done{self._time_left.phrase(step)}"

    def _segment(self, cluster: Cluster | None, progress: OnProgress) -> Iterator[FileResult]:
        waiting = [i for i, known in enumerate(self._known) if known.status is Status.WAITING]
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
                                self._write_table()
                            table_due = time.monotonic() + _TABLE_SECONDS
                    self.ended.append(result := self._known[index])
                    self.problems += filter(None, [result.problem])
                    yield result
            finally:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)

    def _measure(self, settings: MeasureSettings, progress: OnProgress) -> None:
        from ..measuring.measurements import MaskSource, measure_into

        masks = [
            MaskSource(
                Source(t.source.name, t.mask_path),
                t.probability_path,
                (t.source, self._model.layout),
            )
            for t, result in zip(self._tasks, self.ended, strict=True)
            if result.problem is None
        ]
        done, problems = measure_into(self.folder, masks, settings, progress)
        self.summary.append(done)
        self.problems += problems

    def _write_table(self) -> None:
        write_table(self.folder / TABLE, list(map(_row, self._tasks, self._known)))

    def _recall(self, task: FileTask, recipe: str) -> FileResult:
        notes = self._journal.recall(task.results, recipe)
        if notes is None:
            return FileResult(task.source, Status.WAITING)
        return FileResult(task.source, Status.SKIPPED, notes=notes)

    def _work(self, index: int, run: Callable[[FileTask, OnProgress], FileNotes]) -> None:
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
            notes = run(task, report)
        except Cancelled:
            return
        except Exception as error:  # No file, however strange, may end a night's run.
            result = FileResult(task.source, Status.FAILED, explain(error, task.source.name))
        else:
            self._journal.note(task.results, self._recipes[index], notes)
            result = FileResult(task.source, Status.DONE, notes=notes)
        self._known[index] = result
        count(100)


def _row(task: FileTask, result: FileResult) -> dict[str, str | float]:
    distance = result.notes.distance
    return {
        "image": result.source.name,
        "status": result.status.value,
        "mask": task.mask_path.name if result.status in (Status.DONE, Status.SKIPPED) else "",
        "unlike_training": "" if math.isnan(distance) else "yes" if result.is_unlike else "no",
        "distance": round(distance, 3),
        "problem": result.problem or "",
    }
