"""`linearseg learn`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..core.presets import DEFAULT_PRESET, choose
from .options import Axes, Channel, Images, Mask, PresetName, Seed, Spacing, parse_spacing
from .terminal import counted, progress_bars, say, show_pairs


def learn(
    images: Images,
    output: Annotated[
        Path, Option("--output", "-o", metavar="BANK", help="The .linearbank file to write.")
    ],
    count: Annotated[
        int | None, Option(metavar="N", help="How many filters, if not the preset's number.")
    ] = None,
    size: Annotated[
        int | None, Option(metavar="N", help="Their odd width in pixels, if not the preset's.")
    ] = None,
    preset: PresetName = DEFAULT_PRESET,
    mask: Mask = None,
    channel: Channel = None,
    axes: Axes = None,
    spacing: Spacing = None,
    seed: Seed = 0,
) -> None:
    """Learn a bank of filters from images, with no labels."""
    from ..core.training import learn_bank
    from ..io.dataset import Examples, find_sources
    from ..io.model_file import BANK_SUFFIX, save_bank
    from ..io.outputs import check_archive_path

    settings = choose(preset, count=count, size=size)
    check_archive_path(output, BANK_SUFFIX)
    sources = find_sources(images, mask=mask, axes=axes, spacing=parse_spacing(spacing))
    show_pairs(sources)
    with progress_bars() as report:
        bank = learn_bank(Examples(sources), settings, channel=channel, seed=seed, progress=report)
    save_bank(bank, output)
    say(f"Saved {counted(bank.count, 'filter')} to {output}")
