"""`linearseg segment`."""

from contextlib import closing
from dataclasses import replace
from typing import Annotated

from typer import Option

from ...core.data.units import PixelSize
from ...core.errors import require
from ...core.measuring.settings import CleanUp, MeasureSettings
from ..arguments import (
    Axes,
    Channel,
    Connect,
    Finest,
    ImagePaths,
    Mask,
    ModelFile,
    OutputFolder,
    Polarity,
    Spacing,
    Widen,
)
from ..terminal import complain, conclude, progress_bars, show_pairs
from .measure import PANEL, Bridge, GeoJson, MinSize, Prune, Swc


def segment(
    model_file: ModelFile,
    images: ImagePaths,
    output: OutputFolder,
    mask: Mask = None,
    probability: Annotated[
        bool, Option("--probability", help="Also write <stem>_probability.tif.")
    ] = False,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Replaces the model's threshold.")
    ] = None,
    connect: Connect = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Also replace masks that someone has edited.")
    ] = False,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Do the work on this Dask cluster: tcp://HOST:PORT."),
    ] = None,
    channel: Channel = None,
    axes: Axes = None,
    spacing: Spacing = None,
    polarity: Polarity = None,
    finest: Finest = None,
    widen: Widen = None,
    measure: Annotated[
        bool,
        Option("--measure", help="Also write summary.csv and branches.csv.", rich_help_panel=PANEL),
    ] = False,
    min_size: MinSize = 0,
    prune: Prune = 0,
    bridge: Bridge = 0,
    swc: Swc = False,
    geojson: GeoJson = False,
) -> None:
    """Write <stem>_mask.tif for each image, and batch.csv. A rerun skips what is finished."""
    from ...core.model.starter import adjusted
    from ...io.archives.model_file import load_model
    from ...io.sources import Reading, find_sources
    from ...workflows.batch.batch import Batch, BatchSettings

    measuring = MeasureSettings(CleanUp(min_size, prune, bridge), swc, geojson) if measure else None
    require(
        measure or not any((min_size, prune, bridge, swc, geojson)),
        "--min-size, --prune, --bridge, --swc and --geojson need --measure.",
    )
    model = adjusted(load_model(model_file), polarity, finest, widen)
    if threshold is not None:
        model = replace(model, threshold=threshold)
    sources = find_sources(
        images, field_of_view=mask, reading=Reading(axes, PixelSize.parse(spacing))
    )
    show_pairs(sources)
    settings = BatchSettings(channel, probability, measuring, scheduler, overwrite, connect)
    batch = Batch(model, sources, output, settings)
    with progress_bars(batch.describe) as report, closing(batch.run(report)) as results:
        # At once, since the rest may take all night.
        for problem in filter(None, (result.problem for result in results)):
            complain(problem)
    conclude(batch.summary, batch.problems, said=sum(bool(r.problem) for r in batch.ended))
