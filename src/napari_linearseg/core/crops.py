"""Reading what training needs from any number of images, in bounded memory."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .errors import require
from .labels import BACKGROUND, STRUCTURE, Example
from .parallel import pieces
from .preprocessing import Statistics, Survey
from .progress import Progress, Report, silent
from .resampling import Resampler, zoom_for
from .volume import Layout, Volume, Window, volumes

# How many pixels are kept of images with labels, and of those without.
LABELLED_PIXELS = 8_000_000
UNLABELLED_PIXELS = 3_000_000
_SMALLEST, _LARGEST = 256**2, 1200**2
# Bright lines on a dark ground are more skewed than this, and photographs less.
_SKEWED, _SKEW_IMAGES = 2.5, 5


@dataclass(frozen=True, eq=False)
class Crop:
    """Normalised `pixels` (C, Z, Y, X), the field of view, and labels that are 0 outside it."""

    pixels: np.ndarray
    valid: np.ndarray
    labels: np.ndarray
    is_dense: bool


@dataclass(frozen=True, eq=False)
class TrainingSet:
    crops: list[Crop]
    layout: Layout

    @property
    def labelled(self) -> list[Crop]:
        return [crop for crop in self.crops if crop.labels.any()]

    @cached_property
    def z_step(self) -> float | None:
        """The distance between planes in pixels, or None in 2D.

        Where no file states it, it is the distance along X at which pixels differ as much as
        neighbouring planes do.
        """
        if self.layout.ndim == 2:
            return None
        if self.layout.spacing and len(self.layout.spacing) == 3:
            return self.layout.spacing[0] / self.layout.spacing[-1]
        shifts = np.array([1, 2, 3, 4, 6, 8, 12, 16])
        along_z, along_x = 0.0, np.zeros(len(shifts))
        for rows in (crop.pixels[:, :, ::8] for crop in self.crops):
            if rows.shape[1] > 1 and rows.shape[3] > shifts[-1]:
                along_z += np.abs(np.diff(rows, axis=1)).mean()
                along_x += [np.abs(rows[..., k:] - rows[..., :-k]).mean() for k in shifts]
        return float(np.interp(along_z, np.maximum.accumulate(along_x), shifts)) if along_z else 1.0

    def require_labels(self) -> None:
        has_structure, has_background = (
            any((crop.labels == value).any() for crop in self.crops)
            for value in (STRUCTURE, BACKGROUND)
        )
        require(
            has_structure or has_background,
            "There are no labels inside the field of view. Paint some structure with label 1 "
            "and some background with label 2.",
        )
        require(has_structure, "No structure is labelled. Paint some with label 1.")
        require(has_background, "No background is labelled. Paint some with label 2.")


class _Reservoir:
    """Keeps the crops of lowest rank that fit in a number of pixels."""

    def __init__(self, pixels: int) -> None:
        self.room = pixels
        self.heap: list[tuple[float, int, Crop]] = []

    def takes(self, rank: float) -> bool:
        return self.room > 0 or rank < -self.heap[0][0]

    def add(self, rank: float, order: int, crop: Crop) -> None:
        heapq.heappush(self.heap, (-rank, order, crop))
        self.room -= crop.valid.size
        while self.room + self.heap[0][2].valid.size <= 0:
            self.room += heapq.heappop(self.heap)[2].valid.size


def gather(
    examples: Sequence[Example],
    channel: int | None,
    rng: np.random.Generator,
    progress: Report = silent,
    *,
    may_take_logarithm: bool = False,
) -> TrainingSet:
    """Visit each example, and keep a random choice of its windows.

    Windows are as large as lets every image have one, and each image's first goes before any
    image's second. Only those that are kept are read, at the first image's pixel size.
    """
    require(len(examples), "There are no images to learn from.")
    labelled, unlabelled = _Reservoir(LABELLED_PIXELS), _Reservoir(UNLABELLED_PIXELS)
    layout, order, surveys = None, itertools.count(), {}
    for done in range(len(examples)):
        progress(Progress("Reading images", done, len(examples)))
        example = examples[done]
        if layout is None:
            layout = Layout.of(example.image, channel)
            if may_take_logarithm and layout.ndim == 2:
                surveys = _surveys(examples, layout, channel)
                skewness = np.median([survey.skewness for survey in surveys.values()])
                layout = replace(layout, is_logarithmic=bool(skewness > _SKEWED))
        example = replace(example, image=layout.settle(example.image))
        labels, is_dense = example.lazy_labels(), example.truth is not None
        # Strokes are few and precious, so their windows do not shrink to make room.
        is_scribbled = labels is not None and not is_dense
        area = _LARGEST if is_scribbled else LABELLED_PIXELS // len(examples)
        zoom, candidates = zoom_for(example.image, layout), []
        area = int(min(max(area, _SMALLEST), _LARGEST) / max(math.prod(zoom), 1))
        parts, statistics = volumes(example.image, layout, example.mask, channel), {}
        if survey := surveys.get(done):
            statistics[_middle(parts)] = (
                survey.logarithmic if layout.is_logarithmic else survey.linear
            )
        for volume in parts:
            for window in _windows(volume.shape, area):
                marks = np.zeros(1) if labels is None else volume.take(labels, window)
                # Where structure is rare, the windows that have some must not be crowded out.
                turn = rng.random() * (1 if (marks == STRUCTURE).any() else 2)
                candidates.append((turn, volume, window, labelled if marks.any() else unlabelled))
        ranks = {labelled: 0, unlabelled: 0}
        for _, volume, window, reservoir in sorted(candidates, key=lambda candidate: candidate[0]):
            rank = ranks[reservoir] + rng.random()
            if not reservoir.takes(rank):
                continue
            progress(Progress("Reading images", done, len(examples)))
            if volume not in statistics:
                statistics[volume] = Statistics.of(volume)
            pixels, valid = statistics[volume].normalise(*volume.read(window))
            if valid.any() and not statistics[volume].is_constant:
                marks = valid * (np.uint8(0) if labels is None else volume.take(labels, window))
                reservoir.add(
                    rank, next(order), _zoomed(Crop(pixels, valid, marks, is_dense), zoom)
                )
                ranks[reservoir] += 1
    kept = sorted(labelled.heap + unlabelled.heap, key=lambda entry: entry[1])
    require(kept, "There is nothing to learn from: the images are constant, or the mask is empty.")
    assert layout is not None
    return TrainingSet([crop for _, _, crop in kept], layout)


def _surveys(examples: Sequence[Example], layout: Layout, channel: int | None) -> dict[int, Survey]:
    """Of the middle plane of a few examples, by their index."""
    surveys = {}
    for index in range(0, len(examples), math.ceil(len(examples) / _SKEW_IMAGES)):
        example = examples[index]
        surveys[index] = Survey.of(_middle(volumes(example.image, layout, example.mask, channel)))
    return surveys


def _middle(parts: list[Volume]) -> Volume:
    return parts[len(parts) // 2]


def _zoomed(crop: Crop, zoom: tuple[float, ...]) -> Crop:
    if zoom == (1, 1, 1):
        return crop
    resampler = Resampler(crop.valid.shape, zoom)
    whole = tuple(slice(0, length) for length in resampler.new_shape)
    source: Any = (..., *resampler.source_of(whole))
    pixels, inside, structure, background = (
        resampler.resample(array[source], whole)
        for array in (crop.pixels, crop.valid, crop.labels == STRUCTURE, crop.labels == BACKGROUND)
    )
    valid = inside >= 0.5
    labels = np.where(structure >= background, np.uint8(STRUCTURE), np.uint8(BACKGROUND))
    # Less than half, so that a thin stroke outlasts shrinking.
    return Crop(pixels, valid, labels * (valid & (structure + background > 0.3)), crop.is_dense)


def _windows(shape: tuple[int, ...], area: int) -> list[Window]:
    """Equal windows that cover `shape`, of at most `area` pixels."""
    counts = [1, 1, 1]
    while math.prod(sides := [math.ceil(n / c) for n, c in zip(shape, counts, strict=True)]) > area:
        counts[int(np.argmax(np.multiply(sides, (2, 1, 1))))] += 1
    return list(itertools.product(*map(pieces, shape, sides)))
