"""`linearseg evaluate`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ..options import parse_spacing
from .options import (
    TRUTH_HELP,
    Axes,
    Channel,
    Images,
    Mask,
    ModelFile,
    OutputFolder,
    Spacing,
)
from .terminal import complain, counted, progress_bars, say, show_columns, show_pairs

HEADINGS = {
    "auc": "AUC",
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "fpr": "FPR",
    "cldice": "clDice",
}


def evaluate(
    model_file: ModelFile,
    images: Images,
    truth: Annotated[Path, Option(help=TRUTH_HELP)],
    output: OutputFolder,
    mask: Mask = None,
    tpr: Annotated[
        float | None, Option(metavar="X", help="Score where this share of the structure is found.")
    ] = None,
    fpr: Annotated[
        float | None,
        Option(metavar="X", help="Score where this share of the background is marked."),
    ] = None,
    channel: Channel = None,
    axes: Axes = None,
    spacing: Spacing = None,
) -> None:
    """Score a model against truth: a table, the ROC plot and a picture of each image's errors."""
    from ..io.dataset import find_sources
    from ..io.model_file import load_model
    from ..report import write_report
    from ..scoring import check_operating_point, with_truth

    check_operating_point(tpr, fpr)
    model = load_model(model_file)
    steps = parse_spacing(spacing)
    sources = find_sources(images, truth=truth, mask=mask, axes=axes, spacing=steps)
    show_pairs(sources)
    with progress_bars() as report:
        pooled, problems = write_report(
            model, with_truth(sources), output, tpr=tpr, fpr=fpr, channel=channel, progress=report
        )
    rows = [
        [scores.name, *(_rounded(getattr(scores, column)) for column in HEADINGS)]
        for scores in (*pooled.images, pooled)
    ]
    show_columns([["image", *HEADINGS.values()], *rows])
    say(
        f"\nScored {len(pooled.images)} of {counted(len(sources), 'image')} at threshold "
        f"{pooled.threshold}. Errors are drawn with hits red, false alarms green and misses blue."
        f"\nWrote scores.csv, roc.png and the errors to {output}"
    )
    if problems:
        complain("\n".join(problems))
        raise Exit(1)


def _rounded(score: float) -> str:
    return "-" if math.isnan(score) else f"{score:.3f}"
