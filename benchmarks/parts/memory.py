"""Whether training's peak memory grows with the number of images."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from napari_linearseg.io.images.reader import Scene

from .. import runs
from ..bench import Bench, Record
from ..datasets import Dataset
from ..markdown import table

PRESET = "accurate"
COPIES = 10


def report(bench: Bench) -> Iterator[str]:
    dataset = bench.main
    count = len(dataset.sources("train"))
    costs = {
        count: runs.run(bench, dataset, PRESET, "truth")["train"],
        COPIES * count: bench.cached(f"{dataset.name}-{PRESET}-memory", lambda: _copied(dataset)),
    }
    yield (
        f"`linearseg train --preset {PRESET}` on {dataset.name}'s truth. The larger set holds "
        f"{COPIES} links to each file."
    )
    yield table(
        ["images", "peak resident memory", "time"],
        ([str(n), f"{c['peak'] / 2**30:.2f} GiB", f"{c['wall']:.1f} s"] for n, c in costs.items()),
    )


def _copied(dataset: Dataset) -> Record:
    with TemporaryDirectory() as folder:
        larger = Dataset(Path(folder, dataset.name))
        for number, source in enumerate(dataset.sources("train") * COPIES):
            for kind, scene in {"images": source.image, **source.drawings}.items():
                assert isinstance(scene, Scene)
                file = scene.path
                link = (
                    larger.folder
                    / "train"
                    / kind.replace("field_of_view", "mask")
                    / f"{number:04}{file.suffix}"
                )
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file)
        return runs.train(larger, PRESET, "truth", Path(folder, "model.linearseg"))
