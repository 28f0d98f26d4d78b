"""Choosing the Frangi filter's channel, polarity, scales and constants on training images."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...classifiers.rescaling import fit_rescaling
from ...data.drawings import BACKGROUND, STRUCTURE
from ...features.frangi import FrangiFeatures, grey_parts
from ...model.stages import PixelStage
from ...preprocessing.model_input import Crop
from ...progress import Progress
from ...runtime.parallel import in_parallel
from .. import sampling
from ..trainer import Fit, Training
from .pixel import best_threshold

# At 1 and below, the library's kernels are twelve times as long.
SIGMAS = (1.1, 1.6, 2.3, 3.3, 4.7, 6.7, 9.5, 13.5)
_VOLUME_SCALES = 6
# Planes that are further apart than this many pixels are filtered one by one.
_PLANAR_STEP = 2
_PIXELS, _SAMPLES = 3_000_000, 30_000


@dataclass(frozen=True)
class _Choice:
    """A choice of the filter's settings has γ = `gamma` / σ^`power`. Frangi's own power is 2."""

    dark: bool
    scales: range
    gamma: float = 0.5
    power: float = 2.0
    alpha: float = 0.5
    beta: float = 0.5

    def features(self, channel: int | None, planar: bool) -> FrangiFeatures:
        sigmas = tuple(SIGMAS[scale] for scale in self.scales)
        gammas = tuple(self.gamma / sigma**self.power for sigma in sigmas)
        return FrangiFeatures(sigmas, gammas, self.dark, self.alpha, self.beta, channel, planar)


def train_frangi(training: Training) -> Fit:
    """Make a stage of the Frangi filter of highest AUC plus average precision, in log-odds.

    The Hessian is the costly part and no constant changes it, so it is computed once.
    """
    data, rng, progress = training.data, training.rng, training.progress
    planar = data.z_step is None or data.z_step > _PLANAR_STEP
    count = len(data.layout.channels)
    channels = [None, *range(count)] if count > 1 else [None]
    crops = _some(training.truth.fitted + training.strokes, _PIXELS // count, rng)
    chosen = sampling.natural(crops, _SAMPLES, rng)
    targets = sampling.labels_at(crops, chosen) == STRUCTURE
    sigmas = SIGMAS if planar else SIGMAS[:_VOLUME_SCALES]

    def measure(job: tuple[int | None, float, int]) -> np.ndarray:
        channel, sigma, crop = job
        return eigenvalues_at(grey_parts(crops[crop].pixels, channel, planar), sigma, chosen[crop])

    jobs = list(itertools.product(channels, sigmas, range(len(crops))))
    measured = []
    for part in in_parallel(measure, jobs):
        measured.append(part)
        progress(Progress("Computing Hessians", len(measured), len(jobs)))
    stacks = np.hstack(measured).reshape(-1, len(channels), len(sigmas), len(targets))
    results: list[tuple[float, _Choice, int]] = []
    for index, dark in itertools.product(range(len(channels)), (False, True)):
        progress(Progress("Tuning Frangi's filter", len(results), 2 * len(channels)))
        results.append((*_ascend(stacks[:, index], targets, dark), index))
    _, choice, index = max(results, key=lambda result: result[0])
    features = choice.features(channels[index], planar)
    response = vesselness(stacks[:, index, choice.scales], features)
    stage = PixelStage(features, fit_rescaling(np.log(response + features.floor), targets))
    return Fit((stage,), best_threshold(training, stage))


def eigenvalues_at(parts: np.ndarray, sigma: float, indices: np.ndarray) -> np.ndarray:
    """Compute the eigenvalues of scikit-image's Hessian at n flat `indices` of `parts`.

    `parts` holds planes or one volume along its first axis, and `sigma` is in pixels. The result is
    (2, n) or (3, n), by rising magnitude.
    """
    from skimage.feature import hessian_matrix, hessian_matrix_eigvals

    hessians = [hessian_matrix(p, sigma, "reflect", use_gaussian_derivatives=True) for p in parts]
    # The library takes the size of the matrix from the number of axes.
    ndim = parts.ndim - 1
    at = np.expand_dims(indices, tuple(range(1, ndim)))
    elements = [np.ravel(element)[at] for element in zip(*hessians, strict=True)]
    values = hessian_matrix_eigvals(elements).reshape(ndim, -1)
    return np.take_along_axis(values, np.abs(values).argsort(axis=0), axis=0)


def vesselness(eigenvalues: np.ndarray, frangi: FrangiFeatures) -> np.ndarray:
    """Compute the greatest response (n,) over the scales from eigenvalues (2 or 3, scales, n).

    This is Eq. 13 and 15 of Frangi et al. (1998).
    """
    across = np.maximum(eigenvalues[1:] if frangi.dark else -eigenvalues[1:], 1e-10)
    gammas = np.array(frangi.gammas, np.float32)[:, None]
    response = 1 - np.exp(-(eigenvalues**2).sum(axis=0) / (2 * gammas**2))
    blobness = eigenvalues[0] ** 2 / (across[0] * across[-1])
    response *= np.exp(-np.minimum(blobness / (2 * frangi.beta**2), 60))
    if len(across) == 2:
        response *= 1 - np.exp(-((across[0] / across[1]) ** 2) / (2 * frangi.alpha**2))
    return response.max(axis=0)


def _ascend(eigenvalues: np.ndarray, targets: np.ndarray, dark: bool) -> tuple[float, _Choice]:
    """Improve one setting at a time, until none helps."""
    ndim, count = eigenvalues.shape[:2]
    settings: dict[str, Sequence[Any]] = {
        "scales": list(itertools.starmap(range, itertools.combinations(range(count + 1), 2))),
        "gamma": (0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0),
        "beta": (0.25, 0.5, 1.0, 2.0, 4.0),
        "power": (0.0, 1.0, 1.5, 2.0, 2.5),
        "alpha": (0.1, 0.25, 0.5, 1.0) if ndim == 3 else (0.5,),
    }
    merits: dict[_Choice, float] = {}

    def merit(choice: _Choice) -> float:
        if choice not in merits:
            response = vesselness(eigenvalues[:, choice.scales], choice.features(None, ndim == 2))
            merits[choice] = _merit(response + np.float32(FrangiFeatures.floor), targets)
        return merits[choice]

    best, before = _Choice(dark, range(count)), None
    while best != before:
        before = best
        for name, values in settings.items():
            best = max([best, *(replace(best, **{name: value}) for value in values)], key=merit)
    return merit(best), best


def _merit(response: np.ndarray, targets: np.ndarray) -> float:
    """Add the AUC, by which the report compares, to the average precision, which a mask needs."""
    structure, background = np.sort(response[targets]), np.sort(response[~targets])
    below = np.searchsorted(background, structure)
    auc = (below + np.searchsorted(background, structure, "right")).mean() / (2 * len(background))
    found = len(structure) - np.searchsorted(structure, structure)
    return float(auc + np.mean(found / (found + len(background) - below)))


def _some(crops: Sequence[Crop], pixels: int, rng: np.random.Generator) -> list[Crop]:
    """Choose random crops until they hold so many `pixels` and both classes."""
    kept, missing = [], {STRUCTURE, BACKGROUND}
    for index in rng.permutation(len(crops)):
        crop = crops[index]
        new = {value for value in missing if (crop.labels == value).any()}
        if pixels > 0 or new:
            kept.append(crop)
            pixels, missing = pixels - crop.valid.size, missing - new
    return kept
