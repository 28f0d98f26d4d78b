"""Training one of the report's methods, and scoring it on sampled test pixels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from napari_linearseg.core.data.image import Image
from napari_linearseg.core.data.labels import Example
from napari_linearseg.core.metrics.curves import Curve
from napari_linearseg.core.model.model import Model
from napari_linearseg.core.model.stages import PixelStage, classify, logistic
from napari_linearseg.core.presets import BASELINES, Preset, ReadingSettings, choose
from napari_linearseg.core.training import sampling
from napari_linearseg.core.training.crops import gather
from napari_linearseg.core.training.training import train_model
from napari_linearseg.io.archives import model_file

from ..bench import Bench, Record
from ..datasets import Dataset, spread

SEEDS = (0, 1, 2)
SAMPLES, STEPS = 2000, 50
TRAINING_IMAGES, TEST_IMAGES, TEST_PIXELS = 12, 8, 40_000
# Sparse maps of 121 filters take minutes a megapixel, so they get a window of each image.
WINDOW = 112
FPR = np.concatenate([np.linspace(0, 0.1, 101), np.linspace(0.11, 1, 90)])

_GUIDED = {"supervision": 0.2, "junction_weight": 3.0}
COMPARISON: dict[str, dict[str, Any]] = {
    "learned, SVM": {},
    "learned, AdaBoost": {"classifier": "adaboost"},
    "learned, AdaBoost on projections": {"classifier": "adaboost-projections"},
    "random, SVM": {"features": "random"},
    "steerable, SVM": {"features": "steerable"},
    "Frangi": {"features": "frangi"},
}
MAPS: dict[str, dict[str, Any]] = {
    "convolution": {},
    "sparse maps, λ = 0.1": {"features": "sparse", "map_sparsity": 0.1},
    "sparse maps, λ = 0.01": {"features": "sparse", "map_sparsity": 0.01},
}
VARIANTS: dict[str, dict[str, Any]] = {
    "unsupervised": {"diversity": 0.0},
    "dot penalty": {},
    "junction weighting": {"junction_weight": 3.0},
    "MC sampling": {"acceptance": 0.2},
    "supervised": _GUIDED,
    "rotated": _GUIDED | {"turns": True},
    "whitened and rotated": _GUIDED | {"turns": True, "whiten": True},
}


@dataclass(frozen=True, eq=False)
class Trial:
    """`options` change the `paper` preset. With `windows`, only a part of each image is used."""

    bench: Bench
    dataset: Dataset
    options: dict[str, Any]
    seed: int
    windows: bool = False

    @property
    def preset(self) -> Preset:
        return choose("paper", samples=SAMPLES, steps=STEPS, **self.options)

    @property
    def name(self) -> str:
        words = [f"{key}={value}" for key, value in sorted(self.options.items())]
        words += ["windows"] * self.windows
        return "-".join([self.dataset.name, "report", *words, str(self.seed)])

    def model(self) -> Model:
        path = self.bench.folder / f"{self.name}{model_file.MODEL_SUFFIX}"
        if not path.exists():
            preset, bank = self.preset, None
            plain = Trial(self.bench, self.dataset, {}, self.seed)
            is_learned = preset.features not in (*BASELINES, "random")
            if is_learned and preset.filters == plain.preset.filters and self.name != plain.name:
                bank = plain.model().bank
            examples = examples_of(self.dataset, "train", self.windows)
            channel = self.dataset.channel
            model = train_model(examples, preset, bank=bank, channel=channel, seed=self.seed)
            model_file.save_model(model, path)
        return model_file.load_model(path)

    def result(self) -> Record:
        """The AUC, the TPR at each of `FPR`, and the thresholds of the report's Fig. 4.7."""
        return self.bench.cached(self.name, partial(_scored, self))


@cache
def examples_of(dataset: Dataset, split: str, windows: bool = False) -> list[Example]:
    count = TRAINING_IMAGES if split == "train" else TEST_IMAGES
    examples = [source.read() for source in spread(dataset.sources(split), count)]
    return [window_of(example, WINDOW) for example in examples] if windows else examples


def window_of(example: Example, side: int) -> Example:
    """The square above the middle, where a fundus photograph has vessels and not the disc."""
    height, width = example.image.grid_shape
    top, left = max(0, height // 3 - side // 2), max(0, (width - side) // 2)
    part = np.s_[top : top + side, left : left + side]
    mask = None if example.field_of_view is None else example.field_of_view[part]
    return Example(Image(example.image.data[part]), np.asarray(example.truth)[part], None, mask)


def _scored(trial: Trial) -> Record:
    (stage,), dataset = trial.model().stages, trial.dataset
    assert isinstance(stage, PixelStage)
    # Every method and seed is scored on the same pixels.
    rng = np.random.default_rng(0)
    crops = gather(
        examples_of(dataset, "test", trial.windows),
        ReadingSettings(skewness=None),
        dataset.channel,
        rng,
    ).labelled
    curves = []
    chosen = sampling.draw([crop.labels > 0 for crop in crops], TEST_PIXELS, rng)
    for crop, indices in zip(crops, chosen, strict=True):
        scores = classify(stage.extractor.prepare(crop.pixels), stage.classifier, indices)
        curves.append(Curve.of(logistic(scores), crop.labels.ravel()[indices]))
    curve = Curve.pooled(curves)
    points = {"tpr": curve.at_tpr(0.9), "fpr": curve.at_fpr(0.05)}
    return {
        "auc": curve.auc,
        "tpr": np.interp(FPR, curve.fpr[::-1], curve.tpr[::-1]).round(4).tolist(),
        "fpr_at_tpr": points["tpr"].fpr,
        "tpr_at_fpr": points["fpr"].recall,
        "thresholds": {name: point.threshold for name, point in points.items()},
    }
