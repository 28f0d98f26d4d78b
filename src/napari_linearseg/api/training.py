"""Learning filters, and training."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..core.classes import TypedClasses, parse_classes
from ..core.errors import require
from ..core.guesses import guesses_heard, log_guess
from ..core.presets import DEFAULT_PRESET, choose
from ..core.training import training
from ..io.archives import model_file
from ..io.finding import Images, find_sources
from ..io.sources import Examples
from .arguments import ProgressCallback, reading_of, reporter, training_options
from .models import Bank, Model, load_model


@guesses_heard(log_guess)
def learn_filters(
    images: Images,
    *,
    truth: Images | None = None,
    mask: Images | None = None,
    preset: str = DEFAULT_PRESET,
    count: int | None = None,
    size: int | None = None,
    sparsity: float | None = None,
    diversity: float | None = None,
    steps: int | None = None,
    rate: float | None = None,
    zeros: float | None = None,
    turns: bool | None = None,
    whiten: bool | None = None,
    supervision: float | None = None,
    polarity: str | None = None,
    junction_weight: float | None = None,
    acceptance: float | None = None,
    channel: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    structure: str | None = None,
    tracing_unit: str | None = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Bank:
    """Learn `count` filters, `size` pixels wide.

    The options from `count` to `acceptance` replace the preset's; `linearseg learn --help`
    describes them. Only `supervision`, `junction_weight` and `acceptance` need `truth`.
    """
    settings = choose(preset, **training_options(locals()))
    examples = Examples(
        find_sources(
            images,
            truth=truth,
            field_of_view=mask,
            reading=reading_of(axes, spacing, structure, tracing_unit),
        )
    )
    report = reporter(progress)
    return Bank(
        training.learn_bank(examples, settings, channel=channel, seed=seed, progress=report)
    )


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
    count: int | None = None,
    size: int | None = None,
    sparsity: float | None = None,
    diversity: float | None = None,
    steps: int | None = None,
    rate: float | None = None,
    zeros: float | None = None,
    turns: bool | None = None,
    whiten: bool | None = None,
    supervision: float | None = None,
    polarity: str | None = None,
    junction_weight: float | None = None,
    acceptance: float | None = None,
    features: str | None = None,
    map_sparsity: float | None = None,
    separable_error: float | None = None,
    classifier: str | None = None,
    learners: int | None = None,
    samples: int | None = None,
    effort: float | None = None,
    device: str | None = None,
    teacher: str | Path | None = None,
    from_model: Model | str | Path | None = None,
    channel: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    structure: str | None = None,
    tracing_unit: str | None = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Model:
    """Train a model from either `truth` or `scribbles`. Images with neither still teach filters.

    Parameters
    ----------
    truth
        Full drawings: 0 is background.
    scribbles
        Strokes: 0 unlabelled, 1 structure, 2 background.
    classes
        Each name with the value or the colour that marks it, as {"artery": "#ff0000"} or as text.
    bodies
        The names of those classes that are cell bodies and not lines.
    mask
        The field of view. One mask may serve every image. "auto" leaves out a dark surround.
    filters
        A bank, or its file, to use instead of learning one.
    count, ..., teacher
        Replace the preset's settings. `linearseg train --help` describes them.
    from_model
        A model, or its file, for the preset "deep" to go on from.
    channel
        The one channel to read, from 0. By default all are read.
    axes, spacing
        As in `read_image`.
    structure
        Which values of the truth are structure, where its look would mislead: "nonzero",
        "bright", "dark", or values such as "2", "1,3" or "128-255".
    tracing_unit
        That of SWC tracings: "px", or a length such as "um".
    """
    require((truth is None) != (scribbles is None), "Give either `truth` or `scribbles`.")
    teacher = teacher and str(teacher)
    settings = choose(preset, **training_options(locals()))
    if isinstance(from_model, str | Path):
        from_model = load_model(from_model)
    earlier = None if from_model is None else from_model._model
    if isinstance(filters, str | Path):
        filters = Bank(model_file.load_bank(filters))
    bank = None if filters is None else filters._bank
    named = parse_classes(classes, bodies) or (earlier.classes if earlier else ())
    examples = Examples(
        find_sources(
            images,
            truth=truth,
            scribbles=scribbles,
            field_of_view=mask,
            reading=reading_of(axes, spacing, structure, tracing_unit, named),
        )
    )
    model = training.train_model(
        examples,
        settings,
        bank=bank,
        earlier=earlier,
        classes=named,
        channel=channel,
        seed=seed,
        progress=reporter(progress),
    )
    return Model(model if spacing is None else model.with_stated_spacing())
