"""`linearseg segment`."""

from contextlib import closing
from dataclasses import replace
from typing import Annotated

from typer import Exit, Option

from ..core.errors import require
from ..options import parse_spacing
from .measure import PANEL, Bridge, GeoJson, MinSize, Prune, Swc, measure_and_say
from .options import Axes, Channel, Images, Mask, ModelFile, OutputFolder, Spacing
from .terminal import batch_progress, complain, counted, say, show_pairs


def segment(
    model_file: ModelFile,
    images: Images,
    output: OutputFolder,
    mask: Mask = None,
    probability: Annotated[
        bool, Option("--probability", help="Also write <stem>_probability.tif.")
    ] = False,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Replaces the model's threshold.")
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Do the work on this Dask cluster: tcp://HOST:PORT."),
    ] = None,
    channel: Channel = None,
    axes: Axes = None,
    spacing: Spacing = None,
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
    from ..batch import Outcome, describe, masks_of, segment_files
    from ..io.dataset import find_sources
    from ..io.model_file import load_model

    if measure:
        from ..core.measuring.cleaning import CleanUp

        clean_up = CleanUp(min_size, prune, bridge)
    require(
        measure or not any((min_size, prune, bridge, swc, geojson)),
        "--min-size, --prune, --bridge, --swc and --geojson need --measure.",
    )
    model = load_model(model_file)
    if threshold is not None:
        model = replace(model, threshold=threshold)
    sources = find_sources(images, mask=mask, axes=axes, spacing=parse_spacing(spacing))
    show_pairs(sources)
    ended: list[Outcome] = []
    with batch_progress(ended, len(sources)) as report:
        outcomes = segment_files(
            model,
            sources,
            output,
            with_probability=probability or bridge > 0,
            channel=channel,
            scheduler=scheduler,
            progress=report,
        )
        with closing(outcomes):
            for outcome in outcomes:
                ended.append(outcome)
                if outcome.problem:
                    complain(outcome.problem)
    failures = sum(outcome.problem is not None for outcome in ended)
    say(f"Segmented {len(sources) - failures} of {counted(len(sources), 'image')} into {output}")
    for sentence in describe(ended):
        say(sentence)
    if measure:
        masks = masks_of(model, ended, output)
        failures += not measure_and_say(output, masks, clean_up, swc=swc, geojson=geojson)
    if failures:
        raise Exit(1)
