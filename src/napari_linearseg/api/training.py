"""Learning filters, and training."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.classes import TypedClasses
from ..core.guesses import guesses_heard, log_guess
from ..core.presets import DEFAULT_PRESET, Preset, choose
from ..core.training import training
from ..io.finding import Images, find_sources
from ..io.sources import Examples
from ..options import BANK_OPTIONS, OPTIONS, Option
from ..workflows.training import TrainingRun
from .arguments import ProgressCallback, reading_of, reporter
from .models import Bank, Model


@guesses_heard(log_guess)
def learn_filters(
    images: Images,
    *,
    truth: Images | None = None,
    mask: Images | None = None,
    preset: str = DEFAULT_PRESET,
    channel: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    structure: str | None = None,
    tracing_unit: str | None = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
    **settings: Any,
) -> Bank:
    """Learn a bank of filters from `images`. The arguments mean what they do in `train`.

    The `settings`, such as `count` and `size`, are the flags in `linearseg learn --help`. Only
    `supervision`, `junction_weight` and `acceptance` need `truth`.
    """
    chosen = _changed(preset, settings, BANK_OPTIONS)
    reading = reading_of(axes, spacing, structure, tracing_unit)
    examples = Examples(find_sources(images, reading, truth=truth, field_of_view=mask))
    report = reporter(progress)
    bank = training.learn_bank(examples, chosen, channel=channel, seed=seed, progress=report)
    return Bank(bank)


@guesses_heard(log_guess)
def train(
    images: Images,
    *,
    truth: Images | None = None,
    scribbles: Images | None = None,
    classes: TypedClasses = None,
    bodies: str | Sequence[str] | None = None,
    mask: Images | None = None,
    preset: str = DEFAULT_PRESET,
    filters: Bank | str | Path | None = None,
    from_model: Model | str | Path | None = None,
    channel: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    structure: str | None = None,
    tracing_unit: str | None = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
    **settings: Any,
) -> Model:
    """Train a model from `truth`, `scribbles` or both. Images with neither still teach filters.

    Parameters
    ----------
    truth
        Full drawings: 0 is background.
    scribbles
        Strokes: 0 unlabelled, 1 structure, 2 background. They go on top of an image's truth.
    classes
        Each name with the value or the colour that marks it, as {"artery": "#ff0000"} or as text.
    bodies
        The names of those classes that are cell bodies and not lines.
    mask
        The field of view. One mask may serve every image. "auto" leaves out a dark surround,
        as is done unasked for a round picture, and "none" uses every pixel.
    filters
        A bank, or its file, to use instead of learning one.
    from_model
        A starter to build on, with its controls. The preset "deep" also takes a trained model, or
        its file, to fine-tune.
    channel
        The one channel to read, from 0. By default all are read.
    axes, spacing
        As in `read_image`.
    structure
        Which values of the truth are structure, where its look would mislead: "nonzero",
        "bright", "dark", or values such as "2", "1,3" or "128-255".
    tracing_unit
        That of SWC tracings: "px", or a length such as "um".
    settings
        Each replaces one of the preset's, such as `count=16` or `classifier="svm"`, and None keeps
        it. They are the flags in `linearseg train --help`, with underscores for dashes.
    """
    chosen = _changed(preset, settings, OPTIONS)
    reading = reading_of(axes, spacing, structure, tracing_unit)
    run = TrainingRun.from_arguments(
        chosen,
        filters=filters._bank if isinstance(filters, Bank) else filters,
        from_model=from_model._model if isinstance(from_model, Model) else from_model,
        classes=classes,
        bodies=bodies,
        channel=channel,
        seed=seed,
        reading=reading,
    )
    sources = run.find_sources(images, reading, truth, scribbles, mask)
    return Model(run.train(Examples(sources), reporter(progress)))


def _changed(preset: str, settings: dict[str, Any], options: Sequence[Option]) -> Preset:
    """Return the named preset with the user's `settings`, each of which is one of `options`."""
    names = [option.name for option in options]
    if unknown := settings.keys() - set(names):
        raise TypeError(f"There is no argument '{min(unknown)}'. Settings are: {', '.join(names)}.")
    if isinstance(settings.get("teacher"), Path):
        settings["teacher"] = str(settings["teacher"])
    return choose(preset, **settings)
