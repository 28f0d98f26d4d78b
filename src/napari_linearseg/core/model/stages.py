"""The kinds of stage. Each turns an image, and the scores so far, into new scores.

Scores are log-odds. A kind's formula never changes, because stored models rely on it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from ..classifiers import Classifier
from ..classifiers.common import check_arrays
from ..classifiers.mlp import Mlp
from ..data.tiling import box_of
from ..errors import require
from ..features.protocol import Extractor, Projecting, Sampler, prepared
from ..features.starter_maps import StarterMaps
from ..network.network import Network
from ..preprocessing.levels import MapStack
from ..progress import OnProgress, Progress, silent
from ..runtime.cache import NO_CACHE, Cache
from ..runtime.parallel import in_parallel, pieces

_POINTS_PER_PIECE = 2000
_PIECES_PER_TASK = 8


@dataclass(frozen=True, eq=False)
class Block:
    """A block is what a stage is given to score.

    `pixels` are normalised float32 (C, Z, Y, X). The boolean `wanted` (Z, Y, X) says where scores
    are needed, and `previous` (Z, Y, X) holds those of the stage before.
    """

    pixels: np.ndarray
    wanted: np.ndarray
    previous: np.ndarray | None = None
    progress: OnProgress = silent
    cache: Cache = NO_CACHE


class Tiled(Protocol):
    """A tiled step can run window by window.

    It is a frozen dataclass of plain data, which is all that a model file stores of it.
    """

    kind: ClassVar[str]

    @property
    def halo(self) -> tuple[int, ...]:
        """The halo is how far a pixel or its score affects the result, in pixels along Z, Y, X."""

    @property
    def stride(self) -> tuple[int, ...]:
        """The result shifts with the image for shifts that are multiples of this."""


class Stage(Tiled, Protocol):
    """A stage is one step of a model, from an image and the scores so far to new scores."""

    def check(self, channels: int) -> None:
        """Raise unless the stage can read so many channels."""

    def scores(self, block: Block) -> np.ndarray:
        """Compute float32 log-odds (Z, Y, X) of structure. They hold where they are wanted."""

    def describe(self) -> str:
        """Say in a phrase what the stage is, for `linearseg info`."""


@dataclass(frozen=True, eq=False)
class PixelStage:
    """This stage classifies features of the image. What is not wanted scores `outside`."""

    kind: ClassVar[str] = "pixel"
    extractor: Extractor
    classifier: Classifier
    outside: float = -20.0

    @property
    def halo(self) -> tuple[int, ...]:
        return self.extractor.halo

    @property
    def stride(self) -> tuple[int, ...]:
        return self.extractor.stride

    def check(self, channels: int) -> None:
        require(
            self.extractor.feature_count(channels) == self.classifier.feature_count
            and -80 <= self.outside <= 0,
            "A stage's classifier does not fit its features.",
        )

    def scores(self, block: Block) -> np.ndarray:
        result = np.full(block.wanted.shape, self.outside, np.float32)
        if len(indices := np.flatnonzero(block.wanted)):
            sampler = prepared(self.extractor, block.pixels, block.cache)
            result.reshape(-1)[indices] = classify(
                sampler, self.classifier, indices, block.progress
            )
        return result

    def describe(self) -> str:
        return f"{self.extractor.describe()}; {self.classifier.describe()}"


@dataclass(frozen=True)
class Squashing:
    """Squashing maps scores s to `height` × tanh(s / `width`) + `shift`, of about unit variance."""

    height: float = 2.0
    width: float = 3.0
    shift: float = 1.0

    def beside(self, pixels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Append the squashed `scores` (Z, Y, X) to `pixels` (C, Z, Y, X) as one more channel."""
        squashed = self.height * np.tanh(scores[None] / self.width) + self.shift
        return np.concatenate([pixels, squashed])


@dataclass(frozen=True, eq=False)
class ContextStage(PixelStage):
    """This is a pixel stage that also reads the scores so far, as a last channel.

    It leaves pixels that scored below `gate` as they are, which skips plain background. Its own
    score fades in over the next `fade` of log-odds, so the gate leaves no step, and makes up
    `share` of the result.
    """

    kind: ClassVar[str] = "context"
    gate: float = -80.0
    share: float = 1.0
    fade: float = 1.0
    squashing: Squashing = Squashing()

    def check(self, channels: int) -> None:
        super().check(channels + 1)
        require(
            0 < self.share <= 1
            and min(self.fade, self.squashing.width) > 1e-6
            and all(abs(v) < 1e6 for v in (self.gate, *vars(self.squashing).values())),
            "A stage's gate, share or squashing is out of range.",
        )

    def scores(self, block: Block) -> np.ndarray:
        assert block.previous is not None
        result = block.previous.copy()
        if len(indices := np.flatnonzero(block.wanted & (result > self.gate))):
            sampler = self.extractor.prepare(self.squashing.beside(block.pixels, result))
            before = result.reshape(-1)[indices]
            share = self.share * np.minimum((before - self.gate) / self.fade, 1)
            change = classify(sampler, self.classifier, indices, block.progress) - before
            result.reshape(-1)[indices] = before + share * change
        return result


@dataclass(frozen=True)
class SmoothingStage:
    """This stage blurs each plane's probabilities by a Gaussian of `sigma` pixels, cut at 2σ.

    Scores are first lowered by `offset`. With that at the threshold, blurring moves no edge.
    """

    kind: ClassVar[str] = "smoothing"
    stride: ClassVar[tuple[int, ...]] = (1, 1, 1)
    sigma: float
    offset: float = 0.0

    @property
    def halo(self) -> tuple[int, ...]:
        return 0, math.ceil(2 * self.sigma), math.ceil(2 * self.sigma)

    def check(self, channels: int) -> None:
        require(0 < self.sigma <= 8 and abs(self.offset) < 80, "The smoothing is out of range.")

    def scores(self, block: Block) -> np.ndarray:
        from scipy import ndimage

        assert block.previous is not None
        sigma, probability = (0, self.sigma, self.sigma), logistic(block.previous - self.offset)
        probability = ndimage.gaussian_filter(probability, sigma, radius=self.halo)
        return np.log(probability / (np.float32(1.0001) - probability))

    def describe(self) -> str:
        return f"smoothing by σ = {self.sigma:g}"


@dataclass(frozen=True, eq=False)
class NetworkStage:
    """This stage scores Σ `shares`[k] × a U-Net's output k, or `outside` where not wanted."""

    kind: ClassVar[str] = "network"
    network: Network
    shares: tuple[float, ...] = (1.0,)
    outside: float = -20.0

    @property
    def halo(self) -> tuple[int, ...]:
        return self.network.halo

    @property
    def stride(self) -> tuple[int, ...]:
        return self.network.stride

    @cached_property
    def summed(self) -> Network:
        """This is the network with the weighted sum folded in as its one output."""
        return self.network.mixing_outputs(np.array([self.shares]))

    def check(self, channels: int) -> None:
        self.network.check(channels)
        require(
            len(self.shares) == self.network.unet.outputs
            and all(abs(share) < 1e6 for share in self.shares)
            and -80 <= self.outside <= 0,
            "A stage's shares do not fit its network.",
        )

    def scores(self, block: Block) -> np.ndarray:
        (scores,) = self.summed.scores(block.pixels, block.wanted, block.progress)
        return np.where(block.wanted, scores, np.float32(self.outside))

    def describe(self) -> str:
        return self.network.describe()


@dataclass(frozen=True, eq=False)
class HeadStage:
    """A head scores each pixel as `weights` · features + `bias`, and the outside as `outside`.

    `trust` records how far its fit believed the starter, from 0 to 1. It changes no answer.
    """

    kind: ClassVar[str] = "head"
    extractor: StarterMaps
    weights: np.ndarray
    bias: float
    outside: float = -20.0
    trust: float = 1.0

    @property
    def halo(self) -> tuple[int, ...]:
        return self.extractor.halo

    @property
    def stride(self) -> tuple[int, ...]:
        return self.extractor.stride

    def check(self, channels: int) -> None:
        check_arrays((self.weights, (self.extractor.feature_count(channels),)))
        require(abs(self.bias) < 1e6 and -80 <= self.outside <= 0, "A head is out of range.")

    def scores(self, block: Block) -> np.ndarray:
        if not block.wanted.any():
            return np.full(block.wanted.shape, self.outside, np.float32)
        if block.cache is NO_CACHE:
            scores = self.extractor.weighted_sum(block.pixels, box_of(block.wanted), self.weights)
        else:
            maps = prepared(self.extractor, block.pixels, block.cache)
            assert isinstance(maps, MapStack)
            scores = maps.weighted_sum(self.weights)
        scores += np.float32(self.bias)
        require(
            np.isfinite(scores).all(), "The model's scores overflow: it or the image is damaged."
        )
        return np.where(block.wanted, scores, np.float32(self.outside))

    def describe(self) -> str:
        return f"a linear head on {self.extractor.describe()}"


_FIRST_STAGES = PixelStage, NetworkStage, HeadStage
_LATER_STAGES = ContextStage, SmoothingStage
FIRST_KINDS = tuple(stage.kind for stage in _FIRST_STAGES)
STAGES: dict[str, type[Stage]] = {s.kind: s for s in (*_FIRST_STAGES, *_LATER_STAGES)}


def classify(
    sampler: Sampler, classifier: Classifier, indices: np.ndarray, progress: OnProgress = silent
) -> np.ndarray:
    """Score the pixels at flat `indices` (n,) from their features, as float32 log-odds (n,).

    The work goes in pieces on all cores, so the features of all pixels are never held at once.
    """
    scores = np.empty(len(indices), np.float32)
    score: Callable[[np.ndarray], np.ndarray] = classifier.scores
    if isinstance(sampler, Projecting) and isinstance(classifier, Mlp):
        sampler, score = sampler.times(classifier.weights[0]), classifier.scores_after

    def run(task: slice) -> int:
        for piece in pieces(task.stop - task.start, _POINTS_PER_PIECE):
            scores[task][piece] = score(sampler(indices[task][piece]))
        return task.stop

    for done in in_parallel(run, pieces(len(indices), _POINTS_PER_PIECE * _PIECES_PER_TASK)):
        progress(Progress("Segmenting", done, len(indices)))
    require(np.isfinite(scores).all(), "The model's scores overflow: it or the image is damaged.")
    return scores


def logistic(scores: np.ndarray) -> np.ndarray:
    """Turn log-odds s into 1 / (1 + exp(-s)). It never reaches 0, which marks the outside."""
    return 1 / (1 + np.exp(-np.maximum(scores, -80)))


def log_odds(threshold: float) -> float:
    """Turn a threshold p, kept within 0.05 and 0.95, into the score log(p / (1 - p))."""
    bounded = np.clip(threshold, 0.05, 0.95)
    return float(np.log(bounded / (1 - bounded)))
