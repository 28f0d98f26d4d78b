"""`linearseg learn`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..core.presets import DEFAULT_PRESET, choose
from ..options import BANK_OPTIONS, parse_spacing
from .options import Axes, Channel, Images, Mask, PresetName, Seed, Spacing
from .settings import with_options
from .terminal import counted, progress_bars, say, show_pairs


@with_options(BANK_OPTIONS)
def learn(
    images: Images,
    output: Annotated[
        Path, Option("--output", "-o", metavar="BANK", help="The .linearbank file to write.")
    ],
    truth: Annotated[
        Path | None,
        Option(help="Full drawings or tracings, for the options that learn from truth."),
    ] = None,
    preset: PresetName = DEFAULT_PRESET,
    mask: Mask = None,
    channel: Channel = None,
    axes: Axes = None,
    spacing: Spacing = None,
    seed: Seed = 0,
    **options: Any,
) -> None:
    """Learn a bank of filters from images. By default this needs no labels."""
    from ..core.training import learn_bank
    from ..io.dataset import Examples, find_sources
    from ..io.model_file import BANK_SUFFIX, save_bank
    from ..io.outputs import check_archive_path

    settings = choose(preset, **options)
    check_archive_path(output, BANK_SUFFIX)
    steps = parse_spacing(spacing)
    sources = find_sources(images, truth=truth, mask=mask, axes=axes, spacing=steps)
    show_pairs(sources)
    with progress_bars() as report:
        bank = learn_bank(Examples(sources), settings, channel=channel, seed=seed, progress=report)
    save_bank(bank, output)
    say(f"Saved {counted(bank.count, 'filter')} to {output}")
