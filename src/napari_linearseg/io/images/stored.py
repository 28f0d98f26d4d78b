"""What the reader of each file format returns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.data.arrays import Array
from ...core.data.image import Place
from ...core.data.units import PixelSize


@dataclass(frozen=True, eq=False)
class Stored:
    """A file's pixels, described as in `Image`, before any of the user's corrections.

    With a `palette`, which is (count, 3), `data` holds indices into it.
    """

    data: Array
    axes: str
    pixel_size: PixelSize | None = None
    palette: np.ndarray | None = None
    no_data: float | None = None
    place: Place | None = None
    has_data: Array | None = None
