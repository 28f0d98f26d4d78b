"""Running stages over an image tile by tile, in bounded memory and without seams.

The halos of several stages add up to more than a tile. So a large volume goes through them in
passes, and its scores wait in between.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..data.arrays import Zeros
from ..data.tiling import Window, surround, tiles
from ..preprocessing.model_input import ModelInput
from ..preprocessing.normalisation import Statistics
from ..progress import OnProgress, Progress, shares, silent
from ..runtime.cache import NO_CACHE, Cache
from .stages import Block, Stage, Tiled, logistic

# The most pixels in a tile, with its halo. A stage needs about 150 bytes for each pixel of a
# colour image.
TILE_PIXELS = 2560**2
# A stage that reaches no further joins the pass before it, which is cheaper than another.
_SMALL_HALO = 16


@dataclass(frozen=True, eq=False)
class Tile:
    """A tile holds the float32 `probability` in a (Z, Y, X) `window` of the image's grid.

    The probability is 0 where `valid`, the field of view without any padding, is False.
    """

    window: Window
    probability: np.ndarray
    valid: np.ndarray


@dataclass(frozen=True, eq=False)
class Task:
    """A task runs a slice of the `stages` on a `window` of the input at `index`.

    `statistics` are that input's, so that no worker measures them again. `previous` are the scores
    of the pass before, in the window and its halo.
    """

    index: int
    statistics: Statistics
    window: Window
    stages: slice
    previous: np.ndarray | None


# Like `map`: results come in the order of the tasks. The function and the tasks can be pickled.
MapTasks = Callable[
    [Callable[[Task], Tile | np.ndarray], Iterable[Task]], Iterable[Tile | np.ndarray]
]


def segment_whole(
    stages: Sequence[Stage],
    inputs: Sequence[ModelInput],
    progress: OnProgress = silent,
    zeros: Zeros = np.zeros,
    map_tasks: MapTasks | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the float32 probability and the boolean field of view of a whole image.

    `inputs` are the parts of the image, which have one shape. Both results have its `grid_shape`.
    `zeros` makes them, and the arrays that scores wait in between passes. `map_tasks` runs the
    tiles elsewhere, as on a cluster.
    """
    shape = inputs[0].volume.image.grid_shape
    probability, valid = zeros(shape, np.float32), zeros(shape, bool)
    first, worker = inputs[0], partial(_work, stages, inputs)
    is_whole = math.prod(first.shape) <= TILE_PIXELS
    # Each pass begins at one of these stages.
    starts = [0]
    if not is_whole:
        starts += [i for i in range(1, len(stages)) if max(stages[i].halo) > _SMALL_HALO]
    *early, last = map(slice, starts, [*starts[1:], None])
    passes = [(part, tiles(first.shape, TILE_PIXELS, *_reach(stages[part]))) for part in early]
    passes.append((last, result_windows(stages[last], first, TILE_PIXELS)))
    waiting = [zeros(first.shape, np.float32) for _ in early[:2]]
    done, total = 0, len(inputs) * sum(len(windows) for _, windows in passes)

    def report(step: Progress | None = None) -> None:
        share = 100 * step.done // step.total if step else 0
        progress(Progress("Segmenting", 100 * done + share, 100 * total))

    def tasks(indices: range, number: int) -> Iterator[Task]:
        part, windows = passes[number]
        for index in indices:
            for window in windows:
                model_window = first.resampler.inverse.source_of(window) if part is last else window
                outer, _ = surround(model_window, first.shape, *_reach(stages[part]))
                previous = np.array(waiting[(number - 1) % 2][outer]) if number else None
                yield Task(index, inputs[index].statistics, window, part, previous)

    report()
    everything, run = range(len(inputs)), map_tasks or map
    # Only one input's scores can wait between passes.
    groups = [range(index, index + 1) for index in everything] if early else [everything]
    for indices in groups:
        for number, (_, windows) in enumerate(passes):
            work = worker if map_tasks else partial(worker, progress=report)
            places = itertools.product(indices, windows)
            for (index, window), result in zip(
                places, run(work, tasks(indices, number)), strict=True
            ):
                done += 1
                report()
                if isinstance(result, Tile):
                    inputs[index].volume.put(probability, window, result.probability)
                    inputs[index].volume.put(valid, window, result.valid)
                else:
                    waiting[number % 2][window] = result
    return probability, valid


def result_windows(stages: Sequence[Tiled], source: ModelInput, pixels: int) -> list[Window]:
    """Cover the image's grid with (Z, Y, X) windows for `stages` to run on.

    With the stages' halo, a window has at most `pixels` on the image's grid and on the model's.
    """
    zoom, (halo, stride) = source.resampler.zoom, _reach(stages)
    halo = tuple(math.ceil(margin / z) for margin, z in zip(halo, zoom, strict=True))
    return tiles(source.volume.shape, int(pixels / max(1, math.prod(zoom))), halo, stride)


def segment_window(
    stages: Sequence[Stage],
    source: ModelInput,
    window: Window,
    progress: OnProgress = silent,
    *,
    previous: np.ndarray | None = None,
    cache: Cache = NO_CACHE,
    within: Window | None = None,
) -> Tile:
    """Segment one (Z, Y, X) window of the image's grid, to the same values as in the whole.

    An image of another pixel size is segmented at the model's, and brought back to its own.
    `previous` are the scores of earlier stages, if `stages` are not the first. With a `cache`,
    windows that lie `within` the same larger one share its features.
    """
    to_image = source.resampler.inverse
    model_window, around = to_image.source_of(window), to_image.source_of(within or window)
    scores, valid = _scores(stages, source, model_window, around, previous, progress, cache)
    if source.statistics.padding is not None:
        scores = np.where(valid, scores, -80)  # or resampling would carry them into the picture
    if not to_image.is_identity:
        valid = source.valid_in(window)
    valid = source.limited(valid, window)
    probability = np.minimum(to_image.resample(logistic(scores), window), 1)
    return Tile(window, probability * (valid & (not source.is_constant)), valid)


def _work(
    stages: Sequence[Stage], inputs: Sequence[ModelInput], task: Task, progress: OnProgress = silent
) -> Tile | np.ndarray:
    """Run a task, which gives a tile if it has the last stage, and scores otherwise."""
    source = replace(inputs[task.index], measured=task.statistics)
    stages = stages[task.stages]
    if task.stages.stop is None:
        return segment_window(stages, source, task.window, progress, previous=task.previous)
    return _scores(stages, source, task.window, task.window, task.previous, progress, NO_CACHE)[0]


def _scores(
    stages: Sequence[Stage],
    source: ModelInput,
    window: Window,
    around: Window,
    scores: np.ndarray | None,
    progress: OnProgress,
    cache: Cache,
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the scores and the valid pixels in a `window` of the model's grid.

    The pixels of `around` are read, but each stage scores only those that `window` needs.
    """
    outer, _ = surround(around, source.shape, *_reach(stages))
    inner = tuple(
        slice(w.start - o.start, w.stop - o.start) for w, o in zip(window, outer, strict=True)
    )
    pixels, valid = source.read(outer, cache)
    for index, report in enumerate(shares(progress, "Segmenting", len(stages))):
        needed, _ = surround(inner, valid.shape, _reach(stages[index + 1 :])[0])
        wanted = np.zeros_like(valid)
        wanted[needed] = valid[needed] & (not source.is_constant)
        scores = stages[index].scores(Block(pixels, wanted, scores, report, cache))
    assert scores is not None
    return scores[inner], valid[inner]


def _reach(stages: Sequence[Tiled]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Combine the halos and the strides, along Z, Y and X, of stages that run in a row."""
    halo = np.sum([(0, 0, 0), *(stage.halo for stage in stages)], axis=0)
    stride = np.max([(1, 1, 1), *(stage.stride for stage in stages)], axis=0)
    return tuple(halo.tolist()), tuple(stride.tolist())
