"""`linearseg info`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ...core.errors import LinearsegError
from ..terminal import say, show_columns

if TYPE_CHECKING:
    from ...core.filters.bank import Bank
    from ...core.model.model import Model


FIELDS = {"whole": "the whole image", "drawn": "given as masks", "found": "found in each image"}


def info(
    file: Annotated[Path, Argument(metavar="MODEL", help="A model or a bank.")],
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the SVM's error over C and ν, as PNG, PDF or SVG."),
    ] = None,
) -> None:
    """Describe a model or a bank of filters."""
    from ...core.model.model import Model
    from ...io.archives.model_file import load_model_or_bank
    from ...workflows.plots.curve_plots import draw_landscape, landscape_of
    from ...workflows.plots.figures import save_plot

    content = load_model_or_bank(file)
    show_columns(_model_rows(content) if isinstance(content, Model) else _bank_rows(content))
    if plot is not None:
        landscape = landscape_of(content) if isinstance(content, Model) else None
        if landscape is None:
            raise LinearsegError(f"{file.name} holds no SVM, so there is no search to plot.")
        save_plot(plot, partial(draw_landscape, landscape=landscape))
        say(f"\nWrote the SVM's search to {plot}")


def _model_rows(model: "Model") -> list[tuple[str, str]]:
    layout, origin, knee = model.layout, model.origin, model.normalisation.plane_knee
    size = " × ".join(f"{step:.4g}" for step in layout.spacing or ())
    return [
        ("preset", origin.preset),
        ("made by", f"version {origin.version}" if origin.version else "not known"),
        ("trained on", ", ".join(origin.images) or "not known"),
        ("threshold", str(model.threshold)),
        ("axes", layout.axes.replace("S", "C")),
        ("channels", ", ".join(map(str, layout.channels))),
        ("field of view", FIELDS[model.field_of_view.source]),
        ("brightness", "through a logarithm" if knee or layout.ndim == 3 else "linear"),
        ("pixel size", f"{size} {layout.unit}" if size else "not known"),
        *(_bank_rows(model.bank) if model.bank else []),
        *((f"stage {number}", stage.describe()) for number, stage in enumerate(model.stages, 1)),
    ]


def _bank_rows(bank: "Bank") -> list[tuple[str, str]]:
    sides = "×".join(map(str, bank.filters.shape[-bank.ndim :]))
    origin = (
        f"learned to an objective of {bank.objective[-1]:.3g}" if bank.objective else "not learned"
    )
    whitened = "" if bank.whitening is None else ", on whitened images"
    return [("filters", f"{bank.count} of {sides}, {origin}{whitened}")]
