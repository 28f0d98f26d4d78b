"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..core.presets import POLARITIES, PRESETS
from ..options import BODIES, CLASSES, CONNECT, STARTER_CONTROLS

ImagePaths = Annotated[Path, Argument(metavar="IMAGES", help="An image, or a folder of them.")]
ModelFile = Annotated[
    Path,
    Argument(
        metavar="MODEL",
        help="A model saved by `train` or napari, or `starter`, which needs no training.",
    ),
]
OutputFolder = Annotated[
    Path, Option("--output", "-o", metavar="DIR", help="The folder to write into.")
]
Mask = Annotated[
    Path | None,
    Option(
        metavar="PATH|auto|none",
        help="The field of view: one file for all images, a folder that pairs by name, or `auto` "
        "to leave out a dark surround, which a model remembers. That of a round picture is left "
        "out unasked. `none` uses every pixel.",
    ),
]
TRUTH_HELP = "Full drawings, or tracings: SWC, ImageJ ROI, RoiSet.zip or GeoJSON."
Channel = Annotated[int | None, Option(metavar="N", help="The one channel to read, from 0.")]
Axes = Annotated[str | None, Option(metavar="ZYX", help="The images' axes, from T, Z, C, Y and X.")]
Spacing = Annotated[
    str | None,
    Option(metavar="Z,Y,X", help="The pixel size as Y,X or Z,Y,X, in µm unless a unit follows."),
]
Connect = Annotated[
    bool | None, Option("--connect/--no-connect", help=f"{CONNECT} By default the model decides.")
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
PresetName = Annotated[
    str,
    Option(
        metavar="|".join(PRESETS),
        help=" ".join(f"{name}: {preset.summary}" for name, preset in PRESETS.items()),
    ),
]


def _starter_control(name: str, metavar: str) -> Any:
    return Option(metavar=metavar, help=STARTER_CONTROLS[name], rich_help_panel="The starter")


Polarity = Annotated[str | None, _starter_control("polarity", "|".join(POLARITIES))]
Finest = Annotated[float | None, _starter_control("finest", "PX")]
Widen = Annotated[float | None, _starter_control("widen", "PX")]
Structure = Annotated[
    str | None,
    Option(
        metavar="VALUES",
        help="Which values of a drawing are structure, where its look would mislead: nonzero, "
        "bright, dark, or values such as 2 or 1,3 or 128-255.",
    ),
]
TracingUnit = Annotated[
    str | None, Option(metavar="UNIT", help="That of SWC tracings: px, or a length such as um.")
]
Classes = Annotated[str | None, Option(metavar="NAME=COLOUR,…", help=CLASSES)]
Bodies = Annotated[str | None, Option(metavar="NAME,…", help=BODIES)]
