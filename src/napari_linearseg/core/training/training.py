"""From examples to a bank, and to a model."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from ..classes import Classes
from ..data.arrays import blocks
from ..data.labels import Example
from ..errors import require
from ..filters.bank import Bank
from ..model.model import Model, Origin
from ..model.stages import NetworkStage, SmoothingStage
from ..model.starter import starter_model
from ..presets import Preset
from ..progress import OnProgress, silent
from ..runtime.cache import NO_CACHE, Cache
from .banks import bank_for, check_combination
from .completing import Draft, completed, model_drafts, teacher_drafts
from .connecting import fit_connecting
from .crops import NO_LABELS, TrainingSet, gather
from .head import head_model, head_training, train_head
from .stages.classes import train_classes
from .stages.context import train_context_stages
from .stages.frangi import train_frangi
from .stages.network import check_deep, train_network_stage
from .stages.pixel import train_pixel_stage
from .trainer import CACHE_BYTES, Fit, Training, random_streams


def learn_bank(
    examples: Sequence[Example],
    preset: Preset,
    *,
    channel: int | None = None,
    seed: int = 0,
    progress: OnProgress = silent,
) -> Bank:
    """Learn the preset's filters. Labels are not needed, and strokes are ignored."""
    reading, learning, _ = random_streams(seed)
    # So that the bank does not depend on what has been painted so far.
    examples = _WithoutStrokes(examples)
    data = gather(examples, preset.reading, channel, reading, progress)
    return bank_for(data, preset, learning, progress)


class _WithoutStrokes(Sequence[Example]):
    """This sequence hides the strokes of examples, which are read only when they are asked for.

    `has_strokes` tells whether any that was read so far had some.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        self.has_strokes = False

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: Any) -> Any:
        example = self._examples[index]
        scribbles = example.scribbles
        if scribbles is None or example.truth is not None:
            return example
        self.has_strokes = self.has_strokes or any(block.any() for block in blocks(scribbles))
        return replace(example, scribbles=None, class_map=None)


def train_model(
    examples: Sequence[Example],
    preset: Preset,
    *,
    bank: Bank | None = None,
    earlier: Model | None = None,
    classes: Classes = (),
    channel: int | None = None,
    seed: int = 0,
    progress: OnProgress = silent,
) -> Model:
    """Train a model of the preset, learning a bank if none is given.

    From strokes it is the head, if the preset keeps that. Otherwise its stages are fitted to the
    truth, and to the masks that the strokes are completed into.

    `earlier` may be a starter, with its controls. The preset `deep` can also go on from a trained
    model, whose way of reading images it keeps. `classes` are those that the examples' class maps
    number.
    """
    reading, learning, fitting = random_streams(seed)
    starter = starter_model()
    if earlier and earlier.is_starter:
        starter, earlier = earlier, None
    classes = classes or (earlier.classes if earlier else ())
    _check(preset, bank, earlier)
    # This is what `learn_bank` reads. Where nothing is painted, it is all that training needs.
    unpainted = _WithoutStrokes(examples)
    data = gather(unpainted, preset.reading, channel, reading, progress, like=earlier)
    check_combination(preset, data.layout.ndim)
    has_strokes = unpainted.has_strokes
    if not has_strokes:
        _require_labels(data, earlier)
    require(
        not (data.truth_pixels and preset.teacher), "A teacher is for strokes. Truth needs none."
    )
    needs_head = has_strokes and preset.completes_strokes and not (earlier or preset.teacher)
    if has_strokes and not (preset.completes_strokes or earlier):
        # Before the filters are learned, which may take minutes.
        gather(examples, preset.reading, channel, random_streams(seed)[0]).require_labels()
    if bank is None and (preset.has_bank or needs_head):
        bank = bank_for(data, preset, learning, progress)
    if needs_head and preset.keeps_head(data.truth_pixels):
        assert bank is not None
        return train_head(
            examples,
            preset,
            bank,
            starter=starter,
            classes=classes,
            channel=channel,
            seed=seed,
            progress=progress,
        )
    if has_strokes:
        # The stream begins again, so that the head's reading chooses the same windows.
        reading = random_streams(seed)[0]
        data = gather(examples, preset.reading, channel, reading, progress, like=earlier)
        require(data.labelled, NO_LABELS)
    # Several trainers ask for the starter's scores, which take longest.
    cache = Cache(CACHE_BYTES if preset.uses_starter else 0)
    own_bank = bank if preset.has_bank else None
    training = Training(data, preset, own_bank, fitting, progress, cache, earlier, starter)
    if needs_head:
        assert bank is not None
        dense = completed(training, _head_drafts(examples, training, bank, channel, seed))
    elif has_strokes and preset.teacher:
        dense = completed(training, teacher_drafts(training))
    elif has_strokes and earlier:
        # The strokes correct what that model showed, which the starter knows nothing of.
        dense = completed(training, model_drafts(training, earlier))
    else:
        dense = training
    _require_labels(dense.data, earlier)
    fit = _fit_stages(dense)
    model = training.model(fit, seed)
    # Classes and connecting are learned from what a person drew, and not from completed masks.
    if classes:
        coloured = None
        if data.has_unread_colours:
            colours = gather(examples, preset.reading, None, reading, progress)
            coloured = replace(training, data=colours, cache=NO_CACHE)
        model = replace(model, classing=train_classes(training, fit.stages[0], classes, coloured))
    origin = _after(earlier.origin, model.origin) if earlier else model.origin
    if not (preset.uses_starter or dense.corrected):
        origin = replace(origin, starter="")
    return replace(model, connecting=fit_connecting(training, fit), origin=origin)


def _after(earlier: Origin, origin: Origin) -> Origin:
    """Add an `earlier` model's images and weights to `origin`, and its kinds of label if known."""
    images = (*(name for name in earlier.images if name not in origin.images), *origin.images)
    labels = tuple(sorted({*earlier.labels, *origin.labels})) if earlier.labels else ()
    return replace(origin, images=images, starter=earlier.starter, labels=labels)


def _check(preset: Preset, bank: Bank | None, earlier: Model | None) -> None:
    """Refuse what cannot work, before any image is read."""
    check_combination(preset)
    require(preset.deep or earlier is None, "Only the preset 'deep' goes on from an earlier model.")
    if preset.deep:
        require(bank is None, "The preset 'deep' learns its own filters, so it takes no bank.")
        check_deep(preset)


def _require_labels(data: TrainingSet, earlier: Model | None) -> None:
    """Require both kinds of label, or either for a trained network that is trained on."""
    if not (data.labelled and earlier and isinstance(earlier.stages[0], NetworkStage)):
        data.require_labels()


def _head_drafts(
    examples: Sequence[Example], training: Training, bank: Bank, channel: int | None, seed: int
) -> dict[Hashable, Draft]:
    """Fit the head, and segment the training crops with it, as it reads them."""
    preset, starter, cache = training.preset, training.starter, Cache(CACHE_BYTES)
    own = head_training(examples, preset, bank, starter, channel, seed, training.progress, cache)
    # The head's own threshold leans towards line, and another model would widen its lines further.
    return model_drafts(own, head_model(own, seed).with_mask_settings(threshold=0.5))


def _fit_stages(training: Training) -> Fit:
    """Train each of the preset's stages in turn."""
    if training.preset.deep:
        return train_network_stage(training)
    if training.preset.features == "frangi":
        return train_frangi(training)  # a baseline, which no later stage may improve
    fit = train_context_stages(training, train_pixel_stage(training))
    sigma = training.preset.stack_smoothing
    if sigma and training.data.layout.ndim == 3:
        # A speckled surface would thin to twigs that triple a line's length.
        fit = fit.adding(SmoothingStage(sigma), fit.threshold)
    return fit
