"""`linearseg train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..core.errors import require
from ..core.presets import DEFAULT_PRESET, choose
from ..options import OPTIONS, parse_spacing
from .options import (
    TRUTH_HELP,
    Axes,
    Channel,
    Images,
    Mask,
    PresetName,
    Seed,
    Spacing,
)
from .settings import with_options
from .terminal import progress_bars, say, show_pairs


@with_options(OPTIONS)
def train(
    images: Images,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The .linearseg file to write.")
    ],
    truth: Annotated[Path | None, Option(help=TRUTH_HELP)] = None,
    scribbles: Annotated[
        Path | None, Option(help="Strokes: 0 unlabelled, 1 structure, 2 background.")
    ] = None,
    preset: PresetName = DEFAULT_PRESET,
    mask: Mask = None,
    channel: Channel = None,
    axes: Axes = None,
    spacing: Spacing = None,
    filters: Annotated[
        Path | None, Option(metavar="BANK", help="Use these filters instead of learning new ones.")
    ] = None,
    seed: Seed = 0,
    **options: Any,
) -> None:
    """Train a model from truth or scribbles. Images without labels still teach the filters."""
    from ..core.training import train_model
    from ..io.dataset import Examples, find_sources
    from ..io.model_file import MODEL_SUFFIX, load_bank, save_model
    from ..io.outputs import check_archive_path

    require((truth is None) != (scribbles is None), "Give either --truth or --scribbles.")
    settings = choose(preset, **options)
    check_archive_path(output, MODEL_SUFFIX)
    bank = None if filters is None else load_bank(filters)
    steps = parse_spacing(spacing)
    sources = find_sources(
        images, truth=truth, scribbles=scribbles, mask=mask, axes=axes, spacing=steps
    )
    show_pairs(sources)
    with progress_bars() as report:
        model = train_model(
            Examples(sources), settings, bank=bank, channel=channel, seed=seed, progress=report
        )
    save_model(model.with_stated_spacing() if steps else model, output)
    say(f"Saved the model, with threshold {model.threshold:.3g}, to {output}")
