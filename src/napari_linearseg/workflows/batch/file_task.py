"""All that a batch does to one file, in a form that can be sent to another machine."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.data.labels import Example
from ...core.model.model import Model
from ...core.model.segmenting import MapTasks
from ...core.model.unlike import summarise
from ...core.progress import OnProgress, silent
from ...io.sources import Source
from .result_files import write_results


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
