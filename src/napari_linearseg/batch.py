"""Segmenting many files into a folder."""

from __future__ import annotations

import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .core.errors import Cancelled, LinearsegError
from .core.evaluation import binarise
from .core.model import Model
from .core.parallel import single_threaded_blas
from .core.progress import Progress, Report, silent
from .io.dataset import Source
from .io.outputs import result_paths
from .io.tiff import write_tiff

# While one file is being read or written, the other keeps the cores busy.
FILES_AT_ONCE = 2
_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Outcome:
    """What became of one file; `problem` is a sentence that names it, or None."""

    source: Source
    problem: str | None = None


def segment_files(
    model: Model,
    sources: Sequence[Source],
    folder: Path,
    *,
    with_probability: bool = False,
    channel: int | None = None,
    progress: Report = silent,
) -> Generator[Outcome, None, None]:
    """Write `<stem>_mask.tif` for each source, and yield the outcomes in order.

    A file that fails does not stop the others. Closing the generator stops the work.
    """
    endings = ["_mask.tif", "_probability.tif"] if with_probability else ["_mask.tif"]
    paths = result_paths(sources, folder, endings)
    percents = [0] * len(sources)
    stopping = threading.Event()

    def work(index: int) -> Outcome:
        def report(step: Progress) -> None:
            if stopping.is_set():
                raise Cancelled
            percents[index] = 99 * step.done // step.total

        source = sources[index]
        try:
            _segment_file(model, source, channel, report, *paths[index])
        except (LinearsegError, MemoryError) as error:
            return Outcome(source, problem_with(source, error))
        finally:
            percents[index] = 100
        return Outcome(source)

    with single_threaded_blas(), ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        try:
            for future in [pool.submit(work, index) for index in range(len(sources))]:
                is_done = False
                while not is_done:
                    is_done = bool(wait([future], _REPORT_SECONDS).done)
                    progress(Progress("Segmenting", sum(percents), 100 * len(sources)))
                yield future.result()
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)


def problem_with(source: Source, error: Exception) -> str:
    cause = "There is not enough memory." if isinstance(error, MemoryError) else str(error)
    return cause if source.name in cause else f"{source.name}: {cause}"


def _segment_file(
    model: Model,
    source: Source,
    channel: int | None,
    progress: Report,
    mask_path: Path,
    probability_path: Path | None = None,
) -> None:
    example = source.read()
    image = model.layout.settle(example.image)
    probability = model.probability(image, mask=example.mask, channel=channel, progress=progress)
    if probability_path:
        write_tiff(probability_path, probability, image)
    # The mask comes last, so a file that has one is finished.
    mask = binarise(probability, model.threshold) * np.uint8(255)
    write_tiff(mask_path, mask, image, compress=True)
