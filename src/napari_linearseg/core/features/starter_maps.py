"""The features that strokes are learned on: the starter's hidden maps, and more."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..data.tiling import Window, filled_window, surround
from ..errors import require
from ..network.contrast import softened
from ..network.network import Network
from ..preprocessing.levels import LevelMaps, MapStack, enlarged
from ..preprocessing.pyramid import gaussian_levels, plan_strides, reach
from .pooled import PooledFeatures

# What a map is made of. The fit weighs each kind as a whole.
SCORE, HIDDEN, FILTERS, OTHER = "score", "hidden", "filters", "other"
_LEVELS = 6


@dataclass(frozen=True, eq=False)
class StarterMaps:
    """Maps of an image whose first channel is its grey, on the levels of a pyramid.

    Level 0 is the grid of `network`, which has one output. The first map is its log-odds, cut to
    `score_range`. The others are:

    - the last hidden maps of the network's finest `hidden_levels`;
    - the responses of the `filters` that were learned from the user's images: to the grey from
      level 2 on, and from level 3 on to its roughness, in which a smooth road is a line;
    - on levels 1 to 5, the brightness and the logarithm of the local contrast plus `floor`; on 2 to
      5, that of both eigenvalues of the structure tensor plus `floor`²; on 3 and 5, the root of
      the share of line;
    - on levels 1, 3 and 5, `colour_gain` times each further channel's difference from the grey,
      and its size;
    - with `sees_depth`, how the log-odds and the brightness differ from the neighbouring planes'.
    """

    kind: ClassVar[str] = "starter maps"
    scales: ClassVar[int] = 1
    network: Network
    filters: PooledFeatures
    sees_depth: bool = False
    hidden_levels: int = 3
    score_range: tuple[float, float] = (-7.0, 5.0)
    floor: float = 0.02
    colour_gain: float = 3.0

    def __post_init__(self) -> None:
        require(
            self.network.unet.outputs == 1
            and 1 <= self.hidden_levels <= self.network.unet.levels
            and not (self.network.depth or self.network.sees_colour)
            and self.filters.strides == plan_strides(len(self.filters.strides))
            and 2 < len(self.filters.strides) < _LEVELS
            and -80 <= self.score_range[0] < self.score_range[1] <= 80
            and 1e-6 < self.floor < 1e6
            and abs(self.colour_gain) < 1e6,
            "The starter's maps do not fit together.",
        )

    @property
    def halo(self) -> tuple[int, ...]:
        depth, side, _ = self.network.halo
        side += self._margin
        return max(self.filters.halo[0], depth + self.sees_depth), side, side

    @property
    def stride(self) -> tuple[int, ...]:
        return self.network.stride

    def feature_count(self, channels: int) -> int:
        self.network.check(channels)
        hidden = sum(self.network.unet.widths[: self.hidden_levels])
        responses = (2 * len(self.filters.strides) - 3) * (2 * self.filters.filters.shape[1] + 1)
        plain = 2 * (_LEVELS - 1) + 2 * (_LEVELS - 2) + 2 + 6 * (channels - 1)
        return 1 + hidden + responses + plain + 4 * self.sees_depth

    def describe(self) -> str:
        count = self.filters.filters.shape[1]
        return f"the starter's maps at {self.hidden_levels} scales, and {count} learned filters"

    def prepare(self, pixels: np.ndarray) -> MapStack:
        """Compute the maps of `pixels` (C, Z, Y, X)."""
        return self._maps(pixels, (slice(None),) * 3)

    def weighted_sum(self, pixels: np.ndarray, wanted: Window, weights: np.ndarray) -> np.ndarray:
        """Compute `prepare(pixels).weighted_sum(weights)`, but only what holds in `wanted`.

        The hidden maps take most of the memory, so they are summed as the network gives them.
        """
        ends = np.cumsum([1, *self.network.unet.widths[: self.hidden_levels]])
        score, *hidden, others = np.split(weights, ends)
        ones = np.ones(len(hidden), weights.dtype)
        return self._maps(pixels, wanted, hidden).weighted_sum(np.r_[score, ones, others])

    def _maps(
        self, pixels: np.ndarray, wanted: Window, sums: Sequence[np.ndarray] = ()
    ) -> MapStack:
        halvings, shape = self.network.halvings, pixels.shape[1:]
        margin = int(self.sees_depth), self._margin, self._margin
        is_wanted = filled_window(surround(wanted, shape, margin)[0], shape)
        shrunk = self.network.shrunk(pixels)
        greys = _pyramid(self.network.grey(shrunk))
        scores, *hidden = self.network.run(shrunk, is_wanted, self.hidden_levels, sums=sums)
        maps = [LevelMaps(SCORE, 0, np.clip(scores, *self.score_range, out=scores))]
        maps += [LevelMaps(HIDDEN, k, values, is_half_size=True) for k, values in enumerate(hidden)]
        maps += self._of_grey(greys, scores[0])
        maps += self._of_colours(shrunk)
        maps += self._of_filters(greys)
        return MapStack([replace(one, level=one.level + halvings) for one in maps], shape)

    @property
    def _margin(self) -> int:
        """How far the share of line looks at the network's scores, in pixels of the image."""
        return reach(plan_strides(_LEVELS), (0, 0, 0))[-1] << self.network.halvings

    def _of_grey(self, greys: Sequence[np.ndarray], score: np.ndarray) -> Iterator[LevelMaps]:
        floor = np.float32(self.floor)
        contrasts = _pyramid(np.abs(greys[0] - enlarged(greys[2], 2, greys[0].shape)))
        for level in range(1, _LEVELS):
            pair = softened(greys[level].copy()), np.log(contrasts[level] + floor)
            yield LevelMaps(OTHER, level, np.stack(pair))
        padded = np.pad(greys[1], ((0, 0), (1, 1), (1, 1)), "edge") / 2
        dy, dx = (
            padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1],
            padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2],
        )
        tensors = _pyramid(np.stack([dy * dy, dy * dx, dx * dx]), _LEVELS - 1)
        for level, (yy, yx, xx) in enumerate(tensors[1:], 2):
            gap = np.sqrt((yy - xx) ** 2 + 4 * yx**2)
            eigenvalues = np.maximum(np.stack([yy + xx + gap, yy + xx - gap]) / 2, 0)
            yield LevelMaps(OTHER, level, np.log(eigenvalues + floor**2))
        shares = _pyramid(1 / (1 + np.exp(-score)))
        for level in (3, 5):
            yield LevelMaps(OTHER, level, np.sqrt(shares[level])[None])
        if self.sees_depth:
            for level, values in ((0, score), (1, _pyramid(score, 2)[1]), *enumerate(greys[:2])):
                planes = np.pad(values, ((1, 1), (0, 0), (0, 0)), "edge")
                yield LevelMaps(
                    OTHER, level, softened((planes[2:] + planes[:-2]) / 2 - values)[None]
                )

    def _of_filters(self, greys: Sequence[np.ndarray]) -> Iterator[LevelMaps]:
        roughness = np.abs(greys[0] - enlarged(greys[1], 1, greys[0].shape))
        texture = np.log(_pyramid(roughness, 3)[2] + np.float32(self.floor))
        shallower = replace(self.filters, strides=self.filters.strides[:-1])
        for filters, image, first in ((self.filters, greys[1], 2), (shallower, texture, 3)):
            for level, values in enumerate(filters.prepare(image[None]).coarse_levels, first):
                yield LevelMaps(FILTERS, level, np.moveaxis(values, -1, 0))

    def _of_colours(self, pixels: np.ndarray) -> Iterator[LevelMaps]:
        if len(pixels) == 1:
            return
        # A constant channel is normalised to 0, and says nothing of colour.
        differences = _pyramid((pixels[1:] - pixels[0]) * (pixels[1:] != 0))
        sizes = _pyramid(np.abs(differences[1]), _LEVELS - 1)
        for level in (1, 3, 5):
            values = np.concatenate([differences[level], sizes[level - 1]])
            yield LevelMaps(OTHER, level, softened(np.float32(self.colour_gain) * values))


def balancing(kinds: np.ndarray, hidden: float, filters: float) -> np.ndarray:
    """Return a factor (F,) for each standardised feature of these `kinds` (F,).

    The hidden maps together then have the norm `hidden`, the filters' responses together the norm
    `filters`, and the rest a norm of 1.
    """
    factors = np.empty(len(kinds))
    for group, norm in (((HIDDEN,), hidden), ((FILTERS,), filters), ((SCORE, OTHER), 1)):
        is_member = np.isin(kinds, group)
        factors[is_member] = norm / np.sqrt(max(is_member.sum(), 1))
    return factors


def _pyramid(values: np.ndarray, levels: int = _LEVELS) -> list[np.ndarray]:
    return gaussian_levels(values, plan_strides(levels))
