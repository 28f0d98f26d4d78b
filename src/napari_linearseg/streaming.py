"""Segmenting one file into its result files."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .core.evaluation import binarise
from .core.model import Model
from .core.progress import Report, silent
from .io.dataset import Source
from .io.tiff import write_tiff

# Like `map`: results come in the order of the tasks. The function and the tasks can be pickled.
MapTiles = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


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
    """Write the mask of `source`, and its probability map if that has a path."""
    example = source.read()
    image = model.layout.settle(example.image)
    probability = model.probability(image, mask=example.mask, channel=channel, progress=progress)
    if probability_path:
        write_tiff(probability_path, probability, image)
    # The mask comes last, so a file that has one is finished.
    mask = binarise(probability, model.threshold) * np.uint8(255)
    write_tiff(mask_path, mask, image, compress=True)
