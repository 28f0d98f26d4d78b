"""`linearseg info`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from .terminal import show_columns

if TYPE_CHECKING:
    from ..core.filters.bank import Bank
    from ..core.model import Model


def info(file: Annotated[Path, Argument(metavar="MODEL", help="A model or a bank.")]) -> None:
    """Describe a model or a bank of filters."""
    from ..core.model import Model
    from ..io.model_file import load_model_or_bank

    content = load_model_or_bank(file)
    show_columns(_model_rows(content) if isinstance(content, Model) else _bank_rows(content))


def _model_rows(model: Model) -> list[tuple[str, str]]:
    layout = model.layout
    size = " × ".join(f"{step:.4g}" for step in layout.spacing or ())
    return [
        ("preset", model.preset),
        ("threshold", str(model.threshold)),
        ("axes", layout.axes.replace("S", "C")),
        ("channels", ", ".join(map(str, layout.channels))),
        ("pixel size", f"{size} {layout.unit}" if size else "not known"),
        *(_bank_rows(model.bank) if model.bank else []),
        *(
            (f"stage {number}", f"{stage.extractor.describe()}; {stage.classifier.describe()}")
            for number, stage in enumerate(model.stages, 1)
        ),
    ]


def _bank_rows(bank: Bank) -> list[tuple[str, str]]:
    sides = "×".join(map(str, bank.filters.shape[-bank.ndim :]))
    origin = (
        f"learned to an objective of {bank.objective[-1]:.3g}" if bank.objective else "not learned"
    )
    whitened = "" if bank.whitening is None else ", on whitened images"
    return [("filters", f"{bank.count} of {sides}, {origin}{whitened}")]
