"""The settings of measuring. This module imports nothing heavy."""

import math
from dataclasses import dataclass

from ..errors import require


@dataclass(frozen=True)
class CleanUp:
    """In the image's unit, and off at 0. `min_size` is an area, or in a stack a volume."""

    min_size: float = 0.0
    prune: float = 0.0
    bridge: float = 0.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require(0 <= value < math.inf, f"{name} must be 0 or more, not {value}.")


@dataclass(frozen=True)
class MeasureSettings:
    clean_up: CleanUp
    swc: bool = False
    geojson: bool = False
