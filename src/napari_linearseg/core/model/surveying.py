"""Finding out with no labels whether an image's lines are bright or dark, and if they are wide."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..data.tiling import Window, ends_of
from ..guesses import say_guess
from ..network.contrast import detail_of
from ..network.network import MAX_HALVINGS
from ..preprocessing.model_input import ModelInput
from .stages import Block, NetworkStage, logistic

# Places are looked at in this order, as shares of the planes, the height and the width.
_PLACES = (
    *((0.5, 0.5, 0.5), (0.3, 0.25, 0.3), (0.7, 0.75, 0.7), (0.4, 0.3, 0.8), (0.6, 0.7, 0.2)),
    *((0.1, 0.1, 0.55), (0.9, 0.9, 0.45), (0.2, 0.5, 0.05), (0.8, 0.5, 0.95)),
)
_STRIDES, _LEVEL = 8, 3
# The looking ends when one polarity has this many times the other's lines, and this share of a
# place is line.
_CLEAR, _ENOUGH = 3, 0.02
# Lines are too wide if halving the image shows this many times as much of them. Once that was so,
# less is asked. On lines of the right size it shows 0.6 to 1.7 times as much.
_GAINS = 2.0, 1.5


def facing_lines(
    stage: NetworkStage, inputs: list[ModelInput], finds_polarity: bool, finds_size: bool
) -> list[ModelInput]:
    """`inputs`, all inverted if their lines seem dark, and reduced if they seem wide."""
    signs, side = (1, -1) if finds_polarity else (1,), _STRIDES * stage.stride[-1]
    for halvings in range(MAX_HALVINGS + 1):
        places = {
            (int(when * len(inputs)), ends_of(window)): window
            for when, *where in _PLACES
            for window in [_window(inputs[0].shape, where, side)]
        }
        samples = (inputs[at].read(window) for (at, _), window in places.items())
        gain = gain_after(halvings) if finds_size else math.inf
        sign, is_wide = survey(stage, samples, signs, gain)
        if not is_wide:
            break
        inputs = [one.halved() for one in inputs]
    if finds_polarity:
        say_guess(
            f"The lines are taken to be {'darker' if sign < 0 else 'brighter'} than the "
            "background. Change that with --polarity (or `polarity`)."
        )
    if halvings:
        say_guess(
            f"The lines are wide, so they are found on the image reduced {2**halvings} times. "
            "Change that with --finest (or `finest`)."
        )
    return [one.inverted() for one in inputs] if sign < 0 else inputs


def gain_after(halvings: int) -> float:
    return _GAINS[bool(halvings)] if halvings < MAX_HALVINGS else math.inf


def survey(
    stage: NetworkStage,
    samples: Iterable[tuple[np.ndarray, np.ndarray]],
    signs: Sequence[int],
    gain: float = math.inf,
) -> tuple[int, bool]:
    """Which of the `signs` makes the lines bright, and if halving shows `gain` times as much.

    A line counts for its sign by the square of its contrast, or the faint rims of many cells would
    outvote a few bright neurites. Each sample is pixels and where they are valid. No more are read
    than it takes.
    """
    stages = [stage]
    if gain < math.inf:
        halved = replace(stage.summed, halvings=stage.network.halvings + 1)
        stages.append(NetworkStage(halved))
    (found, weighted), area = np.zeros((2, len(stages), len(signs))), 0
    for pixels, valid in samples:
        grey = np.einsum("c,c...", np.array(stage.network.mix, np.float32), pixels)
        for scale, own in enumerate(stages):
            detail = detail_of(grey, _LEVEL + scale)[valid]
            for index, sign in enumerate(signs):
                sure = logistic(own.scores(Block(sign * pixels, valid))[valid]) ** 4
                found[scale, index] += sure.sum()
                weighted[scale, index] += sure @ np.maximum(sign * detail, 0) ** 2
        area += int(valid.sum())
        best, (fine, *coarse) = weighted[0].argmax(), found[range(len(stages)), weighted.argmax(1)]
        is_clear = len(signs) == 1 or weighted[0, best] > _CLEAR * weighted[0].min()
        if is_clear and fine > _ENOUGH * valid.size and max(coarse, default=0) < _GAINS[1] * fine:
            break
    is_wide = bool(coarse) and coarse[0] > max(gain * fine, _ENOUGH / 2 * area)
    return signs[best], bool(is_wide)


def _window(shape: tuple[int, ...], where: Sequence[float], side: int) -> Window:
    starts = [math.floor(s * max(0, n - side)) for s, n in zip(where, shape[1:], strict=True)]
    parts = (slice(s, min(n, s + side)) for s, n in zip(starts, shape[1:], strict=True))
    return slice(0, shape[0]), *parts
