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


NO_CLEAN_UP = CleanUp()


@dataclass(frozen=True)
class ConnectRule:
    """The limits of connecting, in a model's pixels.

    The probability p is first blurred with σ = `blur`. A path costs about -log p for each pixel,
    and up to 1 + `bend` times that if it leaves its ends sideways. It is joined if that is at most
    `cost`. A piece that leads on to nothing pays at most `worth` for each of its pixels. What then
    has under `speck` pixels is dropped.
    """

    cost: float = 45.0
    speck: float = 50.0
    worth: float = 0.5
    bend: float = 1.5
    blur: float = 0.0

    def __post_init__(self) -> None:
        require(
            0 < self.cost <= 1000
            and 0 <= self.blur <= 8
            and all(0 <= value < 1e9 for value in (self.speck, self.worth, self.bend)),
            "A limit of connecting is out of range.",
        )
