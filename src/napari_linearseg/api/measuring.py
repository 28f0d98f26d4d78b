"""Measuring masks and tracings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ..core.classes import TypedClasses, parse_classes
from ..core.data.units import PixelSize
from ..core.guesses import guesses_heard, log_guess
from ..io.finding import Images
from ..io.marks import Points
from ..workflows.batch.runs import MeasureRun
from ..workflows.measuring.measurements import Measurements, measure_sources
from ..workflows.measuring.settings import parse_rings
from .arguments import ProgressCallback, reporter


@guesses_heard(log_guess)
def measure(
    masks: Images,
    *,
    mask: Images | None = None,
    probability: Images | None = None,
    min_size: float = 0,
    prune: float = 0,
    bridge: float = 0,
    images: Images | None = None,
    classes: TypedClasses = None,
    bodies: str | Sequence[str] | None = None,
    roots: Images | None = None,
    nuclei: int | Images | None = None,
    sholl: float | None = None,
    regions: Images | None = None,
    rings: Sequence[float] | None = None,
    centre: Sequence[float] | Images | None = None,
    recursive: bool = False,
    groups: str | Path | None = None,
    report: bool = False,
    per: str | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    structure: str | None = None,
    tracing_unit: str | None = None,
    progress: ProgressCallback | None = None,
) -> Measurements:
    """The length, width and branching of `masks`, or of SWC files.

    Parameters
    ----------
    mask
        The field of view, inside which fractions and densities are taken.
    min_size, prune, bridge
        Drop pieces under this area or volume, drop spurs under this length, and join gaps up to
        this length. All are in the image's unit, and off at 0.
    probability
        The maps that bridges follow; without them they are straight.
    images
        Those that the masks were made of, for each branch's intensities and for `nuclei`.
    classes, bodies
        As in `train`, for masks that are drawn in colours or values. Results know their own.
    roots, nuclei, sholl
        Cells grow from labelled roots, or from the nuclei in that channel or in those images.
        `sholl` is the step of their profiles.
    regions, rings, centre
        Labels or outlines, and the radii of rings about a centre, which may be a pixel as (Y, X).
    recursive, groups
        Make a group of each subfolder, or read the groups from a table.
    report, per
        As in `Measurements.save`, which does the writing.
    axes, spacing
        As in `read_image`. An axis with no name is taken for Z.
    structure, tracing_unit
        As in `train`.
    """
    given: dict[str, Any] = dict(locals())
    for name in ("masks", "mask", "images", "roots", "nuclei", "regions", "centre", "groups"):
        given[name] = (
            Path(given[name]) if isinstance(given[name], str | os.PathLike) else given[name]
        )
    is_point = isinstance(centre, tuple | list | np.ndarray) and len(centre) in (2, 3)
    if is_point and all(isinstance(part, Real) for part in given["centre"]):
        given["centre"] = Points((tuple(map(float, given["centre"])),))
    steps = None if spacing is None else PixelSize(tuple(spacing)).steps
    given["spacing"] = steps and ",".join(repr(float(step)) for step in steps)
    given["classes"] = ",".join(f"{one.name}={one.key}" for one in parse_classes(classes)) or None
    given["bodies"] = bodies if isinstance(bodies, str | None) else ",".join(bodies)
    del given["progress"], given["probability"]
    given |= {"rings": parse_rings(rings), "output": None}
    run = MeasureRun(**given)
    return measure_sources(run.find(probability), run, reporter(progress), run.record())
