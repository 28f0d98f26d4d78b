"""What the user gives beside each mask: its image, strokes, roots, regions and rings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, cast

import numpy as np

from ...core.data.arrays import Array, mapped
from ...core.data.drawings import BACKGROUND, STRUCTURE, UNLABELLED
from ...core.data.image import Image, as_image
from ...core.data.volume import whole_volumes
from ...core.errors import LinearsegError, with_option
from ...core.guesses import say_guess
from ...core.measuring.figures.contrast import Stain
from ...core.measuring.masks import Context, volume_beside
from ...core.measuring.settings import BodySearch
from ...core.model.bodies import mark_bodies
from ...io import marks
from ...io.finding import AUTO, matched
from ...io.images.instruments.orientation import oriented_like
from ...io.images.reader import Scene
from ...io.labels import open_drawing, open_labels
from ...io.plates.scenes import read_scene
from ...io.sheets import SHEET_SUFFIXES, listed
from ...io.sources import Source, on_top
from .settings import MeasureSettings


@dataclass(frozen=True, eq=False)
class Extras:
    """What the user gives beside one mask, not yet read. The fields are those of `Context`.

    Axes that the `image` does not name are taken from `default_axes`. `file` is that of the
    source that the extras were paired with. `scribbles` were given when the mask was made.
    `search` says how cell bodies are looked for. An image that `is_recalled` from the mask's run
    was not asked for, so the mask does without it if need be.
    """

    image: Source | None = None
    default_axes: str = ""
    roots: marks.Marks | None = None
    nuclei: int | Scene | Image | Array | None = None
    regions: marks.Marks | None = None
    rings: tuple[float, ...] = ()
    centre: marks.Marks | None = None
    file: Path | None = None
    scribbles: Scene | Image | Array | None = None
    finds_roots: bool = False
    search: BodySearch = field(default_factory=BodySearch)
    is_recalled: bool = False

    @property
    def needs_pixels(self) -> bool:
        """Whether anything is asked for that only a mask can give, and not a tracing."""
        given = self.roots, self.nuclei, self.regions
        return self.finds_roots or bool(self.rings) or any(one is not None for one in given)

    @property
    def _files(self) -> tuple[Path, ...]:
        """The files whose headers may say which way round the mask lies."""
        return tuple(file for file in (self.file, self.image and _file_of(self.image)) if file)

    def strokes_on(self, mask: Image, kept: Path | None) -> Array | None:
        """Read the strokes that `mask` was made to obey, as for `Context`, or return None.

        Those in the file `kept`, if it exists, lie on top of the `scribbles`.
        """
        given = self.scribbles
        if isinstance(given, Scene):
            drawn = open_drawing(given.path, given.index, on_black=True)[0]
            given = oriented_like(drawn, given.path, self._files)
        layers = [] if given is None else [given.data if isinstance(given, Image) else given]
        if kept is not None and kept.is_file():
            layers.append(open_labels(kept))
        try:
            layers = [mask.on_grid(layer, "strokes") for layer in layers]
        except LinearsegError:
            say_guess(f"{mask.name} no longer has its strokes' size, so clean-up ignores them.")
            return None
        return mapped(_as_strokes, *layers) if layers else None

    def added_to(self, context: Context, mask: Image) -> Context:
        """Read the extras, and return `context` with them on the grid of `mask`."""
        image, nuclei = self._image_for(mask), self.nuclei
        canvas = marks.Canvas(mask, image, self._files)
        if isinstance(nuclei, Scene):
            nuclei = oriented_like(read_scene(nuclei), nuclei.path, canvas.files)
        has_network = self.search.model is not None or self.finds_roots
        return replace(
            context,
            image=image,
            roots=None if self.roots is None else marks.roots_from(self.roots, canvas),
            nuclei=nuclei if isinstance(nuclei, int | None) else as_image(cast(Array, nuclei)),
            finds_roots=self.finds_roots,
            mark_bodies=partial(mark_bodies, self.search) if has_network else None,
            stain=Stain(self.search.channel, self.search.polarity),
            regions=None if self.regions is None else marks.regions_from(self.regions, canvas),
            rings=self.rings,
            centre=None if self.centre is None else marks.centre_from(self.centre, canvas),
        )

    def _image_for(self, mask: Image) -> Image | None:
        if self.image is None:
            return None
        try:
            image = self.image.read().image
            with suppress(LinearsegError):
                image = image.settled(self.default_axes)
            if self.is_recalled:
                volume_beside(whole_volumes(mask)[0], image)
        except LinearsegError as error:
            if not self.is_recalled:
                raise
            say_guess(f"{mask.name} is measured without its image. {error}")
            return None
        return image


def _as_strokes(*layers: np.ndarray) -> np.ndarray:
    """Lay each of the scribbles on the one before. A stroke of any class is structure."""
    values = reduce(on_top, layers)
    return np.where(np.isin(values, (UNLABELLED, BACKGROUND)), values, STRUCTURE).astype(np.uint8)


def extras_for(
    sources: Sequence[Source], known: Sequence[Extras], settings: MeasureSettings
) -> list[Extras]:
    """Return each of `known` with the roots, nuclei, regions and centre that `settings` name.

    Files pair with the `sources` by name. One that is missing is an error, before any work.
    """
    finds_roots = isinstance(settings.roots, Path) and str(settings.roots) == AUTO
    search = settings.body_search
    settings = replace(settings, roots=None) if finds_roots else settings
    known = [replace(extras, finds_roots=finds_roots, search=search) for extras in known]
    for kind in ("roots", "nuclei", "regions", "centre"):
        found = paired(sources, getattr(settings, kind), kind)
        known = [replace(old, **{kind: new}) for old, new in zip(known, found, strict=True)]
    return [
        replace(extras, rings=settings.rings, file=_file_of(source))
        for extras, source in zip(known, sources, strict=True)
    ]


def _file_of(source: Source) -> Path | None:
    return source.image.path if isinstance(source.image, Scene) else None


def paired(sources: Sequence[Source], given: Any, kind: str) -> list[Any]:
    """Return, for each source, its share of what was `given` for the option named `kind`.

    A number, points, shapes or None serve all sources. Files pair by name, and a source that gets
    nothing is an error.
    """
    if isinstance(given, int | marks.Points | marks.Shapes | None):
        return [given] * len(sources)
    if isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in SHEET_SUFFIXES:
        names = [source.name for source in sources]
        found: list[Any] = marks.read_points(Path(given), names, is_shared=kind == "centre")
        # A table of cells has no row for an image that has none.
        if kind == "roots" and any(found):
            found = [points or marks.Points(()) for points in found]
    else:
        found = matched(sources, given, kind)
    if lacking := [source.name for source, one in zip(sources, found, strict=True) if one is None]:
        cause = f"What was given as {kind} has nothing for {listed(lacking, 1)}."
        raise LinearsegError(with_option(cause, kind))
    return found
