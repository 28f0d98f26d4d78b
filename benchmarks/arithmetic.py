"""The multiply-adds that a model needs, and those that the machine can do."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from napari_linearseg.core.classifiers.mlp import Mlp
from napari_linearseg.core.data.labels import Example
from napari_linearseg.core.features import AidedFeatures, PooledFeatures, SteeredFeatures
from napari_linearseg.core.filters.taps import disc
from napari_linearseg.core.model.model import Model
from napari_linearseg.core.model.stages import Block, NetworkStage, PixelStage
from napari_linearseg.core.network.network import Network
from napari_linearseg.core.preprocessing.pyramid import gaussian_levels


def peak(side: int = 2048, repeats: int = 10) -> float:
    """Multiply-adds a second in the quickest of several float32 matrix products, on all cores."""
    a, b, out = np.random.default_rng(0).random((3, side, side), np.float32)
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        np.matmul(a, b, out=out)
        times.append(time.perf_counter() - started)
    return side**3 / min(times)


def work(model: Model, example: Example) -> tuple[int, list[int]]:
    """The multiply-adds of the matrix products for one image, and the pixels each stage scores.

    Pyramids, interpolation and pooling are not counted, so the share of the peak is a floor.
    """
    (source,) = model.inputs(example)
    pixels, valid = source.read(tuple(slice(0, side) for side in source.shape))
    total, counts, scores = 0, [], None
    for stage in model.stages:
        if isinstance(stage, NetworkStage):
            return _of_network(stage.summed, valid.size), [int(valid.sum())]
        assert isinstance(stage, PixelStage)
        passing = valid & (scores > getattr(stage, "gate", 0)) if scores is not None else valid
        counts.append(int(passing.sum()))
        channels = len(pixels) + (scores is not None)
        total += _multiply_adds(stage, channels, valid, counts[-1])
        if stage is not model.stages[-1]:
            scores = stage.scores(Block(pixels, valid, scores))
    return total, counts


def _of_network(network: Network, pixels: int) -> int:
    """Each layer runs on the grid of its own level."""
    levels = network.unet.levels
    down, up = np.repeat(range(1, levels + 1), 2), np.repeat(range(levels - 1, 0, -1), 2)
    up[::2] += 1
    layers = zip(network.unet.weights, (*down, levels, *up, 1), strict=True)
    return int(pixels * sum(w.size / 4 ** (level + network.halvings) for w, level in layers))


def _multiply_adds(stage: PixelStage, channels: int, valid: np.ndarray, scored: int) -> int:
    extractor, classifier = stage.extractor, stage.classifier
    if isinstance(extractor, AidedFeatures):
        own = _multiply_adds(replace(stage, extractor=extractor.own), channels, valid, scored)
        return own + _of_network(extractor.network, valid.size)
    if not (
        isinstance(extractor, PooledFeatures | SteeredFeatures) and isinstance(classifier, Mlp)
    ):
        raise NotImplementedError(f"No count for {extractor.kind} features and {classifier.kind}.")
    first, *later = (weight.size for weight in classifier.weights)
    if isinstance(extractor, SteeredFeatures):
        return (first + sum(later)) * scored
    # The filters and the first layer run on each level's own grid: on the finest where it is
    # scored, and on the others everywhere.
    coarse = gaussian_levels(valid.astype(np.float32), extractor.strides)[1:]
    filters = extractor.filters[..., *disc(extractor.filters.shape[-3:]).T].size
    per_point = channels * filters + first // len(extractor.strides)
    return per_point * (scored + sum(level.size for level in coarse)) + sum(later) * scored
