"""The connected pieces of a mask of any size, in bounded memory."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from ..data.tiling import Window, ends_of, shape_of, tiles
from ..progress import OnProgress, Progress, silent

TILE_PIXELS = 2**23
# Gives a window (Z, Y, X) of an array.
Reader = Callable[[Window], np.ndarray]


def labelled(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """Pieces from 1, and their count. Pixels that share a corner are connected."""
    if len(mask) == 1:
        labels, count = ndimage.label(mask[0], np.ones((3, 3)))
        return labels[None], count
    return ndimage.label(mask, np.ones((3, 3, 3)))


def groups_of(count: int, pairs: np.ndarray) -> np.ndarray:
    """For each of `count` things, its group from 0, once the `pairs` (2, n) are tied."""
    ties = sparse.coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (count, count))
    return connected_components(ties, directed=False)[1]


def within(pixels: np.ndarray, window: Window) -> np.ndarray:
    """Which of `pixels` (N, 3) lie in `window`."""
    low, high = np.transpose(ends_of(window))
    return ((pixels >= low) & (pixels < high)).all(axis=1)


def corner_of(window: Window) -> np.ndarray:
    return np.array([part.start for part in window])


class Pieces:
    """They count from 1, and `sizes` holds their pixels. 0 is the background, of size 0.

    Each window is labelled with one more layer of pixels, which ties it to the next windows.
    """

    def __init__(self, read: Reader, shape: tuple[int, ...], progress: OnProgress = silent) -> None:
        self.windows = tiles(shape, TILE_PIXELS)

        @lru_cache(1)
        def label(index: int) -> tuple[np.ndarray, int]:
            parts = zip(self.windows[index], shape, strict=True)
            return labelled(read(tuple(slice(p.start, min(p.stop + 1, n)) for p, n in parts)))

        self.label, self._firsts, sizes, seams = label, [0], [np.zeros(1, int)], []
        for index, window in enumerate(self.windows):
            progress(Progress("Finding pieces", index, len(self.windows)))
            labels, count = label(index)
            own = labels[tuple(map(slice, shape_of(window)))]
            sizes.append(np.bincount(own[own > 0], minlength=count + 1)[1:])
            seams += _seams(labels, window, shape, self._firsts[-1])
            self._firsts.append(self._firsts[-1] + count)
        places, parts = np.hstack([np.empty((2, 0), int), *seams])
        order = np.argsort(places, kind="stable")
        is_shared, parts = np.diff(places[order]) == 0, parts[order]
        self._numbers = groups_of(
            self._firsts[-1] + 1, np.stack([parts[:-1], parts[1:]])[:, is_shared]
        )
        self.sizes = np.bincount(self._numbers, np.concatenate(sizes)).astype(int)

    def __len__(self) -> int:
        return len(self.sizes) - 1

    def numbers_in(self, index: int) -> np.ndarray:
        """For each of a window's own labels, its piece."""
        return np.append(0, self._numbers[self._firsts[index] + 1 : self._firsts[index + 1] + 1])

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """The piece at each of `pixels` (N, 3)."""
        found = np.zeros(len(pixels), int)
        for index, window in enumerate(self.windows):
            if (is_in := within(pixels, window)).any():
                labels = self.label(index)[0][*(pixels[is_in] - corner_of(window)).T]
                found[is_in] = self.numbers_in(index)[labels]
        return found


def _seams(
    labels: np.ndarray, window: Window, shape: tuple[int, ...], first: int
) -> list[np.ndarray]:
    """Each (2, n): the flat index and the label of the pixels that other windows have too."""
    seams = []
    for axis, (part, length) in enumerate(zip(window, shape, strict=True)):
        for layer in [0] * (part.start > 0) + [part.stop - part.start] * (part.stop < length):
            pixels = np.insert(np.argwhere(labels.take(layer, axis)), axis, layer, axis=1)
            places = np.ravel_multi_index(tuple((pixels + corner_of(window)).T), shape)
            seams.append(np.stack([places, first + labels[*pixels.T].astype(int)]))
    return seams
