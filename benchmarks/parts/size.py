"""Whether segmenting keeps to its memory, and its pace, as one image grows."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile

from napari_linearseg.io.images.geotiff import NO_DATA_TAG

from .. import process, runs
from ..bench import Bench, Record
from ..datasets import Dataset
from ..markdown import table

PRESET = "deep"
# 26 and 260 Mpx.
SIDES = (5100, 16128)
MOST_BYTES, MOST_TIMES = 1.5 * 2**30, 12
_TILE = 512


def report(bench: Bench) -> Iterator[str]:
    dataset = bench.among("roads")[0]
    runs.run(bench, dataset, PRESET, "truth")
    model = runs.model_path(bench, dataset, PRESET, "truth")
    small, large = (
        bench.cached(f"{dataset.name}-size-{side}", partial(_segment, dataset, model, side))
        for side in SIDES
    )
    yield (
        f"`linearseg segment --probability` with `{PRESET}`, on a tiled and compressed TIFF that "
        f"repeats a test image of {dataset.name}, with a no-data margin along two sides."
    )
    yield table(
        ["image", "peak resident memory", "time"],
        (
            [f"{side**2 / 1e6:.0f} Mpx", f"{cost['peak'] / 2**30:.2f} GiB", f"{cost['wall']:.0f} s"]
            for side, cost in zip(SIDES, (small, large), strict=True)
        ),
    )
    yield (
        f"Ten times the pixels take {large['wall'] / small['wall']:.1f} times as long. The targets "
        f"are at most {MOST_TIMES} times, and {MOST_BYTES / 2**30} GiB."
    )


def _segment(dataset: Dataset, model: Path, side: int) -> Record:
    picture = np.asarray(dataset.sources("test")[0].read().image.data)
    # Beside the model, because the system's temporary folder may be memory.
    with TemporaryDirectory(dir=model.parent) as folder:
        image = Path(folder, "large.tif")
        write_mosaic(image, picture, side)
        arguments = ("segment", model, image, "--probability", "-o", folder)
        return process.measure(*process.LINEARSEG, *arguments)


def write_mosaic(path: Path, picture: np.ndarray, side: int) -> None:
    def tiles() -> Iterator[np.ndarray]:
        for top, left in itertools.product(range(0, side, _TILE), repeat=2):
            rows, columns = np.ogrid[top : top + _TILE, left : left + _TILE]
            tile = picture[rows % picture.shape[0], columns % picture.shape[1]]
            tile[np.minimum(rows, columns) < side // 50] = 0
            yield tile

    tifffile.imwrite(
        path,
        tiles(),
        shape=(side, side, *picture.shape[2:]),
        dtype=picture.dtype,
        tile=(_TILE, _TILE),
        compression="zlib",
        compressionargs={"level": 1},
        extratags=[(NO_DATA_TAG, "s", 0, "0", True)],
    )
