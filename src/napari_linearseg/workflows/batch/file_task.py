"""All that a batch does to one file, in a form that can be sent to another machine."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.data.arrays import mapped
from ...core.data.labels import Example
from ...core.metrics.curves import binarise
from ...core.model.model import Model
from ...core.model.segmenting import MapTasks, segment_tiles
from ...core.model.unlike import summarise
from ...core.progress import OnProgress, silent
from ...io.atomic import writing
from ...io.results.tiff_writing import write_tiff
from ...io.scratch import blank
from ...io.sources import Source

# Until the mask is written, it also marks where a map has no data.
_NO_DATA, _STRUCTURE = np.uint8(1), np.uint8(255)


@dataclass(frozen=True)
class FileNotes:
    """What is learned of a file besides its results, as plain values that the journal can keep.

    `distance` is from the training images: above 1 is unlike them, and NaN is no verdict.
    """

    distance: float = math.nan


@dataclass(frozen=True, eq=False)
class FileTask:
    source: Source
    channel: int | None
    mask_path: Path
    probability_path: Path | None = None

    @property
    def results(self) -> list[Path]:
        return [path for path in (self.mask_path, self.probability_path) if path]

    def run(
        self, model: Model, progress: OnProgress = silent, map_tasks: MapTasks | None = None
    ) -> FileNotes:
        return self._run(self.source.read(), model, progress, map_tasks)

    def run_if_small(self, most_pixels: int, model: Model) -> FileNotes | None:
        example = self.source.read()
        if math.prod(example.image.grid_shape) > most_pixels:
            return None
        return self._run(example, model, silent, None)

    def absolute(self) -> FileTask:
        """The same task, for a process with another working folder."""
        drawings = {kind: _absolute(item) for kind, item in self.source.drawings.items()}
        source = replace(self.source, image=_absolute(self.source.image), drawings=drawings)
        return FileTask(source, self.channel, *map(_absolute, self.results))

    def _run(
        self, example: Example, model: Model, progress: OnProgress, map_tasks: MapTasks | None
    ) -> FileNotes:
        distance, paths = math.nan, (self.mask_path, self.probability_path)
        if model.training_summary:
            distance = model.training_summary.distance(
                summarise(example, model.layout, self.channel)
            )
        write_results(model, example, *paths, self.channel, progress, map_tasks=map_tasks)
        return FileNotes(distance)


def _absolute(item: Any) -> Any:
    return item.absolute() if isinstance(item, Path) else item


def write_results(
    model: Model,
    example: Example,
    mask_path: Path,
    probability_path: Path | None = None,
    channel: int | None = None,
    progress: OnProgress = silent,
    *,
    map_tasks: MapTasks | None = None,
) -> None:
    """Write the mask of `example`, and its probability map if that has a path.

    `map_tasks` may run the tiles elsewhere. A large image travels as its path, not its pixels.
    """
    inputs, lacks_data = model.inputs(example, channel), False
    image = inputs[0].volume.image
    # Beside the results, since the system's temporary folder may be memory itself.
    zeros = partial(blank, folder=mask_path.parent)
    with writing(mask_path):
        marks = zeros(image.grid_shape, np.uint8)
    scores = zeros(image.grid_shape, np.float32) if probability_path else None
    for volume, tile in segment_tiles(model.stages, inputs, progress, zeros, map_tasks):
        marked = binarise(tile.probability, model.threshold) * _STRUCTURE
        if image.place is not None and not tile.valid.all():
            marked[~tile.valid], lacks_data = _NO_DATA, True
        volume.put(marks, tile.window, marked)
        if scores is not None:
            volume.put(scores, tile.window, tile.probability)
    has_data = mapped(partial(np.not_equal, _NO_DATA), marks) if lacks_data else None
    if probability_path and scores is not None:
        write_tiff(probability_path, scores, image, has_data=has_data)
    # The mask comes last, so a file that has one is finished.
    mask = mapped(lambda block: (block == _STRUCTURE) * _STRUCTURE, marks)
    write_tiff(mask_path, mask, image, compress=True, has_data=has_data)
