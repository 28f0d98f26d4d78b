"""How often a batch flags an image as unlike the training set. No model is trained."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from napari_linearseg.core.data.volume import Layout
from napari_linearseg.core.model.unlike import TrainingSummary, summarise
from napari_linearseg.io.sources import Examples

from ..bench import Bench, Record
from ..datasets import Dataset
from ..markdown import table

FEW = 3


def report(bench: Bench) -> Iterator[str]:
    names = [dataset.name for dataset in bench.datasets]
    records = {
        dataset.name: bench.cached(
            f"{dataset.name}-unlike-{'-'.join(names)}", partial(_measure, dataset, bench)
        )
        for dataset in bench.datasets
    }
    yield (
        "Test images flagged, of those in each column's set. A model of one channel reads the "
        f"green of a colour image. The second table keeps only the first {FEW} training images."
    )
    for key in ("all", "few"):
        yield table(
            ["trained on", *names],
            ([name, *(record[key][other] for other in names)] for name, record in records.items()),
        )
    yield table(
        ["set", "summary, ms of CPU for each Mpx"],
        ([name, f"{record['cost']:.1f}"] for name, record in records.items()),
    )


def _measure(dataset: Dataset, bench: Bench) -> Record:
    training = Examples(dataset.sources("train"))
    layout = Layout.of(training[0].image, dataset.channel)
    known = [summarise(example, layout, dataset.channel) for example in training]
    fitted = {"all": TrainingSummary.among(known), "few": TrainingSummary.among(known[:FEW])}
    record: Record = {key: {} for key in fitted}
    for other in bench.datasets:
        summaries, seconds, pixels = [], 0.0, 0
        for source in other.sources("test"):
            drawings = {
                kind: item for kind, item in source.drawings.items() if kind == "field_of_view"
            }
            example = replace(source, drawings=drawings).read()
            is_green = len(layout.channels) == 1 and example.image.channel_count > 1
            start = time.thread_time()
            summaries.append(summarise(example, layout, 1 if is_green else None))
            seconds += time.thread_time() - start
            pixels += example.image.length("YX")
        if other == dataset:
            record["cost"] = 1e9 * seconds / pixels
        for key, trained in fitted.items():
            assert trained is not None
            flagged = sum(trained.distance(summary) > 1 for summary in summaries)
            record[key][other.name] = f"{flagged} of {len(summaries)}"
    return record
