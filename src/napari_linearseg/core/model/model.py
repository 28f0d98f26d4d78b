"""A trained model."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..classes import Classes
from ..data.arrays import Array, Zeros
from ..data.field_of_view import FieldOfViewRule
from ..data.image import Image, as_image
from ..data.labels import Example
from ..data.volume import Layout
from ..errors import require, with_option
from ..filters.bank import Bank
from ..guesses import say_guess
from ..measuring.settings import BodySearch, ConnectRule
from ..metrics.curves import check_threshold
from ..network.starter import StarterOutputs
from ..preprocessing.model_input import ModelInput, model_inputs
from ..preprocessing.normalisation import Normalisation
from ..preprocessing.surroundings import with_surroundings
from ..presets import STARTER, Setting, StarterSettings
from ..progress import OnProgress, silent
from ..runtime.cache import NO_CACHE, Cache
from .classing import Classing
from .polarity import Vote
from .segmenting import segment_whole
from .stages import FIRST_KINDS, NetworkStage, Stage
from .stored.sizes import with_sizes
from .surveying import Survey
from .unlike import TrainingSummary


@dataclass(frozen=True)
class Origin:
    """An origin records the package's `version` and the names of a model's training `images`.

    `settings` are all of the preset's, by their dotted names. `starter` names the packaged
    weights that it was made with, if any. `labels` are the kinds that it learned from, "strokes"
    and "truth", or empty if that is not known. None of it changes an answer.
    """

    preset: str = ""
    version: str = ""
    settings: dict[str, Setting] = field(default_factory=dict)
    seed: int | None = None
    images: tuple[str, ...] = ()
    starter: str = ""
    labels: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Model:
    """A model is the whole computation from an image to its mask, as plain data.

    `prediction.predict` runs it.

    Attributes
    ----------
    stages, threshold
        The stages give each pixel a probability, and the mask is where that reaches the threshold.
    layout, normalisation, field_of_view, survey
        How an image is read: its axes, channels and pixel size, its grey values, where it is looked
        at, and what is guessed of it first.
    connects, connecting
        Whether the pieces of the mask are joined, and within which limits.
    classing
        Gives each branch its class, if the model has classes.
    starter_outputs
        What the outputs of a starter's network mean. A trained model has none.
    bank, training_summary, origin
        For showing the filters, flagging unlike images, and the record. They change no mask.
    """

    stages: tuple[Stage, ...]
    layout: Layout
    threshold: float
    normalisation: Normalisation = field(default_factory=Normalisation)
    field_of_view: FieldOfViewRule = field(default_factory=FieldOfViewRule)
    bank: Bank | None = None
    training_summary: TrainingSummary | None = None
    origin: Origin = field(default_factory=Origin)
    survey: Survey = field(default_factory=Survey)
    connecting: ConnectRule = field(default_factory=ConnectRule)
    classing: Classing | None = None
    connects: bool = False
    starter_outputs: StarterOutputs | None = None

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        require(
            self.stages and self.stages[0].kind in FIRST_KINDS,
            "A model needs a first stage that reads the image alone.",
        )
        for stage in self.stages:
            stage.check(self.layout.input_count)
        if self.classing is not None:
            self.classing.check(self.layout.input_count)

    @property
    def classes(self) -> Classes:
        return () if self.classing is None else self.classing.classes

    @property
    def is_starter(self) -> bool:
        return self.origin.preset == STARTER

    @property
    def starter_settings(self) -> StarterSettings:
        """A starter has its three controls in its origin. A trained model has none."""
        return StarterSettings(**self.origin.settings)  # type: ignore[arg-type]

    @property
    def network_stage(self) -> NetworkStage:
        """This is the first stage of a model that begins with a network, as every starter does."""
        assert isinstance(self.stages[0], NetworkStage)
        return self.stages[0]

    def body_search(self, channel: int | None = None) -> BodySearch:
        """Say how to look for the cell bodies of the lines that this model finds in `channel`."""
        if channel is None and len(self.layout.channels) == 1 and not self.layout.is_grey:
            (channel,) = self.layout.channels
        polarity = {1: "bright", -1: "dark"}.get(self.survey.study_sign)
        if self.is_starter and not self.survey.finds_polarity:
            polarity = self.starter_settings.polarity
        return BodySearch(channel=channel, polarity=polarity)

    def with_stated_spacing(self) -> Model:
        """Return this model with its pixel size as the one for images that state none."""
        return replace(self, layout=replace(self.layout, is_spacing_stated=True))

    def with_mask_settings(
        self, threshold: float | None = None, connect: bool | None = None
    ) -> Model:
        """Return this model with another threshold, or connecting on or off. None keeps its own."""
        return replace(
            self,
            threshold=self.threshold if threshold is None else threshold,
            connects=self.connects if connect is None else connect,
        )

    def prepared(self, example: Example) -> Example:
        """Name an example's axes, and give it the model's field of view if it has none."""
        example = replace(example, image=self.layout.settle(example.image))
        if example.field_of_view is not None or example.field_rule is not None:
            return example
        example = example.with_field(self.field_of_view)
        if example.field_of_view is not None and not np.all(example.field_of_view):
            say_guess(with_option("A dark surround is left out.", "mask"))
        elif self.field_of_view.source == "drawn":
            say_guess(
                with_option("Images are used whole, but training had a field of view.", "mask")
            )
        return example

    def inputs(
        self, example: Example, channel: int | None = None, cache: Cache = NO_CACHE
    ) -> list[ModelInput]:
        """Make the inputs that the stages read from a `prepared` example.

        There is one for each time point, and for each plane if the model is 2D. They are inverted
        or reduced if the survey finds that they should be. `channel`, from 0, is read in place of
        the model's.
        """
        inputs = _inputs(
            example, self.layout, self.normalisation, self.field_of_view, channel, cache
        )
        survey, stage = self.survey, self.stages[0]
        if survey.adapts and isinstance(stage, NetworkStage):
            adapt = partial(with_sizes(survey).adapt, stage, inputs)
            inputs = cache.get(("survey", example.image), adapt, (inputs[0].key, stage, survey))
        return inputs

    def vote(self, example: Example, channel: int | None = None) -> Vote:
        """Find what a `prepared` example tells a starter of the polarity of its study's lines."""
        inputs = _inputs(example, self.layout, self.normalisation, self.field_of_view, channel)
        return with_sizes(self.survey).vote(self.network_stage, inputs)

    def probability(
        self, image: Example | Image | Array, *, field_of_view: Array | None = None
    ) -> np.ndarray:
        """Compute the probability of structure, as float32 in the image's `grid_shape`.

        It is 0 outside the field of view, where the image is NaN, and in a constant image.
        """
        if not isinstance(image, Example):
            image = Example(as_image(image), field_of_view=field_of_view)
        return segment_whole(self.stages, self.inputs(self.prepared(image)))[0]

    def class_chances(
        self,
        example: Example,
        probability: Array,
        channel: int | None = None,
        progress: OnProgress = silent,
        zeros: Zeros = np.zeros,
    ) -> tuple[Array, ...]:
        """Run `Classing.chances` on an image for which this model gave `probability`.

        The result is empty if the model has no classes.
        """
        if self.classing is None:
            return ()
        example, colours = self.prepared(example), self.classing.colours
        if colours is None:
            inputs = self.inputs(example, channel)
        else:
            if example.image.channel_count == 1:
                say_guess(f"{example.image.name} is grey, and the classes were learned in colour.")
            inputs = _inputs(example, colours.layout, colours.normalisation, self.field_of_view)
        return self.classing.chances(inputs, probability, progress, zeros)


def _inputs(
    example: Example,
    layout: Layout,
    normalisation: Normalisation,
    rule: FieldOfViewRule,
    channel: int | None = None,
    cache: Cache = NO_CACHE,
) -> list[ModelInput]:
    """Make an example's inputs, which see past a drawn field of view that cuts the picture."""
    inputs = model_inputs(example, layout, normalisation, channel, cache)
    if example.field_of_view is None or example.field_rule is not None:
        return inputs
    widen = partial(with_surroundings, inputs, rule)
    return cache.get(("surroundings", example.image), widen, (inputs[0].key, rule))
