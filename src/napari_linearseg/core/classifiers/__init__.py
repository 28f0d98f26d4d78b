"""Classifiers: each turns feature vectors into the log-odds of structure, with arrays alone."""

from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from .adaboost import AdaBoost
from .mlp import Mlp
from .rescaling import Rescaling
from .svm import Svm


class Classifier(Protocol):
    """A frozen dataclass of plain data, which is all that a model file stores of it."""

    kind: ClassVar[str]

    @property
    def feature_count(self) -> int: ...

    def scores(self, features: np.ndarray) -> np.ndarray:
        """float32 (n, features) -> float32 (n,) log-odds."""

    def describe(self) -> str: ...


@runtime_checkable
class Layered(Protocol):
    """A classifier that starts with the product features @ `first_layer`."""

    @property
    def first_layer(self) -> np.ndarray: ...

    def scores_after(self, products: np.ndarray) -> np.ndarray: ...


CLASSIFIERS: dict[str, type[Classifier]] = {c.kind: c for c in (Mlp, Svm, AdaBoost, Rescaling)}
