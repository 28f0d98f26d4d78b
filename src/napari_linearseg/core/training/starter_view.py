"""Reading from dense labels how the starter should see the images: their colour and size."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..data.drawings import STRUCTURE
from ..network.network import MAX_HALVINGS, Network
from ..preprocessing.model_input import Crop
from ..preprocessing.pyramid import gaussian_levels, plan_strides
from .crops import mean_width
from .trainer import Training

_GROUND_LEVEL, _MOST_PIXELS = 4, 20_000


def starter_for(training: Training, crops: Sequence[Crop]) -> Network:
    """Give the starter's network the blend of channels and the halvings that suit these labels.

    It is the very same object while they say the same, so that its scores stay in a cache.
    """
    widest, mix = training.preset.starter_width, _mix(training, crops)
    halvings = int(np.clip(np.ceil(np.log2(mean_width(crops) / widest)), 0, MAX_HALVINGS))
    network = training.starter.network_stage.network
    network = network if training.data.layout.ndim == 3 else network.for_planes
    build = partial(replace, network, mix=mix, halvings=halvings)
    return training.cache.get("starter", build, (mix, halvings))


def _mix(training: Training, crops: Sequence[Crop]) -> tuple[float, ...]:
    """Blend the channels, each by how much the lines stand out from their ground in it.

    The shares are rounded, so that a few more labels seldom change them.
    """
    samples = [_sample(training, crop, _MOST_PIXELS) for crop in crops]
    if len(np.unique(np.hstack([is_line for _, _, is_line in samples]))) < 2:
        # An even step can miss every line that runs straight down the image.
        samples = [_sample(training, crop, crop.labels.size + 1) for crop in crops]
    values, details, is_line = (np.hstack(parts) for parts in zip(*samples, strict=True))
    classes = details[:, is_line], details[:, ~is_line]
    spread = sum(part.var(axis=1) for part in classes) + 1e-6
    mix = (classes[0].mean(axis=1) - classes[1].mean(axis=1)) / spread
    mix = np.round(3 * mix / np.abs(mix).max()) / 3 if mix.any() else np.ones(len(mix))
    # The blend of channels of unit variance should have unit variance too.
    alike = np.atleast_2d(np.cov(values / (values.std(axis=1, keepdims=True) + 1e-6), bias=True))
    gain = 2 ** -(np.round(np.log2(mix @ alike @ mix + 0.01)) / 2)
    return tuple((gain * mix).tolist())


def _sample(training: Training, crop: Crop, most: int) -> tuple[np.ndarray, ...]:
    """Sample at `most` so many labelled pixels.

    The result is their values (C, n), those less the ground's, and which are lines.
    """
    strides = plan_strides(_GROUND_LEVEL + 1)
    ground = training.cache.get(
        ("ground", crop.key), lambda: gaussian_levels(crop.pixels, strides)[-1]
    )
    indices = np.flatnonzero(crop.labels)
    z, y, x = np.unravel_index(indices[:: len(indices) // most + 1], crop.labels.shape)
    values = crop.pixels[:, z, y, x]
    rows, columns = (
        np.minimum((i + 8) >> _GROUND_LEVEL, n - 1)
        for i, n in zip((y, x), ground.shape[2:], strict=True)
    )
    return values, values - ground[:, z, rows, columns], crop.labels[z, y, x] == STRUCTURE
