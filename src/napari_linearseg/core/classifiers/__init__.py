"""Classifiers: each turns feature vectors into the log-odds of structure, with arrays alone."""

from typing import ClassVar, Protocol

import numpy as np

from .adaboost import AdaBoost
from .mlp import Mlp
from .rescaling import Rescaling
from .svm import Svm


class Classifier(Protocol):
    """A rule that gives each feature vector a score.

    It is a frozen dataclass of plain data, which is all that a model file stores of it.
    """

    kind: ClassVar[str]

    @property
    def feature_count(self) -> int:
        """The length of the feature vectors that it takes."""

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Return the float32 log-odds (n,) of float32 `features` (n, feature_count)."""

    def describe(self) -> str:
        """Return a phrase for the summary of a model."""


CLASSIFIERS: dict[str, type[Classifier]] = {c.kind: c for c in (Mlp, Svm, AdaBoost, Rescaling)}
