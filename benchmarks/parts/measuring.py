"""How far our masks' lengths and junctions are from the truth's, and what measuring costs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tifffile

from napari_linearseg import load_model, measure
from napari_linearseg.io.images.reader import read_image

from .. import process, runs
from ..bench import Bench, Record
from ..datasets import Dataset
from ..markdown import table
from . import stacks
from .size import write_mosaic

PRESET = "accurate"
FIGURES = ("total_length", "junctions")
# In pixels, and the same for every set. They were not tuned.
CLEAN_UP: dict[str, Any] = {"min_size": 50, "prune": 5, "bridge": 10}
# 10 and 100 Mpx.
SIDES = (3162, 10000)


def report(bench: Bench) -> Iterator[str]:
    rows = []
    for dataset in bench.among("retina", "cortex"):
        found = bench.cached(f"{dataset.name}-measured", partial(_figures, bench, dataset))
        for name, figures in found.items():
            if name != "truth":
                errors = np.divide(figures, np.maximum(found["truth"], 1)) - 1
                cells = [f"{e.mean():+.1%} ({np.abs(e).mean():.1%})" for e in errors.T]
                rows.append([f"{dataset.name}, {name}", *cells])
    yield "The mean error of an image against its truth, and in brackets the mean absolute error."
    yield table(["masks", "total length", "junctions"], rows)

    lengths = bench.cached(f"{stacks.AXONS}-measured", partial(_axons, bench))
    yield table(
        [stacks.AXONS, "traced length", "as segmented", "cleaned up"],
        (
            [name, f"{traced:.0f}", *(f"{x:.0f} ({x / traced - 1:+.0%})" for x in ours)]
            for name, (traced, *ours) in lengths.items()
        ),
    )

    costs = [
        bench.cached(f"{bench.main.name}-measuring-{side}", partial(_costs, bench, side))
        for side in (0, *SIDES)
    ]
    names = [f"{bench.main.name}'s test images", *(f"{side**2 / 1e6:.0f} Mpx" for side in SIDES)]
    yield table(
        ["whole processes", f"segmenting with `{PRESET}`", "measuring", "peak of measuring"],
        (
            [name, *(f"{c['wall']:.1f} s" for c in cost.values()), f"{peak:.2f} GiB"]
            for name, cost in zip(names, costs, strict=True)
            for peak in [cost["measure"]["peak"] / 2**30]
        ),
    )


def _model(bench: Bench, dataset: Dataset) -> Path:
    runs.run(bench, dataset, PRESET, "truth")
    return runs.model_path(bench, dataset, PRESET, "truth")


def _figures(bench: Bench, dataset: Dataset) -> Record:
    model, examples = (
        load_model(_model(bench, dataset)),
        [s.read() for s in dataset.sources("test")],
    )
    fields = [example.field_of_view for example in examples]

    def figures(masks: list[Any], **clean_up: Any) -> list[list[float]]:
        rows = measure(masks, mask=fields, **clean_up).summary
        return [[float(row[name]) for name in FIGURES] for row in rows]

    ours = [model.segment(example.image, mask=example.field_of_view) for example in examples]
    found = {
        "truth": figures([example.truth for example in examples]),
        "ours": figures(ours),
        "ours, cleaned up": figures(ours, **CLEAN_UP),
    }
    if (second := dataset.folder / "test/second_observer").is_dir():
        found["second observer"] = figures([read_image(p).data for p in sorted(second.iterdir())])
    return found


def _axons(bench: Bench) -> Record:
    stacks.run(bench, stacks.AXONS, PRESET)
    model, found = load_model(stacks.model_path(bench, stacks.AXONS, PRESET)), {}
    for source in Dataset(bench.main.folder.parent / stacks.AXONS).sources("test"):
        nodes = {row[0]: row for row in np.loadtxt(source.files[1])}
        steps = np.array([row[2:5] - nodes.get(row[6], row)[2:5] for row in nodes.values()])
        mask, size = model.segment(source.image), stacks.AXON_SPACING
        found[source.name] = [float(np.linalg.norm(steps * size[::-1], axis=1).sum())] + [
            float(measure(mask, spacing=size, **clean_up).summary[0]["total_length"])
            for clean_up in (dict[str, Any](), CLEAN_UP)
        ]
    return found


def _costs(bench: Bench, side: int) -> Record:
    """On a mosaic of one test image that is `side` wide, or at 0 on the test images."""
    model, arguments = _model(bench, bench.main), bench.main.arguments("test")
    with TemporaryDirectory(dir=bench.folder) as name:
        folder = Path(name)
        if side:
            picture = np.asarray(bench.main.sources("test")[0].read().image.data)
            write_mosaic(folder / "large.tif", picture, side)
            arguments = [str(folder / "large.tif")]
        # Once unmeasured, to fill numba's cache on disk.
        tifffile.imwrite(folder / "warm.tif", np.eye(30, dtype=np.uint8))
        process.measure(*process.LINEARSEG, "measure", folder / "warm.tif", "-o", folder)
        masks = folder / "masks"
        return {
            "segment": process.measure(
                *process.LINEARSEG, "segment", model, *arguments, "-o", masks
            ),
            "measure": process.measure(*process.LINEARSEG, "measure", masks, "-o", folder),
        }
