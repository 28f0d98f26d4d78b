"""What the reader of each file format returns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Stored:
    """A file's pixels, described as in `Image`, before any of the user's corrections.

    A palette file has its colours in `data`, on the last axis, and its `palette_indices` too.
    """

    data: np.ndarray
    axes: str
    spacing: tuple[float, ...] | None = None
    unit: str = "px"
    palette_indices: np.ndarray | None = None
