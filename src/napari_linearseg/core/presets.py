"""Every setting of training, and its default. This module imports nothing heavy."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from typing import Any

from .errors import require

FEATURES = ("learned", "random")
CLASSIFIERS = ("mlp", "svm")


@dataclass(frozen=True)
class FilterSettings:
    """`count` filters, `size` pixels wide, learned in `steps` steps of size `rate`.

    `sparsity` is λ and `diversity` is ξ in Eq. 3.2, for images of unit variance.
    """

    count: int = 8
    size: int = 7
    sparsity: float = 2.0
    diversity: float = 0.0001
    steps: int = 50
    rate: float = 0.4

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
    """

    name: str
    summary: str
    filters: FilterSettings = FilterSettings()
    features: str = "learned"
    levels: int = 5
    rotations: int = 12
    classifier: str = "mlp"
    samples: int = 400_000
    centrelines: bool = False
    network: NetworkSettings = NetworkSettings()
    scribble_network: NetworkSettings = NetworkSettings(steps=250, batch=256, decay=0.5)
    context: ContextSettings = ContextSettings(stages=0)

    def __post_init__(self) -> None:
        _require_one_of("features", self.features, FEATURES)
        _require_one_of("classifier", self.classifier, CLASSIFIERS)


def _require_one_of(setting: str, value: str, choices: Any) -> None:
    require(value in choices, f"There is no {setting} '{value}'. Choose {', '.join(choices)}.")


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
