"""Segmenting one image into its result files."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from ...core.data.arrays import mapped
from ...core.data.labels import Example
from ...core.metrics.curves import binarise
from ...core.model.model import Model
from ...core.model.segmenting import MapTasks, segment_tiles
from ...core.progress import OnProgress, silent
from ...io.atomic import writing
from ...io.images.tiff import write_tiff
from ...io.scratch import blank

# Until the mask is written, it also marks where a map has no data.
_NO_DATA, _STRUCTURE = np.uint8(1), np.uint8(255)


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
