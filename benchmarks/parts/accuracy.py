"""F1 and AUC on each set, beside the forest, Frangi and a second observer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from napari_linearseg.core.presets import STARTER
from napari_linearseg.io.finding import find_sources

from .. import runs
from ..bench import Bench, Record
from ..datasets import LABELS, Dataset
from ..markdown import table
from ..peers import frangi

_OBSERVER, _TAUGHT_SET = "second_observer", "roads"


def report(bench: Bench) -> Iterator[str]:
    names = [dataset.name for dataset in bench.all]
    methods = [(m, labels) for labels in LABELS for m in (*runs.PRESETS, runs.FOREST)]
    trained = {
        runs.title(method, labels): [
            runs.run(bench, d, method, labels) if _applies(d, method, labels) else {}
            for d in bench.all
        ]
        for method, labels in [(STARTER, ""), *methods, (runs.TAUGHT, "scribbles")]
    }
    tuned = [bench.cached(f"{d.name}-frangi", partial(_frangi, d)) for d in bench.all]
    human = [bench.cached(f"{d.name}-observer", partial(_observer, d)) for d in bench.all]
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
    choices = "; ".join(f"{name}, {_choice(r)}" for name, r in zip(names, tuned, strict=True))
    yield f"Frangi's settings and threshold were chosen on training images: {choices}."


def _applies(dataset: Dataset, method: str, labels: str) -> bool:
    return dataset.has(labels) and (method != runs.TAUGHT or dataset.name == _TAUGHT_SET)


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
