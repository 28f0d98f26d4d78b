"""Segmenting one file into its result files, tile by tile and in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .core.evaluation import binarise
from .core.lazy import mapped
from .core.model import TILE_PIXELS, Model
from .core.preprocessing import Statistics
from .core.progress import Progress, Report, silent
from .core.tiling import tiles
from .core.volume import Volume, Window, volumes
from .io.dataset import Source
from .io.spill import room_for
from .io.tiff import write_tiff

# Like `map`: results come in the order of the tasks. The function and the tasks can be pickled.
MapTiles = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
# The index of a volume, its statistics unless this is its only window, and the window.
_Task = tuple[int, Statistics | None, Window]
# Until the mask is written, it also marks where a map has no data.
_NO_DATA, _STRUCTURE = np.uint8(1), np.uint8(255)


@dataclass(frozen=True, eq=False)
class _Segmenter:
    model: Model
    parts: list[Volume]
    with_probability: bool

    def __call__(
        self, task: _Task, progress: Report = silent
    ) -> tuple[np.ndarray, np.ndarray | None]:
        index, statistics, window = task
        volume = self.parts[index]
        statistics = statistics or Statistics.of(volume)
        probability = self.model.window(volume, statistics, window, progress)
        marks = binarise(probability, self.model.threshold) * _STRUCTURE
        if volume.image.place is not None:
            marks[~volume.read(window)[1]] = _NO_DATA
        return marks, probability if self.with_probability else None


def segment_source(
    model: Model,
    source: Source,
    mask_path: Path,
    probability_path: Path | None = None,
    channel: int | None = None,
    progress: Report = silent,
    *,
    map_tiles: MapTiles | None = None,
) -> None:
    """Write the mask of `source`, and its probability map if that has a path.

    `map_tiles` may run the tiles elsewhere. A large image travels as its path, not its pixels.
    """
    example = source.read()
    parts = volumes(example.image, model.layout, example.mask, channel)
    image = parts[0].image
    windows = tiles(parts[0].shape, model.halo, model.stride, TILE_PIXELS)
    places = [(volume, window) for volume in parts for window in windows]
    done, lacks_data = 0, False

    def report(step: Progress | None = None) -> None:
        share = 100 * step.done // step.total if step else 0
        progress(Progress("Segmenting", 100 * done + share, 100 * len(places)))

    def tasks() -> Iterator[_Task]:
        for index, volume in enumerate(parts):
            statistics = Statistics.of(volume) if len(windows) > 1 else None
            yield from ((index, statistics, window) for window in windows)

    report()
    segmenter = _Segmenter(model, parts, probability_path is not None)
    if map_tiles is None:
        results: Iterable[Any] = map(partial(segmenter, progress=report), tasks())
    else:
        results = map_tiles(segmenter, tasks())
    with ExitStack() as stack:
        marks = stack.enter_context(room_for(mask_path, image.grid_shape, np.uint8))
        if probability_path:
            scores = stack.enter_context(room_for(probability_path, image.grid_shape, np.float32))
        for (volume, window), (marked, probability) in zip(places, results, strict=True):
            volume.put(marks, window, marked)
            if probability_path:
                volume.put(scores, window, probability)
            lacks_data = lacks_data or bool((marked == _NO_DATA).any())
            done += 1
            report()
        has_data = mapped(partial(np.not_equal, _NO_DATA), marks) if lacks_data else None
        if probability_path:
            write_tiff(probability_path, scores, image, has_data=has_data)
        # The mask comes last, so a file that has one is finished.
        mask = mapped(lambda block: (block == _STRUCTURE) * _STRUCTURE, marks)
        write_tiff(mask_path, mask, image, compress=True, has_data=has_data)
