"""Units of length, and pixel sizes as they are typed. Pint is loaded only when it is needed."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from ..errors import require

if TYPE_CHECKING:
    import pint

MICRON, PIXEL = "µm", "px"
HOW_TO_TYPE = "Y X or Z Y X, then the unit, such as 1.5 0.5 0.5 µm. One number serves for Y and X."


@dataclass(frozen=True)
class PixelSize:
    """`steps` are (Y, X) or (Z, Y, X)."""

    steps: tuple[float, ...]
    unit: str = MICRON

    @classmethod
    def stated(cls, steps: Sequence[float], unit: str) -> PixelSize | None:
        """As a file gives it. None unless the steps are positive numbers."""
        return cls(tuple(steps), symbol_of(unit)) if all(0 < s < math.inf for s in steps) else None

    @classmethod
    def parse(cls, text: str | None) -> PixelSize | None:
        """None for no text. Spaces, commas or × part the numbers. With no unit, it is µm."""
        if not (text := (text or "").strip()):
            return None
        numbers = re.sub(r"[^\W\d_]*$", "", text)
        unit = text.removeprefix(numbers) or MICRON
        try:
            steps = [float(word) for word in re.sub("[,x×X]", " ", numbers).split()]
        except ValueError:
            steps = []
        # "1,5 2" has a decimal comma, and is not three numbers.
        is_mixed = re.search(r"\d,\d", numbers) and re.search(r"\d[\sx×X]+\d", numbers)
        require(
            1 <= len(steps) <= 3 and all(0 < s < math.inf for s in steps) and not is_mixed,
            "A pixel size (--spacing) is Y,X or Z,Y,X in positive numbers, such as 0.5,0.5 or "
            f"2,0.5,0.5 µm, not '{text}'.",
        )
        require(unit == PIXEL or is_length(unit), f"'{unit}' is not a unit of length.")
        return cls(tuple(steps * 2 if len(steps) == 1 else steps), symbol_of(unit))


def is_length(unit: str) -> bool:
    return unit == MICRON or _length(unit) is not None


def symbol_of(unit: str) -> str:
    """The one way that a length's unit is written, such as µm. Any other word stays as it is."""
    if unit == MICRON or (length := _length(unit)) is None:
        return unit
    # Pint's mu is the Greek letter, and files have the micro sign.
    return {"micron": MICRON, "inch": "inch"}.get(str(length), f"{length:~}".replace("μ", "µ"))


def factor(source: str, target: str) -> float | None:
    """How many of `target` make one `source`; None unless they are the same, or both lengths."""
    if source == target:
        return 1.0
    first, second = _length(source), _length(target)
    return None if first is None or second is None else float(f"{(1 * first).m_as(second):.12g}")


@cache
def _length(name: str) -> pint.Unit | None:
    if name == PIXEL:
        return None
    import pint

    try:
        unit = pint.get_application_registry().Unit(name)
    except Exception:  # Its parser has an error of some type for each kind of nonsense.
        return None
    return unit if unit.dimensionality == "[length]" else None
