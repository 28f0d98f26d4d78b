"""The report's features (Eq. 3.5): the convolution of the image with each filter."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..filters.bank import check_filters
from ..filters.taps import box, radius_of, size_text
from ..preprocessing.pyramid import mirrored
from ..runtime.patches import coordinates, patches
from ..runtime.rows import listed_responses
from .protocol import Sampler

# With at most this share of non-zero weights, skipping the zeros beats the matrix product.
_LISTED_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class PlainFeatures:
    """v(z) = [(f¹ * x)(z), …, (fⁿ * x)(z)] for each channel x, as a product with its patches.

    `filters` is (n, Z, Y, X). Borders are mirrored.
    """

    kind: ClassVar[str] = "plain"
    stride: ClassVar[tuple[int, ...]] = (1, 1, 1)
    scales: ClassVar[int] = 1
    filters: np.ndarray

    def __post_init__(self) -> None:
        check_filters(self.filters, 4)

    @property
    def halo(self) -> tuple[int, ...]:
        return radius_of(self.filters)

    def feature_count(self, channels: int) -> int:
        return channels * len(self.filters)

    def describe(self) -> str:
        return f"{len(self.filters)} filters of {size_text(self.filters.shape)} at one scale"

    def prepare(self, pixels: np.ndarray) -> Sampler:
        is_mostly_zeros = np.count_nonzero(self.filters) <= _LISTED_SHARE * self.filters.size
        return self.by_list(pixels) if is_mostly_zeros else self.by_product(pixels)

    def by_list(self, pixels: np.ndarray) -> Sampler:
        padded, flipped = mirrored(pixels, self.halo), self.filters[:, ::-1, ::-1, ::-1]
        entries, weights = np.argwhere(flipped), flipped[flipped != 0]
        taps, ends = entries[:, 1:].copy(), np.searchsorted(entries[:, 0], range(len(flipped) + 1))

        def sample(indices: np.ndarray) -> np.ndarray:
            points = coordinates(indices, *pixels.shape[-2:])
            return np.vstack([listed_responses(c, points, taps, weights, ends) for c in padded]).T

        return sample

    def by_product(self, pixels: np.ndarray) -> Sampler:
        padded, taps = mirrored(pixels, self.halo), box(self.filters.shape[1:])
        flipped = self.filters.reshape(len(self.filters), -1)[:, ::-1].T.copy()
        height, width = pixels.shape[-2:]

        def sample(indices: np.ndarray) -> np.ndarray:
            points = coordinates(indices, height, width)
            return np.hstack([patches(channel, points, taps).T @ flipped for channel in padded])

        return sample
