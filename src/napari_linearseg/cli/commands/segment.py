"""`linearseg segment`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ...core.errors import require
from ...core.measuring.settings import ANALYSES
from ...options import CLEAN_UP
from .. import arguments
from ..measuring import PANEL, parsed, with_measuring
from ..terminal import complain, conclude, progress_bars, show_pairs

if TYPE_CHECKING:
    from ...workflows.batch.runs import SegmentRun

_IMPLY_MEASURING = "roots", "nuclei", "sholl", "regions", "rings", "centre", "groups", "per"


@with_measuring
def segment(
    model_file: arguments.ModelFile,
    images: arguments.ImagePaths,
    output: arguments.OutputFolder,
    scribbles: Annotated[
        Path | None,
        Option(help="Strokes that the masks obey: 1 along a missed line, 2 on a false one."),
    ] = None,
    mask: arguments.Mask = None,
    probability: Annotated[
        bool, Option("--probability", help="Also write <stem>_probability.tif.")
    ] = False,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Replaces the model's threshold.")
    ] = None,
    connect: arguments.Connect = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Also replace masks that someone has edited.")
    ] = False,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Do the work on this Dask cluster: tcp://HOST:PORT."),
    ] = None,
    channel: arguments.Channel = None,
    axes: arguments.Axes = None,
    spacing: arguments.Spacing = None,
    polarity: arguments.Polarity = None,
    finest: arguments.Finest = None,
    widen: arguments.Widen = None,
    measure: Annotated[
        bool,
        Option("--measure", help="Also write summary.csv and branches.csv.", rich_help_panel=PANEL),
    ] = False,
    **flags: Any,
) -> None:
    """Write <stem>_mask.tif for each image, and batch.csv. A rerun skips what is finished."""
    from ...workflows.batch.runs import SegmentRun

    measure |= any(flags[name] for name in ("report", *ANALYSES))
    measure |= any(flags[name] not in (None, "") for name in _IMPLY_MEASURING)
    require(
        measure or not any(flags[name] for name in (*CLEAN_UP, "swc", "geojson", "rois")),
        "--min-size, --prune, --bridge, --swc, --geojson and --rois need --measure.",
    )
    run = SegmentRun(
        model=model_file,
        images=images,
        output=output,
        scribbles=scribbles,
        mask=mask,
        probability=probability,
        threshold=threshold,
        connect=connect,
        overwrite=overwrite,
        scheduler=scheduler,
        channel=channel,
        axes=axes,
        spacing=spacing,
        polarity=polarity,
        finest=finest,
        widen=widen,
        measure=measure,
        **parsed(flags),
    )
    carry_out_segmenting(run)


def carry_out_segmenting(run: "SegmentRun", drawings_from: Path | None = None) -> None:
    """Do the run with a progress bar, and exit with 1 if a file failed."""
    batch = run.batch(drawings_from=drawings_from)
    show_pairs(batch.sources)
    with progress_bars(batch.describe) as report, closing(batch.run(report)) as results:
        # At once, since the rest may take all night.
        for problem in filter(None, (result.problem for result in results)):
            complain(problem)
    shown = sum(result.problem is not None for result in batch.ended)
    conclude(batch.summary, batch.problems, shown)
