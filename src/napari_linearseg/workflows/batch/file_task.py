"""All that a batch does to one file, in a form that can be sent to another machine."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.data.arrays import Array, blocks, mapped
from ...core.data.labels import Example
from ...core.guesses import guesses_heard, say_guess
from ...core.model.model import Model
from ...core.model.prediction import predict
from ...core.model.segmenting import MapTasks
from ...core.model.unlike import summarise
from ...core.progress import OnProgress, Progress, silent
from ...io.atomic import writing
from ...io.images.reader import Scene
from ...io.labels import open_labels
from ...io.results.digests import hash_of_pixels
from ...io.results.journal import FileNotes
from ...io.results.outputs import classes_beside
from ...io.results.record import ResultRecord
from ...io.results.tiff_writing import write_mask, write_tiff
from ...io.scratch import blank
from ...io.sources import Source, on_top


@dataclass(frozen=True, eq=False)
class FileTask:
    """One image to segment, and where its results go. A mask that `is_edited` is left alone.

    The mask obeys the source's scribbles, and on top of them those in the file `kept_scribbles`.
    """

    source: Source
    channel: int | None
    mask_path: Path
    probability_path: Path | None = None
    is_edited: bool = False
    has_classes: bool = False
    kept_scribbles: Path | None = None

    @property
    def results(self) -> list[Path]:
        """The files that the task writes, with the mask first."""
        classes = classes_beside(self.mask_path) if self.has_classes else None
        return [path for path in (self.mask_path, classes, self.probability_path) if path]

    def has_strokes(self) -> bool:
        """Read the scribbles, without the image, and tell whether anything is painted."""
        given = self.source.drawings.get("scribbles")
        files = [(given.path, given.index)] if isinstance(given, Scene) else []
        if self.kept_scribbles:
            files.append((self.kept_scribbles, None))
        return any(block.any() for file in files for block in blocks(open_labels(*file)))

    def run(
        self,
        model: Model,
        progress: OnProgress = silent,
        map_tasks: MapTasks | None = None,
        most_pixels: float = math.inf,
    ) -> FileNotes | None:
        """Segment the image and write its results. One over `most_pixels` is left, giving None."""
        with guesses_heard() as guesses:
            as_read = self.source.read()
            example = model.prepared(as_read)
            if math.prod(example.image.grid_shape) > most_pixels:
                return None
            example = self._with_kept_scribbles(example)
            distance = math.nan
            if model.training_summary:
                distance = model.training_summary.distance(
                    summarise(example, model.layout, self.channel)
                )
            record, uncertainty = write_results(
                model,
                example,
                self.mask_path,
                self.probability_path,
                self.channel,
                progress,
                map_tasks=map_tasks,
                keeps_mask=self.is_edited,
            )
        pixels = hash_of_pixels(as_read.image)
        return FileNotes(distance, tuple(guesses), record.text, self.is_edited, uncertainty, pixels)

    def _with_kept_scribbles(self, example: Example) -> Example:
        if self.kept_scribbles is None:
            return example
        image, name = example.image, self.kept_scribbles.name
        kept = image.on_grid(open_labels(self.kept_scribbles), f"scribbles in {name}")
        if example.scribbles is None:
            return replace(example, scribbles=kept)
        given = image.on_grid(example.scribbles, "scribbles")
        if any(block.any() for block in blocks(mapped(_disagree, given, kept))):
            say_guess(f"Where the strokes of {image.name} disagree, those in {name} are obeyed.")
        return replace(example, scribbles=mapped(on_top, given, kept))


def _disagree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first != 0) & (second != 0) & (first != second)


def write_results(
    model: Model,
    example: Example,
    mask_path: Path,
    probability_path: Path | None = None,
    channel: int | None = None,
    progress: OnProgress = silent,
    *,
    map_tasks: MapTasks | None = None,
    keeps_mask: bool = False,
) -> tuple[ResultRecord, float]:
    """Write the mask and the classes of `example`, and its probability map if that has a path.

    The mask obeys the example's scribbles.
    `map_tasks` may run the tiles elsewhere. A large image travels as its path, not its pixels.
    The result is the mask's record, and the share of the likely pixels that are a close call.
    """
    # Beside the results, since the system's temporary folder may be memory itself.
    zeros = partial(blank, folder=mask_path.parent)
    report = _only_forward(progress)
    with writing(mask_path):
        mask_path.parent.mkdir(exist_ok=True)
    strokes = example.with_classes(model.classes)
    found = predict(
        model, example, channel, strokes=strokes, progress=report, zeros=zeros, map_tasks=map_tasks
    )
    image, valid = found.probabilities.image, found.probabilities.valid
    record = replace(ResultRecord.of(found.mask, image, valid), gaps=found.gaps)
    if found.classes is not None:
        record = record.with_classes(model.classes, found.classes)
    if probability_path:
        has_data = valid if record.field else None
        write_tiff(probability_path, found.probability, image, has_data=has_data, record=record)
    # The mask comes last, so a file that has one is finished.
    if not keeps_mask:
        with writing(mask_path):
            classes_beside(mask_path).unlink(missing_ok=True)  # those of an earlier model
        write_mask(mask_path, found.mask, image, valid, record, found.classes)
    return record, _uncertainty(found.probability, model.threshold)


def _only_forward(progress: OnProgress) -> OnProgress:
    """Hold the bar where segmenting left it, when connecting or classifying starts from 0."""
    furthest = Progress("", 0, 1)

    def report(step: Progress) -> None:
        nonlocal furthest
        if step.done * furthest.total > furthest.done * step.total:
            furthest = step
        progress(replace(furthest, task=step.task))

    return report


def _uncertainty(probability: Array, threshold: float) -> float:
    """Of the pixels above half the threshold, the share that is not halfway from it to 1."""
    likely = sure = 0
    for block in blocks(probability):
        likely += int(np.count_nonzero(block > threshold / 2))
        sure += int(np.count_nonzero(block > (1 + threshold) / 2))
    return 1 - sure / likely if likely else 0.0
