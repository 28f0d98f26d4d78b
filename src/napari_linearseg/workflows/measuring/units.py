"""One unit of length for all the masks of a study."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...core.data.image import Image
from ...core.data.units import MICRON, PIXEL, is_length, symbol_of
from ...core.errors import LinearsegError, with_option
from ...core.guesses import guesses_heard, say_guess
from ...core.measuring.settings import CleanUp
from ...io.images.reader import Scene, read_stored
from ...io.names import is_tracing
from ...io.results.study import StudyRecord
from ...io.sheets import listed
from .masks import MaskSource


def _study_unit(units: Sequence[str], earlier: str | None) -> str | None:
    """Return the unit for masks that have `units`, or None if none is a length.

    It is their only one. Of several, it is the `earlier` run's, or else µm, or else the commonest.
    """
    counts = Counter(unit for unit in units if unit != PIXEL)
    if len(counts) < 2:
        return next(iter(counts), None)
    return earlier or (MICRON if MICRON in counts else max(sorted(counts), key=counts.__getitem__))


def in_one_unit(
    masks: Sequence[MaskSource], earlier: str | None = None
) -> tuple[list[MaskSource], str | None]:
    """Return the masks, each to be measured in the unit of `_study_unit`, and that unit."""
    known = {mask: own for mask in masks if (own := _unit_of(mask))}
    unit = _study_unit(list(known.values()), earlier)
    others = {mask: own for mask, own in known.items() if own not in (unit, PIXEL)}
    if others:
        say_guess(
            f"All lengths, also those of the options, are in {unit}. These are converted from "
            f"{' or '.join(sorted(set(others.values())))}: {listed(m.source.name for m in others)}."
        )
    if unit and (bare := [mask.source.name for mask, own in known.items() if own == PIXEL]):
        cause = (
            f"These have no pixel size, so their lengths and the options' are in pixels, and they "
            f"are not compared with the others, in {unit}: {listed(bare)}."
        )
        say_guess(with_option(cause, "spacing", "If all have the same, give it {}."))
    return [replace(mask, unit=unit) if mask in others else mask for mask in masks], unit


def in_recorded_unit(masks: Sequence[MaskSource], folder: Path) -> list[MaskSource]:
    """Return the masks in one unit, which the results in `folder` keep when masks are added."""
    record = StudyRecord(folder)
    earlier = record.guesses().get("unit")
    converted, unit = in_one_unit(masks, earlier)
    if unit and unit != earlier:
        record.add_guesses({"unit": unit})
    return converted


def _unit_of(mask: MaskSource) -> str | None:
    """Return a mask's unit, or None if it cannot be read or its unit is no length."""
    scene, size = mask.source.image, mask.source.reading.pixel_size
    with suppress(LinearsegError), guesses_heard():
        if isinstance(scene, Scene) and is_tracing(scene.path):
            unit = mask.measure(CleanUp())[0][0].unit
        elif isinstance(scene, Scene):
            record = mask.notes.record_of(scene.path)
            size = size or (record.pixel_size if record else None)
            size = size or read_stored(scene.path, scene.index).pixel_size
            unit = size.unit if size else PIXEL
        else:
            unit = size.unit if size else scene.unit if isinstance(scene, Image) else PIXEL
        return symbol_of(unit) if unit == PIXEL or is_length(unit) else None
    return None
