"""A trained model, and the one path from an image to its probability map."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .errors import require
from .evaluation import binarise, check_threshold
from .filters.bank import Bank
from .image import as_image
from .likeness import Likeness
from .preprocessing import FILL_HALO, FILL_STRIDE, Statistics
from .progress import Progress, Report, silent
from .resampling import Resampler, zoom_for
from .stage import Stage, logistic, run_stages
from .tiling import surround, tiles
from .volume import Layout, Volume, Window, volumes

TILE_PIXELS = 3072**2


@dataclass(frozen=True, eq=False)
class Model:
    """Everything needed to segment an image; `preset` only records where it came from."""

    stages: tuple[Stage, ...]
    layout: Layout
    threshold: float
    bank: Bank | None = None
    preset: str = ""
    likeness: Likeness | None = None

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        require(self.stages, "A model needs at least one stage.")
        for index, stage in enumerate(self.stages):
            stage.check(len(self.layout.channels) + (index > 0))

    @property
    def halo(self) -> tuple[int, ...]:
        """How far, along Z, Y and X, a pixel can affect the result."""
        halos = [FILL_HALO, *(stage.halo for stage in self.stages)]
        return tuple(np.sum(halos, axis=0).tolist())

    @property
    def stride(self) -> tuple[int, ...]:
        """The result shifts with the image for shifts that are multiples of this."""
        strides = [FILL_STRIDE, *(stage.extractor.stride for stage in self.stages)]
        return tuple(np.max(strides, axis=0).tolist())

    def with_stated_spacing(self) -> Model:
        return replace(self, layout=replace(self.layout, is_spacing_stated=True))

    def probability(
        self,
        image: Any,
        *,
        mask: Any = None,
        channel: int | None = None,
        progress: Report = silent,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """The probability of structure, as float32 in the image's shape without its channels.

        It is 0 outside `mask`, where the image is NaN, and in a constant image. It is written
        into `out`, if that is given.
        """
        parts = volumes(as_image(image), self.layout, mask, channel)
        result = np.zeros(parts[0].image.grid_shape, np.float32) if out is None else out
        windows = tiles(parts[0].shape, self.halo, self.stride, TILE_PIXELS)
        total = 100 * len(parts) * len(windows)
        for index, volume in enumerate(parts):
            statistics = Statistics.of(volume)
            for number, window in enumerate(windows, index * len(windows)):

                def report(step: Progress, start: int = 100 * number) -> None:
                    progress(Progress(step.task, start + 100 * step.done // step.total, total))

                volume.put(result, window, self.window(volume, statistics, window, report))
        progress(Progress("Segmenting", total, total))
        return result

    def segment(
        self,
        image: Any,
        *,
        mask: Any = None,
        channel: int | None = None,
        progress: Report = silent,
    ) -> np.ndarray:
        """True where the probability reaches the model's threshold."""
        probability = self.probability(image, mask=mask, channel=channel, progress=progress)
        return binarise(probability, self.threshold)

    def window(
        self, volume: Volume, statistics: Statistics, window: Window, progress: Report = silent
    ) -> np.ndarray:
        """The probability in one (Z, Y, X) window, equal to that part of the whole result.

        An image of another pixel size is segmented at the model's, and brought back to its own.
        """
        zoom = zoom_for(volume.image, self.layout)
        if zoom != (1, 1, 1) and not statistics.is_constant:
            return self._resampled(volume, statistics, window, zoom, progress)
        outer, inner = surround(window, volume.shape, self.halo, self.stride)
        pixels, valid = statistics.normalise(*volume.read(outer))
        if statistics.is_constant or not valid[inner].any():
            return np.zeros(valid[inner].shape, np.float32)
        scores = run_stages(self.stages, pixels, valid, inner, progress)
        return logistic(scores[inner]) * valid[inner]

    def _resampled(
        self,
        volume: Volume,
        statistics: Statistics,
        window: Window,
        zoom: tuple[float, ...],
        progress: Report,
    ) -> np.ndarray:
        there = Resampler(volume.shape, zoom)
        back, (window, _) = there.inverse, surround(window, volume.shape, (0, 0, 0), (1, 1, 1))
        result = volume.read(window)[1].astype(np.float32)
        # Neither grid's piece may outgrow a tile.
        halo = tuple(math.ceil(margin / z) for margin, z in zip(self.halo, zoom, strict=True))
        room = int(TILE_PIXELS / max(1, math.prod(zoom)))
        for piece in tiles(result.shape, halo, (1, 1, 1), room):
            own = tuple(
                slice(w.start + p.start, w.start + p.stop)
                for w, p in zip(window, piece, strict=True)
            )
            outer, inner = surround(back.source_of(own), there.new_shape, self.halo, self.stride)
            read, used = surround(there.source_of(outer), volume.shape, FILL_HALO, FILL_STRIDE)
            pixels, valid = statistics.normalise(*volume.read(read))
            pixels = there.resample(pixels[:, *used], outer)
            wanted = there.resample(valid[used], outer) > 0
            scores = run_stages(self.stages, pixels, wanted, inner, progress)
            result[piece] *= np.minimum(back.resample(logistic(scores[inner]), own), 1)
        return result
