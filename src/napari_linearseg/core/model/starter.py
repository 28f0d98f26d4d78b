"""The model that needs no labels, and its three controls."""

import math
from dataclasses import replace
from functools import cache

from ..data.field_of_view import ROUND, FieldOfViewRule
from ..data.volume import Layout
from ..errors import require
from ..measuring.settings import ConnectRule
from ..network.contrast import LocalContrast
from ..network.network import MAX_HALVINGS, Network
from ..network.starter import NEWEST, StarterOutputs, starter_unet
from ..preprocessing.normalisation import AS_STARTER, ROBUST
from ..presets import STARTER, StarterSettings, package_version
from .model import Model, Origin
from .stages import NetworkStage
from .surveying import Survey


def starter_model(name: str | None = None) -> Model:
    """Make the model of the packaged weights of that name, or else of the newest."""
    return _packaged(name or NEWEST)


@cache
def _packaged(name: str) -> Model:
    if name == "starter-1":
        # It reads a stack plane by plane, sees one scale, and guesses how far to reduce an image.
        network, outputs = Network(starter_unet(name)), StarterOutputs((0.0, 5.0), has_bodies=False)
        layout, normalisation = Layout("YX", (0,), is_grey=True), ROBUST
        survey, field_of_view = Survey(finds_polarity=True, finds_size=True), FieldOfViewRule()
        connecting = ConnectRule(follows_reduction=True)
    else:
        network, outputs = Network(starter_unet(name), contrast=LocalContrast()), StarterOutputs()
        layout, normalisation = Layout("YX", (0,), is_grey=True, reads_stacks=True), AS_STARTER
        survey, field_of_view = Survey(finds_polarity=True, side=2), ROUND
        # Lines end at a cell body, so a short neurite is a small piece, but a sure one.
        connecting = ConnectRule(
            cost=30,
            speck=12,
            blur=1.5,
            blur_limit=0.4,
            least_evidence=20,
            evidence_margin=0.8,
            follows_reduction=True,
        )
    settings = vars(StarterSettings())
    return Model(
        stages=(NetworkStage(network, outputs.shares()),),
        layout=layout,
        threshold=0.5,
        normalisation=normalisation,
        field_of_view=field_of_view,
        origin=Origin(STARTER, package_version(), settings, None, ("generated images",), name),
        survey=survey,
        connects=True,
        connecting=connecting,
        starter_outputs=outputs,
    )


def adjusted(
    model: Model,
    polarity: str | None = None,
    finest: float | None = None,
    widen: float | None = None,
) -> Model:
    """Return a starter with other `StarterSettings`. A setting that is None stays as it is.

    `polarity` is "auto", "bright" or "dark". `finest` is the width of the finest line to find, and
    `widen` is added to every width, both in the image's pixels. A trained model is returned as it
    is if nothing is asked of it, and is refused otherwise.
    """
    given = {"polarity": polarity, "finest": finest, "widen": widen}
    given = {name: value for name, value in given.items() if value is not None}
    if not given or (given == {"polarity": "auto"} and not model.is_starter):
        return model
    outputs = model.starter_outputs
    require(
        outputs is not None and isinstance(model.stages[0], NetworkStage),
        f"Only the starter takes `{min(given)}`. A trained model has that from its labels.",
    )
    assert outputs is not None
    settings = replace(model.starter_settings, **given)  # type: ignore[arg-type]
    excess = max(settings.finest / outputs.finest[-1], 1)
    halvings = min(MAX_HALVINGS, math.ceil(math.log2(excess)))
    pixel = 2**halvings
    least, most = outputs.widening[0] * pixel, outputs.widening[-1] * pixel
    require(
        least <= settings.widen <= most,
        f"Lines can be widened by {least:g} to {most:g} pixels, not by {settings.widen:g}.",
    )
    mix = (-1.0 if settings.polarity == "dark" else 1.0,)
    network = replace(model.network_stage.network, mix=mix, halvings=halvings)
    shares = outputs.shares(settings.finest / pixel, settings.widen / pixel)
    survey = replace(
        model.survey,
        finds_polarity=settings.polarity == "auto",
        finds_size=not (settings.finest or isinstance(network.contrast, LocalContrast)),
        study_sign=0,
    )
    origin = replace(model.origin, settings=vars(settings))
    return replace(model, stages=(NetworkStage(network, shares),), origin=origin, survey=survey)
