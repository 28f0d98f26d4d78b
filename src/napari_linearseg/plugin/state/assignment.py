"""Works out which open layers are images, and which labels and masks belong to them."""

import re
from collections.abc import Collection, Sequence

import numpy as np
from napari.layers import Labels, Layer

from ...core.data.drawings import BACKGROUND
from ...io.pairing import names_another, owners_by_name
from ..layers.conversion import AXES, CORRECTED, PURPOSE, glance, is_rgb, pixels_of
from .entries import Entry

MASK_WORDS = re.compile(r"mask|fov|field.of.view", re.IGNORECASE)


def purpose_of(layer: Layer) -> str:
    """Whether the layer is an "image", "labels" or a "field_of_view", by its look alone."""
    if stated := layer.metadata.get(PURPOSE):
        return str(stated) if stated in ("image", "field_of_view") else "labels"
    sample = glance(layer)
    if not isinstance(layer, Labels) and (sample is None or not _is_drawn(sample, is_rgb(layer))):
        return "image"
    # People call truth a mask too, but lines never fill as much as a field of view does.
    is_wide = sample is not None and np.count_nonzero(sample) > 0.4 * sample.size
    return "field_of_view" if is_wide and MASK_WORDS.search(layer.name) else "labels"


def pair(
    purposes: dict[Layer, str], previous: Sequence[Entry], set_aside: Collection[Layer]
) -> list[Entry]:
    """An entry for each image among `purposes`, which is in the viewer's order.

    Entries of `previous` are updated and reused. Layers in `set_aside` pair only by
    an image's whole name.
    """
    known = {entry.image: entry for entry in previous}
    chosen = {getattr(e, slot) for e in previous if e.image in purposes for slot in e.chosen}
    images = [layer for layer, purpose in purposes.items() if purpose == "image"]
    # A black and white picture is labels only if there is something for it to label.
    images = [
        layer
        for layer in purposes
        if layer not in chosen
        and not isinstance(layer, Labels)
        and (layer in images or not any(fits(layer, image) for image in images))
    ]
    entries = [known.get(layer) or Entry(layer) for layer in images]
    order = list(purposes)
    for slot in ("labels", "field_of_view"):
        drawings = [
            layer
            for layer, purpose in purposes.items()
            if purpose == slot
            and layer not in images
            and layer not in chosen
            and layer.metadata.get(PURPOSE) != CORRECTED
        ]
        for entry in entries:
            if slot in entry.chosen and getattr(entry, slot) not in (None, *purposes):
                entry.chosen.discard(slot)
        found = _match(slot, drawings, entries, order, set_aside)
        for entry in entries:
            if slot not in entry.chosen and getattr(entry, slot) is not found.get(entry):
                setattr(entry, slot, found.get(entry))
                entry.kind = None if slot == "labels" else entry.kind
    return entries


def fits(drawing: Layer, image: Layer) -> bool:
    """Whether both layers have the same shape, but for channels and axes of length 1."""
    return _grid(drawing) == _grid(image)


def _match(
    slot: str,
    drawings: list[Layer],
    entries: list[Entry],
    order: list[Layer],
    set_aside: Collection[Layer],
) -> dict[Entry, Layer]:
    """By name first, then as before, then wherever only one image is left to choose."""
    found: dict[Entry, Layer] = {}
    before = {getattr(entry, slot): entry for entry in entries}
    unnamed = []
    names = {entry: _name(entry.image) for entry in entries}
    owners = owners_by_name(names, {drawing: _name(drawing) for drawing in drawings})
    for drawing in sorted(drawings, key=lambda drawing: drawing not in before):
        named = [
            e
            for e in owners[drawing]
            if drawing not in set_aside or drawing.name.startswith(names[e])
        ]
        if len(named) == 1:
            found.setdefault(named[0], drawing)
        elif drawing in before or drawing not in set_aside:
            unnamed.append(drawing)
    for drawing in unnamed:
        free = [entry for entry in entries if entry not in found and slot not in entry.chosen]
        # A lone image takes labels of the wrong shape too, so that the user is told about it.
        free = [entry for entry in free if len(entries) == 1 or fits(drawing, entry.image)]
        free = [
            e
            for e in free
            if e is before.get(drawing) or not names_another(_name(drawing), names[e])
        ]
        below = [entry for entry in free if order.index(entry.image) < order.index(drawing)]
        for candidates in ([entry for entry in free if entry is before.get(drawing)], below, free):
            if len(candidates) == 1:
                found[candidates[0]] = drawing
                break
    return found


def _name(layer: Layer) -> str:
    """The layer's name, without the number that napari adds to a repeated one."""
    return re.sub(r" \[\d+\]$", "", layer.name)


def _grid(layer: Layer) -> list[int]:
    shape = pixels_of(layer).shape[: layer.ndim]
    axes = layer.metadata.get(AXES, "").ljust(len(shape))
    return [n for n, axis in zip(shape, axes, strict=False) if n > 1 and axis != "C"]


def _is_drawn(sample: np.ndarray, rgb: bool) -> bool:
    """Whether a picture is black and white, give or take soft edges, or holds scribbles."""
    if rgb:
        sample = sample[..., :3].max(axis=-1)
    values, counts = np.unique(sample, return_counts=True)
    if len(values) == 2 and counts.min() < sample.size / 3:
        return True
    marked = sample[sample != 0]
    if not 0 < marked.size < sample.size or not marked.min() > 0:
        return False
    if sample.dtype.kind in "iu" and marked.max() <= BACKGROUND:
        return True
    is_full = marked >= 0.9 * float(marked.max())
    return bool(is_full.mean() > 0.6)
