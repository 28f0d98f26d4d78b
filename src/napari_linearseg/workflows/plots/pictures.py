"""Pictures of banks, results and errors."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from ...core.data.arrays import BLOCK_VALUES, Array
from ...core.data.tiling import Window, tiles
from ...core.data.volume import Volume
from ...core.filters.bank import Bank
from ...core.metrics.curves import FALSE_NEGATIVE, FALSE_POSITIVE, TRUE_POSITIVE

# A larger image is shrunk to this side.
_LONGEST = 4096
_BANK_WIDTH = 512
_RED, _GREEN, _BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
MASK_COLOUR = (255, 220, 0)


def bank_picture(bank: Bank) -> np.ndarray:
    """Return a bank's mosaic as uint8 grey about 512 pixels wide, with 0 at mid-grey."""
    mosaic = np.nan_to_num(bank.mosaic(), nan=1.0)
    zoom = max(1, _BANK_WIDTH // mosaic.shape[1])
    return np.round(127.5 * (mosaic + 1)).astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)


def errors_picture(parts: Sequence[Volume], errors: Array) -> np.ndarray:
    """Return an `error_map` over the image whose volumes are `parts`, as uint8 RGB (Y, X, 3).

    True positives are red, false positives green and misses blue. All is projected along Z and
    time.
    """
    picture = backdrop(parts, 190)

    def has(value: int) -> np.ndarray:
        return max_projection(parts, lambda part, window: part.take(errors, window) == value) > 0

    wrong, missed = has(FALSE_POSITIVE), has(FALSE_NEGATIVE)
    picture[missed] = _BLUE
    picture[wrong] = _GREEN
    # In projection, a line that is marked in another plane than its truth is a hit too.
    picture[has(TRUE_POSITIVE) | wrong & missed] = _RED
    return picture


def mask_picture(parts: Sequence[Volume], mask: Array) -> np.ndarray:
    """Return the image alone on the left, and under `mask` on the right, as uint8 RGB."""
    marked = backdrop(parts, 190)
    marked[max_projection(parts, lambda part, window: part.take(mask, window)) > 0] = MASK_COLOUR
    return np.hstack([backdrop(parts, 255), marked])


def backdrop(parts: Sequence[Volume], white: int, longest: int = _LONGEST) -> np.ndarray:
    """Return the maximum projection of the volumes `parts` as grey uint8 RGB (Y, X, 3).

    Channels are averaged, and the contrast is stretched from 0 to `white`. No side is over
    `longest`.
    """

    def grey(part: Volume, window: Window) -> np.ndarray:
        pixels, valid = part.read(window)
        return np.where(valid, np.where(valid, pixels, 0).mean(axis=0, dtype=np.float32), -np.inf)

    plane = max_projection(parts, grey, longest)
    known = plane[plane > -np.inf]
    low, high = np.percentile(known, [0.5, 99.5]) if known.size else (0, 1)
    scaled = np.clip((plane - low) / ((high - low) or 1), 0, 1)
    return np.repeat((scaled * white).astype(np.uint8)[..., None], 3, axis=-1)


def max_projection(
    parts: Sequence[Volume], read: Callable[..., np.ndarray], longest: int = _LONGEST
) -> np.ndarray:
    """Return the maximum of `read(part, window)` over all `parts` and Z, as float32 (Y, X).

    A plane with a side over `longest` is shrunk by a whole factor, also by taking the maximum.
    """
    shape = parts[0].shape
    step = math.ceil(max(shape[1:]) / longest)
    plane = np.full([math.ceil(side / step) for side in shape[1:]], -np.inf, np.float32)
    windows = tiles(shape, BLOCK_VALUES, stride=(1, step, step))
    for part, window in itertools.product(parts, windows):
        block = read(part, window).max(axis=0)
        for axis in (0, 1) if step > 1 else ():
            block = np.maximum.reduceat(block, range(0, block.shape[axis], step), axis)
        top, left = window[1].start // step, window[2].start // step
        target = plane[top : top + block.shape[0], left : left + block.shape[1]]
        np.maximum(target, block, out=target)
    return plane
