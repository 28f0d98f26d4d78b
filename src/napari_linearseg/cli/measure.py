"""`linearseg measure`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ..options import CLEAN_UP, parse_spacing
from .options import Axes, OutputFolder, Spacing
from .terminal import complain, counted, progress_bars, say, show_pairs

if TYPE_CHECKING:
    from ..core.measuring.cleaning import CleanUp
    from ..measurements import MaskSource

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
    masks: Annotated[Path, Argument(metavar="MASKS", help="A mask, or a folder of them.")],
    output: OutputFolder,
    mask: Annotated[
        Path | None,
        Option(metavar="PATH", help="The field of view: one file, or a folder that pairs by name."),
    ] = None,
    axes: Axes = None,
    spacing: Spacing = None,
    min_size: MinSize = 0,
    prune: Prune = 0,
    bridge: Bridge = 0,
    swc: Swc = False,
    geojson: GeoJson = False,
) -> None:
    """Write the length, width and branching of masks to summary.csv and branches.csv."""
    from ..core.measuring.cleaning import CleanUp
    from ..io.atomic import check_writable
    from ..measurements import find_masks

    clean_up = CleanUp(min_size, prune, bridge)
    check_writable(output)
    found = find_masks(masks, mask=mask, axes=axes, spacing=parse_spacing(spacing))
    show_pairs([one.source for one in found])
    if not measure_and_say(output, found, clean_up, swc=swc, geojson=geojson):
        raise Exit(1)


def measure_and_say(
    output: Path, masks: list[MaskSource], clean_up: CleanUp, **formats: bool
) -> bool:
    """Whether every mask was measured."""
    from ..measurements import SUMMARY, measure_into

    with progress_bars() as report:
        problems = measure_into(output, masks, clean_up, report, **formats)
    if problems:
        complain("\n".join(problems))
    if done := len(masks) - len(problems):
        say(f"Measured {done} of {counted(len(masks), 'mask')} into {output / SUMMARY}")
    return not problems
