"""One result of a review as layers, and its corrections back in its files."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels, Layer

from ...core.classes import Classes, stroke_values
from ...core.data.arrays import Array, mapped
from ...core.data.class_maps import as_strokes, classes_by_value
from ...core.data.drawings import meaning_of
from ...core.data.image import Image
from ...core.errors import require
from ...core.progress import OnProgress
from ...core.runtime.cache import checksum
from ...io.names import EDITS_NOTE
from ...io.pairing import stem_in
from ...io.results.journal import Journal
from ...io.results.record import ResultRecord
from ...io.results.tiff_writing import write_mask
from ..actions.brushes import set_classes
from ..actions.channels import ChannelView
from ..actions.showing import Showing
from ..layers.conversion import (
    FILE,
    FROM_RESULT,
    SOURCE,
    drawing_from,
    drawing_options,
    size_options,
)
from ..layers.geometry import lay_over
from ..layers.scenes import LayerData, layer_data
from ..layers.view import look_at_all
from ..state.entries import Entry, Kind, Role
from ..state.session import Session
from ..state.training_list import SCRIBBLE_BRUSH_PIXELS

if TYPE_CHECKING:
    from ...io.results.listing import Listed
    from ...workflows.review import Review


@dataclass(frozen=True, eq=False)
class Opened:
    """A result as read from its files. `values` are the mask as it is painted.

    Only a mask that a batch made (`is_made_here`) is ever written. `channel` is the one that the
    run segmented.
    """

    name: str
    file: Path
    drawn: Image
    values: np.ndarray
    classes: Classes
    field: Array | None
    record: ResultRecord | None
    image: LayerData | None
    is_made_here: bool
    channel: int | None = None


def read_result(review: Review, one: Listed, report: OnProgress) -> Opened:
    """Read the mask of the listed result `one`, and its image if that can be found."""
    source = review.mask_of(one)
    mask, file, name = source.read(), source.file, stem_in(one.name).replace("/", " ")
    context, drawn = mask.context, mask.drawn
    assert file is not None
    meaning = meaning_of(drawn.data, drawn.name, context.structure, has_probabilities=True)
    values = as_strokes(mapped(meaning.mask, drawn.data), context.class_map, context.classes)
    image = None
    if context.image is not None and source.extras.image is not None:
        scene: Any = source.extras.image.image
        image = layer_data(scene, report, replace(context.image, name=name))
        image[1]["metadata"][SOURCE] = source.extras.image
    record, painted = Journal(file.parent).record_of(file), drawing_from(values, False)
    known = context.classes, context.field, record, image, bool(one.batch)
    return Opened(name, file, drawn, painted, *known, channel=review.channel)


class Shown:
    """The layers of one result. Its mask is ground truth, held out unless the user adds it."""

    def __init__(self, session: Session, opened: Opened) -> None:
        self._session, self._opened = session, opened
        viewer = session.viewer
        self._image: Layer | None = None
        self._layers: list[Layer] = []
        self._saved = checksum(opened.values), None
        self._is_kept = False
        if opened.image is not None:
            self._image = viewer.add_image(opened.image[0], **opened.image[1])
        self.mask = self._add("truth", opened.values)
        self.mask.metadata.update({FILE: str(opened.file.absolute()), FROM_RESULT: 1})
        self.mask.brush_size, self.mask.opacity = SCRIBBLE_BRUSH_PIXELS, 0.6
        if (entry := self.entry) is not None:
            session.data.choose(entry, "labels", self.mask)
            session.data.describe(entry, kind=Kind.TRUTH, role=Role.HELD_OUT)
            if opened.field is not None:
                field = self._add("field_of_view", drawing_from(opened.field, False))
                session.data.choose(entry, "field_of_view", field)
            Showing.of(session).bring_forward(entry)
            ChannelView.of(session).show(entry.image, opened.channel)
        if opened.classes:
            set_classes(session, opened.classes)
        look_at_all(viewer, self._image or self.mask)

    @property
    def entry(self) -> Entry | None:
        """The entry of the result's image, if that is open."""
        return self._session.data.entry_of(self._image)

    def keep_for_training(self) -> None:
        """Train on this mask. Its layers then stay when the next result is shown."""
        require(entry := self.entry, "Training needs its image, which is not here.")
        assert entry is not None
        self._session.data.describe(entry, kind=Kind.TRUTH, role=Role.TRAIN)

    def save(self, before: Callable[[], None]) -> bool:
        """Save any corrections, calling `before` first, and return whether there were any."""
        opened, values = self._opened, np.asarray(self.mask.data)
        now = checksum(values), self.mask.metadata.get(EDITS_NOTE)
        if now == self._saved:
            return False
        # Whatever goes wrong, what was painted stays in the viewer.
        is_painted, was_kept = now[0] != self._saved[0], self._is_kept
        self._saved = now
        self._is_kept |= is_painted
        require(
            opened.is_made_here or not is_painted,
            f"{opened.file.name} is your own file, so it is not replaced. Save the layer yourself.",
        )
        before()
        if is_painted:
            # With the model's checksums, it counts as edited and no rerun replaces it.
            record = opened.record or replace(
                ResultRecord.of(values, opened.drawn, opened.field), checksum=-1
            )
            numbers = (
                classes_by_value(values, stroke_values(opened.classes)) if opened.classes else None
            )
            write_mask(opened.file, values, opened.drawn, opened.field, record, numbers)
            self._is_kept = was_kept
        return True

    def close(self) -> None:
        """Remove the layers, unless they are trained on or hold work that is not saved."""
        session, entry = self._session, self.entry
        if self._is_kept or (entry is not None and entry.role is Role.TRAIN):
            return
        if entry is not None and entry.labels not in (None, self.mask):
            return  # someone has given it labels of their own
        session.results.remove_layers(self._image)
        made = session.result_layers.of(self._image).values()
        for layer in (*made, *self._layers, self._image):
            if layer in list(session.viewer.layers):
                session.viewer.layers.remove(layer)

    def _add(self, purpose: str, values: np.ndarray) -> Labels:
        word = "result" if purpose == "truth" else "field of view"
        options = drawing_options(f"{self._opened.name} {word}", purpose)
        layer = Labels(values, **options, **size_options(self._opened.drawn, values.ndim))
        if self._image is not None:
            lay_over(layer, self._image)
        self._session.data.add_aside(layer)
        self._layers.append(layer)
        return layer
