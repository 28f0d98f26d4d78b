"""What a stage asks of a feature extractor."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar, Protocol

import numpy as np

# Flat indices (n,) into the prepared (Z, Y, X) volume -> float32 (n, features). Thread-safe.
Sampler = Callable[[np.ndarray], np.ndarray]


class Extractor(Protocol):
    """A frozen dataclass of plain data, which is all that a model file stores of it."""

    kind: ClassVar[str]

    @property
    def halo(self) -> tuple[int, ...]:
        """How far along Z, Y and X a pixel's features look."""

    @property
    def stride(self) -> tuple[int, ...]:
        """Features shift with the image for shifts that are multiples of this."""

    def feature_count(self, channels: int) -> int: ...

    def level_of(self, features: int) -> np.ndarray:
        """The pyramid level that each of so many `features` comes from."""

    def prepare(self, pixels: np.ndarray) -> Sampler:
        """Do the work that all pixels of `pixels`, float32 (C, Z, Y, X), share."""

    def describe(self) -> str: ...
