"""SPORCO's online convolutional dictionary learner, and the search for its settings."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_linearseg.core.filters.learning import random_bank
from napari_linearseg.core.filters.upkeep import seeds
from napari_linearseg.core.runtime.parallel import CORES

from ..objective import COUNT, SHAPE, SPARSITY


@dataclass(frozen=True)
class Settings:
    """The search starts from these defaults, which did well on retina's training crops.

    SPORCO sums its gradient over a batch and steps by eta_a / (eta_b + i). So that the axes of
    the search are independent, `step` is the first step times the batch, and eta_a follows.
    """

    step: float = 0.1
    eta_b: float = 10
    iterations: int = 10
    rho: float = 10
    batch: int = 4
    start: str = "patches"
    threads: int = 1

    @property
    def eta_a(self) -> float:
        return self.step * self.eta_b / self.batch


GRID: dict[str, tuple[Any, ...]] = {
    "threads": (1, CORES),
    "batch": (2, 4, 8),
    "step": (0.03, 0.1, 0.3),
    "eta_b": (3, 10, 50),
    "iterations": (5, 10, 20),
    "rho": (5, 10, 20),
    "start": ("noise", "patches"),
}


def search(score: Callable[[Settings], float]) -> Settings:
    """One pass along each axis of `GRID`, keeping the settings of lowest `score`."""
    scores = {Settings(): score(Settings())}
    for name, values in GRID.items():
        best = min(scores, key=scores.__getitem__)
        for trial in (replace(best, **{name: value}) for value in values):
            if trial not in scores:
                scores[trial] = score(trial)
    return min(scores, key=scores.__getitem__)


def learn(
    crops: np.ndarray, settings: Settings, times: Sequence[float]
) -> list[tuple[float, int, np.ndarray]]:
    """The seconds, the steps and the filters (n, 1, Y, X) as each of `times` is passed."""
    import sporco.fft

    sporco.fft.pyfftw_threads = settings.threads
    rng = np.random.default_rng(0)
    signals = crops[:, 0]

    def batch() -> np.ndarray:
        chosen = signals[rng.integers(len(signals), size=settings.batch)]
        return np.ascontiguousarray(np.moveaxis(chosen, 0, -1))

    # FFTW plans its transforms at the first step, which is left off the clock.
    _learner(crops, settings, rng).solve(batch())
    started = time.perf_counter()
    learner, snapshots = _learner(crops, settings, rng), []
    for limit in times:
        while (seconds := time.perf_counter() - started) < limit:
            learner.solve(batch())
        filters = np.moveaxis(learner.getdict().squeeze(), -1, 0)[:, None].copy()
        assert filters.dtype == np.float32
        snapshots.append((seconds, learner.j, filters))
    return snapshots


def _learner(crops: np.ndarray, settings: Settings, rng: np.random.Generator) -> Any:
    from sporco.dictlrn.onlinecdl import OnlineConvBPDNDictLearn

    if settings.start == "patches":
        start = seeds(crops[:256], COUNT, SHAPE, rng)
    else:
        start = random_bank(COUNT, SHAPE, rng).filters
    coding = {
        "MaxMainIter": settings.iterations,
        "rho": settings.rho,
        "AutoRho": {"Enabled": False},
        "RelaxParam": 1.8,
        # Skips the statistics of each inner iteration.
        "FastSolve": True,
    }
    options = OnlineConvBPDNDictLearn.Options(
        {"eta_a": settings.eta_a, "eta_b": settings.eta_b, "DataType": np.float32, "CBPDN": coding}
    )
    # SPORCO halves the squared error, so half our λ is the same problem.
    return OnlineConvBPDNDictLearn(np.moveaxis(start[:, 0], 0, -1), SPARSITY / 2, options, dimK=1)
