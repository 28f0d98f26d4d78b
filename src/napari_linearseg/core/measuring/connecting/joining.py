"""Which gaps are joined and which pieces are dropped, and the mask that comes of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from ...data.arrays import Array, Zeros
from ...data.image import Image
from ...data.tiling import Window, ends_of, shape_of, surround
from ...data.volume import whole_volumes
from ...metrics.curves import binarise
from ...progress import OnProgress, shares, silent
from ..editing.edits import Gap, path_of
from ..paths import draw_path
from ..settings import ConnectRule
from .gaps import Gaps, find_gaps
from .pieces import Pieces, Reader, corner_of, groups_of

# A gap is put to the user if it costs no more than this many times the limit.
_DOUBTFUL = 1.4


@dataclass(frozen=True, eq=False)
class Connection:
    """The boolean `mask` on the image's grid, and the `gaps` to review, most doubtful first."""

    mask: np.ndarray
    gaps: tuple[Gap, ...]


def connect(
    probability: Array,
    image: Image,
    threshold: float,
    rule: ConnectRule,
    steps: np.ndarray,
    progress: OnProgress = silent,
    zeros: Zeros = np.zeros,
) -> Connection:
    """`steps` are the sides of the image's pixels, in the pixels that `rule` speaks of."""
    mask, gaps, parts = zeros(image.grid_shape, bool), list[Gap](), whole_volumes(image)
    for time, report in enumerate(shares(progress, "Connecting", len(parts))):
        read, limit = partial(parts[time].take, probability), _DOUBTFUL * rule.cost
        forest = Forest(read, parts[time].shape, threshold, steps, rule, limit, report)
        for window, part in forest.masks(rule):
            parts[time].put(mask, window, part)
        gaps += forest.for_review(rule, time)
    return Connection(mask, tuple(gaps))


class Forest:
    """The cheapest gaps up to `limit` that tie a mask's pieces together without closing a loop.

    A lower limit only takes gaps away, so it serves every rule of the same `blur` and `bend`.
    """

    def __init__(
        self,
        probability: Reader,
        shape: tuple[int, ...],
        threshold: float,
        steps: np.ndarray,
        rule: ConnectRule,
        limit: float,
        progress: OnProgress = silent,
    ) -> None:
        pixel, is_flat, reports = steps.min(), shape[0] == 1, shares(progress, "Connecting", 2)
        self._read = read = _blurred(probability, shape, rule.blur / steps * [not is_flat, 1, 1])
        self._steps = steps / pixel
        self._pieces = pieces = Pieces(lambda w: binarise(read(w), threshold), shape, next(reports))
        self._sizes = pieces.sizes * np.prod(steps[int(is_flat) :])
        gaps = find_gaps(read, threshold, pieces, self._steps, limit / pixel, next(reports))
        pairs = pieces.at(gaps.paths.points[gaps.paths.ends.ravel()]).reshape(2, -1)
        prices = pixel * gaps.costs * (1 + rule.bend * gaps.bends)
        used = _spanning(pairs, prices, len(self._sizes)) & (prices <= limit)
        self._gaps, self._pairs, self._prices = gaps[used], pairs[:, used], prices[used]

    def masks(self, rule: ConnectRule) -> Iterator[tuple[Window, np.ndarray]]:
        (is_joined, groups), pieces = self._chosen(rule), self._pieces
        joins = self._gaps[is_joined]
        for index, window in enumerate(pieces.windows):
            labels = pieces.label(index)[0][tuple(map(slice, shape_of(window)))]
            mask = (groups[pieces.numbers_in(index)] > 0)[labels]
            if _draw(joins, window, self._steps, mask):
                mask &= self._read(window) > 0
            yield window, mask

    def for_review(self, rule: ConnectRule, time: int) -> list[Gap]:
        """The joins, and the gaps that are left between pieces that stay."""
        (is_joined, groups), paths = self._chosen(rule), list(self._gaps.paths)
        is_listed = groups[self._pairs].all(axis=0)
        return [
            Gap(path_of([*paths[index][:-1:2], paths[index][-1]]), bool(is_joined[index]), time)
            for index in np.argsort(np.abs(np.log(self._prices / rule.cost)), kind="stable")
            if is_listed[index]
        ]

    def _chosen(self, rule: ConnectRule) -> tuple[np.ndarray, np.ndarray]:
        """Which gaps are joined, and for each piece its group from 1, or 0 if it is dropped."""
        pairs, count, is_joined = self._pairs, len(self._sizes), self._prices <= rule.cost
        is_slight = self._sizes[pairs] * rule.worth < self._prices
        while True:
            degrees = np.bincount(pairs[:, is_joined].ravel(), minlength=count)
            is_loose = is_joined & (is_slight & (degrees[pairs] == 1)).any(axis=0)
            if not is_loose.any():
                break
            is_joined &= ~is_loose
        groups = groups_of(count, pairs[:, is_joined])
        groups[np.bincount(groups, self._sizes)[groups] < rule.speck] = 0
        return is_joined & (groups[pairs[0]] > 0), groups


def _spanning(pairs: np.ndarray, prices: np.ndarray, count: int) -> np.ndarray:
    """Which of `pairs` (2, n) make the cheapest forest. A pair may occur more than once."""
    order, ends = np.argsort(prices, kind="stable"), np.sort(pairs, axis=0).astype(np.int32)
    order = order[np.sort(np.unique(ends[:, order], axis=1, return_index=True)[1])]
    ranks = sparse.csr_array((np.arange(len(order)) + 1.0, tuple(ends[:, order])), (count, count))
    is_used = np.zeros(len(prices), bool)
    is_used[order[minimum_spanning_tree(ranks).data.astype(int) - 1]] = True
    return is_used


def _blurred(probability: Reader, shape: tuple[int, ...], sigmas: np.ndarray) -> Reader:
    """The outside stays 0. The last window is remembered."""
    halo = tuple(math.ceil(3 * sigma) for sigma in sigmas)

    @lru_cache(1)
    def read(ends: tuple[tuple[int, int], ...]) -> np.ndarray:
        outer, inner = surround(tuple(slice(*pair) for pair in ends), shape, halo)
        part = probability(outer)
        return (ndimage.gaussian_filter(part, sigmas, radius=halo) * (part > 0))[inner]

    return (lambda window: read(ends_of(window))) if any(halo) else probability


def _draw(joins: Gaps, window: Window, steps: np.ndarray, canvas: np.ndarray) -> bool:
    """Whether any of them reaches into the window."""
    points, margins = joins.paths.points - corner_of(window), joins.radii[joins.paths.owners, None]
    is_near = ((points >= -margins) & (points < canvas.shape + margins)).all(axis=1)
    for index in np.unique(joins.paths.owners[is_near]):
        path = np.ascontiguousarray(points[slice(*joins.paths.offsets[index : index + 2])])
        draw_path(canvas.view(np.uint8), steps, path, max(joins.radii[index], 0.5), 1)
    return bool(is_near.any())
