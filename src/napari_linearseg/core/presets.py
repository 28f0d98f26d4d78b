"""The presets, and the settings of training that they hold. This module imports nothing heavy."""

import dataclasses
import math
from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any

from .errors import require
from .stroke_settings import CorrectionSettings, StrokeClassSettings

FEATURES = ("learned", "sparse", "separable", "random", "steerable", "frangi")
# The features that are computed without a bank.
BASELINES = ("steerable", "frangi")
CLASSIFIERS = ("mlp", "svm", "adaboost", "adaboost-projections")
POLARITIES = ("auto", "dark", "bright")
DEVICES = ("auto", "cpu", "cuda", "mps")
STARTER = "starter"
MAX_FINEST = 40

Setting = float | int | bool | str | tuple[int | float, ...] | None


def _require_one_of(setting: str, value: str, choices: Collection[str]) -> None:
    require(value in choices, f"There is no {setting} '{value}'. Choose {', '.join(choices)}.")


@dataclass(frozen=True)
class FilterSettings:
    """A bank has `count` filters, `size` pixels wide, learned in `steps` steps of size `rate`.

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
class StarterSettings:
    """Lines narrower than `finest` pixels are left out, and the rest drawn `widen` pixels wider."""

    polarity: str = "auto"
    finest: float = 0.0
    widen: float = 0.0

    def __post_init__(self) -> None:
        _require_one_of("polarity", self.polarity, POLARITIES)
        require(
            0 <= self.finest <= MAX_FINEST,
            f"The finest line is 0 to {MAX_FINEST} pixels wide, not {self.finest:g}.",
        )


@dataclass(frozen=True)
class MlpSettings:
    """A perceptron has `hidden` layers, and is fitted by AdamW with the weight decay `decay`."""

    hidden: tuple[int, ...] = (32, 16)
    steps: int = 4000
    batch: int = 512
    rate: float = 0.01
    decay: float = 0.02


@dataclass(frozen=True)
class ReadingSettings:
    """So many pixels are kept of images with labels, and of those without.

    Planes are read through a logarithm with this `knee` if the median skewness of a few images is
    above `skewness`. That of bright lines on a dark ground is, and that of photographs is not.
    With `is_robust`, padding, hot pixels and uneven light are taken out first. Specks and cells
    that are `spot_ratio` times as bright as the lines do not set an image's scale; at 0 they do.
    """

    labelled_pixels: int = 8_000_000
    unlabelled_pixels: int = 3_000_000
    skewness: float | None = 2.5
    knee: float = 0.5
    is_robust: bool = False
    spot_ratio: float = 2.0


@dataclass(frozen=True)
class ContextSettings:
    """A model gets at most `stages` on patches `size` wide, reduced to so many `components`.

    A stage looks at pixels that score within `gate` log-odds of the threshold, or above. Another
    follows while the last mended `least_gain` of the held-out errors.

    Stacks and truth of under `few_pixels` would be learned by heart. They get one stage of
    `small_components` and `small_mlp`.
    """

    stages: int = 5
    size: int = 7
    components: int = 160
    mlp: MlpSettings = MlpSettings((64, 32), 4000, rate=0.005, decay=0.05)
    gate: float = 2.75
    least_gain: float = 0.04
    few_pixels: int = 100_000
    small_components: int = 64
    small_mlp: MlpSettings = MlpSettings((32, 16), 400, rate=0.005, decay=0.5)


@dataclass(frozen=True)
class DeepSettings:
    """A network is trained on for `steps` of `batch` patches `side` wide, at a peak `rate`.

    Few labelled pixels would be learned by heart, so they get `epochs` passes, or a quarter of the
    steps if that is more.

    The share `centred` of the patches lies on structure, and `noise` on fields of noise. From
    strokes it learns the masks that they are completed into, in `stroke_steps`, and a pixel that
    they decided counts up to `stroke_weight` times. A second network then learns the classes from
    truth in `class_steps`, on colours with `class_sharpening`. `decay` keeps the maps small enough
    to be held in 8 bits. Without `is_pretrained` it starts from random weights, as a control.
    """

    steps: int = 2800
    epochs: int = 80
    stroke_steps: int = 600
    class_steps: int = 1400
    class_sharpening: float = 5.0
    batch: int = 6
    side: int = 128
    rate: float = 0.004
    decay: float = 0.2
    centred: float = 0.3
    noise: float = 0.03
    stroke_weight: float = 10.0
    is_pretrained: bool = True


@dataclass(frozen=True)
class ConnectSettings:
    """The values that are tried for each limit of connecting, on about so many `pixels` of truth.

    `blurs` and `costs_per_pixel` change lengths and junctions, so they are tried only if
    `is_measured`.

    The loss weighs five faults, each over its entry in `tolerances`: connections lost, log₂ of the
    ratio of pieces, F1 lost, and the errors of length and of junctions. A limit moves only if that
    gains more than `inertia`. New images give rougher and more broken masks than those that were
    trained on, so the search starts with the first blur, and lost connections count for much.
    """

    pixels: int = 2_000_000
    least_pixels: int = 100_000
    is_measured: bool = False
    costs: tuple[int, ...] = (8, 15, 25, 40, 65, 100, 160)
    specks: tuple[int, ...] = (15, 30, 60, 120, 250, 500)
    blurs: tuple[float, ...] = (0.7, 0, 1.1)
    costs_per_pixel: tuple[float, ...] = (0.2, 2, 100)
    tolerances: tuple[float, ...] = (0.02, 1.0, 0.005, 0.09, 0.2)
    inertia: float = 0.1


@dataclass(frozen=True)
class Preset:
    """A preset says how to train.

    With one level and one rotation, features are the report's plain convolutions. `samples` is
    the number of labelled pixels drawn; with `centrelines` they are drawn as in the report.
    `map_sparsity` is λ in Eq. 3.3, for sparse features. `separable_error` is the share of the
    bank's norm that separable features may miss. AdaBoost has so many weak `learners`. It and
    the SVM go through their samples again and again, so without `centrelines` they get at most
    `slow_samples`.

    The share `held_out` of dense truth is not fitted, and chooses the stages and the threshold.
    People label few stacks, so their features get `stack_noise` times their deviation, and
    those that classes are learned from get `class_noise`. A stack's probability is blurred with σ =
    `stack_smoothing` pixels.

    With `completes_strokes`, strokes teach the head, by `corrections`. Its masks then stand in for
    truth, unless it is itself the model: see `keeps_head`. So many pixels of truth are
    `ample_truth`, from which the stages learn more than a head can. Without `completes_strokes`,
    the classifier is fitted to the painted pixels.

    With `uses_starter`, the starter's scores are features too, and the share `noise_samples` of the
    samples is from fields of noise. Images are halved for the starter until their lines are at
    most `starter_width` wide on average.

    With `deep`, the starter itself is trained on, `effort` times as long as usual, on `device`.
    Its `teacher` turns strokes into masks: "dinov2", or a folder that holds such a model.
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
    slow_samples: int = 20_000
    held_out: float = 0.12
    stack_noise: float = 0.4
    class_noise: float = 0.2
    reading: ReadingSettings = ReadingSettings()
    mlp: MlpSettings = MlpSettings()
    stroke_classes: StrokeClassSettings = field(default_factory=StrokeClassSettings)
    corrections: CorrectionSettings = field(default_factory=CorrectionSettings)
    completes_strokes: bool = True
    ample_truth: int = 2_000_000
    stack_smoothing: float = 0.7
    context: ContextSettings = ContextSettings(stages=0)
    connects: bool = True
    connecting: ConnectSettings = ConnectSettings()
    uses_starter: bool = False
    noise_samples: float = 0.1
    starter_width: float = 22.0
    deep: DeepSettings | None = None
    effort: float = 1.0
    device: str = "auto"
    teacher: str = ""

    @property
    def has_bank(self) -> bool:
        return self.features not in BASELINES and self.deep is None

    def keeps_head(self, truth_pixels: int) -> bool:
        """Tell whether the head is itself the model, from strokes beside so much dense truth."""
        is_usual = (self.features, self.classifier) == ("learned", "mlp") and self.deep is None
        return self.uses_starter and is_usual and truth_pixels < self.ample_truth

    @property
    def bank_recipe(self) -> object:
        """The recipe is equal for presets that make the same bank from the same images."""
        return self.filters, self.levels, self.reading, self.features == "random"

    @property
    def sample_count(self) -> int:
        is_capped = self.classifier != "mlp" and not self.centrelines
        return min(self.samples, self.slow_samples) if is_capped else self.samples

    def __post_init__(self) -> None:
        _require_one_of("features", self.features, FEATURES)
        _require_one_of("classifier", self.classifier, CLASSIFIERS)
        require(0 < self.map_sparsity < math.inf, "The maps' sparsity must be above 0.")
        require(0 < self.separable_error < 1, "The separable error lies between 0 and 1.")
        require(1 <= self.learners <= 10_000, "AdaBoost has 1 to 10,000 weak learners.")
        require(20 <= self.samples <= 2_000_000, "Training takes 20 to 2,000,000 samples.")
        _require_one_of("device", self.device, DEVICES)
        require(0 < self.effort <= 100, "The effort is above 0 and at most 100.")
        require(
            self.deep or (self.effort == 1 and not self.teacher and self.device in DEVICES[:2]),
            "An effort, a teacher and a GPU are for the preset 'deep'.",
        )


# Once uneven light is taken out, a photograph with a bright spot is skewed by about 3 too.
_FLATTENED_SKEWNESS = 4.0
PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "accurate",
            "Filters learned from your images, helped by the starter network.",
            reading=ReadingSettings(skewness=_FLATTENED_SKEWNESS, is_robust=True),
            context=ContextSettings(),
            connecting=ConnectSettings(is_measured=True),
            uses_starter=True,
        ),
        Preset("fast", "A small bank and a light classifier, for big batches."),
        Preset(
            "deep",
            "The starter network, trained on with your labels. The best final model. It takes "
            "minutes, and needs PyTorch.",
            reading=ReadingSettings(
                16_000_000, 8_000_000, skewness=_FLATTENED_SKEWNESS, is_robust=True
            ),
            connecting=ConnectSettings(8_000_000, is_measured=True),
            uses_starter=True,
            deep=DeepSettings(),
        ),
        Preset(
            "paper",
            "The report as printed: 121 filters of 21×21 and a Gaussian SVM. It takes minutes.",
            FilterSettings(count=121, size=21, steps=200),
            levels=1,
            rotations=1,
            classifier="svm",
            samples=20_000,
            centrelines=True,
            reading=ReadingSettings(skewness=None, spot_ratio=0.0),
            completes_strokes=False,
            stack_smoothing=0,
            connects=False,
            connecting=ConnectSettings(0),
        ),
    )
}
DEFAULT_PRESET = "accurate"


def choose(preset: str = DEFAULT_PRESET, **options: Setting) -> Preset:
    """Return the named preset with fields of it or its `FilterSettings` changed. None keeps one."""
    _require_one_of("preset", preset, PRESETS)
    chosen = PRESETS[preset]
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    of_filters: dict[str, Any] = {
        f.name: given.pop(f.name) for f in fields(FilterSettings) if f.name in given
    }
    return replace(chosen, filters=replace(chosen.filters, **of_filters), **given)


def flattened(settings: object, prefix: str = "") -> dict[str, Setting]:
    """List every number of a preset, by its dotted name."""
    found: dict[str, Setting] = {}
    for name, value in vars(settings).items():
        is_group = dataclasses.is_dataclass(value)
        found |= flattened(value, f"{prefix}{name}.") if is_group else {prefix + name: value}
    return found


@cache
def package_version() -> str:
    from importlib.metadata import version

    return version("napari-linearseg")
