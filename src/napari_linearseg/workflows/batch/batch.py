"""Segmenting many files into a folder, with a table of what became of each."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.data.arrays import Array
from ...core.errors import Cancelled, LinearsegError, with_option
from ...core.guesses import guesses_heard, say_guess
from ...core.model.model import Model
from ...core.progress import OnProgress, Progress, counted, silent
from ...core.runtime.parallel import CORES, single_threaded_blas
from ...io.atomic import locks_last
from ...io.images.reader import Scene
from ...io.names import CLASSES_ENDING, MASK_ENDING, PROBABILITY_ENDING
from ...io.plates.scenes import made_for
from ...io.results.decisions import add_decisions
from ...io.results.digests import fingerprint, hash_of_pixels
from ...io.results.edits_file import edits_beside, parse_edits, write_edits
from ...io.results.journal import Entry, FileNotes
from ...io.results.outputs import (
    BATCH,
    OVERLAY,
    field_beside,
    mark_outdated,
    probability_beside,
    result_paths,
    scribbles_beside,
    stored,
)
from ...io.results.run_file import RunFile
from ...io.results.study import StudyRecord
from ...io.results.tables import write_table
from ...io.sources import Source
from ...io.work.belongings import Belongings
from ...io.work.matching import content_reader, entry_for
from ..faults import explain
from ..measuring.settings import MeasureSettings
from .cluster import Cluster, connect
from .file_task import FileTask
from .guards import sole_use_of
from .kept_drawings import copy_drawings, keep_drawing
from .time_left import TimeLeft

if TYPE_CHECKING:
    from ..measuring.folder import FolderMeasuring

# While one file is being read or written, the other keeps the cores busy.
FILES_AT_ONCE = min(2, CORES)
_REPORT_SECONDS = 0.1
_TABLE_SECONDS = 30
_QUIET_SECONDS = 2


class Status(Enum):
    """What became of a file, as batch.csv says it."""

    DONE = "done"
    SKIPPED = "skipped"
    EDITED = "edited"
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
        """Whether the image looks unlike those that the model was trained on."""
        return self.notes.distance > 1


@dataclass(frozen=True)
class BatchSettings:
    """The choices of a batch, apart from its model.

    With `measuring`, the masks are then measured. `scheduler` is a Dask cluster's address.
    A mask that someone edited is kept, unless the settings say to `overwrite` it. `edits` of
    centrelines, by an image's file and scene, are put beside its mask unless some are there.
    `strokes` and `fields` of view are drawings in memory, with the same keys. They are kept beside
    the masks and hold from then on, as do those that the results in `drawings_from` keep.
    The `record` is written as run.json, and `guesses` are added to those of the folder.
    """

    channel: int | None = None
    with_probability: bool = False
    measuring: MeasureSettings | None = None
    scheduler: str | None = None
    overwrite: bool = False
    edits: Mapping[tuple[Path, int | None], str] = field(default_factory=dict)
    strokes: Mapping[tuple[Path, int | None], Array] = field(default_factory=dict)
    fields: Mapping[tuple[Path, int | None], Array] = field(default_factory=dict)
    drawings_from: Path | None = None
    record: RunFile | None = None
    guesses: Mapping[str, str] = field(default_factory=dict)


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
        self._painted: list[str] = []
        self._with_painted_field: list[str] = []
        # Bridges follow the probability.
        is_bridged = settings.measuring is not None and settings.measuring.clean_up.bridge > 0
        is_wanted = settings.with_probability or is_bridged
        endings = [MASK_ENDING, CLASSES_ENDING, *([PROBABILITY_ENDING] if is_wanted else [])]
        self._tasks = []
        for source, (mask, *_) in zip(sources, result_paths(sources, folder, endings), strict=True):
            task = FileTask(source, settings.channel, mask, has_classes=bool(model.classes))
            # A map from an earlier run is made again, or it would pass for this model's.
            if is_wanted or probability_beside(mask).exists():
                task = replace(task, probability_path=probability_beside(mask))
            self._tasks.append(task)
        self._model, self.folder, self._settings = model, folder, settings
        self.sources, self._time_left = sources, TimeLeft()
        self._percents, self._counting = 0, threading.Lock()
        self._noting = threading.Lock()
        self._stopping = threading.Event()

    def run(self, progress: OnProgress = silent) -> Generator[FileResult, None, None]:
        """Yield the files in order as they end. Closing the generator stops the work."""
        scheduler, wanted = self._settings.scheduler, self._settings.measuring
        measuring = None if wanted is None else self._measuring(wanted)
        cluster = nullcontext() if scheduler is None else connect(scheduler, self._model)
        with locks_last(), cluster as workers, sole_use_of(self.folder):
            self._recall_earlier_runs(progress)
            StudyRecord(self.folder).add_guesses(self._settings.guesses)
            self._write_record()
            try:
                yield from self._segment(workers, progress)
            except BaseException:
                with suppress(LinearsegError):  # or it would hide why the batch stopped
                    self._write_table()
                raise
            self._write_table()
            add_decisions(self.folder, {})  # an acceptance lapses with its mask
            self._painted = [
                result.source.name
                for task, result in zip(self._tasks, self.ended, strict=True)
                if result.status in (Status.DONE, Status.SKIPPED) and task.has_strokes()
            ]
            self._summarise()
            self._write_record()
            if measuring is not None:
                self._measure(measuring, workers, progress)

    def _recall_earlier_runs(self, progress: OnProgress) -> None:
        self._belongings = Belongings(self.folder)
        content_of = content_reader(self._belongings.digests)
        settings, sources = self._settings, {self._key(task): task.source for task in self._tasks}

        def pixels_of(entry: Entry) -> str:
            progress(Progress("Recognising the images", 0, 1))
            # The file's own turn says what is wrong with it, however strange that is.
            with suppress(Exception), guesses_heard():
                return hash_of_pixels(replace(sources[entry.mask], drawings={}).read().image)
            return ""

        wanted = list(self._identified(content_of, progress))
        self._entries = self._belongings.settle(wanted, pixels_of)
        if settings.drawings_from is not None:
            copy_drawings(settings.drawings_from, self._entries, pixels_of, self.folder)
        self._tasks = list(map(self._with_kept_drawings, self._tasks))
        self._place_edits()
        if settings.drawings_from or settings.strokes or settings.fields or settings.edits:
            self._belongings.keep(self._entries)
        # Taken before any file is read, so one that changes in mid-run is done again next time.
        model_print = fingerprint(self._model)
        self._recipes = [self._recipe(model_print, task, content_of) for task in self._tasks]
        self._known = list(map(self._recall, self._tasks, self._entries, self._recipes))
        known = zip(self._tasks, self._known, strict=True)
        if keys := [self._key(task) for task, one in known if one.status is Status.WAITING]:
            for key in keys:
                stored(self.folder, key, OVERLAY).unlink(missing_ok=True)
            stems = [key.removesuffix(ending) for key in keys for ending in (MASK_ENDING, ".tif")]
            if mark_outdated(self.folder, stems) and self._settings.measuring is None:
                say_guess(
                    f"The tables in {self.folder} are of earlier masks, and are renamed to say so."
                )

    def _identified(
        self, content_of: Callable[[object], str], progress: OnProgress
    ) -> Iterator[Entry]:
        report_due = time.monotonic() + _QUIET_SECONDS
        for task in self._tasks:
            name, image = task.source.name, task.source.image
            yield entry_for(name, image, content_of(image), self._key(task), self.folder)
            if time.monotonic() > report_due:
                progress(Progress("Recognising the images", 0, 1))

    def _recipe(self, model_print: str, task: FileTask, content_of: Callable[[object], str]) -> str:
        """Hash all that decides a result. A file counts by its content, so a copy is the same."""
        source, strokes = task.source, task.kept_scribbles
        drawings = {
            kind: content_of(drawing)
            for kind, drawing in source.drawings.items()
            if kind != "scribbles" or drawing is not None
        }
        inputs = (
            content_of(source.image),
            drawings,
            strokes and self._belongings.digests.of(strokes),
        )
        # A plate's index says more of an image than its files do, such as the pixel size.
        scene = vars(source.image) if isinstance(source.image, Scene) else {}
        told = {name: value for name, value in scene.items() if name not in ("path", "files")}
        return fingerprint((model_print, source.name, source.reading, task.channel, inputs, told))

    def _with_kept_drawings(self, task: FileTask) -> FileTask:
        strokes, field_file = scribbles_beside(task.mask_path), field_beside(task.mask_path)
        if isinstance((source := task.source).image, Scene):
            for path, drawings in (
                (strokes, self._settings.strokes),
                (field_file, self._settings.fields),
            ):
                if (painted := made_for(source.image, drawings)) is not None:
                    keep_drawing(path, painted, self.folder)
        if field_file.is_file():
            self._with_painted_field.append(source.name)
            own = {"field_of_view": Scene(field_file, None, field_file.name, (field_file,))}
            source = replace(source, drawings=source.drawings | own)
        return replace(task, source=source, kept_scribbles=strokes if strokes.is_file() else None)

    def _place_edits(self) -> None:
        for task in self._tasks if self._settings.edits else ():
            scene = task.source.image
            assert isinstance(scene, Scene)
            if text := made_for(scene, self._settings.edits):
                if not (path := edits_beside(task.mask_path)).exists():
                    write_edits(task.mask_path, parse_edits(text))
                elif path.read_text(encoding="utf-8") != text:
                    say_guess(f"The edits in {path.name} are used, and not those in the viewer.")

    def _summarise(self) -> None:
        counts = Counter(result.status for result in self.ended)
        done, count = len(self.ended) - len(self.problems), counted(len(self.ended), "image")
        self.summary.append(f"Segmented {done} of {count} into {self.folder}")
        if skipped := counts[Status.SKIPPED]:
            self.summary.append(f"Skipped {skipped} that this model had already finished.")
        if self._painted:
            self.summary.append(f"Obeyed the strokes on {counted(len(self._painted), 'image')}.")
        if self._with_painted_field:
            count = counted(len(self._with_painted_field), "image")
            self.summary.append(f"Used the field of view that was painted on {count}.")
        if edited := counts[Status.EDITED]:
            kept = f"Kept {counted(edited, 'mask')} that someone edited: see {BATCH}."
            self.summary.append(with_option(kept, "overwrite", "Replace such masks {}."))
        if unlike := sum(result.is_unlike for result in self.ended):
            verb = "looks" if unlike == 1 else "look"
            self.summary.append(f"{unlike} {verb} unlike the training images: see {BATCH}.")

    def describe(self, step: Progress) -> str:
        """Put progress in words, with a time left that leaves out the files that are skipped."""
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
                    for guess in result.notes.guesses:
                        say_guess(guess)
                    yield result
            finally:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)

    def _measuring(self, settings: MeasureSettings) -> FolderMeasuring:
        from ..measuring.finding import masks_made_of
        from ..measuring.folder import FolderMeasuring

        made = [(task.source, task.mask_path) for task in self._tasks]
        masks = masks_made_of(self.folder, made, self._model.layout.axes)
        return FolderMeasuring(self.folder, masks, settings)

    def _measure(
        self, measuring: FolderMeasuring, cluster: Cluster | None, progress: OnProgress
    ) -> None:
        measuring.masks = [
            replace(mask, notes=result.notes)
            for mask, result in zip(measuring.masks, self.ended, strict=True)
            if result.problem is None
        ]
        measuring.run(progress, cluster)
        self.problems += measuring.problems
        self._write_record()
        measuring.report(progress)
        self.summary += measuring.summary

    def _key(self, task: FileTask) -> str:
        return task.mask_path.relative_to(self.folder).as_posix()

    def _write_record(self) -> None:
        if (record := self._settings.record) is not None:
            painted = {
                "obeyed_strokes_on": self._painted,
                "painted_field_on": self._with_painted_field,
            }
            model = record.model and record.model | painted
            replace(record, model=model, problems=tuple(self.problems)).write(self.folder)

    def _write_table(self) -> None:
        rows = list(map(_row, map(self._key, self._tasks), self._known))
        StudyRecord(self.folder).set_fact("batch", rows)
        write_table(self.folder / BATCH, rows)

    def _recall(self, task: FileTask, entry: Entry, recipe: str) -> FileResult:
        notes, count = entry.notes, len(task.results)
        is_current = entry.recipe == recipe and entry.results[:count] == self._digests(task)
        if not is_current or (notes.is_edited and self._settings.overwrite):
            return FileResult(task.source, Status.WAITING)
        return FileResult(
            task.source, Status.EDITED if notes.is_edited else Status.SKIPPED, notes=notes
        )

    def _digests(self, task: FileTask) -> tuple[str, ...]:
        return tuple(map(self._belongings.digests.of, task.results))

    def _is_edited(self, task: FileTask, entry: Entry) -> bool:
        if self._settings.overwrite:
            return False
        try:
            return self._belongings.is_corrected(entry, task.mask_path)
        except LinearsegError as error:
            raise LinearsegError(with_option(str(error), "overwrite", "Replace it {}.")) from error

    def _note(self, index: int, notes: FileNotes) -> None:
        results = self._digests(self._tasks[index])
        entry = replace(
            self._entries[index], recipe=self._recipes[index], results=results, notes=notes
        )
        # Without its entry a result is only made again, which is no reason to fail it.
        with self._noting, suppress(LinearsegError), self._belongings.record.write() as database:
            entry.save(database)
            self._belongings.digests.save(database)

    def _work(self, index: int, run: Callable[[FileTask, OnProgress], FileNotes | None]) -> None:
        task, reached = self._tasks[index], 0

        def count(percent: int) -> None:
            nonlocal reached
            with self._counting:
                self._percents += max(percent - reached, 0)
                reached = max(percent, reached)

        def report(step: Progress) -> None:
            if self._stopping.is_set():
                raise Cancelled
            count(99 * step.done // step.total)

        try:
            is_edited = self._is_edited(task, self._entries[index])
            notes = run(replace(task, is_edited=is_edited), report)
            assert notes is not None
        except Cancelled:
            return
        except Exception as error:  # No file, however strange, may end a night's run.
            result = FileResult(task.source, Status.FAILED, explain(error, task.source.name))
        else:
            self._note(index, notes)
            result = FileResult(
                task.source, Status.EDITED if notes.is_edited else Status.DONE, notes=notes
            )
        self._known[index] = result
        count(100)


def _row(mask: str, result: FileResult) -> dict[str, str | float]:
    return {
        "image": result.source.name,
        "status": result.status.value,
        "mask": mask if result.status not in (Status.FAILED, Status.WAITING) else "",
        "unlike_training": result.notes.unlike,
        "distance": round(result.notes.distance, 3),
        "problem": result.problem or "",
        "notes": " ".join(result.notes.guesses),
        "uncertainty": round(result.notes.uncertainty, 3),
    }
