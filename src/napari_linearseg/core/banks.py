"""The bank that a preset asks for, from a training set."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .crops import TrainingSet
from .errors import require
from .filters.bank import MAX_SIZE, Bank
from .presets import FilterSettings, Preset
from .progress import Report, silent
from .pyramid import plan_strides

_WHITENING_SIZE = 9


def filter_shape(settings: FilterSettings, z_step: float | None) -> tuple[int, int, int]:
    """In 3D, about as deep as wide in real units, within 3 to 5 planes."""
    depth = 1 if z_step is None else 5 if settings.size / z_step >= 5 else 3
    return depth, settings.size, settings.size


def bank_for(
    data: TrainingSet, preset: Preset, rng: np.random.Generator, progress: Report = silent
) -> Bank:
    from .filters.learning import learn, random_bank
    from .filters.source import crop_batches
    from .filters.whitening import whitening_filter

    shape = filter_shape(preset.filters, data.z_step)
    if preset.features == "random":
        return random_bank(preset.filters.count, shape, rng)
    whitening = None
    if preset.filters.whiten:
        side = min(shape[1], _WHITENING_SIZE)
        require(
            shape[1] + side - 1 <= MAX_SIZE,
            f"With whitening, filters are at most {MAX_SIZE + 1 - side} wide.",
        )
        whitening = whitening_filter(data.crops, (min(shape[0], 3), side, side), rng)
    strides = plan_strides(min(preset.levels, 3), data.z_step)
    batches = crop_batches(data.crops, shape, strides, preset.filters, rng, whitening)
    return replace(learn(batches, shape, preset.filters, rng, progress), whitening=whitening)
