"""What the user gives beside each mask: its image, roots, regions and the centre of its rings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from ...core.data.arrays import Array
from ...core.data.image import Image, as_image
from ...core.errors import LinearsegError, require
from ...core.measuring.masks import Context
from ...core.progress import counted
from ...io.finding import matched
from ...io.images.reader import Scene, read_image
from ...io.marks import (
    POINTS_SUFFIXES,
    Marks,
    Points,
    Shapes,
    centre_from,
    read_points,
    regions_from,
    roots_from,
)
from ...io.sources import Source
from .settings import MeasureSettings


@dataclass(frozen=True, eq=False)
class Extras:
    """Axes that the `image` does not name are named after `like`."""

    image: Source | None = None
    like: str = ""
    roots: Marks | None = None
    nuclei: int | Scene | Image | Array | None = None
    regions: Marks | None = None
    rings: tuple[float, ...] = ()
    centre: Marks | None = None

    @property
    def needs_pixels(self) -> bool:
        marks = self.roots, self.nuclei, self.regions
        return bool(self.rings) or any(one is not None for one in marks)

    def added_to(self, context: Context, mask: Image) -> Context:
        image, nuclei = self.image.read().image if self.image else None, self.nuclei
        with suppress(LinearsegError):
            image = image and image.settled(self.like)
        if isinstance(nuclei, Scene):
            nuclei = read_image(nuclei.path, scene=nuclei.index)
        return replace(
            context,
            image=image,
            roots=None if self.roots is None else roots_from(self.roots, mask),
            nuclei=nuclei if isinstance(nuclei, int | None) else as_image(cast(Array, nuclei)),
            regions=None if self.regions is None else regions_from(self.regions, mask),
            rings=self.rings,
            centre=None if self.centre is None else centre_from(self.centre, mask),
        )


def extras_for(
    sources: Sequence[Source], known: Sequence[Extras], settings: MeasureSettings
) -> list[Extras]:
    """Files pair with the `sources` by name. One that is missing is an error, before any work."""
    kinds = {
        kind: paired(sources, getattr(settings, kind), kind)
        for kind in ("roots", "nuclei", "regions", "centre")
    }
    return [
        replace(one, rings=settings.rings, **{kind: own[index] for kind, own in kinds.items()})
        for index, one in enumerate(known)
    ]


def paired(sources: Sequence[Source], given: Any, kind: str) -> list[Any]:
    if isinstance(given, int | Points | Shapes | None):
        return [given] * len(sources)
    if isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in POINTS_SUFFIXES:
        names = [source.name for source in sources]
        found: list[Any] = read_points(Path(given), names, is_shared=kind == "centre")
        # A table of cells has no row for an image that has none.
        found = [one or Points(()) for one in found] if kind == "roots" and any(found) else found
    else:
        found = matched(sources, given, kind)
    if lacking := [source.name for source, one in zip(sources, found, strict=True) if one is None]:
        others = f" and {counted(len(lacking) - 1, 'other')}" * (len(lacking) > 1)
        require(False, f"--{kind} (or `{kind}`) has nothing for {lacking[0]}{others}.")
    return found
