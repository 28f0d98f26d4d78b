"""What learning the filters, the pyramid and the context stages each add."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from napari_linearseg.core.filters.bank import Bank
from napari_linearseg.core.presets import ContextSettings, Preset, choose
from napari_linearseg.core.training.training import learn_bank, train_model
from napari_linearseg.io.sources import Examples
from napari_linearseg.workflows.evaluation.scoring import evaluate_sources

from ..bench import Bench, Record
from ..datasets import LABELS, Dataset, spread
from ..markdown import table
from ..shortening import shortened

PRESET = "accurate"
FEATURES = ("learned", "random")
# (pyramid, context, bank size). The whole product would take too long, so sizes vary in one
# arrangement, and arrangements at one size.
GRID = (
    *((True, False, count) for count in (8, 16, 32, 64)),
    (False, False, 16),
    (False, True, 16),
    (True, True, 16),
)
# Of the preset's training steps and samples, from truth. Scribbles are trained in full.
SHARE = 0.2
TEST_IMAGES = {"cortex": 20, "retina": 4}


def report(bench: Bench) -> Iterator[str]:
    yield (
        f"`{PRESET}` with parts switched off: pooled test F1 at the model's own threshold, and "
        "(AUC), for one seed. The grid is reduced: bank sizes vary with the pyramid and no "
        "context, and the other arrangements have one size. From truth, classifiers get "
        f"{SHARE:.0%} of the preset's steps and samples. Compare these only with each other."
    )
    columns = [(labels, features) for labels in LABELS for features in FEATURES]
    for dataset in bench.among(*TEST_IMAGES):
        rows = []
        for pyramid, context, count in GRID:
            row = ["yes" if pyramid else "no", "yes" if context else "no", str(count)]
            for labels, features in columns:
                name = f"{labels}-{features}-{count}{'-pyramid' * pyramid}{'-context' * context}"
                trial = partial(_trial, dataset, labels, features, count, pyramid, context)
                record = bench.cached(f"{dataset.name}-ablation-{name}", trial)
                row.append(f"{record['f1']:.3f} ({record['auc']:.3f})")
            rows.append(row)
        yield f"{dataset.name}, on {record['images']} evenly spaced test images:"
        yield table(["pyramid", "context", "filters", *map(", ".join, columns)], rows)


def _preset(features: str, count: int, pyramid: bool, context: bool) -> Preset:
    off: dict[str, Any] = {
        "levels": None if pyramid else 1,
        "context": None if context else ContextSettings(stages=0),
    }
    return choose(PRESET, features=features, count=count, **off)


@cache
def _bank(dataset: Dataset, features: str, count: int, pyramid: bool) -> Bank:
    """A bank depends on neither the labels nor the context stages."""
    preset = _preset(features, count, pyramid, context=False)
    return learn_bank(Examples(dataset.sources("train")), preset, channel=dataset.channel)


def _trial(
    dataset: Dataset, labels: str, features: str, count: int, pyramid: bool, context: bool
) -> Record:
    preset = _preset(features, count, pyramid, context)
    if labels == "truth":
        preset = replace(shortened(preset, SHARE), filters=preset.filters)
    bank = _bank(dataset, features, count, pyramid)
    examples = Examples(dataset.sources("train", labels))
    model = train_model(examples, preset, bank=bank, channel=dataset.channel)
    sources = spread(dataset.sources("test"), TEST_IMAGES.get(dataset.name, 8))
    curve = evaluate_sources(model, sources, with_centrelines=False).pooled.curve
    return {"f1": curve.at(model.threshold).f1, "auc": curve.auc, "images": len(sources)}
