"""From examples to a bank, and to a model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .banks import bank_for
from .cascade import with_context_stages
from .crops import TrainingSet, gather
from .errors import require
from .features import Extractor
from .features.plain import PlainFeatures
from .features.pooled import PooledFeatures
from .filters.bank import Bank
from .fitting import fit_first_stage
from .labels import Example
from .model import Model
from .presets import Preset
from .progress import Report, silent
from .pyramid import plan_strides


def learn_bank(
    examples: Sequence[Example],
    preset: Preset,
    *,
    channel: int | None = None,
    seed: int = 0,
    progress: Report = silent,
) -> Bank:
    """Learn the preset's filters. Labels are not needed."""
    reading, learning, _ = random_streams(seed)
    return bank_for(gather(examples, channel, reading, progress), preset, learning, progress)


def train_model(
    examples: Sequence[Example],
    preset: Preset,
    *,
    bank: Bank | None = None,
    channel: int | None = None,
    seed: int = 0,
    progress: Report = silent,
) -> Model:
    """Fit the preset's stages and choose the threshold, learning a bank if none is given."""
    reading, learning, fitting = random_streams(seed)
    data = gather(examples, channel, reading, progress)
    data.require_labels()
    bank = bank or bank_for(data, preset, learning, progress)
    extractor = extractor_for(bank, data, preset)
    stage, threshold = fit_first_stage(extractor, data.crops, preset, fitting, progress)
    model = Model((stage,), data.layout, threshold, bank, preset.name)
    return with_context_stages(model, data, preset.context, fitting, progress)


def random_streams(seed: int) -> list[np.random.Generator]:
    """One each for reading, learning and fitting, so a saved bank gives the same model."""
    require(seed >= 0, f"A seed is 0 or more, not {seed}.")
    return np.random.default_rng(seed).spawn(3)


def extractor_for(bank: Bank, data: TrainingSet, preset: Preset) -> Extractor:
    require(
        bank.ndim == data.layout.ndim,
        f"The filters are {bank.ndim}D and the images are {data.layout.ndim}D.",
    )
    if preset.levels == preset.rotations == 1:
        return PlainFeatures(bank.applied)
    strides = plan_strides(preset.levels, data.z_step)
    return PooledFeatures.turning(bank.applied, preset.rotations, strides)
