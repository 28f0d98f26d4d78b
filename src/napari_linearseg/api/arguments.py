"""From the arguments of the public functions to the core's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..core.classes import Classes
from ..core.data.labels import Example
from ..core.data.units import PixelSize
from ..core.errors import require
from ..core.presets import Setting
from ..core.progress import OnProgress, silent
from ..io.finding import Images, find_sources
from ..io.sources import Reading
from ..options import OPTIONS

# Called with (task, done, total). Whatever it raises stops the work.
ProgressCallback = Callable[[str, int, int], None]


def one_example(image: Images, mask: Images | None) -> Example:
    sources = find_sources(image, field_of_view=mask)
    require(len(sources) == 1, f"Give one image at a time, not {len(sources)}.")
    return sources[0].read()


def reporter(progress: ProgressCallback | None) -> OnProgress:
    if progress is None:
        return silent
    return lambda step: progress(step.task, step.done, step.total)


def reading_of(
    axes: str | None,
    spacing: Sequence[float] | None,
    structure: str | None,
    tracing_unit: str | None,
    classes: Classes = (),
) -> Reading:
    size = None if spacing is None else PixelSize(tuple(spacing))
    return Reading(axes, size, structure, tracing_unit, classes)


def training_options(arguments: dict[str, Any]) -> dict[str, Setting]:
    """Those of a function's arguments that are options of training."""
    return {option.name: arguments.get(option.name) for option in OPTIONS}
