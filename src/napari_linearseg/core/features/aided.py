"""Features with a network's opinion beside them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..errors import require
from ..network.network import Network
from ..network.starter import output_shares
from .protocol import Extractor, Projecting, Sampler


@dataclass(frozen=True, eq=False)
class AidedFeatures:
    """tanh(s / `width`) of each of the `network`'s scores s, and then the `own` features."""

    kind: ClassVar[str] = "aided"
    own: Extractor
    network: Network
    width: float = 4.0

    def __post_init__(self) -> None:
        require(1e-6 < self.width < 1e6, "The squashing of a network's scores is out of range.")

    @property
    def halo(self) -> tuple[int, ...]:
        return tuple(map(max, self.own.halo, self.network.halo))

    @property
    def stride(self) -> tuple[int, ...]:
        return tuple(map(max, self.own.stride, self.network.stride))

    def feature_count(self, channels: int) -> int:
        self.network.check(channels)
        return self.borrowed + self.own.feature_count(channels)

    @property
    def scales(self) -> int:
        return self.own.scales

    @property
    def borrowed(self) -> int:
        """So many features are the network's."""
        return self.network.unet.outputs

    def probability(self, features: np.ndarray) -> np.ndarray:
        """What the network, if it is the starter, says of these pixels by itself."""
        squashed = np.clip(features[:, np.argmax(output_shares())], -0.999, 0.999)
        return 1 / (1 + np.exp(-self.width * np.arctanh(squashed)))

    def describe(self) -> str:
        return f"{self.own.describe()}, helped by {self.network.describe()}"

    def prepare(self, pixels: np.ndarray) -> AidedSampler:
        scores = self.network.scores(pixels)
        scores = np.tanh(np.divide(scores, np.float32(self.width), out=scores), out=scores)
        return AidedSampler(self.own.prepare(pixels), scores.reshape(len(scores), -1))


class AidedSampler:
    def __init__(self, own: Sampler, scores: np.ndarray) -> None:
        self._own, self._scores = own, scores
        self.nbytes = scores.nbytes + getattr(own, "nbytes", 0)

    def __call__(self, indices: np.ndarray) -> np.ndarray:
        return np.hstack([self._scores.take(indices, 1).T, self._own(indices)])

    def times(self, matrix: np.ndarray) -> Sampler:
        if not isinstance(self._own, Projecting):
            return lambda indices: self(indices) @ matrix
        first, own = matrix[: len(self._scores)], self._own.times(matrix[len(self._scores) :])

        def product(indices: np.ndarray) -> np.ndarray:
            result = own(indices)
            result += self._scores.take(indices, 1).T @ first
            return result

        return product
