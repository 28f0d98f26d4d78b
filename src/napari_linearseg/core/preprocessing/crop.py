"""A window of a training image."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Crop:
    """Normalised `pixels` (C, Z, Y, X), the field of view, and labels that are 0 outside it.

    `key` is the same whenever the window is read again through one cache.
    """

    pixels: np.ndarray
    valid: np.ndarray
    labels: np.ndarray
    is_dense: bool
    key: Hashable = None
