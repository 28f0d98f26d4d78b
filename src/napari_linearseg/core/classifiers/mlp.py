"""A small perceptron, fitted to a stream of samples so that augmentation costs no memory."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..errors import require
from ..progress import OnProgress, Progress, silent
from ..runtime.compiled import compiled
from ..runtime.parallel import single_threaded_blas
from .common import check_arrays, standardisation

# Features (n, d), and the probability (n,) that each is structure.
Samples = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Mlp:
    """A perceptron: h ← max(0, h W + b) for each layer, but the last has no max.

    Each of `weights` is float32 (inputs, outputs), and the last has one output, the log-odds.
    """

    kind: ClassVar[str] = "mlp"
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    def __post_init__(self) -> None:
        require(
            len(self.weights) == len(self.biases) > 0 and all(w.ndim == 2 for w in self.weights),
            "A perceptron needs a matrix and a bias for each layer.",
        )
        widths = [*(len(weight) for weight in self.weights), 1]
        check_arrays(
            *zip(self.weights, itertools.pairwise(widths), strict=True),
            *((bias, (width,)) for bias, width in zip(self.biases, widths[1:], strict=True)),
        )

    @property
    def feature_count(self) -> int:
        return len(self.weights[0])

    def scores(self, features: np.ndarray) -> np.ndarray:
        return activations(features, self.weights, self.biases)[-1][:, 0]

    def scores_after(self, products: np.ndarray) -> np.ndarray:
        """Return the log-odds (n,) from `products` = features @ weights[0], overwriting them."""
        if len(self.weights) == 1:
            return products[:, 0] + self.biases[0]
        hidden = _rectified(products, self.biases[0])
        return activations(hidden, self.weights[1:], self.biases[1:])[-1][:, 0]

    def describe(self) -> str:
        hidden = " and ".join(str(len(weight)) for weight in self.weights[1:])
        return f"a perceptron with hidden layers of {hidden}"


def activations(
    features: np.ndarray, weights: Sequence[np.ndarray], biases: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Return `features` (n, d) and then each layer's output. The last is the log-odds (n, 1)."""
    layers = [features]
    for weight, bias in zip(weights, biases, strict=True):
        layer = layers[-1] @ weight
        layers.append(_rectified(layer, bias) if len(layers) < len(weights) else layer + bias)
    return layers


@compiled
def _rectified(layer: np.ndarray, bias: np.ndarray) -> np.ndarray:
    # One row is too short a loop to vectorise, so 16 go as one.
    flat, biases = layer.reshape(-1), bias.repeat(16).reshape(-1, 16).T.flatten()
    for start in range(0, len(flat), len(biases)):
        rows = flat[start : start + len(biases)]
        for k in range(len(rows)):
            rows[k] = max(rows[k] + biases[k], np.float32(0))
    return layer


def gradients(
    samples: Samples, weights: Sequence[np.ndarray], biases: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Return the gradients of the mean cross-entropy, for each weight and then each bias."""
    features, targets = samples
    layers = activations(features, weights, biases)
    error = (0.5 + 0.5 * np.tanh(layers[-1] / 2) - targets[:, None]) / len(targets)
    ones = np.ones(len(targets), features.dtype)
    by_weight, by_bias = [], []
    for index in reversed(range(len(weights))):
        by_weight.append(layers[index].T @ error)
        by_bias.append(ones @ error)
        if index:
            error = error * weights[index].T if error.shape[1] == 1 else error @ weights[index].T
            error *= layers[index] > 0
    return by_weight[::-1] + by_bias[::-1]


def fit_mlp(
    chunks: Iterator[Samples],
    *,
    hidden: tuple[int, ...],
    steps: int,
    batch: int,
    rate: float,
    decay: float,
    rng: np.random.Generator,
    rescale: bool = True,
    progress: OnProgress = silent,
) -> Mlp:
    """Fit a perceptron with `hidden` widths, by `steps` steps of AdamW on the cross-entropy.

    Each step takes `batch` samples from `chunks`, whose arrays it overwrites. Features are centred,
    and with `rescale` standardised, by the first chunk, and that is folded into the first layer.
    The learning rate warms up to `rate` and then falls to 0, and `decay` is the weight decay.
    """
    first = next(chunks)
    mean, deviation = standardisation(first[0])
    if not rescale:
        deviation[:] = 1
    widths = [len(mean), *hidden, 1]
    shapes = [*itertools.pairwise(widths), *((width,) for width in widths[1:])]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    # One vector holds every parameter, so that a step is a handful of array operations.
    vector, momentum, energy = np.zeros((3, ends[-1]), np.float32)
    parts = [p.reshape(s) for p, s in zip(np.split(vector, ends[:-1]), shapes, strict=True)]
    weights, biases = parts[: len(widths) - 1], parts[len(widths) - 1 :]
    for weight in weights:
        weight[:] = rng.normal(0, len(weight) ** -0.5, weight.shape)

    def batches() -> Iterator[Samples]:
        for features, targets in itertools.chain([first], chunks):
            for at in range(0, len(targets), batch):
                part = features[at : at + batch]
                part -= mean
                part /= deviation
                yield part, targets[at : at + batch]

    with single_threaded_blas():
        for step, samples in enumerate(itertools.islice(batches(), steps), 1):
            gradient = np.concatenate([g.ravel() for g in gradients(samples, weights, biases)])
            momentum += 0.1 * (gradient - momentum)
            energy += 0.01 * (gradient * gradient + 1e-16 - energy)
            step_size = rate * min(20 * step / steps, 1, 1.5 * (1 - (step - 1) / steps))
            vector[: ends[len(weights) - 1]] *= 1 - step_size * decay
            correction = math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
            vector -= step_size * correction * momentum / np.sqrt(energy)
            if step % 25 == 0 or step == steps:
                progress(Progress("Training", step, steps))
    weights[0] /= deviation[:, None]
    biases[0] -= mean @ weights[0]
    return Mlp(tuple(w.copy() for w in weights), tuple(b.copy() for b in biases))
