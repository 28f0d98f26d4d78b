"""From examples to a bank, and to a model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .banks import bank_for
from .cascade import mean_width, with_context_stages
from .crops import TrainingSet, gather
from .errors import require
from .features import Extractor
from .features.plain import PlainFeatures
from .features.pooled import PooledFeatures
from .features.separation import separate
from .features.sparse import SparseFeatures
from .features.steerable import SteerableFeatures
from .filters.bank import Bank
from .fitting import best_threshold, fit_first_stage
from .frangi_tuning import fit_frangi
from .labels import Example
from .likeness import Likeness
from .model import Model
from .presets import Preset
from .progress import Report, silent
from .pyramid import plan_strides
from .strokes import widened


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
    data = gather(examples, channel, reading, progress, may_take_logarithm=preset.logarithm)
    return bank_for(data, preset, learning, progress)


def train_model(
    examples: Sequence[Example],
    preset: Preset,
    *,
    bank: Bank | None = None,
    channel: int | None = None,
    seed: int = 0,
    progress: Report = silent,
) -> Model:
    """Fit the preset's stages and choose the threshold, learning a bank if none is given.

    The baselines use no bank, and Frangi's filter no classifier or context stage either.
    """
    reading, learning, fitting = random_streams(seed)
    check_combination(preset)
    data = gather(examples, channel, reading, progress, may_take_logarithm=preset.logarithm)
    data.require_labels()
    check_combination(preset, data.layout.ndim)
    likeness = Likeness.of(examples, data.layout, channel, progress)
    if preset.features == "frangi":
        stage = fit_frangi(data, fitting, progress)
        threshold = best_threshold(stage, data.labelled, fitting, progress)
        return Model((stage,), data.layout, threshold, None, preset.name, likeness)
    extractor: Extractor
    if preset.features == "steerable":
        width = mean_width([widened(crop) for crop in data.labelled])
        bank, extractor = None, SteerableFeatures.for_width(width)
    else:
        bank = bank or bank_for(data, preset, learning, progress)
        extractor = extractor_for(bank, data, preset, progress)
    stage, threshold = fit_first_stage(extractor, data.crops, preset, fitting, progress)
    model = Model((stage,), data.layout, threshold, bank, preset.name, likeness)
    return with_context_stages(model, data, preset.context, fitting, progress)


def random_streams(seed: int) -> list[np.random.Generator]:
    """One each for reading, learning and fitting, so a saved bank gives the same model."""
    require(seed >= 0, f"A seed is 0 or more, not {seed}.")
    return np.random.default_rng(seed).spawn(3)


def check_combination(preset: Preset, ndim: int = 2) -> None:
    """Refuse features that cannot go with the rest of the preset, or with images of `ndim`."""
    name = f"{preset.features.capitalize()} features"
    require(
        preset.features not in ("sparse", "separable") or preset.levels == preset.rotations == 1,
        f"{name} apply filters at one scale and one angle, and the preset '{preset.name}' does "
        "not. Choose the preset 'paper'.",
    )
    require(
        preset.features not in ("sparse", "steerable") or ndim == 2,
        f"{name} are for 2D images, and these are 3D. Choose learned features.",
    )


def extractor_for(
    bank: Bank, data: TrainingSet, preset: Preset, progress: Report = silent
) -> Extractor:
    """The preset's way to apply `bank`."""
    check_combination(preset, data.layout.ndim)
    require(
        bank.ndim == data.layout.ndim,
        f"The filters are {bank.ndim}D and the images are {data.layout.ndim}D.",
    )
    if preset.features == "sparse":
        images = [(crop.pixels, crop.valid) for crop in data.crops]
        return SparseFeatures.scaled_to(images, bank.filters, bank.whitening, preset.map_sparsity)
    if preset.features == "separable":
        return separate(bank.applied, preset.separable_error, progress)
    if preset.levels == preset.rotations == 1:
        return PlainFeatures(bank.applied)
    strides = plan_strides(preset.levels, data.z_step)
    return PooledFeatures.turning(bank.applied, preset.rotations, strides)
