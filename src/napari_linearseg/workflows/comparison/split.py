"""Holding out labelled images, or a part of the only one, to score on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.data.drawings import BACKGROUND, STRUCTURE
from ...core.data.field_of_view import ROUND, FieldOfViewRule
from ...core.data.labels import field_on_grid
from ...core.data.volume import Layout
from ...core.errors import require
from ...core.metrics.curves import scored_labels
from ...io.images.reader import Scene
from ...io.sources import TRUTH_OF_LABEL, Source

HELD_OUT_SHARE = 1 / 3
SMALLEST_PART = 32


@dataclass(frozen=True)
class SourceSplit:
    """A split holds the images that methods are trained on, and those that they are scored on."""

    training: Sequence[Source]
    held_out: Sequence[Source]


def split_sources(
    sources: Sequence[Source],
    held_out: Sequence[Source] = (),
    *,
    channel: int | None = None,
    seed: int = 0,
) -> SourceSplit:
    """Choose the images to train on and to score on.

    Unless `held_out` is given, it is a seeded third of the sources that have labels. If only one
    has, it is cut in two.
    """
    require(seed >= 0, f"A seed is 0 or more, not {seed}.")
    labelled = [source for source in sources if _has_labels(source)]
    require(labelled, "No image to train on has labels.")
    if held_out:
        scored = [source for source in held_out if _has_labels(source)]
        require(scored, "No held-out image has labels to score against.")
        trained = {_place(source) for source in sources} - {None}
        for source in scored:
            require(
                _place(source) not in trained, f"{source.name} is both trained on and held out."
            )
        return SourceSplit(sources, scored)
    if len(labelled) == 1:
        kept, rest = _cut_in_two(labelled[0], channel)
        return SourceSplit(
            [kept if source is labelled[0] else source for source in sources], [rest]
        )
    order = np.random.default_rng(seed).permutation(len(labelled))
    drawn = [labelled[index] for index in sorted(order[: round(HELD_OUT_SHARE * len(order))])]
    return SourceSplit([source for source in sources if source not in drawn], drawn)


def _place(source: Source) -> tuple[Path, int | None] | None:
    scene = source.image
    return (scene.path.resolve(), scene.index) if isinstance(scene, Scene) else None


def _has_labels(source: Source) -> bool:
    return any(source.drawings.get(kind) is not None for kind in ("truth", "scribbles"))


def _cut_in_two(source: Source, channel: int | None) -> tuple[Source, Source]:
    """Cut across the longer side, so that the second part has a third of the structure."""
    example = source.read().with_field(ROUND)
    layout = Layout.of(example.image, channel)
    image = layout.settle(example.image)
    labels = scored_labels(example, layout, channel)
    field = field_on_grid(image, example.field_of_view)
    # Unlike `labels`, these are 0 only where the drawing says nothing.
    drawn = np.asarray(replace(example, image=image).labels())
    letter = max("XY", key=image.length)
    axis, length = image.grid_axes.index(letter), image.length(letter)
    structure = np.cumsum(np.moveaxis(labels == STRUCTURE, axis, 0).reshape(length, -1).sum(axis=1))
    cut = int(np.searchsorted(structure, (1 - HELD_OUT_SHARE) * structure[-1]))
    cut = max(SMALLEST_PART, min(cut, length - SMALLEST_PART))

    def part(start: int, stop: int) -> Source:
        def window(axes: str) -> tuple[slice, ...]:
            return tuple(slice(start, stop) if a == letter else slice(None) for a in axes)

        on_grid = window(image.grid_axes)
        marks = labels[on_grid]
        require(
            stop - start >= SMALLEST_PART and STRUCTURE in marks and BACKGROUND in marks,
            f"Only {source.name} has labels, and it cannot be cut into a part to train on and a "
            f"part to score on: each needs {SMALLEST_PART} pixels of width, with both structure "
            "and background. Label more of it, or a second image.",
        )
        truth = marks == STRUCTURE if drawn[on_grid].all() else TRUTH_OF_LABEL[marks]
        drawings: dict[str, Any] = (
            {"scribbles": marks} if example.truth is None else {"truth": truth}
        )
        # A part of a disc must not be judged afresh.
        drawings["field_of_view"] = FieldOfViewRule("whole") if field is None else field[on_grid]
        name = f"{source.name}, {'columns' if letter == 'X' else 'rows'} {start} to {stop - 1}"
        return Source(
            name, replace(image, data=image.data[window(image.axes)], has_data=None), drawings
        )

    return part(0, cut), part(cut, length)
