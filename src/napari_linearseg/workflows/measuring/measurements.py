"""Measuring many masks, and the tables and centreline files that come of it."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.data.arrays import Array, mapped
from ...core.data.drawings import without_colours
from ...core.data.image import Image, as_image
from ...core.data.labels import Example, field_on_grid
from ...core.data.units import PixelSize
from ...core.data.volume import valid_pixels
from ...core.errors import require
from ...core.guesses import say_guess
from ...core.measuring.measurement import Measurement, measure_mask
from ...core.measuring.settings import CleanUp, MeasureSettings
from ...core.progress import OnProgress, counted, silent
from ...io.atomic import locks_last
from ...io.images.reader import Scene, list_scenes
from ...io.labels import open_drawing, open_labels
from ...io.names import MASK_ENDING, PROBABILITY_ENDING, is_folder, natural_order
from ...io.results.journal import Journal
from ...io.results.outputs import (
    BRANCHES,
    SUMMARY,
    distinct_stems,
    mark_outdated,
    outdated,
    probability_beside,
)
from ...io.results.record import ResultRecord, checksum_of
from ...io.results.tables import write_table
from ...io.sources import AUTO, Images, Reading, Source, find_sources, list_images
from ...io.vectors.geojson import write_geojson
from ...io.vectors.swc import write_swc
from ..faults import attempts

# A number, or text for the image, the unit and a branch's kind.
Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class MaskSource:
    """A mask's `source`, the map that its bridges follow, and the `journal` of its folder."""

    source: Source
    probability: Path | Array | None = None
    journal: Journal | None = None

    def measure(self, clean_up: CleanUp, progress: OnProgress = silent) -> list[Measurement]:
        scene, reading, file = self.source.image, self.source.reading, None
        if isinstance(scene, Scene):
            (drawn, has_value), file = open_drawing(scene.path, scene.index), scene.path
        else:
            drawn, has_value = as_image(scene), None
        # Axes that the user names may count the colours, which are gone.
        axes = reading.axes
        if axes and len(axes) > len(drawn.axes):
            axes = re.sub("[CS]$", "", axes.upper())
        example = replace(self.source, reading=replace(reading, axes=axes, pixel_size=None)).read(
            drawn
        )
        if has_value is not None:
            example = replace(
                example,
                field_of_view=field_on_grid(example.image, example.field_of_view, has_value),
            )
        return measure_drawing(
            example, file, reading.pixel_size, clean_up, self.probability, progress, self.journal
        )


def measure_drawing(
    example: Example,
    file: Path | None,
    pixel_size: PixelSize | None,
    clean_up: CleanUp,
    probability: Path | Array | None = None,
    progress: OnProgress = silent,
    journal: Journal | None = None,
) -> list[Measurement]:
    """The example's image is the mask. If its `file` is a result, that knows its field of view."""
    drawn, has_value = _without_gaps(example.image)
    record = (journal or Journal(file.parent)).record_of(file) if file else None
    if record and not record.fits(drawn.data):
        say_guess(f"{drawn.name} has changed its size since it was made, so all of it is measured.")
        record = None
    structure, carried, is_edited = example.structure, None, False
    if record:
        is_map, carried, size = (
            drawn.data.dtype.kind == "f",
            record.field_of_view(),
            record.pixel_size,
        )
        is_edited = not is_map and record.checksum != checksum_of(drawn.data)
        structure = structure or (None if is_edited else "0.5-1" if is_map else "nonzero")
        # Programs that save it again drop the size, or make up a z step.
        if size and np.allclose((drawn.spacing or size.steps)[-2:], size.steps[-2:], 1e-4, 0):
            drawn = drawn.with_pixel_size(size)
    field = field_on_grid(drawn, example.field_of_view, has_value, carried)
    chances = _map_of(probability, record) if clean_up.bridge else None
    found = measure_mask(
        drawn.with_pixel_size(pixel_size), clean_up, field, chances, progress, structure
    )
    return [replace(one, is_edited=is_edited) for one in found]


def _map_of(probability: Path | Array | None, record: ResultRecord | None) -> Array | None:
    if not isinstance(probability, Path):
        return probability
    own = ResultRecord.in_file(probability)
    if (
        record
        and probability.name.endswith(PROBABILITY_ENDING)
        and (own and own.checksum) != record.checksum
    ):
        say_guess(f"{probability.name} is not the map of its mask, so bridges are straight.")
        return None
    return open_labels(probability)


def _without_gaps(image: Image) -> tuple[Image, Array | None]:
    """An array's values with no colours, and where they are data."""
    has_value, data = (
        valid_pixels(Example(image.settled("ZYX"))) if image.no_data else None,
        image.data,
    )
    if "S" in image.axes:
        data = without_colours(
            data, image.axes.index("S"), image.name, on_black=image.length("S") < 3
        )
    if has_value is not None:
        data = mapped(np.multiply, data, has_value)
    return replace(image, data=data, axes=image.axes.replace("S", ""), no_data=None), has_value


class Measurements:
    """Lengths, widths and branching, from `measure`. Rows are dicts, as pandas takes them."""

    def __init__(self, found: Sequence[Measurement]) -> None:
        self._found = list(found)

    def __repr__(self) -> str:
        branches = sum(len(one.network.lines) for one in self._found)
        return f"<Measurements: {len(self._found)} rows, {branches} branches>"

    @cached_property
    def summary(self) -> list[Row]:
        """A row for each image and time point."""
        return [
            _heading(one) | one.summary | {"edited": "yes" if one.is_edited else "no"}
            for one in self._found
        ]

    @cached_property
    def branches(self) -> list[Row]:
        return list(self._branch_rows())

    @cached_property
    def centrelines(self) -> list[np.ndarray]:
        """For each of `branches`, its points as pixel indices: (count, 2), or (count, 3)."""
        return [one.in_pixels(line) for one in self._found for line in one.network.lines]

    @locks_last()
    def save(self, folder: str | Path, *, swc: bool = False, geojson: bool = False) -> None:
        """Write summary.csv and branches.csv, and on request each image's centrelines."""
        folder, first = Path(folder), self._found[0]
        stems = distinct_stems([one.name for one in self._found if one.time == 0])
        # Until they are written again, if they are.
        mark_outdated(folder, stems)
        written, names = [folder / BRANCHES, folder / SUMMARY], iter(stems)
        write_table(folder / BRANCHES, self._branch_rows(), [*_heading(first), *first.branches])
        write_table(folder / SUMMARY, self.summary)
        for one, following in zip(self._found, [*self._found[1:], first], strict=True):
            if one.time == 0:
                stem = next(names)
            name = stem + f"_t{one.time}" * bool(one.time or following.time) + "_centrelines"
            if swc:
                written.append(folder / f"{name}.swc")
                write_swc(written[-1], one)
            if geojson:
                written.append(folder / f"{name}.geojson")
                write_geojson(written[-1], one, list(_rows(one)))
        for path in written:
            outdated(path).unlink(missing_ok=True)

    def _branch_rows(self) -> Iterator[Row]:
        return (row for one in self._found for row in _rows(one))


def find_masks(
    masks: Images,
    reading: Reading | None = None,
    *,
    probability: Images | None = None,
    field_of_view: Images | None = None,
) -> list[MaskSource]:
    """As `find_sources`. In a folder of results, each probability map goes with its mask."""
    require(
        not isinstance(field_of_view, str | os.PathLike) or str(field_of_view) != AUTO,
        "A field of view cannot be found in a mask. Give its file, or use `segment --measure`.",
    )
    if isinstance(masks, str | os.PathLike) and is_folder(Path(masks)):
        files = list_images(Path(masks))
        maps = {probability_beside(file) for file in files if file.name.endswith(MASK_ENDING)}
        # In the order of their images, as `segment --measure` lists them.
        files.sort(key=lambda file: natural_order(file.name.replace(MASK_ENDING, ".tif")))
        masks = [*list_scenes([file for file in files if file not in maps])]
    found, journal_of = [], cache(Journal)
    for source in find_sources(
        masks, reading, probability=probability, field_of_view=field_of_view
    ):
        given: Any = source.drawings.pop("probability", None)
        given = (
            given.path
            if isinstance(given, Scene)
            else given.data
            if isinstance(given, Image)
            else given
        )
        path = source.image.path if isinstance(source.image, Scene) else None
        if (
            probability is None
            and path
            and path.name.endswith(MASK_ENDING)
            and probability_beside(path).is_file()
        ):
            given = probability_beside(path)
        found.append(MaskSource(source, given, journal_of(path.parent) if path else None))
    return found


def measure_sources(
    masks: Sequence[MaskSource],
    clean_up: CleanUp,
    progress: OnProgress,
    problems: list[str] | None = None,
) -> Measurements:
    """With `problems`, a mask that fails adds a sentence to it and is left out."""
    named = [(mask.source.name, mask) for mask in masks]
    found = attempts(
        named, lambda mask, report: mask.measure(clean_up, report), "Measuring", progress, problems
    )
    return Measurements([one for times in found for one in times])


def measure_into(
    folder: Path,
    masks: Sequence[MaskSource],
    settings: MeasureSettings,
    progress: OnProgress = silent,
) -> tuple[str, list[str]]:
    """Save what can be measured. Returns what was done, and a sentence for each that cannot."""
    problems: list[str] = []
    found = measure_sources(masks, settings.clean_up, progress, problems)
    if not (done := len(masks) - len(problems)):
        mark_outdated(folder, distinct_stems([mask.source.name for mask in masks]))
        return "Measured nothing.", problems
    found.save(folder, swc=settings.swc, geojson=settings.geojson)
    return f"Measured {done} of {counted(len(masks), 'mask')} into {folder / SUMMARY}", problems


def _heading(one: Measurement) -> Row:
    # In ASCII, the tables need no byte order mark, which R and Python's csv would trip on.
    return {"image": one.name, "time": one.time, "unit": one.unit.replace("µ", "u")}


def _rows(one: Measurement) -> Iterator[Row]:
    heading, columns = _heading(one), (column.tolist() for column in one.branches.values())
    for row in zip(*columns, strict=True):
        yield heading | dict(zip(one.branches, row, strict=True))
