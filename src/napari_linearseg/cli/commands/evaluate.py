"""`linearseg evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ...core.data.units import PixelSize
from ...core.progress import counted
from ..arguments import (
    TRUTH_HELP,
    Axes,
    Channel,
    Finest,
    ImagePaths,
    Mask,
    ModelFile,
    OutputFolder,
    Polarity,
    Spacing,
    Structure,
    TracingUnit,
    Widen,
)
from ..terminal import conclude, progress_bars, show_columns, show_pairs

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
    images: ImagePaths,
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
    structure: Structure = None,
    tracing_unit: TracingUnit = None,
    polarity: Polarity = None,
    finest: Finest = None,
    widen: Widen = None,
) -> None:
    """Score a model against truth: a table, the ROC plot and a picture of each image's errors."""
    from ...core.metrics.curves import score_text
    from ...core.model.starter import adjusted
    from ...io.archives.model_file import load_model
    from ...io.sources import Reading, find_sources
    from ...workflows.evaluation.export import evaluate_into
    from ...workflows.evaluation.scoring import check_operating_point, with_truth

    check_operating_point(tpr, fpr)
    model = adjusted(load_model(model_file), polarity, finest, widen)
    sources = find_sources(
        images,
        truth=truth,
        field_of_view=mask,
        reading=Reading(axes, PixelSize.parse(spacing), structure, tracing_unit),
    )
    show_pairs(sources)
    problems: list[str] = []
    with progress_bars() as report:
        scores = evaluate_into(
            output,
            model,
            with_truth(sources),
            problems,
            tpr=tpr,
            fpr=fpr,
            channel=channel,
            progress=report,
        )
    rows = [
        [one.name, *(score_text(one.figures(scores.threshold)[column]) for column in HEADINGS)]
        for one in (*scores.images, scores.pooled)
    ]
    show_columns([["image", *HEADINGS.values()], *rows])
    done = (
        f"\nScored {len(scores.images)} of {counted(len(sources), 'image')} at threshold "
        f"{scores.threshold}. Errors are drawn with hits red, false alarms green and misses blue."
    )
    conclude([done, f"Wrote scores.csv, roc.png and the errors to {output}"], problems)
