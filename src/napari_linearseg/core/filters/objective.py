"""The terms of the learning objective (Eq. 3.1 and 3.2), each with its gradient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .coding import from_spectrum, spectrum, support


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


def reconstruct(spectra: np.ndarray, map_spectra: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Σ_j f^j * t^j for each crop."""
    return from_spectrum((map_spectra * spectra).sum(axis=1), shape)


def filter_gradient(
    pixel_gradient: np.ndarray, map_spectra: np.ndarray, filter_shape: tuple[int, ...]
) -> np.ndarray:
    """Carry a gradient in the reconstruction back to the filters, by correlation with the maps."""
    shape = pixel_gradient.shape
    product = (map_spectra * spectrum(pixel_gradient).conj()[:, None]).sum(axis=0).conj()
    return from_spectrum(product, shape)[support(filter_shape, shape)]


def overlap(filters: np.ndarray) -> tuple[float, np.ndarray]:
    """Σ_j Σ_{k≠j} ⟨f^j, f^k⟩², and its gradient."""
    rows = filters.reshape(len(filters), -1)
    products = rows @ rows.T
    np.fill_diagonal(products, 0)
    return float((products**2).sum()), (4 * products @ rows).reshape(filters.shape)
