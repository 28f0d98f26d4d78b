"""The report's figures, from trials. All but the curves are made from the images themselves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from napari_linearseg.core.data.labels import binarise
from napari_linearseg.core.data.volume import volumes
from napari_linearseg.core.metrics.curves import error_map, scored_labels
from napari_linearseg.workflows.plots.pictures import bank_picture, errors_picture

from .trials import FPR, Trial, examples_of

Panels = Mapping[str, Mapping[str, Sequence[Trial]]]


def curves(path: Path, panels: Panels) -> None:
    """Mean ROC curves, with the range over seeds shaded."""
    columns = min(3, len(panels))
    rows = -(-len(panels) // columns)
    figure = Figure((4.6 * columns, 4 * rows), layout="constrained")
    for number, (title, methods) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number, title=title, xlim=(0, 0.5), ylim=(0, 1))
        for name, trials in methods.items():
            rates = np.array([trial.result()["tpr"] for trial in trials])
            axes.plot(FPR, rates.mean(axis=0), label=name, linewidth=1.2)
            axes.fill_between(FPR, rates.min(axis=0), rates.max(axis=0), alpha=0.15)
        axes.set(xlabel="false positive rate", ylabel="true positive rate")
        axes.legend(loc="lower right", fontsize=8)
    figure.savefig(path, dpi=80)


def pictures(path: Path, rows: Sequence[Mapping[str, np.ndarray]]) -> None:
    columns = max(map(len, rows))
    figure = Figure((4 * columns, 4.2 * len(rows)), layout="constrained")
    for index, row in enumerate(rows):
        for number, (title, picture) in enumerate(row.items(), index * columns + 1):
            axes = figure.add_subplot(len(rows), columns, number, title=title)
            axes.imshow(picture, cmap="gray")
            axes.set_axis_off()
    figure.savefig(path, dpi=120)


def bank(trial: Trial) -> np.ndarray:
    learned = trial.model().bank
    assert learned is not None
    return bank_picture(learned)


def overlay(trial: Trial, point: str) -> np.ndarray:
    """The errors on the first test image, at the threshold named `point` in the trial's result."""
    model, example = trial.model(), examples_of(trial.dataset, "test")[0]
    probability = model.probability(example.image, field_of_view=example.field_of_view)
    mask = binarise(probability, trial.result()["thresholds"][point])
    parts = volumes(example.image, model.layout, example.field_of_view)
    return errors_picture(parts, error_map(mask, scored_labels(example, model.layout)))


def outputs(trials: Mapping[str, Trial]) -> dict[str, np.ndarray]:
    """A test window, its truth, and each trial's probability on it."""
    example = examples_of(next(iter(trials.values())).dataset, "test", windows=True)[0]
    row = {"image": np.asarray(example.image.data), "truth": np.asarray(example.truth) > 0}
    return row | {name: trial.model().probability(example.image) for name, trial in trials.items()}
