"""What the reader of each file format returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.image import Place


@dataclass(frozen=True, eq=False)
class Stored:
    """A file's pixels, described as in `Image`, before any of the user's corrections.

    With a `palette`, which is (count, 3), `data` holds indices into it.
    """

    data: Any
    axes: str
    spacing: tuple[float, ...] | None = None
    unit: str = "px"
    palette: np.ndarray | None = None
    no_data: float | None = None
    place: Place | None = None
