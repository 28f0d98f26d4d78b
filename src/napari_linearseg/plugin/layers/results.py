"""What a model made of an image layer, and the arrays that show it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from napari.layers import Layer

from ...core.classes import Classes
from ...core.data.arrays import Array, mapped
from ...core.data.labels import Example
from ...core.interactive.changes import labels_stamp
from ...core.interactive.uncertainty import uncertainty
from ...core.model.model import Model
from ...core.model.prediction import Prediction, predict
from ...core.progress import OnProgress
from ...io.scratch import blank
from ...workflows.evaluation.scored import ScoredPrediction

# Arrays in an image's `grid_shape`, by the last word of the name of the layer that shows each.
Maps = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Grid:
    """Where result layers lie: over the layer `image` with these `axes`. `classes` colour them."""

    image: Layer
    axes: str
    classes: Classes = ()


@dataclass(frozen=True, eq=False)
class Result:
    """The `prediction` that `model` made for the layer `image`. Any thread may read it.

    It read that `channel`, and obeys the strokes that have the `strokes_stamp`. `scored` sets what
    the model finds without obeying against the labels, which are ground truth if `is_dense`.
    """

    image: Layer
    model: Model
    prediction: Prediction
    scored: ScoredPrediction | None = None
    is_dense: bool = False
    channel: int | None = None
    strokes_stamp: object = None

    @property
    def grid(self) -> Grid:
        """Where its layers lie, with the image's axes as the model read them."""
        return Grid(self.image, self.prediction.probabilities.image.axes, self.model.classes)

    def has_mask_settings_of(self, model: Model) -> bool:
        """Whether its mask was made with the threshold and the connecting that `model` has."""
        return self.model.threshold == model.threshold and self.model.connects == model.connects

    def remade(self, model: Model, strokes: Example | None, progress: OnProgress) -> Result:
        """This result with the mask that `model` and `strokes` make of the same probability.

        It is this very object if neither has changed.
        """
        stamp, has_settings = labels_stamp(strokes), self.has_mask_settings_of(model)
        if has_settings and stamp == self.strokes_stamp:
            return self
        source, scored = self.prediction.probabilities, self.scored
        make = partial(predict, model, source, self.channel, progress=progress, zeros=blank)
        prediction = make(strokes=strokes)
        if scored is not None and not has_settings:
            unaided = prediction if strokes is None else make()
            if model.connects or self.model.connects:
                scored = ScoredPrediction.of(model, unaided, scored.labels, scored.true_classes)
            else:
                # Without connecting, one curve holds for every threshold.
                scored = replace(scored, model=model, prediction=unaided)
        return replace(self, model=model, prediction=prediction, scored=scored, strokes_stamp=stamp)

    def maps(self, with_uncertainty: bool = False) -> Maps:
        """The arrays for the layers that depend on the threshold. The mask is a copy to edit."""
        prediction = self.prediction
        maps = {"mask": mapped(lambda mask: mask.astype(np.uint8), prediction.mask)}
        if prediction.classes is not None:
            maps["classes"] = prediction.classes
        if self.scored is not None:
            maps["errors"] = self.scored.errors()
        if with_uncertainty:
            doubt = partial(uncertainty, threshold=self.model.threshold)
            maps["uncertainty"] = mapped(doubt, prediction.probability)
        return maps
