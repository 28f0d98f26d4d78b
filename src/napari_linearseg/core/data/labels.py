"""An image with its truth, scribbles and field of view."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from ..classes import Classes, stroke_values
from ..errors import LinearsegError, with_option
from ..runtime.cache import NO_CACHE, Cache
from .arrays import Array, broadcast, mapped, reshaped
from .class_maps import class_map_of, classes_by_value
from .drawings import BACKGROUND, STRUCTURE, UNLABELLED, are_strokes, mask_from, meaning_of
from .field_of_view import FieldOfViewRule
from .image import Image


@dataclass(frozen=True, eq=False)
class Example:
    """An image to learn from or to score on. The arrays have the image's `grid_shape`.

    `truth` is dense, and `structure` may say which of its values are. `scribbles` are sparse
    (0 unlabelled, 1 structure, 2 background). An image with no labels still teaches filters. The
    `field_of_view` was drawn by someone, unless a `field_rule` made it or chose to have none.
    `class_map` numbers the classes of structure from 1, where the labels give one.
    """

    image: Image
    truth: Array | None = None
    scribbles: Array | None = None
    field_of_view: Array | None = None
    field_rule: FieldOfViewRule | None = None
    structure: str | None = None
    class_map: Array | None = None

    def labels(self) -> Array | None:
        """Return the truth or the scribbles as uint8 on the grid, or None if there are neither.

        0 is unlabelled, 1 structure of any class, and 2 background. Large labels are lazy.
        """
        classes = self.classes_on_grid()
        if self.truth is not None:
            truth, name = self.image.on_grid(self.truth, "truth"), f"the truth of {self.image.name}"
            if not self.structure and classes is None and are_strokes(truth, self.image):
                problem = f"With 2 on background, {name} looks like scribbles."
                advice = "Give it as scribbles, or say which values are structure {}, such as 1,2."
                raise LinearsegError(with_option(problem, "structure", advice))
            labels = mapped(meaning_of(truth, name, self.structure).labels, truth)
            return labels if classes is None else mapped(_as_structure, labels, classes)
        if self.scribbles is None:
            return None
        scribbles = self.image.on_grid(self.scribbles, "scribbles")
        scribbles = scribbles if classes is None else mapped(_as_structure, scribbles, classes)
        return mapped(partial(_checked, self.image.name), scribbles)

    def classes_on_grid(self) -> Array | None:
        """Return `class_map` in the image's `grid_shape`, or None if there is none."""
        return None if self.class_map is None else self.image.on_grid(self.class_map, "labels")

    def with_classes(self, classes: Classes, colours: Array | None = None) -> Example:
        """Return this example with the `class_map` that its labels give to `classes`.

        `colours` is the truth with red, green and blue on a last axis, if it has any.
        """
        if not classes or (self.truth is None and self.scribbles is None):
            return self
        if self.truth is None:
            assert self.scribbles is not None
            return replace(self, class_map=classes_by_value(self.scribbles, stroke_values(classes)))
        return replace(self, class_map=class_map_of(self.truth, colours, classes, self.image.name))

    def with_field(self, rule: FieldOfViewRule, cache: Cache = NO_CACHE) -> Example:
        """Add the field of view that `rule` finds, unless the example has a field or a rule."""
        if self.field_of_view is not None or self.field_rule is not None:
            return self
        found = cache.get(("field", self.image), partial(rule.find, self.image), rule)
        return replace(self, field_of_view=found, field_rule=rule)


def field_on_grid(image: Image, *fields: Array | None) -> Array | None:
    """Return where all `fields` of view and the file's `has_data` agree, or None for everywhere.

    The result is boolean, in the image's `grid_shape`. A field of one plane serves every plane.
    """
    parts = (part for part in (*fields, image.has_data) if part is not None)
    fitted = [on_every_plane(image, mask_from(part), "mask") for part in parts]
    return reduce(partial(mapped, np.logical_and), fitted) if fitted else None


def on_every_plane(image: Image, array: Array, what: str) -> Array:
    """Return `array` in `grid_shape` as `Image.on_grid` does, but repeat a single plane."""
    plane = tuple(image.length(a) if a in "YX" else 1 for a in image.grid_axes)
    if [n for n in array.shape if n > 1] == [n for n in plane if n > 1]:
        return broadcast(reshaped(array, plane), image.grid_shape)
    return image.on_grid(array, what)


def _as_structure(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return np.where(classes > 0, labels.dtype.type(STRUCTURE), labels)


def _checked(name: str, scribbles: np.ndarray) -> np.ndarray:
    if scribbles.dtype.kind == "f" or scribbles.min() < 0 or scribbles.max() > BACKGROUND:
        stray = scribbles[~np.isin(scribbles, (UNLABELLED, STRUCTURE, BACKGROUND))]
        if stray.size:
            problem = (
                f"The scribbles of {name} hold the value {stray[0]}. Scribbles are 0 (unlabelled), "
                "1 (structure) and 2 (background); a full drawing is truth."
            )
            raise LinearsegError(with_option(problem, "classes", "Name classes {}."))
    return scribbles.astype(np.uint8)


def binarise(probability: np.ndarray, threshold: float) -> np.ndarray:
    """Return booleans that are True where `probability` is at least `threshold`.

    Probability 0 marks the outside, which no threshold includes.
    """
    return probability >= max(np.float32(threshold), np.finfo(np.float32).tiny)


def skeleton_of(mask: np.ndarray) -> np.ndarray:
    """Thin a (Z, Y, X) mask with scikit-image. A single plane is thinned in two dimensions."""
    from skimage.morphology import skeletonize

    return skeletonize(mask[0])[None] if len(mask) == 1 else skeletonize(mask)
