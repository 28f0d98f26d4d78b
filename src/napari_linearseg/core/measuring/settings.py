"""The settings of measuring. This module imports nothing heavy."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import require


@dataclass(frozen=True)
class CleanUp:
    """Clean-up drops pieces under `min_size`, prunes spurs and bridges gaps, each off at 0.

    `prune` and `bridge` are lengths in the image's unit. `min_size` is an area, or in a stack a
    volume.
    """

    min_size: float = 0.0
    prune: float = 0.0
    bridge: float = 0.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require(0 <= value < math.inf, f"{name} must be 0 or more, not {value}.")


NO_CLEAN_UP = CleanUp()
# The packaged network that marks cell bodies.
BODY_MODEL = "starter-2"


@dataclass(frozen=True)
class BodySearch:
    """This says how cell bodies are looked for in an image.

    `model` names the packaged network. It is None in stored runs from before there was one, whose
    nuclei grow by brightness. `channel` and `polarity` are those of the lines, or None if unknown.
    """

    model: str | None = BODY_MODEL
    channel: int | None = None
    polarity: str | None = None

    @classmethod
    def recorded(cls, settings: Mapping[str, Any]) -> BodySearch:
        """Read the search from the `settings` of a run."""
        return cls(*(settings.get(f"body_{name}") for name in ("model", "channel", "polarity")))

    @property
    def settings(self) -> dict[str, Any]:
        """The search as a run's settings hold it."""
        return {f"body_{name}": value for name, value in vars(self).items()}


@dataclass(frozen=True)
class Analysis:
    """An optional part of measuring, as the front ends and the report describe it.

    Its name is that of its flag, its box, its layer, its field of `MeasureSettings`, and the
    property of `Measurement` that gives its `Findings`. Those go to its `table`, if it has one. The
    report compares the columns of summary.csv in `figures`, and has `method` in its methods. The
    review shows the column `count`. One that `needs_mask` refuses a tracing.
    """

    help: str
    table: str | None
    figures: tuple[str, ...]
    count: str | None
    method: str
    needs_mask: bool = True


ANALYSES = {
    "tree": Analysis(
        help="Make one rooted tree without loops for each cell, and measure it in cells.csv.",
        table=None,
        figures=("tree_length", "forks"),
        count="tips",
        method="Each cell was reduced to a rooted tree. Loops were opened where the lines were "
        "faintest and thinnest, or else by direction, and short, faint spurs were dropped. Where "
        "no root was given, it was the soma, or else the thickest end.",
        needs_mask=False,
    ),
    "fibres": Analysis(
        help="Follow whole fibres through their crossings, and measure them in fibres.csv.",
        table="fibres.csv",
        figures=(
            *("fibres", "median_fibre_length", "alignment"),
            *("mean_straightness", "mean_curvature"),
        ),
        count="fibres",
        method="Fibres were followed through their crossings by direction, curvature and width. "
        "Alignment is the nematic order parameter of their directions, weighted by length.",
        needs_mask=False,
    ),
    "meshes": Analysis(
        help="Measure the areas that lines enclose, in meshes.csv, and the distance to a line.",
        table="meshes.csv",
        figures=(
            *("meshes", "mean_mesh_area", "largest_mesh_area"),
            *("mean_distance", "max_distance", "junction_density"),
        ),
        count="meshes",
        method="Meshes are the areas of background that lines enclose, without those that reach "
        "the border of the field of view or are smaller than half the square of the lines' median "
        "width. Distances are from each pixel of background to the nearest edge of a line.",
    ),
    "pieces": Analysis(
        help="Measure each connected piece, such as a mitochondrion, in pieces.csv.",
        table="pieces.csv",
        figures=("pieces", "oval_pieces", "mean_piece_length", "mean_piece_size"),
        count="pieces",
        method="The length of a connected piece is that of its centrelines, or the long axis of a "
        "round or oval one.",
    ),
}


@dataclass(frozen=True)
class ConnectRule:
    """This rule says how a model joins its mask's pieces. Sizes are in the model's pixels.

    The probability p is first blurred with σ = `blur`. A path costs `toll` - log p for each pixel,
    and up to 1 + `bend` times that if it leaves its ends sideways. It is joined if that is at most
    `cost`. A piece that leads on to nothing pays at most `cost_per_pixel` for each of its pixels.
    A group of joined pieces that has under `speck` pixels is dropped.

    Attributes
    ----------
    blur_limit
        Unless this is None, the log-odds of p, cut to ±9, are blurred in place of p, and each moves
        by at most this much. So doubtful holes and spurs go, and a sure line stays however thin.
    least_radius, most_radius
        An end's direction is that of its piece within a ball, which grows between these radii.
    line_slimness, widest_aim
        A piece is a line where it varies this much less across than along. Two lines that are both
        aimed more than `widest_aim` degrees away from a path only pass each other.
    z_step
        The distance between planes that the limits were fitted at, or None for the image's own.
    follows_reduction
        Whether the pixels are those of the reduced image, where a starter reduces it.
    least_evidence, evidence_margin
        A group with less evidence is dropped too, unless that is None. Each of its pixels gives the
        log-odds of p, at most 9, less those of the threshold, less the margin.
    is_planar
        Whether each plane of a stack is connected by itself.
    """

    cost: float = 45.0
    speck: float = 50.0
    cost_per_pixel: float = 0.5
    bend: float = 1.5
    blur: float = 0.0
    blur_limit: float | None = None
    toll: float = 0.1
    least_radius: float = 8.0
    most_radius: float = 64.0
    line_slimness: float = 0.6
    widest_aim: float = 55.0
    z_step: float | None = None
    follows_reduction: bool = False
    least_evidence: float | None = None
    evidence_margin: float = 0.4
    is_planar: bool = False

    def __post_init__(self) -> None:
        require(
            0 < self.cost <= 1000
            and 0 <= self.blur <= 8
            and 0 <= (self.blur_limit or 0) <= 18
            and 0 < self.toll <= 10
            and 1 <= self.least_radius <= self.most_radius <= 256
            and (self.z_step is None or 0 < self.z_step < 1e6)
            and all(0 <= value < 1e9 for value in (self.speck, self.cost_per_pixel, self.bend))
            and all(abs(value) < 1e9 for value in (self.least_evidence or 0, self.evidence_margin)),
            "A limit of connecting is out of range.",
        )
