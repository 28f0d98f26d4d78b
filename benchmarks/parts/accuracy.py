"""F1 and AUC on each set, beside the forest, Frangi and a second observer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from napari_linearseg.io.sources import find_sources

from .. import runs
from ..bench import Bench, Record
from ..datasets import LABELS, Dataset
from ..markdown import table
from ..peers import frangi

_OBSERVER = "second_observer"


def report(bench: Bench) -> Iterator[str]:
    names = [dataset.name for dataset in bench.datasets]
    trained = {
        f"{method}, from {labels}": [runs.run(bench, d, method, labels) for d in bench.datasets]
        for labels in LABELS
        for method in (*runs.PRESETS, runs.FOREST)
    }
    tuned = [bench.cached(f"{d.name}-frangi", partial(_frangi, d)) for d in bench.datasets]
    human = [bench.cached(f"{d.name}-observer", partial(_observer, d)) for d in bench.datasets]
    scored = {**trained, "Frangi, tuned": tuned, "a second observer": human}
    yield (
        "Pooled over the test pixels in the field of view. F1 is that of the masks as written, at "
        "each model's own threshold (the forest's is chosen on its out-of-bag predictions)."
    )
    for key in ("f1", "auc"):
        rows = [
            [method, *(f"{record[key]:.3f}" if key in record else "" for record in records)]
            for method, records in scored.items()
            if any(key in record for record in records)
        ]
        yield table([key.upper(), *names], rows)
    yield table(
        ["training, whole process", *names],
        ([name, *(f"{r['train']['wall']:.1f} s" for r in row)] for name, row in trained.items()),
    )
    choices = "; ".join(f"{name}, {_choice(r)}" for name, r in zip(names, tuned, strict=True))
    yield f"Frangi's settings and threshold were chosen on training images: {choices}."


def _frangi(dataset: Dataset) -> Record:
    chosen, threshold = frangi.tune(dataset)
    curve = chosen.curve(dataset.sources("test"), dataset.channel)
    return {"f1": curve.at(threshold).f1, "auc": curve.auc, "threshold": threshold} | asdict(chosen)


def _choice(record: Record) -> str:
    sigmas = record["sigmas"]
    return f"{'dark' if record['dark'] else 'bright'} lines at σ {sigmas[0]} to {sigmas[-1]}"


def _observer(dataset: Dataset) -> Record:
    test = dataset.folder / "test"
    if not (test / _OBSERVER).is_dir():
        return {}
    drawn = [s.files[1] for s in find_sources(test / "images", truth=test / _OBSERVER)]
    return {"f1": runs.pooled(dataset.sources("test"), drawn, binary=True).at(0.5).f1}
