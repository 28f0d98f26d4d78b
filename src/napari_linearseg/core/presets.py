"""Every setting of training, and its default. This module imports nothing heavy."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from typing import Any

from .errors import require

FEATURES = ("learned", "sparse", "separable", "random", "steerable", "frangi")
# The features that are computed without a bank.
BASELINES = ("steerable", "frangi")
CLASSIFIERS = ("mlp", "svm", "adaboost", "adaboost-projections")
POLARITIES = ("auto", "dark", "bright")


def _require_one_of(setting: str, value: str, choices: Any) -> None:
    require(value in choices, f"There is no {setting} '{value}'. Choose {', '.join(choices)}.")


@dataclass(frozen=True)
class FilterSettings:
    """`count` filters, `size` pixels wide, learned in `steps` steps of size `rate`.

    `sparsity` is λ and `diversity` is ξ in Eq. 3.2, for images of unit variance. `zeros` is the
    share of each filter that is held at 0. With `turns`, crops are turned in steps of 15°. With
    `whiten`, images pass through a whitening filter, in learning and ever after.

    The rest need dense truth. `supervision` is γ in Eq. 3.6, for structure of that `polarity`. The
    error at a junction counts 1 + `junction_weight` times, and a crop with no junction is accepted
    with probability `acceptance`.
    """

    count: int = 8
    size: int = 7
    sparsity: float = 2.0
    diversity: float = 0.0001
    steps: int = 50
    rate: float = 0.4
    zeros: float = 0.0
    turns: bool = False
    whiten: bool = False
    supervision: float = 0.0
    polarity: str = "auto"
    junction_weight: float = 0.0
    acceptance: float = 1.0

    @property
    def needs_truth(self) -> bool:
        return bool(self.supervision or self.junction_weight or self.acceptance < 1)

    def __post_init__(self) -> None:
        require(1 <= self.count <= 512, f"A bank holds 1 to 512 filters, not {self.count}.")
        require(
            3 <= self.size <= 63 and self.size % 2,
            f"A filter's size is an odd number from 3 to 63, not {self.size}.",
        )
        require(self.steps >= 1, "Learning filters takes at least one step.")
        require(0 < self.sparsity < math.inf, "The sparsity must be above 0.")
        require(0 <= self.diversity < math.inf, "The diversity must be 0 or more.")
        require(0 < self.rate < math.inf, "The step size must be above 0.")
        require(0 <= self.zeros < 1, "The share of zeros is at least 0 and below 1.")
        require(0 <= self.supervision < math.inf, "The supervision must be 0 or more.")
        require(0 <= self.junction_weight < math.inf, "The junction weight must be 0 or more.")
        require(0 < self.acceptance <= 1, "The acceptance is above 0 and at most 1.")
        _require_one_of("polarity", self.polarity, POLARITIES)


@dataclass(frozen=True)
class NetworkSettings:
    """A perceptron's hidden layers, and its AdamW fit; `decay` is the weight decay."""

    hidden: tuple[int, ...] = (32, 16)
    steps: int = 4000
    batch: int = 512
    rate: float = 0.01
    decay: float = 0.02


@dataclass(frozen=True)
class ContextSettings:
    """At most so many `stages` on patches `size` wide, reduced to so many `components`."""

    stages: int = 5
    size: int = 7
    components: int = 160
    network: NetworkSettings = NetworkSettings((64, 32), 4000, rate=0.005, decay=0.05)


@dataclass(frozen=True)
class Preset:
    """How to train.

    With one level and one rotation, features are the report's plain convolutions. `samples` is
    the number of labelled pixels drawn; with `centrelines` they are drawn as in the report.
    `map_sparsity` is λ in Eq. 3.3, for sparse features. `separable_error` is the share of the
    bank's norm that separable features may miss. AdaBoost has so many weak `learners`. With
    `logarithm`, planes are read through one if the training images' values are very skewed.
    """

    name: str
    summary: str
    filters: FilterSettings = FilterSettings()
    features: str = "learned"
    levels: int = 5
    rotations: int = 12
    map_sparsity: float = 0.01
    separable_error: float = 0.1
    classifier: str = "mlp"
    learners: int = 500
    samples: int = 400_000
    centrelines: bool = False
    logarithm: bool = True
    network: NetworkSettings = NetworkSettings()
    scribble_network: NetworkSettings = NetworkSettings(steps=250, batch=256, decay=0.5)
    context: ContextSettings = ContextSettings(stages=0)

    def __post_init__(self) -> None:
        _require_one_of("features", self.features, FEATURES)
        _require_one_of("classifier", self.classifier, CLASSIFIERS)
        require(0 < self.map_sparsity < math.inf, "The maps' sparsity must be above 0.")
        require(0 < self.separable_error < 1, "The separable error lies between 0 and 1.")
        require(1 <= self.learners <= 10_000, "AdaBoost has 1 to 10,000 weak learners.")
        require(20 <= self.samples <= 2_000_000, "Training takes 20 to 2,000,000 samples.")


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "accurate",
            "Looks again at its own result, to join lines and drop specks. For the final model.",
            context=ContextSettings(),
        ),
        Preset("fast", "A small bank and a light classifier, for painting and big batches."),
        Preset(
            "paper",
            "The report as printed: 121 filters of 21×21 and a Gaussian SVM. It takes minutes.",
            FilterSettings(count=121, size=21, steps=200),
            levels=1,
            rotations=1,
            classifier="svm",
            samples=20_000,
            centrelines=True,
            logarithm=False,
        ),
    )
}
DEFAULT_PRESET = "accurate"


def choose(preset: str = DEFAULT_PRESET, **options: Any) -> Preset:
    """The named preset with any field of `Preset` or `FilterSettings` changed; None keeps it."""
    _require_one_of("preset", preset, PRESETS)
    chosen = PRESETS[preset]
    given = {name: value for name, value in options.items() if value is not None}
    of_filters = {f.name: given.pop(f.name) for f in fields(FilterSettings) if f.name in given}
    return replace(chosen, filters=replace(chosen.filters, **of_filters), **given)
