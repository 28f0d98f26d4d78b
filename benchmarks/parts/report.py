"""The report's experiments and figures, rerun."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..bench import Bench
from ..datasets import Dataset
from ..experiments import figures, trials
from ..experiments.trials import SEEDS, Trial
from ..markdown import table

MEASURES = {"auc": "AUC", "fpr_at_tpr": "FPR at TPR 0.9", "tpr_at_fpr": "TPR at FPR 0.05"}
OVERLAID = ("Frangi", "steerable, SVM", "learned, SVM")


def report(bench: Bench) -> Iterator[str]:
    def run(
        dataset: Dataset, methods: dict[str, dict[str, Any]], windows: bool = False
    ) -> dict[str, list[Trial]]:
        return {
            name: [Trial(bench, dataset, options, seed, windows) for seed in SEEDS]
            for name, options in methods.items()
        }

    compared = {
        d.name: run(d, trials.COMPARISON) for d in bench.among("retina", "neurites", "roads")
    }
    maps, variants = run(bench.main, trials.MAPS, windows=True), run(bench.main, trials.VARIANTS)
    panels = {f"{name} (Fig. 4.4 to 4.6)": methods for name, methods in compared.items()}
    panels[f"windows of {bench.main.name} (Fig. 4.8)"] = maps
    panels[f"{bench.main.name} (Fig. 4.10)"] = variants
    yield (
        f"`paper` with {trials.SAMPLES} samples and {trials.STEPS} steps of learning, on at most "
        f"{trials.TRAINING_IMAGES} training images, scored on {trials.TEST_PIXELS:,} pixels of "
        f"{trials.TEST_IMAGES} test images. Mean ± standard deviation of {len(SEEDS)} seeds."
    )
    for title, methods in panels.items():
        rows = ([name, *(_spread(runs, key) for key in MEASURES)] for name, runs in methods.items())
        yield table([title, *MEASURES.values()], rows)

    folder = bench.folder / "figures"
    folder.mkdir(exist_ok=True)
    figures.curves(folder / "curves.png", panels)
    banks = {name: figures.bank(methods["learned, SVM"][0]) for name, methods in compared.items()}
    figures.pictures(folder / "banks.png", [banks])
    overlays = []
    for name, methods in compared.items():
        # The report shows its roads at a false positive rate, and the others at a true one.
        point = "fpr" if name == "roads" else "tpr"
        overlays.append({f"{name}: {m}": figures.overlay(methods[m][0], point) for m in OVERLAID})
    figures.pictures(folder / "overlays.png", overlays)
    figures.pictures(folder / "maps.png", [figures.outputs({n: r[0] for n, r in maps.items()})])
    yield "The output folder's `figures` holds the curves, banks, overlays and sparse maps."


def _spread(runs: list[Trial], key: str) -> str:
    values = [trial.result()[key] for trial in runs]
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}"
