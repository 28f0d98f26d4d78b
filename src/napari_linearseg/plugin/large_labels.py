"""Labels and scores of images of any size, without a copy of a large one in memory."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.errors import require
from ..core.evaluation import Curve
from ..core.image import Image
from ..core.labels import Example, lazy_mask_from, mask_from
from ..core.paths import with_paths
from ..core.progress import Progress, Report
from ..core.tiling import tiles
from ..core.volume import Layout, volumes
from ..scratch import blank, blocks, fill, is_large, sparse

WINDOW_PIXELS = 2**22


@dataclass(frozen=True, eq=False)
class LargeExample(Example):
    def labels(self) -> np.ndarray | None:
        labels, room = self.lazy_labels(), sparse if self.truth is None else blank
        return None if labels is None else fill(room(labels.shape, np.uint8), labels)


def example_of(image: Image, **drawings: Any) -> Example:
    return (LargeExample if is_large(image.grid_shape) else Example)(image, **drawings)


def binary(drawing: Any) -> np.ndarray:
    """As `mask_from`, which would hold several copies of a large drawing."""
    if not is_large(drawing.shape):
        return np.array(mask_from(drawing))
    return fill(blank(drawing.shape, bool), lazy_mask_from(drawing))


def add_paths(labels: np.ndarray, paths: Sequence[np.ndarray]) -> None:
    """As `with_paths`, but in place."""
    for start, end in (ends for path in paths for ends in itertools.pairwise(path)):
        # Even, because halves are rounded to even numbers.
        first = np.maximum(np.minimum(start, end) // 2 * 2, 0).astype(int)
        last = np.maximum(np.ceil(np.maximum(start, end)) + 1, 0).astype(int)
        box = labels[tuple(map(slice, first, last))]
        drawn = with_paths(box, [np.array([start, end]) - first])
        np.copyto(box, drawn, where=drawn != box)


def labels_to_score(
    example: Example, layout: Layout, channel: int | None, progress: Report
) -> np.ndarray:
    """The labels inside the field of view. Only windows that have some are read."""
    example = replace(example, image=layout.settle(example.image))
    labels, has_any = example.labels(), False
    for volume in volumes(example.image, layout, example.mask, channel):
        for window in tiles(volume.shape, (0, 0, 0), (1, 1, 1), WINDOW_PIXELS):
            progress(Progress("Reading labels", 0, 1))
            if labels is not None and (marks := volume.take(labels, window)).any():
                marks = marks * volume.read(window)[1]
                volume.put(labels, window, marks)
                has_any = has_any or marks.any()
    require(
        has_any,
        f"{example.image.name} has no labelled pixels to score. Paint some, or open its truth.",
    )
    assert labels is not None
    return labels


def curve_of(probability: np.ndarray, labels: np.ndarray) -> Curve:
    return Curve.pooled([Curve.of(probability[i], labels[i]) for i in blocks(labels.shape)])
