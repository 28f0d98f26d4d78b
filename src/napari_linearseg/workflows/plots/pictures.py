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
ERROR_COLOURS = {
    TRUE_POSITIVE: (255, 0, 0),
    FALSE_POSITIVE: (0, 255, 0),
    FALSE_NEGATIVE: (0, 0, 255),
}


MASK_COLOUR = (255, 220, 0)


def bank_picture(bank: Bank, width: int = 512) -> np.ndarray:
    """The mosaic as uint8 grey, 0 at mid-grey and white between filters, about `width` wide."""
    mosaic = np.nan_to_num(bank.mosaic(), nan=1.0)
    zoom = max(1, width // mosaic.shape[1])
    return np.round(127.5 * (mosaic + 1)).astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)


def errors_picture(parts: Sequence[Volume], errors: Array) -> np.ndarray:
    """uint8 RGB: true positives red, false positives green and misses blue, over the image."""
    picture = backdrop(parts, 190)
    found, wrong, missed = (
        from_above(parts, lambda part, window, value=value: part.take(errors, window) == value) > 0
        for value in ERROR_COLOURS
    )
    # Seen from above, a line that is marked in another plane than its truth is a hit too.
    found |= wrong & missed
    for where, colour in reversed(
        [*zip((found, wrong, missed), ERROR_COLOURS.values(), strict=True)]
    ):
        picture[where] = colour
    return picture


def mask_picture(parts: Sequence[Volume], mask: Array) -> np.ndarray:
    """uint8 RGB: the image alone on the left, and under `mask` on the right."""
    marked = backdrop(parts, 190)
    marked[from_above(parts, lambda part, window: part.take(mask, window)) > 0] = MASK_COLOUR
    return np.hstack([backdrop(parts, 255), marked])


def backdrop(parts: Sequence[Volume], white: int, longest: int = _LONGEST) -> np.ndarray:
    """What the model reads, as grey RGB; a stack shows its brightest plane."""

    def grey(part: Volume, window: Window) -> np.ndarray:
        pixels, valid = part.read(window)
        return np.where(valid, np.where(valid, pixels, 0).mean(axis=0, dtype=np.float32), -np.inf)

    plane = from_above(parts, grey, longest)
    low, high = (
        np.percentile(plane[plane > -np.inf], [0.5, 99.5]) if plane.max() > -np.inf else (0, 1)
    )
    scaled = np.clip((plane - low) / ((high - low) or 1), 0, 1)
    return np.repeat((scaled * white).astype(np.uint8)[..., None], 3, axis=-1)


def from_above(
    parts: Sequence[Volume], read: Callable[..., np.ndarray], longest: int = _LONGEST
) -> np.ndarray:
    """The highest value that `read` gives for the windows under each pixel of a picture."""
    shape = parts[0].shape
    step = math.ceil(max(shape[1:]) / longest)
    plane = np.full([math.ceil(side / step) for side in shape[1:]], -np.inf, np.float32)
    for part, window in itertools.product(
        parts, tiles(shape, BLOCK_VALUES, stride=(1, step, step))
    ):
        block = read(part, window).max(axis=0)
        for axis in (0, 1) if step > 1 else ():
            block = np.maximum.reduceat(block, range(0, block.shape[axis], step), axis)
        own = plane[window[1].start // step :, window[2].start // step :][
            : len(block), : block.shape[1]
        ]
        np.maximum(own, block, out=own)
    return plane
