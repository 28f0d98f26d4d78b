"""The bank that a preset asks for, from a training set."""

from __future__ import annotations

import numpy as np

from .crops import TrainingSet
from .filters.bank import Bank
from .presets import FilterSettings, Preset
from .progress import Report, silent
from .pyramid import plan_strides


def filter_shape(settings: FilterSettings, z_step: float | None) -> tuple[int, int, int]:
    """In 3D, about as deep as wide in real units, within 3 to 5 planes."""
    depth = 1 if z_step is None else 5 if settings.size / z_step >= 5 else 3
    return depth, settings.size, settings.size


def bank_for(
    data: TrainingSet, preset: Preset, rng: np.random.Generator, progress: Report = silent
) -> Bank:
    from .filters.learning import learn, random_bank
    from .filters.source import crop_batches

    shape = filter_shape(preset.filters, data.z_step)
    if preset.features == "random":
        return random_bank(preset.filters.count, shape, rng)
    images = [(crop.pixels, crop.valid) for crop in data.crops]
    batches = crop_batches(images, shape, plan_strides(min(preset.levels, 3), data.z_step), rng)
    return learn(batches, shape, preset.filters, rng, progress)
