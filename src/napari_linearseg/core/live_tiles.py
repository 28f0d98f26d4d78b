"""Images cut into tiles whose features are kept from stroke to stroke, in bounded memory."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from .features import Extractor, Sampler
from .labels import Example
from .preprocessing import FILL_HALO, FILL_STRIDE, Statistics
from .tiling import surround, tiles
from .volume import Layout, Volume, Window, volumes

CACHE_BYTES = 768 * 2**20
TILE_PIXELS = 1600**2


@dataclass(frozen=True, eq=False)
class Tile:
    """`window` of `volume`. With its halo it is `outer`, in which it lies at `inner`."""

    volume: Volume
    window: Window
    outer: Window
    inner: Window

    @property
    def size(self) -> int:
        return math.prod(part.stop - part.start for part in self.window)


@dataclass(frozen=True, eq=False)
class Prepared:
    """A tile with its halo. `valid` is set only in the tile itself."""

    pixels: np.ndarray
    valid: np.ndarray
    sampler: Sampler


class TileCache:
    """Images are known by a key, whose pixels and field of view must not change."""

    def __init__(self, extractor: Extractor, layout: Layout, channel: int | None) -> None:
        self.extractor, self.layout, self._channel = extractor, layout, channel
        self._tiles: dict[Hashable, list[Tile]] = {}
        self._statistics: dict[Volume, Statistics] = {}
        # The one that was used last comes last.
        self._prepared: dict[Tile, Prepared] = {}

    def tiles_of(self, key: Hashable, example: Example) -> list[Tile]:
        if key not in self._tiles:
            image = self.layout.settle(example.image)
            channel = self._channel if image.channel_count > 1 else None
            has_outside = np.dtype(image.data.dtype).kind == "f" or any(
                part is not None for part in (example.mask, image.no_data, image.place)
            )
            halo = tuple(np.add(self.extractor.halo, np.multiply(FILL_HALO, has_outside)).tolist())
            stride = tuple(np.maximum(self.extractor.stride, FILL_STRIDE).tolist())
            self._tiles[key] = [
                Tile(volume, window, *surround(window, volume.shape, halo, stride))
                for volume in volumes(image, self.layout, example.mask, channel)
                for window in tiles(volume.shape, halo, stride, TILE_PIXELS)
            ]
        return self._tiles[key]

    def prepared(self, tile: Tile) -> Prepared:
        is_kept = tile in self._prepared
        self._prepared[tile] = self._prepared.pop(tile) if is_kept else self._prepare(tile)
        while len(self._prepared) > 1 and self.size_in_bytes > CACHE_BYTES:
            del self._prepared[next(iter(self._prepared))]
        return self._prepared[tile]

    @property
    def size_in_bytes(self) -> int:
        """Two copies of the pixels, and the features of every level but the finest."""
        strides = getattr(self.extractor, "strides", ((1, 1, 1),))
        coarse_share = sum(1 / math.prod(stride) for stride in strides[1:])
        copies = 2.25 + coarse_share * self.extractor.feature_count(1) / len(strides)
        return round(copies * sum(part.pixels.nbytes for part in self._prepared.values()))

    def _prepare(self, tile: Tile) -> Prepared:
        if tile.volume not in self._statistics:
            self._statistics[tile.volume] = Statistics.of(tile.volume)
        statistics = self._statistics[tile.volume]
        pixels, valid = statistics.normalise(*tile.volume.read(tile.outer))
        own = np.zeros_like(valid)
        own[tile.inner] = valid[tile.inner] & (not statistics.is_constant)
        return Prepared(pixels, own, self.extractor.prepare(pixels))
