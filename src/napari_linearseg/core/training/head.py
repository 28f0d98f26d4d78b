"""From strokes to a model: the head on the starter's maps, and its classes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..classes import Classes
from ..data.labels import Example
from ..errors import require
from ..filters.bank import Bank
from ..model.model import Model
from ..model.starter import adjusted, starter_model
from ..presets import Preset
from ..progress import OnProgress, silent
from ..runtime.cache import Cache
from .connecting import starting_rule
from .corrections.features import head_features
from .corrections.fitting import fit_head
from .crops import NO_LABELS, gather
from .stages.classes import train_classes
from .trainer import CACHE_BYTES, CachePart, Fit, Training, random_streams


def train_head(
    examples: Sequence[Example],
    preset: Preset,
    bank: Bank,
    *,
    starter: Model | None = None,
    classes: Classes = (),
    channel: int | None = None,
    seed: int = 0,
    progress: OnProgress = silent,
    cache: Cache | None = None,
) -> Model:
    """Fit the head to the strokes and the truth of `examples`. Live update and Train both do this.

    `starter` is the one that the user saw, with its controls. `classes` are those that the
    examples' class maps number. A `cache` from an earlier call, with the very same images, saves
    time and changes no result.
    """
    cache = cache or Cache(CACHE_BYTES)
    training = head_training(examples, preset, bank, starter, channel, seed, progress, cache)
    model = head_model(training, seed)
    if not classes:
        return model
    coloured = None
    if training.data.has_unread_colours:
        reading, apart = random_streams(seed)[0], CachePart(cache, "colours")
        data = gather(examples, preset.reading, None, reading, progress, apart, as_starter=True)
        coloured = replace(training, data=data, cache=apart)
    return replace(model, classing=train_classes(training, model.stages[0], classes, coloured))


def head_training(
    examples: Sequence[Example],
    preset: Preset,
    bank: Bank,
    starter: Model | None,
    channel: int | None,
    seed: int,
    progress: OnProgress,
    cache: Cache,
) -> Training:
    """Read `examples` as the starter does. A polarity in `preset` overrules the starter's."""
    reading, _, fitting = random_streams(seed)
    data = gather(examples, preset.reading, channel, reading, progress, cache, as_starter=True)
    require(data.labelled, NO_LABELS)
    starter, polarity = starter or starter_model(), preset.filters.polarity
    if polarity != "auto":
        adjust = partial(adjusted, starter, polarity)
        starter = cache.get("starter of the polarity", adjust, (starter, polarity))
    return Training(data, preset, bank, fitting, progress, cache, starter=starter)


def head_model(training: Training, seed: int) -> Model:
    """Fit the head to what `head_training` read, and make it a model without classes."""
    settings = training.preset.corrections
    fit = Fit((fit_head(training, head_features(training)),), settings.threshold)
    connecting = starting_rule(training.data, settings.connecting)
    return replace(training.model(fit, seed), connecting=connecting)
