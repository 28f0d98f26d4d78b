"""A pixel size as it is typed, the same way in every dock."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import pint

from ..core.errors import require
from ..core.image import MICRON

HOW_TO_TYPE = "Z, Y and X, then the unit, such as 1.5 0.5 0.5 µm. One number serves for Y and X."


@dataclass(frozen=True)
class PixelSize:
    """`steps` are (Y, X) or (Z, Y, X)."""

    steps: tuple[float, ...]
    unit: str

    @classmethod
    def parse(cls, text: str, *, has_depth: bool) -> PixelSize | None:
        """None for no text. Spaces, commas or × part the numbers. With no unit, it is µm."""
        if not text.strip():
            return None
        named = re.search(r"[^\W\d_]*$", text := text.strip())
        assert named is not None
        numbers, unit = text[: named.start()], named[0] or MICRON
        try:
            steps = [float(word) for word in re.sub("[,x×X]", " ", numbers).split()]
        except ValueError:
            steps = []
        # "1,5 2" has a decimal comma, and is not three numbers.
        is_mixed = re.search(r"\d,\d", numbers) and re.search(r"\d[\sx×X]+\d", numbers)
        least = 2 + has_depth
        steps += steps[-1:] * (len(steps) == least - 1)
        require(
            least <= len(steps) <= 3 and all(0 < s < math.inf for s in steps) and not is_mixed,
            f"Type the pixel size as {'Z Y X, such as 1.5' if has_depth else 'Y X, such as'} "
            "0.5 0.5 µm.",
        )
        require(unit == "px" or is_length(unit), f"'{unit}' is not a unit of length.")
        return cls(tuple(steps), unit if unit == "px" else symbol_of(_unit(unit)))

    def in_microns(self) -> tuple[float, ...]:
        require(self.unit != "px", "Give the pixel size of these files in a unit such as µm.")
        return tuple(float((step * _unit(self.unit)).m_as(MICRON)) for step in self.steps)


def is_length(unit: str) -> bool:
    try:
        return unit != "px" and _unit(unit).is_compatible_with("m")
    except (pint.PintError, ValueError, TypeError):
        return False


def symbol_of(unit: pint.Unit) -> str:
    # Pint's mu is the Greek letter, and files have the micro sign.
    symbol = f"{unit:~}".replace("μ", "µ")
    return {"pixel": "px", "micron": MICRON, "inch": "inch"}.get(str(unit), symbol)


def _unit(name: str) -> pint.Unit:
    return pint.get_application_registry().Unit(name)
