"""The filter-learning problem that both learners are given, and the one judge of their banks."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import fft

from napari_linearseg.core.filters.batches import crop_batches
from napari_linearseg.core.preprocessing.model_input import Crop
from napari_linearseg.core.preprocessing.pyramid import plan_strides
from napari_linearseg.core.presets import FilterSettings, ReadingSettings
from napari_linearseg.core.runtime.parallel import in_parallel, pieces
from napari_linearseg.core.training.crops import gather
from napari_linearseg.io.sources import Examples

from .datasets import Dataset

COUNT, SIZE, SPARSITY = 32, 9, 2.0
SHAPE = (1, SIZE, SIZE)
ITERATIONS = 80
_PENALTY, _RELAXATION = 3.0, 1.8


@dataclass(frozen=True, eq=False)
class Problem:
    """High-passed float32 crops (n, 1, Y, X); `batch` is how many our learner takes a step.

    `tuning` is drawn from the same images as `training`, and `held_out` from others.
    """

    training: np.ndarray
    tuning: np.ndarray
    held_out: np.ndarray
    batch: int

    @classmethod
    def of(cls, dataset: Dataset) -> Problem:
        rng = np.random.default_rng(0)
        crops = gather(
            Examples(dataset.sources("train")), ReadingSettings(skewness=None), dataset.channel, rng
        ).crops
        cut = 3 * len(crops) // 4
        seen, unseen = _batches(crops[:cut], 258, rng), _batches(crops[cut:], 6, rng)
        training, tuning, held_out = map(np.concatenate, (seen[2:], seen[:2], unseen))
        return cls(training, tuning, held_out, len(seen[0]))


def objective(filters: np.ndarray, crops: np.ndarray, iterations: int = ITERATIONS) -> float:
    """min over t of ‖x - Σ f * t‖² + λ‖t‖₁, per pixel, for `filters` (n, 1, Y, X) of unit norm.

    The solver is ADMM, and belongs to neither learner, so that tuning ours cannot move the mark.
    """
    spectra = fft.rfft2(filters[:, 0], crops.shape[-2:])
    totals = in_parallel(
        lambda part: _solved(spectra, crops[part], iterations), pieces(len(crops), 2)
    )
    return sum(totals) / crops.size


def _solved(spectra: np.ndarray, signals: np.ndarray, iterations: int) -> float:
    shape, target = signals.shape[-2:], fft.rfft2(signals)
    gain = _RELAXATION * spectra.conj() / (_PENALTY + (np.abs(spectra) ** 2).sum(axis=0))
    cut = SPARSITY / 2 / _PENALTY

    def residual(maps: np.ndarray) -> np.ndarray:
        return target - (spectra * fft.rfft2(maps)).sum(axis=1, keepdims=True)

    maps, dual = np.zeros((2, len(signals), len(spectra), *shape), np.float32)
    for _ in range(iterations):
        maps += fft.irfft2(gain * residual(maps - dual), shape) + (1 - _RELAXATION) * dual
        dual = np.clip(maps, -cut, cut)
        maps -= dual
    error = fft.irfft2(residual(maps), shape)
    return float((error**2).sum(dtype=float) + SPARSITY * np.abs(maps).sum(dtype=float))


def _batches(crops: list[Crop], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    batches = islice(crop_batches(crops, SHAPE, plan_strides(3), FilterSettings(), rng), count)
    # With the weights multiplied in, SPORCO is spared its slower masked solver. Its convolution
    # is circular, so a margin of zeros keeps a crop's sides apart.
    signals = [batch.signals * batch.weights for batch in batches]
    for part in signals:
        margin = np.arange(SIZE // 2) - SIZE // 4
        part[..., margin, :] = part[..., margin] = 0
    return signals
