"""The terms of the learning objective (Eq. 3.1 and 3.2), each with its gradient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Batch:
    """Crops x, (n, Z, Y, X), and the weight w in [0, 1] of each of their pixels.

    The data term of a reconstruction r = Σ_j f^j * t^j is Σ w (x - r)².
    """

    signals: np.ndarray
    weights: np.ndarray

    def __getitem__(self, part: slice) -> Batch:
        return Batch(self.signals[part], self.weights[part])

    @property
    def curvature(self) -> float:
        """A bound on the data term's second derivative in any pixel of r."""
        return 2.0

    def loss(self, reconstruction: np.ndarray) -> float:
        return float((self.weights * (reconstruction - self.signals) ** 2).sum())

    def gradient(self, reconstruction: np.ndarray) -> np.ndarray:
        return 2 * self.weights * (reconstruction - self.signals)


def overlap(filters: np.ndarray) -> tuple[float, np.ndarray]:
    """Σ_j Σ_{k≠j} ⟨f^j, f^k⟩², and its gradient."""
    rows = filters.reshape(len(filters), -1)
    products = rows @ rows.T
    np.fill_diagonal(products, 0)
    return float((products**2).sum()), (4 * products @ rows).reshape(filters.shape)
