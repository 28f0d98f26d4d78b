"""The options of training and the help of others, written once for the command and the docks.

Training's defaults and limits are in `core.presets`. This module imports nothing heavy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .core.presets import CLASSIFIERS, DEVICES, FEATURES, POLARITIES, PRESETS, Preset


def learns_bank(preset: Preset) -> bool:
    """Whether training with `preset` learns filters from the images."""
    return preset.has_bank and preset.features != "random"


def is_deep(preset: Preset) -> bool:
    """Whether `preset` fine-tunes a network, in place of fitting a classifier."""
    return preset.deep is not None


@dataclass(frozen=True)
class Option:
    """A setting of training that users may change, by a flag or by a field in the dock.

    `name` is a keyword of `presets.choose`, and `step` the finest change that a field offers.
    `matters` says whether the option has an effect, given the other settings.
    """

    name: str
    label: str
    meaning: str
    step: float = 1
    choices: tuple[str, ...] = ()
    matters: Callable[[Preset], bool] = learns_bank

    @property
    def kind(self) -> type:
        """The type of the option's values: bool, int, float or str."""
        return type(self.value_in(next(iter(PRESETS.values()))))

    def value_in(self, preset: Preset) -> Any:
        """Return the value that `preset` has for this option."""
        return getattr(preset.filters if hasattr(preset.filters, self.name) else preset, self.name)


FILTER_OPTIONS = (
    Option(
        "count",
        "Filters",
        "How many filters. More describe more kinds of pattern, and take longer.",
        matters=lambda preset: preset.has_bank,
    ),
    Option(
        "size",
        "Size in pixels",
        "The side of each filter, an odd number.",
        2,
        matters=lambda preset: preset.has_bank,
    ),
    Option(
        "sparsity",
        "Sparsity λ",
        "Higher values explain each spot with fewer filters, and ignore faint detail.",
        0.01,
    ),
    Option(
        "diversity",
        "Diversity ξ",
        "Higher values push the filters harder to differ (Eq. 3.2). 0 is Eq. 3.1.",
        0.0001,
    ),
    Option("steps", "Steps", "Steps of learning. Raise this if the error is still falling."),
    Option("rate", "Rate η", "The size of each step. Lower it if learning diverges.", 0.01),
    Option("zeros", "Share of zeros", "The share of each filter that is held at 0.", 0.01),
    Option("turns", "Turn the images", "Also learn from the images turned in steps of 15°."),
    Option("whiten", "Whiten", "Whiten the images, both to learn and to segment."),
)
TRUTH_OPTIONS = (
    Option(
        "supervision",
        "Supervision γ",
        "How much the filters must also redraw the truth (Eq. 3.6). Above 0, it needs truth.",
        0.001,
    ),
    Option(
        "polarity",
        "Polarity",
        "Whether the lines are darker or brighter than the background, for supervision and "
        "for training from strokes.",
        choices=POLARITIES,
        matters=lambda preset: learns_bank(preset) and preset.filters.supervision > 0,
    ),
    Option(
        "junction_weight",
        "Junction weight",
        "The extra weight of errors where lines meet. Above 0, it needs truth.",
        0.1,
    ),
    Option(
        "acceptance",
        "Acceptance",
        "The chance that a crop with no junction is learned from. Below 1, it needs truth.",
        0.01,
    ),
)
CLASSIFIER_OPTIONS = (
    Option(
        "features",
        "Features",
        "What the classifier sees. learned: the filters' responses (Eq. 3.5). sparse: optimised "
        "maps (Eq. 3.3). separable: responses of a separable approximation. random: filters that "
        "are not learned, as a control. steerable and frangi: baselines with no bank.",
        choices=FEATURES,
        matters=lambda preset: not is_deep(preset),
    ),
    Option(
        "map_sparsity",
        "Map sparsity λ",
        "For sparse features: higher values leave more of each map at 0.",
        0.001,
        matters=lambda preset: preset.features == "sparse",
    ),
    Option(
        "separable_error",
        "Separable error",
        "For separable features: the share of the bank's norm that they may miss.",
        0.01,
        matters=lambda preset: preset.features == "separable",
    ),
    Option(
        "classifier",
        "Classifier",
        "What decides whether a pixel is on a line. mlp: a small neural network. svm: a Gaussian "
        "support vector machine. adaboost: thresholds on single features. adaboost-projections: "
        "thresholds on random projections. Frangi needs none.",
        choices=CLASSIFIERS,
        matters=lambda preset: preset.features != "frangi" and not is_deep(preset),
    ),
    Option(
        "learners",
        "Weak learners",
        "How many thresholds AdaBoost combines.",
        matters=lambda preset: preset.features != "frangi" and "adaboost" in preset.classifier,
    ),
    Option(
        "samples",
        "Samples",
        "How many labelled pixels are drawn to train on. The SVM and AdaBoost are slow with many, "
        f"so they take at most {Preset.slow_samples:,} unless the preset is paper.",
        1000,
        matters=lambda preset: not is_deep(preset),
    ),
)
DEEP_OPTIONS = (
    Option(
        "effort",
        "Effort",
        "How long the network trains, as a multiple of the usual. 0.2 gives a first look.",
        0.1,
        matters=is_deep,
    ),
    Option(
        "device",
        "Device",
        "Where the network trains. auto takes a GPU if there is one.",
        choices=DEVICES,
        matters=is_deep,
    ),
    Option(
        "teacher",
        "Teacher",
        "For strokes on things that contrast does not define, such as roads: dinov2, which is "
        "fetched from Hugging Face, or a folder that holds it.",
        matters=is_deep,
    ),
)
BANK_OPTIONS = FILTER_OPTIONS + TRUTH_OPTIONS
OPTIONS = BANK_OPTIONS + CLASSIFIER_OPTIONS + DEEP_OPTIONS

# The fields of `StarterSettings`, for help and tooltips.
STARTER_CONTROLS = {
    "polarity": "Whether the lines are brighter or darker than the background. auto decides once "
    "for all images.",
    "finest": "Leave out lines narrower than this, in pixels. Above 5 the image is reduced.",
    "widen": "Draw every line this many pixels wider, or narrower if below 0.",
}


CONNECT = "Join the pieces of a mask along their most probable paths, and drop what stays a speck."

# The fields of `CleanUp`, for help and tooltips.
CLEAN_UP = {
    "min_size": "Drop pieces under this area, or in a stack this volume, in the image's unit.",
    "prune": "Drop side branches that end freely and are shorter than this, in the image's unit.",
    "bridge": "Join a line's end to what lies up to this far ahead, in the image's unit, along "
    "the most probable path.",
}

CLASSES = (
    "Up to eight classes of structure, each with the colour or the value that marks it: "
    "artery=#ff0000,vein=#0000ff or soma=1,neurite=2."
)
BODIES = "Those of the classes that are cell bodies and not lines. Branches grow from them."

# The other fields of `MeasureSettings`, and the search for subfolders.
MEASURING = {
    "swc": "Also write <stem>_centrelines.swc, and <stem>_cell_N.swc for each cell.",
    "geojson": "Also write <stem>_centrelines.geojson.",
    "rois": "Also write <stem>_centrelines.zip, and any fibres, as ImageJ ROIs.",
    "roots": "Where cells start: label images as Cellpose or StarDist write them, ImageJ ROIs, "
    "GeoJSON, a table of points, or auto for the cell bodies in the image. It gives cells.csv.",
    "nuclei": "Find the cells by their nuclei, in this channel from 0 or in these images.",
    "sholl": "Write each cell's Sholl profile to sholl.csv, with this step in the image's unit.",
    "regions": "Named regions, as ImageJ ROIs, GeoJSON or a label image: one file for all images, "
    "or a folder that pairs by name. It gives regions.csv.",
    "rings": "Also measure in rings between these radii, in the image's unit: 0,50,100. They lie "
    "about the centre, or else about the largest body.",
    "centre": "The centre of each image's rings: a table with the columns image, x and y in "
    "pixels, or files as for roots.",
    "recursive": "Take the subfolders too. The results mirror them, and each is a group.",
    "groups": "A table with a row for each image and any columns, such as condition, animal or "
    "well.",
    "report": "Write report.html: overlays, each figure by group, and a methods paragraph.",
    "per": "The column of the groups' table that the report's means are taken over, such as well "
    "or animal. The default is image, or well for a plate.",
}
