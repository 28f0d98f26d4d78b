"""What is to be measured, as the user says it. This module imports nothing heavy."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ...core.errors import LinearsegError, require
from ...core.measuring.settings import CleanUp

MOST_RINGS = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class MeasureSettings:
    """Each is a flag of `linearseg measure`. From Python, a path may also be data."""

    min_size: float = 0
    prune: float = 0
    bridge: float = 0
    swc: bool = False
    geojson: bool = False
    roots: Path | None = None
    nuclei: int | Path | None = None
    sholl: float | None = None
    regions: Path | None = None
    rings: tuple[float, ...] = ()
    centre: Path | None = None
    groups: Path | None = None
    report: bool = False
    per: str | None = None

    def __post_init__(self) -> None:
        CleanUp(self.min_size, self.prune, self.bridge)
        require(
            self.sholl is None or 0 < self.sholl < math.inf,
            f"--sholl (or `sholl`) is a step above 0, not {self.sholl}.",
        )
        require(
            self.roots is None or self.nuclei is None,
            "Give either --roots or --nuclei (or `roots` or `nuclei`).",
        )
        steps = pairwise((-1e-9, *self.rings, math.inf))
        require(
            len(self.rings) != 1 and len(self.rings) <= MOST_RINGS and all(a < b for a, b in steps),
            f"--rings (or `rings`) takes 2 to {MOST_RINGS} rising radii, such as 0,50,100.",
        )
        require(self.centre is None or self.rings, "--centre needs --rings (or `rings`).")

    @property
    def clean_up(self) -> CleanUp:
        return CleanUp(float(self.min_size), float(self.prune), float(self.bridge))


def parse_rings(typed: str | Sequence[float] | None) -> tuple[float, ...]:
    """Beside a semicolon, a comma is a decimal one."""
    if not isinstance(typed, str):
        return () if typed is None else tuple(map(float, typed))
    text = typed.replace(",", ".") if ";" in typed else typed
    try:
        return tuple(float(part) for part in re.split(r"[,;\s]+", text) if part)
    except ValueError:
        raise LinearsegError(
            f"--rings (or `rings`) takes radii in the image's unit, such as 0,50,100, not {typed}."
        ) from None


def parse_nuclei(typed: str | None) -> int | Path | None:
    """A channel, or a file or folder."""
    return None if not typed else int(typed) if typed.strip().isdecimal() else Path(typed)
