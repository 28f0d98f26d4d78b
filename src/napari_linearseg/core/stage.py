"""A stage turns channels into a score for each pixel: features, then a classifier."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .classifiers import Classifier
from .classifiers.mlp import Mlp
from .errors import require
from .features import Extractor, Sampler
from .features.pooled import PooledSampler
from .parallel import in_parallel, pieces
from .progress import Progress, Report, silent
from .tiling import surround
from .volume import WHOLE, Window

# Scores are log-odds. This one stands wherever nothing was computed.
NO_STRUCTURE = np.float32(-20)
_POINTS_PER_PIECE = 2000
_PIECES_PER_TASK = 8


@dataclass(frozen=True, eq=False)
class Stage:
    """Every stage but the first also reads the score before it, as a last channel.

    Such a stage leaves pixels that scored below `gate` as they are, which skips plain background.
    Its own score fades in over the next unit of log-odds, so the gate leaves no step, and makes
    up `share` of the result. `smoothing` is the σ of a Gaussian on each plane's probabilities.
    """

    extractor: Extractor
    classifier: Classifier
    gate: float | None = None
    share: float = 1.0
    smoothing: float = 0.0

    @property
    def blur(self) -> tuple[int, int, int]:
        """How far the smoothing reaches."""
        radius = math.ceil(2 * self.smoothing)
        return 0, radius, radius

    @property
    def halo(self) -> tuple[int, ...]:
        return tuple(np.add(self.extractor.halo, self.blur).tolist())

    def check(self, channels: int) -> None:
        require(
            0 < self.share <= 1 and 0 <= self.smoothing <= 8 and math.isfinite(self.gate or 0),
            "A stage's gate, share or smoothing is out of range.",
        )
        require(
            self.extractor.feature_count(channels) == self.classifier.feature_count,
            "A stage's classifier does not fit its features.",
        )

    def scores(
        self,
        pixels: np.ndarray,
        wanted: np.ndarray,
        previous: np.ndarray | None = None,
        progress: Report = silent,
    ) -> np.ndarray:
        """Scores (Z, Y, X) for `pixels` (C, Z, Y, X), computed where `wanted` is set."""
        result = np.full(wanted.shape, NO_STRUCTURE) if previous is None else previous.copy()
        gate = None if previous is None else self.gate
        indices = np.flatnonzero(wanted if gate is None else wanted & (result > gate))
        if len(indices):
            sampler = self.extractor.prepare(with_context(pixels, previous))
            scores = classify(sampler, self.classifier, indices, progress)
            flat = result.reshape(-1)
            if gate is not None:
                before = flat[indices]
                share = np.float32(self.share) * np.minimum(before - np.float32(gate), 1)
                scores = before + share * (scores - before)
            flat[indices] = scores
        return self._smoothed(result) if self.smoothing else result

    def _smoothed(self, scores: np.ndarray) -> np.ndarray:
        from scipy import ndimage

        sigma = (0, self.smoothing, self.smoothing)
        probability = ndimage.gaussian_filter(logistic(scores), sigma, radius=self.blur)
        return np.log(probability / (np.float32(1.0001) - probability))


def classify(
    sampler: Sampler, classifier: Classifier, indices: np.ndarray, progress: Report = silent
) -> np.ndarray:
    """The scores of the pixels at flat `indices`."""
    scores = np.empty(len(indices), np.float32)
    score: Callable[[np.ndarray], np.ndarray] = classifier.scores
    if isinstance(sampler, PooledSampler) and isinstance(classifier, Mlp):
        sampler, score = sampler.times(classifier.weights[0]), classifier.scores_after

    def run(task: slice) -> int:
        for piece in pieces(task.stop - task.start, _POINTS_PER_PIECE):
            scores[task][piece] = score(sampler(indices[task][piece]))
        return task.stop

    for done in in_parallel(run, pieces(len(indices), _POINTS_PER_PIECE * _PIECES_PER_TASK)):
        progress(Progress("Segmenting", done, len(indices)))
    require(np.isfinite(scores).all(), "The model's scores overflow: it or the image is damaged.")
    return scores


def run_stages(
    stages: Sequence[Stage],
    pixels: np.ndarray,
    valid: np.ndarray,
    window: Window = WHOLE,
    progress: Report = silent,
) -> np.ndarray:
    """The last stage's scores, which hold inside `window`. Each stage does only what that needs."""
    scores = None
    for index, stage in enumerate(stages):
        halo = np.sum([stage.blur, *(later.halo for later in stages[index + 1 :])], axis=0)
        needed, _ = surround(window, valid.shape, tuple(halo), (1, 1, 1))
        wanted = np.zeros_like(valid)
        wanted[needed] = valid[needed]

        def report(step: Progress, start: int = 100 * index) -> None:
            progress(Progress(step.task, start + 100 * step.done // step.total, 100 * len(stages)))

        scores = stage.scores(pixels, wanted, scores, report)
    assert scores is not None
    return scores


def with_context(pixels: np.ndarray, previous: np.ndarray | None) -> np.ndarray:
    """`pixels`, and the scores so far as one more channel, squashed to about unit variance."""
    if previous is None:
        return pixels
    return np.concatenate([pixels, 2 * np.tanh(previous[None] / 3) + 1])


def logistic(scores: np.ndarray) -> np.ndarray:
    """Probability from log-odds. It never reaches 0, which marks the outside."""
    return 1 / (1 + np.exp(-np.maximum(scores, -80)))
