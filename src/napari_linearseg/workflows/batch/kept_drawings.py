"""Strokes and fields of view from the viewer, kept beside their mask for later runs too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.data.arrays import Array, blocks, mapped, reshaped
from ...core.data.image import Image
from ...core.data.labels import Example, field_on_grid
from ...core.errors import LinearsegError, require
from ...core.guesses import guesses_heard, say_guess
from ...io.atomic import writing
from ...io.finding import find_sources
from ...io.labels import open_labels
from ...io.results.digests import hash_of
from ...io.results.journal import Entry, entries_in
from ...io.results.outputs import STORE, field_beside, scribbles_beside
from ...io.results.study import StudyRecord
from ...io.results.tiff_writing import write_tiff
from ...io.work.matching import matched


def copy_drawings(
    earlier: Path, entries: Sequence[Entry], pixels_of: Callable[[Entry], str], results: Path
) -> None:
    """Give each image in `results` the drawings that it has in the `earlier` folder, and lacks."""
    known = [old for old in entries_in(StudyRecord(earlier)) if old.place == "here"]
    found, taken = matched(entries, known, pixels_of), {old.mask for old in known}
    for entry in entries:
        if entry.mask in found or entry.mask not in taken:
            for beside in (scribbles_beside, field_beside):
                theirs = beside(earlier / found.get(entry.mask, entry).mask)
                if theirs.is_file() and not (path := beside(results / entry.mask)).exists():
                    keep_drawing(path, open_labels(theirs), results)


def painted_field(example: Example, origin: Path | str | None) -> Array:
    """Return the example's field of view as 0 and 255, or all 0 if nobody has painted on it.

    `origin` is the file that it came from, "auto" or "none" as for `--mask`, or else None.
    """
    image = example.image.settled()
    field = field_on_grid(image, example.field_of_view)
    assert field is not None
    if origin is not None:
        with suppress(LinearsegError), guesses_heard():  # The file may have been replaced.
            (source,) = find_sources(image, field_of_view=origin)
            first = field_on_grid(image, source.read().field_of_view)
            first = mapped(np.ones_like, field) if first is None else first
            if not _any(mapped(np.not_equal, field, first)):
                field = mapped(np.zeros_like, field)
    return mapped(lambda is_inside: is_inside * np.uint8(255), field)


def keep_drawing(path: Path, drawing: Array, results: Path) -> None:
    """Store a `drawing` at `path`, or leave no file there if it is all 0.

    A file that holds the same is not touched, so a rerun skips its image. One with paint that
    `drawing` lacks is moved into the store of the folder of `results`.
    """
    drawing = mapped(_as_bytes, _squeezed(drawing))
    if path.exists():
        earlier = _squeezed(open_labels(path))
        is_alike = earlier.shape == drawing.shape
        if is_alike and not _any(mapped(np.not_equal, earlier, drawing)):
            return
        if not is_alike or _any(mapped(_is_lost, earlier, drawing)):
            aside = results / STORE / f"{hash_of(path)}.tif"
            with writing(aside):
                aside.parent.mkdir(exist_ok=True)
                path.replace(aside)
            say_guess(f"{path.name} has since been changed. The earlier one is kept as {aside}.")
    if _any(drawing):
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        like = Image(drawing, "TZYX"[-len(drawing.shape) :])
        write_tiff(path, drawing, like, compress=True)


def _squeezed(array: Array) -> Array:
    """Drop the axes of length 1 before Y and X, as a file does."""
    return reshaped(array, (*(n for n in array.shape[:-2] if n > 1), *array.shape[-2:]))


def _as_bytes(values: np.ndarray) -> np.ndarray:
    result = values.astype(np.uint8)
    require((result == values).all(), "Scribbles must be whole numbers from 0 to 255.")
    return result


def _is_lost(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    return (earlier != 0) & (earlier != later)


def _any(array: Array) -> bool:
    return any(block.any() for block in blocks(array))
