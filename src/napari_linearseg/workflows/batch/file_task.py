"""All that a batch does to one file, in a form that can be sent to another machine."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.data.arrays import mapped
from ...core.data.labels import Example, binarise
from ...core.guesses import guesses_heard
from ...core.measuring.edits import Gap
from ...core.model.model import Model
from ...core.model.segmenting import MapTasks, segment_tiles
from ...core.model.unlike import summarise
from ...core.progress import OnProgress, Progress, silent
from ...io.atomic import writing
from ...io.results.journal import FileNotes
from ...io.results.outputs import classes_beside
from ...io.results.record import ResultRecord
from ...io.results.tiff_writing import write_mask, write_tiff
from ...io.scratch import blank
from ...io.sources import Source

# Until the mask is written, it also marks the outside of the field of view.
_OUTSIDE, _STRUCTURE = np.uint8(1), np.uint8(255)


@dataclass(frozen=True, eq=False)
class FileTask:
    """A mask that `is_edited` is left as it is."""

    source: Source
    channel: int | None
    mask_path: Path
    probability_path: Path | None = None
    is_edited: bool = False
    connect: bool = False
    has_classes: bool = False

    @property
    def results(self) -> list[Path]:
        classes = classes_beside(self.mask_path) if self.has_classes else None
        return [path for path in (self.mask_path, classes, self.probability_path) if path]

    def run(
        self,
        model: Model,
        progress: OnProgress = silent,
        map_tasks: MapTasks | None = None,
        most_pixels: float = math.inf,
    ) -> FileNotes | None:
        """None, with nothing done, if the image has more than `most_pixels`."""
        with guesses_heard() as guesses:
            example, distance = model.prepared(self.source.read()), math.nan
            if math.prod(example.image.grid_shape) > most_pixels:
                return None
            if model.training_summary:
                distance = model.training_summary.distance(
                    summarise(example, model.layout, self.channel)
                )
            paths = self.mask_path, self.probability_path
            record, uncertainty = write_results(
                model,
                example,
                *paths,
                self.channel,
                progress,
                map_tasks=map_tasks,
                keeps_mask=self.is_edited,
                connect=self.connect,
            )
        return FileNotes(
            distance, guesses, record.text, is_edited=self.is_edited, uncertainty=uncertainty
        )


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
    connect: bool = False,
) -> tuple[ResultRecord, float]:
    """Write the mask of `example`, and its probability map if that has a path.

    `map_tasks` may run the tiles elsewhere. A large image travels as its path, not its pixels.
    The number returned is the share of the likely pixels that are a close call.
    """
    inputs = model.inputs(example, channel)
    image = inputs[0].volume.image
    # Beside the results, since the system's temporary folder may be memory itself.
    zeros = partial(blank, folder=mask_path.parent)
    with writing(mask_path):
        marks = zeros(image.grid_shape, np.uint8)
    scores = (
        zeros(image.grid_shape, np.float32)
        if probability_path or connect or model.classes
        else None
    )
    likely = sure = 0
    for volume, tile in segment_tiles(model.stages, inputs, progress, zeros, map_tasks):
        marked = binarise(tile.probability, model.threshold) * _STRUCTURE
        marked[~tile.valid] = _OUTSIDE
        likely += int(np.count_nonzero(tile.probability > model.threshold / 2))
        sure += int(np.count_nonzero(tile.probability > (1 + model.threshold) / 2))
        volume.put(marks, tile.window, marked)
        if scores is not None:
            volume.put(scores, tile.window, tile.probability)
    mask, valid = (
        mapped(partial(test, value), marks)
        for test, value in ((np.equal, _STRUCTURE), (np.not_equal, _OUTSIDE))
    )
    gaps: tuple[Gap, ...] = ()

    def nearly_done(step: Progress) -> None:
        progress(Progress(step.task, 1, 1))

    if connect and scores is not None:
        found = model.connect(scores, image, nearly_done, zeros)
        mask, gaps = mapped(np.asarray, found.mask), found.gaps
    record = replace(ResultRecord.of(mask, image, valid), gaps=gaps)
    class_map = None
    if model.classing is not None and scores is not None:
        chances = model.class_chances(example, scores, channel, nearly_done, zeros)
        class_map = model.classify(mask, chances, image, zeros)
        record = record.with_classes(model.classes, class_map)
    if probability_path and scores is not None:
        write_tiff(
            probability_path, scores, image, has_data=valid if record.field else None, record=record
        )
    # The mask comes last, so a file that has one is finished.
    if not keeps_mask:
        with writing(mask_path):
            classes_beside(mask_path).unlink(missing_ok=True)  # those of an earlier model
        write_mask(mask_path, mask, image, valid, record, class_map)
    return record, 1 - sure / likely if likely else 0.0
