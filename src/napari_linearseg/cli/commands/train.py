"""`linearseg train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...core.classes import parse_classes
from ...core.data.units import PixelSize
from ...core.errors import require
from ...core.presets import DEFAULT_PRESET, choose
from ...options import OPTIONS
from ..arguments import (
    TRUTH_HELP,
    Axes,
    Bodies,
    Channel,
    Classes,
    ImagePaths,
    Mask,
    PresetName,
    Seed,
    Spacing,
    Structure,
    TracingUnit,
)
from ..settings import DEEP_PANEL, with_options
from ..terminal import progress_bars, say, show_pairs


@with_options(OPTIONS)
def train(
    images: ImagePaths,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The .linearseg file to write.")
    ],
    truth: Annotated[Path | None, Option(help=TRUTH_HELP)] = None,
    scribbles: Annotated[
        Path | None, Option(help="Strokes: 0 unlabelled, 1 structure, 2 background.")
    ] = None,
    classes: Classes = None,
    bodies: Bodies = None,
    preset: PresetName = DEFAULT_PRESET,
    mask: Mask = None,
    channel: Channel = None,
    axes: Axes = None,
    spacing: Spacing = None,
    structure: Structure = None,
    tracing_unit: TracingUnit = None,
    filters: Annotated[
        Path | None, Option(metavar="BANK", help="Use these filters instead of learning new ones.")
    ] = None,
    from_model: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="MODEL",
            help="Go on from this model, so that corrections add up.",
            rich_help_panel=DEEP_PANEL,
        ),
    ] = None,
    seed: Seed = 0,
    **options: Any,
) -> None:
    """Train a model from truth or scribbles. Images without labels still teach the filters."""
    from ...core.training.training import train_model
    from ...io.archives.model_file import MODEL_SUFFIX, load_bank, load_model, save_model
    from ...io.finding import find_sources
    from ...io.results.outputs import check_archive_path
    from ...io.sources import Examples, Reading

    require((truth is None) != (scribbles is None), "Give either --truth or --scribbles.")
    settings = choose(preset, **options)
    check_archive_path(output, MODEL_SUFFIX)
    bank = None if filters is None else load_bank(filters)
    earlier = None if from_model is None else load_model(from_model)
    named = parse_classes(classes, bodies) or (earlier.classes if earlier else ())
    sources = find_sources(
        images,
        truth=truth,
        scribbles=scribbles,
        field_of_view=mask,
        reading=Reading(axes, PixelSize.parse(spacing), structure, tracing_unit, named),
    )
    show_pairs(sources)
    with progress_bars() as report:
        model = train_model(
            Examples(sources),
            settings,
            bank=bank,
            earlier=earlier,
            classes=named,
            channel=channel,
            seed=seed,
            progress=report,
        )
    save_model(model.with_stated_spacing() if spacing else model, output)
    say(f"Saved the model, with threshold {model.threshold:.3g}, to {output}")
