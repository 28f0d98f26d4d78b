"""Finding the masks to measure, and what goes with each."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ...core.data.image import Image
from ...core.errors import require
from ...io.finding import AUTO, Images, find_sources, list_images, scenes_in, subfolders
from ...io.images.reader import Scene
from ...io.names import IMAGE_SUFFIXES, MASK_ENDING, SWC_SUFFIXES, natural_order
from ...io.results.journal import FileNotes, Journal
from ...io.results.outputs import FIGURES, classes_beside, probability_beside
from ...io.sources import Reading, Source
from .extras import Extras, extras_for, paired
from .masks import MaskSource
from .settings import MeasureSettings


def find_masks(
    masks: Images,
    reading: Reading | None = None,
    *,
    probability: Images | None = None,
    field_of_view: Images | None = None,
    images: Images | None = None,
    is_recursive: bool = False,
    skipped: Collection[Any] = (),
) -> list[MaskSource]:
    """As `find_sources`. In a folder of results, each probability map goes with its mask."""
    require(
        not isinstance(field_of_view, str | os.PathLike) or str(field_of_view) != AUTO,
        "A field of view cannot be found in a mask. Give its file, or use `segment --measure`.",
    )
    if isinstance(masks, str | os.PathLike):
        skipped = (*skipped, field_of_view, probability, images, Path(masks, FIGURES))
    below = subfolders(masks, is_recursive, skipped)
    given: dict[str, Any] = {"probability": probability, "field_of_view": field_of_view}
    sources = find_sources(masks, reading, below=below, scenes_of=_masks_in, **given)
    found, journal_of = [], cache(Journal)
    for source, image in zip(sources, paired(_as_images(sources), images, "images"), strict=True):
        chances: Any = source.drawings.pop("probability", None)
        if isinstance(chances, Scene | Image):
            chances = chances.path if isinstance(chances, Scene) else chances.data
        notes = FileNotes()
        if isinstance(source.image, Scene):
            path = source.image.path
            notes = journal_of(path.parent).notes_on(path)
            if probability is None and path.name.endswith(MASK_ENDING):
                chances = probability_beside(path)
        own = None if image is None else Source(getattr(image, "name", Image.name), image)
        found.append(MaskSource(source, source.name, chances, notes, Extras(own)))
    return found


def masks_made_of(folder: Path, made: Sequence[tuple[Source, Path]], like: str) -> list[MaskSource]:
    """A batch's images, each with the file of its mask in `folder`. `like` is as in `Extras`."""
    journal_of = cache(Journal)
    return [
        MaskSource(
            Source(image.name, Scene(path, None, path.name, ()), folder=image.folder),
            path.relative_to(folder).as_posix(),
            probability_beside(path),
            journal_of(path.parent).notes_on(path),
            Extras(replace(image, drawings={}), like),
        )
        for image, path in made
    ]


def with_extras(masks: Sequence[MaskSource], settings: MeasureSettings) -> list[MaskSource]:
    """Each with the roots and regions that the settings name."""
    sources = _as_images([mask.source for mask in masks])
    for index, mask in enumerate(masks):
        # A batch knows the very file, and so the scene, that each mask was made of.
        if mask.extras.image and mask.extras.image.name == mask.source.name:
            sources[index] = mask.extras.image
    extras = extras_for(sources, [mask.extras for mask in masks], settings)
    return [replace(mask, extras=own) for mask, own in zip(masks, extras, strict=True)]


def _as_images(sources: Sequence[Source]) -> list[Source]:
    """A result pairs by the name of its image."""
    return [
        replace(source, image=replace(scene, name=scene.name.replace(MASK_ENDING, ".tif")))
        if isinstance(scene := source.image, Scene)
        else source
        for source in sources
    ]


def _masks_in(path: Path) -> list[Scene]:
    files = list_images(path, IMAGE_SUFFIXES + SWC_SUFFIXES)
    # Beside masks, tracings are their centrelines.
    files = [file for file in files if file.suffix.lower() not in SWC_SUFFIXES] or files
    results = [file for file in files if file.name.endswith(MASK_ENDING)]
    beside = {own(file) for file in results for own in (probability_beside, classes_beside)}
    # In the order of their images, as `segment --measure` lists them.
    files.sort(key=lambda file: natural_order(file.name.replace(MASK_ENDING, ".tif")))
    return scenes_in([file for file in files if file not in beside])
