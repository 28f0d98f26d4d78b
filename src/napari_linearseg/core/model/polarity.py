"""Finding out whether an image's lines are bright or dark."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ..data.tiling import Window, ends_of
from ..guesses import say_guess
from ..network.contrast import detail_of
from ..preprocessing.model_input import ModelInput
from .stages import Block, Stage, logistic

# Places are looked at in this order, as shares of the planes, the height and the width.
_PLACES = (
    *((0.5, 0.5, 0.5), (0.3, 0.25, 0.3), (0.7, 0.75, 0.7), (0.4, 0.3, 0.8), (0.6, 0.7, 0.2)),
    *((0.1, 0.1, 0.55), (0.9, 0.9, 0.45), (0.2, 0.5, 0.05), (0.8, 0.5, 0.95)),
)
_STRIDES, _LEVEL = 8, 3
# The looking ends when one polarity has this many times the other's lines, and this share of a
# place is line.
_CLEAR, _ENOUGH = 3, 0.02


def facing_lines(stage: Stage, inputs: list[ModelInput]) -> list[ModelInput]:
    """`inputs`, all inverted if their lines seem dark."""
    side = _STRIDES * stage.stride[-1]
    places = {
        (int(when * len(inputs)), ends_of(window)): window
        for when, *where in _PLACES
        for window in [_window(inputs[0].shape, where, side)]
    }
    is_dark = are_lines_dark(stage, (inputs[at].read(w) for (at, _), w in places.items()))
    say_guess(
        f"The lines are taken to be {'darker' if is_dark else 'brighter'} than the background. "
        "Change that with --polarity (or `polarity`)."
    )
    return [one.inverted() for one in inputs] if is_dark else inputs


def are_lines_dark(stage: Stage, samples: Iterable[tuple[np.ndarray, np.ndarray]]) -> bool:
    """Whether `stage`, which finds bright lines, is surer of lines in the inverted pixels.

    A line counts by the square of its contrast, or the faint rims of many cells would outvote a few
    bright neurites. Each sample is pixels and where they are valid.
    No more are read than it takes.
    """
    found, weighted = np.zeros((2, 2))
    for pixels, valid in samples:
        detail = detail_of(pixels.mean(axis=0), _LEVEL)[valid]
        for index, sign in enumerate((1, -1)):
            sure = logistic(stage.scores(Block(sign * pixels, valid))[valid]) ** 4
            found[index] += sure.sum()
            weighted[index] += sure @ np.maximum(sign * detail, 0) ** 2
        if (
            weighted.max() > _CLEAR * weighted.min()
            and found[weighted.argmax()] > _ENOUGH * valid.size
        ):
            break
    return bool(weighted[1] > weighted[0])


def _window(shape: tuple[int, ...], where: Sequence[float], side: int) -> Window:
    starts = [math.floor(s * max(0, n - side)) for s, n in zip(where, shape[1:], strict=True)]
    parts = (slice(s, min(n, s + side)) for s, n in zip(starts, shape[1:], strict=True))
    return slice(0, shape[0]), *parts
