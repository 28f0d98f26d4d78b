"""The report's Gaussian SVM (Eq. 4.2): fitted by libsvm, applied as matrix products."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..errors import require
from ..parallel import in_parallel, pieces
from ..progress import Progress, Report, silent
from .common import check_arrays, standardisation

FOLDS = 5
COSTS = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)
# Kernel variances ν, as multiples of the number of features.
VARIANCES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0, 2.0, 4.0)
_SEARCH_SAMPLES = 4000


@dataclass(frozen=True, eq=False)
class Svm:
    """φ(v) = Σ_i α_i exp(-‖u - u_i‖² / 2ν) + b, where u = (v - mean) / deviation.

    `landscape` is the search that chose C and ν: rows of (C, ν, cross-validation error).
    """

    kind: ClassVar[str] = "svm"
    mean: np.ndarray
    deviation: np.ndarray
    vectors: np.ndarray
    coefficients: np.ndarray
    intercept: float
    variance: float
    cost: float
    landscape: np.ndarray

    def __post_init__(self) -> None:
        count, width = self.coefficients.size, self.mean.size
        check_arrays(
            (self.mean, (width,)),
            (self.deviation, (width,)),
            (self.vectors, (count, width)),
            (self.coefficients, (count,)),
            (self.landscape, (self.landscape.size // 3, 3)),
        )
        require(
            self.variance > 0 and self.deviation.min() > 0 and np.isfinite(self.intercept),
            "The SVM's variances must be positive.",
        )

    @property
    def feature_count(self) -> int:
        return len(self.mean)

    def scores(self, features: np.ndarray) -> np.ndarray:
        # -‖u - w‖² / 2 = [u, -‖u‖² / 2, 1] · [w, 1, -‖w‖² / 2], so one product gives the exponent.
        points = _lifted((features - self.mean) / self.deviation, 0) / np.float32(self.variance)
        total = np.full(len(points), self.intercept, np.float32)
        for piece in pieces(len(self.vectors), 128):
            exponent = points @ _lifted(self.vectors[piece], 1).T
            # Far below this, exp returns denormal numbers, which are slow to multiply.
            np.maximum(exponent, -60, out=exponent)
            total += np.exp(exponent, out=exponent) @ self.coefficients[piece]
        return total

    def describe(self) -> str:
        return (
            f"a Gaussian SVM with {len(self.vectors)} support vectors "
            f"(C = {self.cost:g}, ν = {self.variance:g})"
        )


def fit_svm(
    features: np.ndarray, labels: np.ndarray, rng: np.random.Generator, progress: Report = silent
) -> Svm:
    """Choose C and ν by cross-validation on a subset, then fit to all samples."""
    from sklearn.svm import SVC

    mean, deviation = standardisation(features)
    standard = (features - mean) / deviation
    subset = np.concatenate(
        [rng.permutation(np.flatnonzero(labels == c))[: _SEARCH_SAMPLES // 2] for c in (0, 1)]
    )
    landscape = search(standard[subset], labels[subset], rng, progress)
    cost, variance, _ = landscape[landscape[:, 2].argmin()].tolist()
    progress(Progress("Fitting the SVM", 0, 1))
    svc = SVC(C=cost, gamma=0.5 / variance, cache_size=1000).fit(standard, labels)
    vectors = svc.support_vectors_.astype(np.float32)
    coefficients = svc.dual_coef_[0].astype(np.float32)
    intercept = float(svc.intercept_[0])
    return Svm(mean, deviation, vectors, coefficients, intercept, variance, cost, landscape)


def search(
    standard: np.ndarray, labels: np.ndarray, rng: np.random.Generator, progress: Report = silent
) -> np.ndarray:
    """Rows of (C, ν, error), by stratified 5-fold cross-validation."""
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.svm import SVC

    require(
        np.bincount(labels.astype(int), minlength=2).min() >= FOLDS,
        f"The SVM needs at least {FOLDS} labelled pixels of structure and of background.",
    )
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=int(rng.integers(2**31)))
    exponent = (_lifted(standard, 0) @ _lifted(standard, 1).T).astype(float)
    rows = []
    for variance in np.multiply(VARIANCES, standard.shape[1]):
        kernel = np.exp(exponent / variance)

        def error(cost: float, kernel: np.ndarray = kernel) -> float:
            svc = SVC(C=cost, kernel="precomputed")
            return 1 - cross_val_score(svc, kernel, labels, cv=folds).mean()

        for cost, rate in zip(COSTS, in_parallel(error, COSTS), strict=True):
            rows.append((cost, variance, rate))
            progress(Progress("Tuning the SVM", len(rows), len(COSTS) * len(VARIANCES)))
    return np.array(rows, np.float32)


def _lifted(points: np.ndarray, place: int) -> np.ndarray:
    extra = np.ones((len(points), 2), np.float32)
    extra[:, place] = -0.5 * np.einsum("ij,ij->i", points, points)
    return np.hstack([points, extra])
