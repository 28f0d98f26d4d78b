"""Finding the masks to measure, and reading each with all that lies beside it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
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
from ...core.measuring.editing.edits import Gap
from ...core.measuring.editing.history import History
from ...core.measuring.measurement import Measurement, measure_mask
from ...core.measuring.settings import CleanUp
from ...core.progress import OnProgress, counted, silent
from ...io.images.reader import Scene
from ...io.labels import open_drawing, open_labels
from ...io.names import (
    IMAGE_SUFFIXES,
    MASK_ENDING,
    PROBABILITY_ENDING,
    SWC_SUFFIXES,
    is_folder,
    natural_order,
)
from ...io.results.edits_file import edits_beside, read_edits
from ...io.results.journal import Journal
from ...io.results.outputs import (
    probability_beside,
)
from ...io.results.record import ResultRecord, checksum_of
from ...io.sources import AUTO, Images, Reading, Source, find_sources, list_images, scenes_in
from ...io.vectors.swc.centrelines import measure_swc


@dataclass(frozen=True, eq=False)
class MaskSource:
    """A mask's `source`, the map that its bridges follow, and the `journal` of its folder."""

    source: Source
    probability: Path | Array | None = None
    journal: Journal | None = None

    def measure(self, clean_up: CleanUp, progress: OnProgress = silent) -> list[Measurement]:
        scene, reading, file = self.source.image, self.source.reading, None
        if isinstance(scene, Scene) and scene.path.suffix.lower() in SWC_SUFFIXES:
            require(clean_up == CleanUp(), f"{scene.name} is a tracing, and clean-up is for masks.")
            return [measure_swc(scene.path, None, reading.tracing_unit, reading.pixel_size)]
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
        found = measure_drawing(
            example, file, reading.pixel_size, clean_up, self.probability, progress, self.journal
        )
        if file is None or not (edits := read_edits(file)):
            return found
        history = History(found, edits)
        if count := len(history.unplaced):
            say_guess(
                f"{count} of the {counted(len(edits), 'edit')} in {edits_beside(file).name} found "
                "no centreline to change. Such edits are kept, and counted as unplaced."
            )
        return history.found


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
    return annotated(found, is_edited, record.gaps if record else ())


def annotated(found: list[Measurement], is_edited: bool, gaps: Sequence[Gap]) -> list[Measurement]:
    return [
        replace(
            one,
            is_edited=one.is_edited or is_edited,
            gaps=one.gaps or tuple(gap for gap in gaps if gap.time == one.time),
        )
        for one in found
    ]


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


def map_beside(mask: Path | None, drawn: Image) -> Array | None:
    """The probability that a batch wrote with this mask, on the grid of `drawn`."""
    if (
        mask is None
        or not mask.name.endswith(MASK_ENDING)
        or not probability_beside(mask).is_file()
    ):
        return None
    found = _map_of(probability_beside(mask), Journal(mask.parent).record_of(mask))
    return None if found is None else drawn.on_grid(found, "probability")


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
    if isinstance(masks, str | os.PathLike) and Path(masks).suffix.lower() in SWC_SUFFIXES:
        masks = [masks]
    elif isinstance(masks, str | os.PathLike) and is_folder(Path(masks)):
        files = list_images(Path(masks), IMAGE_SUFFIXES + SWC_SUFFIXES)
        # Beside masks, tracings are their centrelines.
        files = [file for file in files if file.suffix.lower() not in SWC_SUFFIXES] or files
        maps = {probability_beside(file) for file in files if file.name.endswith(MASK_ENDING)}
        # In the order of their images, as `segment --measure` lists them.
        files.sort(key=lambda file: natural_order(file.name.replace(MASK_ENDING, ".tif")))
        masks = [*scenes_in([file for file in files if file not in maps])]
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
