"""What measuring costs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile

from .. import process, runs
from ..bench import Bench, Record
from ..datasets import Dataset
from ..markdown import table
from .size import write_mosaic

PRESET = "accurate"
# 10 and 100 Mpx.
SIDES = (3162, 10000)


def report(bench: Bench) -> Iterator[str]:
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
