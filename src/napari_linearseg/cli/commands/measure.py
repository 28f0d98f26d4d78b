"""`linearseg measure`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...core.data.units import PixelSize
from ...core.measuring.settings import CleanUp, MeasureSettings
from ...options import CLEAN_UP
from ..arguments import Axes, OutputFolder, Spacing, Structure, TracingUnit
from ..terminal import conclude, progress_bars, show_pairs

PANEL = "Measuring"
MinSize = Annotated[float, Option(metavar="X", help=CLEAN_UP["min_size"], rich_help_panel=PANEL)]
Prune = Annotated[float, Option(metavar="X", help=CLEAN_UP["prune"], rich_help_panel=PANEL)]
Bridge = Annotated[float, Option(metavar="X", help=CLEAN_UP["bridge"], rich_help_panel=PANEL)]
Swc = Annotated[
    bool, Option("--swc", help="Also write <stem>_centrelines.swc.", rich_help_panel=PANEL)
]
GeoJson = Annotated[
    bool, Option("--geojson", help="Also write <stem>_centrelines.geojson.", rich_help_panel=PANEL)
]


def measure(
    masks: Annotated[
        Path, Argument(metavar="MASKS", help="A mask or an SWC file, or a folder of them.")
    ],
    output: OutputFolder,
    mask: Annotated[
        Path | None,
        Option(metavar="PATH", help="The field of view: one file, or a folder that pairs by name."),
    ] = None,
    axes: Axes = None,
    spacing: Spacing = None,
    structure: Structure = None,
    tracing_unit: TracingUnit = None,
    min_size: MinSize = 0,
    prune: Prune = 0,
    bridge: Bridge = 0,
    swc: Swc = False,
    geojson: GeoJson = False,
) -> None:
    """Write the length, width and branching of masks to summary.csv and branches.csv."""
    from ...io.atomic import check_writable
    from ...io.sources import Reading
    from ...workflows.measuring.masks import find_masks
    from ...workflows.measuring.measurements import measure_into

    settings = MeasureSettings(CleanUp(min_size, prune, bridge), swc, geojson)
    check_writable(output)
    found = find_masks(
        masks,
        field_of_view=mask,
        reading=Reading(axes, PixelSize.parse(spacing), structure, tracing_unit),
    )
    show_pairs([one.source for one in found])
    with progress_bars() as report:
        done, problems = measure_into(output, found, settings, report)
    conclude([done], problems)
