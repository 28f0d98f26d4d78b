"""From examples to a bank, and to a model."""

from collections.abc import Sequence

import numpy as np

from ..data.labels import Example
from ..errors import require
from ..filters.bank import Bank
from ..model.model import Model, Origin
from ..presets import Preset, flattened, package_version
from ..progress import OnProgress, silent
from .banks import bank_for, check_combination
from .context_stage import train_context_stages
from .crops import gather
from .frangi_tuning import train_frangi
from .pixel_stage import train_pixel_stage
from .smoothing_stage import smooth_stack, smooth_strokes
from .trainer import Fit, Trainer, Training


def learn_bank(
    examples: Sequence[Example],
    preset: Preset,
    *,
    channel: int | None = None,
    seed: int = 0,
    progress: OnProgress = silent,
) -> Bank:
    """Learn the preset's filters. Labels are not needed."""
    reading, learning, _ = random_streams(seed)
    data = gather(examples, preset.reading, channel, reading, progress)
    return bank_for(data, preset, learning, progress)


def train_model(
    examples: Sequence[Example],
    preset: Preset,
    *,
    bank: Bank | None = None,
    channel: int | None = None,
    seed: int = 0,
    progress: OnProgress = silent,
) -> Model:
    """Fit the preset's stages and choose the threshold, learning a bank if none is given."""
    reading, learning, fitting = random_streams(seed)
    check_combination(preset)
    data = gather(examples, preset.reading, channel, reading, progress)
    data.require_labels()
    check_combination(preset, data.layout.ndim)
    bank = (bank or bank_for(data, preset, learning, progress)) if preset.has_bank else None
    return fit_model(Training(data, preset, bank, fitting, progress), seed)


def fit_model(training: Training, seed: int) -> Model:
    data, preset, fit = training.data, training.preset, Fit()
    for trainer in _TRAINERS.get(preset.features, _USUAL_TRAINERS):
        fit = trainer(training, fit)
    origin = Origin(preset.name, package_version(), flattened(preset), seed, data.names)
    reading = data.normalisation, data.field_of_view
    return Model(
        fit.stages, data.layout, fit.threshold, *reading, training.bank, data.summary, origin
    )


def random_streams(seed: int) -> list[np.random.Generator]:
    """One each for reading, learning and fitting, so a saved bank gives the same model."""
    require(seed >= 0, f"A seed is 0 or more, not {seed}.")
    return np.random.default_rng(seed).spawn(3)


_USUAL_TRAINERS: tuple[Trainer, ...] = (
    train_pixel_stage,
    smooth_strokes,
    train_context_stages,
    smooth_stack,
)
# Frangi's filter is a baseline, which no later stage may improve.
_TRAINERS: dict[str, tuple[Trainer, ...]] = {"frangi": (train_frangi,)}
