"""The samples in napari's File > Open Sample menu."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.types import FullLayerData

from .. import samples
from ..core.data.labels import Example
from .layers.conversion import BEST_CHANNEL, LAYER_WORDS, drawing_options, image_layer_data


def retina() -> list[FullLayerData]:
    """The layers of a retina photograph, its field of view and its scribbles."""
    layers = _layers(samples.retina(), "retina")
    layers[0][1]["metadata"][BEST_CHANNEL] = samples.RETINA_CHANNEL
    return layers


def branching_lines() -> list[FullLayerData]:
    """The layers of a generated image of branching lines, and its ground truth."""
    return _layers(samples.branching_lines(), "lines")


def neurons() -> list[FullLayerData]:
    """The layer of a generated image of three neurons, with no labels."""
    return _layers(Example(samples.neurons().image), "neurons")


def vessel_stack() -> list[FullLayerData]:
    """The layers of a generated stack of vessels, and its ground truth."""
    return _layers(samples.vessel_stack(), "vessels")


def _layers(example: Example, name: str) -> list[FullLayerData]:
    data, options = image_layer_data(replace(example.image, name=name))
    place: dict[str, Any] = {key: options[key] for key in ("scale", "units") if key in options}
    layers: list[FullLayerData] = [(data, options, "image")]
    for purpose, word in LAYER_WORDS.items():
        if (values := getattr(example, purpose)) is not None:
            style = drawing_options(f"{name} {word}", purpose)
            layers.append((np.array(values, np.uint8), {**style, **place}, "labels"))
    return layers
