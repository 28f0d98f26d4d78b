"""Separable filters and filters that are mostly zeros, beside the matrix product."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from napari_linearseg.core.classifiers.svm import fit_svm
from napari_linearseg.core.features import Extractor, Sampler
from napari_linearseg.core.features.plain import PlainFeatures
from napari_linearseg.core.features.separation import separate
from napari_linearseg.core.presets import ReadingSettings, choose
from napari_linearseg.core.runtime.parallel import in_parallel, pieces, single_threaded_blas
from napari_linearseg.core.training import sampling
from napari_linearseg.core.training.banks import bank_for
from napari_linearseg.core.training.crops import TrainingSet, gather
from napari_linearseg.core.training.stages.pixel import samples_at

from ..bench import Bench, Record
from ..datasets import Dataset
from ..markdown import table

ERRORS = (0.1, 0.4)
ZEROS = 0.8
# Fewer than the preset's, since two banks are learned.
STEPS = 50
_SIDE, _TRAINING_PIXELS, _TEST_PIXELS = 1000, 1000, 50_000


def report(bench: Bench) -> Iterator[str]:
    (dataset,) = bench.among("cortex")
    rows = bench.cached(f"{dataset.name}-separable", partial(_measure, dataset))["rows"]
    yield (
        f"The `paper` bank, learned on {dataset.name} in {STEPS} steps. Times are for all its "
        f"responses on {_SIDE}×{_SIDE} pixels, the least of 3. The AUC is on {_TEST_PIXELS:,} test "
        f"pixels, for an SVM fitted to each kind of response at the same {_TRAINING_PIXELS:,} "
        "training pixels."
    )
    yield table(
        ["", "multiply-adds a pixel", "time", "speed / product's", "AUC", "change"],
        (
            [
                row["name"],
                f"{row['multiply_adds']:,}",
                f"{row['wall']:.2f} s",
                f"{rows[0]['wall'] / row['wall']:.1f}",
                f"{row['auc']:.4f}",
                f"{row['auc'] - rows[0]['auc']:+.4f}",
            ]
            for row in rows
        ),
    )


def _measure(dataset: Dataset) -> Record:
    train, test = (
        gather(
            [s.read() for s in dataset.sources(split)],
            ReadingSettings(skewness=None),
            dataset.channel,
            _seeded(),
        )
        for split in ("train", "test")
    )

    def row(name: str, extractor: Extractor, multiply_adds: int) -> Record:
        # The products are small, and BLAS threads only wait for each other on a busy machine.
        with single_threaded_blas():
            wall, auc = _wall(extractor.prepare), _auc(extractor, train, test)
        return {"name": name, "multiply_adds": multiply_adds, "wall": wall, "auc": auc}

    filters = bank_for(train, choose("paper", steps=STEPS), _seeded()).applied
    rows = [row("matrix product", PlainFeatures(filters), filters.size)]
    for error in ERRORS:
        parts = separate(filters, error)
        name = f"{len(parts.rows)} separable filters, error {error:.0%}"
        rows.append(row(name, parts, parts.mix.size + parts.columns.size + parts.rows.size))
    thinned = bank_for(train, choose("paper", steps=STEPS, zeros=ZEROS), _seeded()).applied
    name = f"filters with {ZEROS:.0%} zeros, which are skipped"
    rows.append(row(name, PlainFeatures(thinned), int(np.count_nonzero(thinned))))
    return {"rows": rows}


def _wall(prepare: Callable[[np.ndarray], Sampler]) -> float:
    """In pieces and on all cores, as a model does it."""
    pixels = _seeded().standard_normal((1, 1, _SIDE, _SIDE), np.float32)
    indices, walls = np.arange(pixels.size), []
    for _ in range(3):
        started = time.perf_counter()
        for _ in in_parallel(prepare(pixels), (indices[p] for p in pieces(len(indices), 2000))):
            pass
        walls.append(time.perf_counter() - started)
    return min(walls)


def _auc(extractor: Extractor, train: TrainingSet, test: TrainingSet) -> float:
    rng = _seeded()
    chosen = sampling.centrelines(train.labelled, _TRAINING_PIXELS, rng)
    svm = fit_svm(*samples_at(extractor, train.labelled, chosen), rng)
    chosen = sampling.draw([crop.labels > 0 for crop in test.labelled], _TEST_PIXELS, rng)
    features, targets = samples_at(extractor, test.labelled, chosen)
    return float(roc_auc_score(targets, svm.scores(features)))


def _seeded() -> np.random.Generator:
    return np.random.default_rng(0)
