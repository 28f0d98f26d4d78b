"""Segmenting one file into its result files, tile by tile and in bounded memory.

The halos of a model's stages add up to more than a tile that fits in memory. So a large volume
goes through one stage at a time, and the scores wait on disk in between.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .core.evaluation import binarise
from .core.labels import Example
from .core.lazy import mapped
from .core.model import Model
from .core.preprocessing import FILL_HALO, Statistics
from .core.progress import Progress, Report, silent
from .core.resampling import zoom_for
from .core.stage import logistic
from .core.tiling import surround, tiles
from .core.volume import Volume, Window, volumes
from .io.spill import room_for
from .io.tiff import write_tiff

# Like `map`: results come in the order of the tasks. The function and the tasks can be pickled.
MapTiles = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
_Run = Callable[[Iterable["_Task"]], Iterator[Any]]
# With its halo. A stage needs about 150 bytes for each pixel of a colour image.
TILE_PIXELS = 2560**2
# Until the mask is written, it also marks where a map has no data.
_NO_DATA, _STRUCTURE = np.uint8(1), np.uint8(255)


@dataclass(frozen=True, eq=False)
class _Task:
    """A window of one volume, for one `stage` or, with None, for all.

    `statistics` are None if it is the only window. `previous` are the scores around it.
    """

    volume: int
    statistics: Statistics | None
    window: Window
    stage: int | None = None
    previous: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class _Segmenter:
    model: Model
    parts: list[Volume]
    with_probability: bool

    def __call__(self, task: _Task, progress: Report = silent) -> Any:
        """The marks and the probability; before the last stage, the scores."""
        volume = self.parts[task.volume]
        statistics = task.statistics or Statistics.of(volume)
        if task.stage is None:
            probability = self.model.window(volume, statistics, task.window, progress)
        else:
            stage = self.model.stages[task.stage]
            outer, inner = self.around(task.window, task.stage)
            pixels, valid = statistics.normalise(*volume.read(outer))
            needed, _ = surround(inner, valid.shape, stage.blur, (1, 1, 1))
            wanted = np.zeros_like(valid)
            wanted[needed] = valid[needed] & (not statistics.is_constant)
            scores = stage.scores(pixels, wanted, task.previous, progress)[inner]
            if task.stage < len(self.model.stages) - 1:
                return scores
            probability = logistic(scores) * wanted[inner]
        marks = binarise(probability, self.model.threshold) * _STRUCTURE
        if volume.image.place is not None:
            marks[~volume.read(task.window)[1]] = _NO_DATA
        return marks, probability if self.with_probability else None

    def halo(self, stage: int) -> tuple[int, ...]:
        return tuple(np.add(FILL_HALO, self.model.stages[stage].halo).tolist())

    def around(self, window: Window, stage: int) -> tuple[Window, Window]:
        return surround(window, self.parts[0].shape, self.halo(stage), self.model.stride)

    def at_once(self, windows: list[Window], run: _Run) -> Iterator[Any]:
        def tasks() -> Iterator[_Task]:
            for index, volume in enumerate(self.parts):
                statistics = Statistics.of(volume) if len(windows) > 1 else None
                yield from (_Task(index, statistics, window) for window in windows)

        return run(tasks())

    def by_stage(self, windows: list[Window], run: _Run, rooms: list[Any]) -> Iterator[Any]:
        """Each stage reads its scores from one of the two `rooms`, and fills the other."""

        def tasks(index: int, statistics: Statistics, stage: int) -> Iterator[_Task]:
            for window in windows:
                previous = rooms[1 - stage % 2][self.around(window, stage)[0]] if stage else None
                yield _Task(index, statistics, window, stage, previous)

        last = len(self.model.stages) - 1
        for index, volume in enumerate(self.parts):
            statistics = Statistics.of(volume)
            for stage in range(last):
                results = run(tasks(index, statistics, stage))
                for window, scores in zip(windows, results, strict=True):
                    rooms[stage % 2][window] = scores
            yield from run(tasks(index, statistics, last))


def write_results(
    model: Model,
    example: Example,
    mask_path: Path,
    probability_path: Path | None = None,
    channel: int | None = None,
    progress: Report = silent,
    *,
    map_tiles: MapTiles | None = None,
) -> None:
    """Write the mask of `example`, and its probability map if that has a path.

    `map_tiles` may run the tiles elsewhere. A large image travels as its path, not its pixels.
    """
    parts = volumes(example.image, model.layout, example.mask, channel)
    image, shape = parts[0].image, parts[0].shape
    segmenter = _Segmenter(model, parts, probability_path is not None)
    is_staged = math.prod(shape) > TILE_PIXELS and zoom_for(image, model.layout) == (1, 1, 1)
    passes = len(model.stages) if is_staged else 1
    halos = [segmenter.halo(stage) for stage in range(passes)] if passes > 1 else [model.halo]
    windows = tiles(shape, tuple(np.max(halos, axis=0).tolist()), model.stride, TILE_PIXELS)
    places = [(volume, window) for volume in parts for window in windows]
    done, lacks_data = 0, False

    def report(step: Progress | None = None) -> None:
        share = 100 * step.done // step.total if step else 0
        progress(Progress("Segmenting", 100 * done + share, 100 * passes * len(places)))

    def run(tasks: Iterable[_Task]) -> Iterator[Any]:
        nonlocal done
        here = partial(segmenter, progress=report)
        for result in map_tiles(segmenter, tasks) if map_tiles else map(here, tasks):
            done += 1
            report()
            yield result

    report()
    with ExitStack() as stack:
        if passes > 1:
            rooms = [stack.enter_context(room_for(mask_path, shape, np.float32)) for _ in range(2)]
            results = segmenter.by_stage(windows, run, rooms)
        else:
            results = segmenter.at_once(windows, run)
        marks = stack.enter_context(room_for(mask_path, image.grid_shape, np.uint8))
        if probability_path:
            scores = stack.enter_context(room_for(probability_path, image.grid_shape, np.float32))
        for (volume, window), (marked, probability) in zip(places, results, strict=True):
            volume.put(marks, window, marked)
            if probability_path:
                volume.put(scores, window, probability)
            lacks_data = lacks_data or bool((marked == _NO_DATA).any())
        has_data = mapped(partial(np.not_equal, _NO_DATA), marks) if lacks_data else None
        if probability_path:
            write_tiff(probability_path, scores, image, has_data=has_data)
        # The mask comes last, so a file that has one is finished.
        mask = mapped(lambda block: (block == _STRUCTURE) * _STRUCTURE, marks)
        write_tiff(mask_path, mask, image, compress=True, has_data=has_data)
