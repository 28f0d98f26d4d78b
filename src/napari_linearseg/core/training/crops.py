"""Reading what training needs from any number of images, in bounded memory."""

import heapq
import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..data.arrays import is_large
from ..data.drawings import BACKGROUND, STRUCTURE
from ..data.field_of_view import ROUND, FieldOfViewRule, find_field_of_view, is_round
from ..data.labels import Example, field_on_grid
from ..data.tiling import ends_of, tiles
from ..data.volume import Layout, volumes
from ..errors import require
from ..model.model import Model
from ..model.unlike import TrainingSummary, summarise
from ..preprocessing.model_input import Crop, model_inputs
from ..preprocessing.normalisation import AS_STARTER, ROBUST, Normalisation, skewness
from ..presets import ReadingSettings
from ..progress import OnProgress, Progress, silent
from ..runtime.cache import NO_CACHE, Cache

NO_LABELS = "There are no labels inside the field of view. Paint a stroke."

_SMALLEST, _LARGEST = 256**2, 1200**2
_SKEW_IMAGES, _SUMMARISED_IMAGES = 5, 64


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """A training set holds the `crops` that were read, and how a model must read other images.

    `places` say which window of which image each crop is, however the images were read.
    `names` are those of the images that have labels. With `has_unread_colours`, all the images are
    in colour, and one colour alone was read.
    """

    crops: list[Crop]
    places: list[Hashable]
    layout: Layout
    normalisation: Normalisation
    field_of_view: FieldOfViewRule
    summary: TrainingSummary | None
    names: tuple[str, ...]
    has_unread_colours: bool = False

    @property
    def labelled(self) -> list[Crop]:
        return [crop for crop in self.crops if crop.labels.any()]

    @property
    def label_kinds(self) -> tuple[str, ...]:
        """These are the kinds of label that there are, as an `Origin` names them."""
        return tuple(sorted({"truth" if crop.is_dense else "strokes" for crop in self.labelled}))

    @property
    def truth_pixels(self) -> int:
        """So many pixels have dense truth."""
        return sum(int(np.count_nonzero(crop.labels)) for crop in self.crops if crop.is_dense)

    @cached_property
    def z_step(self) -> float | None:
        """The z step is the distance between planes in pixels, or None in 2D.

        Where no file states it, it is the distance along X at which pixels differ as much as
        neighbouring planes do.
        """
        if self.layout.ndim == 2:
            return None
        if self.layout.spacing and len(self.layout.spacing) == 3:
            return self.layout.spacing[0] / self.layout.spacing[-1]
        shifts = np.array([1, 2, 3, 4, 6, 8, 12, 16])
        along_z, along_x = 0.0, np.zeros(len(shifts))
        for rows in (crop.pixels[:, :, ::8] for crop in self.crops):
            if rows.shape[1] > 1 and rows.shape[3] > shifts[-1]:
                along_z += np.abs(np.diff(rows, axis=1)).mean()
                along_x += [np.abs(rows[..., k:] - rows[..., :-k]).mean() for k in shifts]
        return float(np.interp(along_z, np.maximum.accumulate(along_x), shifts)) if along_z else 1.0

    def require_labels(self) -> None:
        """Raise a `LinearsegError` unless both structure and background are labelled."""
        has_structure, has_background = classes_in(self.crops)
        require(has_structure or has_background, NO_LABELS)
        require(has_structure, "No structure is labelled. Paint some with label 1.")
        require(has_background, "No background is labelled. Paint some with label 2.")


class _Reservoir:
    """A reservoir keeps the crops of lowest rank that fit in a number of pixels."""

    def __init__(self, pixels: int) -> None:
        self.room = pixels
        self.heap: list[tuple[float, int, Crop, Hashable]] = []

    def takes(self, rank: float) -> bool:
        return self.room > 0 or rank < -self.heap[0][0]

    def add(self, rank: float, order: int, place: Hashable, crop: Crop) -> None:
        heapq.heappush(self.heap, (-rank, order, crop, place))
        self.room -= crop.valid.size
        while self.room + self.heap[0][2].valid.size <= 0:
            self.room += heapq.heappop(self.heap)[2].valid.size


def gather(
    examples: Sequence[Example],
    settings: ReadingSettings,
    channel: int | None,
    rng: np.random.Generator,
    progress: OnProgress = silent,
    cache: Cache = NO_CACHE,
    like: Model | None = None,
    as_starter: bool = False,
) -> TrainingSet:
    """Visit each example, and keep a random choice of its windows.

    Windows are as large as lets every image have one, and each image's first goes before any
    image's second. Only those that are kept are read, at the first image's pixel size, or
    just `like` an earlier model reads them. With `as_starter`, their grey comes first, and is read
    as the starter reads it.
    """
    require(len(examples), "There are no images to learn from.")
    progress(Progress("Reading images", 0, len(examples)))
    if as_starter:
        layout = replace(Layout.of(examples[0].image, channel), adds_grey=True)
        normalisation = AS_STARTER
    elif like is None:
        layout = Layout.of(examples[0].image, channel)
        normalisation = _normalisation(examples, layout, settings, channel, cache)
        normalisation = replace(normalisation, spot_ratio=settings.spot_ratio)
    else:
        layout, normalisation = like.layout, like.normalisation
    labelled = _Reservoir(settings.labelled_pixels)
    unlabelled = _Reservoir(settings.unlabelled_pixels)
    order = itertools.count()
    summaries, names = [], []
    rule = ROUND
    has_unread_colours = "S" in layout.axes and len(layout.channels) == 1
    for done, example in enumerate(examples):
        progress(Progress("Reading images", done, len(examples)))
        if rule == ROUND and (example.field_of_view is not None or example.field_rule is not None):
            rule = cache.get(("rule", example.image), partial(_field_rule, example))
        example = example.with_field(ROUND, cache)
        if done % math.ceil(len(examples) / _SUMMARISED_IMAGES) == 0:
            compute = partial(summarise, example, layout, channel)
            summaries.append(cache.get(("summary", example.image), compute, layout))
        has_unread_colours &= example.image.channel_count == 3
        labels = replace(example, image=layout.settle(example.image)).labels()
        is_dense, class_map = example.truth is not None, example.classes_on_grid()
        # Strokes are few and precious, so their windows do not shrink to make room.
        is_scribbled = labels is not None and not is_dense
        area = _LARGEST if is_scribbled else settings.labelled_pixels // len(examples)
        candidates = []
        for number, source in enumerate(
            model_inputs(example, layout, normalisation, channel, cache)
        ):
            for window in tiles(source.shape, min(max(area, _SMALLEST), _LARGEST)):
                marks = np.zeros(1) if labels is None else source.labels(labels, window)
                reservoir = labelled if marks.any() else unlabelled
                # One orders the windows of this image, and the other breaks ties between images.
                priority, tiebreak = rng.random(2)
                # Where structure is rare, the windows that have some must not be crowded out.
                priority *= 1 if reservoir is labelled and STRUCTURE in marks else 2
                candidates.append((priority, tiebreak, number, source, window, reservoir))
        ranks = {labelled: 0, unlabelled: 0}
        candidates.sort(key=lambda one: one[0])
        for _, tiebreak, number, source, window, reservoir in candidates:
            if not reservoir.takes(rank := ranks[reservoir] + tiebreak):
                continue
            progress(Progress("Reading images", done, len(examples)))
            pixels, valid = source.read(window, cache)
            if valid.any() and not source.is_constant:
                marks = valid * (np.uint8(0) if labels is None else source.labels(labels, window))
                key = source.key, ends_of(window)
                classes = None if class_map is None else valid * source.labels(class_map, window)
                place = done, number, ends_of(window)
                reservoir.add(
                    rank, next(order), place, Crop(pixels, valid, marks, is_dense, key, classes)
                )
                ranks[reservoir] += 1
        if ranks[labelled]:
            names.append(example.image.name)
    kept = sorted(labelled.heap + unlabelled.heap, key=lambda entry: entry[1])
    require(kept, "There is nothing to learn from: the images are constant, or the mask is empty.")
    crops = [crop for _, _, crop, _ in kept]
    places = [place for _, _, _, place in kept]
    summary = TrainingSummary.among(summaries)
    return TrainingSet(
        crops, places, layout, normalisation, rule, summary, tuple(names), has_unread_colours
    )


def classes_in(crops: Sequence[Crop]) -> list[bool]:
    """Tell whether the crops have any label of structure, and whether any of background."""
    return [any(value in crop.labels for crop in crops) for value in (STRUCTURE, BACKGROUND)]


def mean_width(crops: Sequence[Crop]) -> float:
    """Estimate the mean width of the labelled structure, in pixels and at least 1.

    It is twice the area over the outline, whose length is π / 4 of its steps along Y and X.
    """
    masks = [crop.labels == STRUCTURE for crop in crops]
    steps = sum(np.count_nonzero(np.diff(mask, axis=axis)) for mask in masks for axis in (1, 2))
    return max(1.0, float(2 * sum(map(np.count_nonzero, masks)) / (np.pi / 4 * steps + 1)))


def _field_rule(example: Example) -> FieldOfViewRule:
    """Choose how later images get a field of view: one that ends at a dark surround is found."""
    if example.field_rule is not None:
        return example.field_rule
    image = example.image
    if math.prod(image.grid_shape) == image.length("YX") and not is_large(image.data.shape):
        drawn = np.asarray(field_on_grid(image, example.field_of_view))
        found = find_field_of_view(image)
        if np.mean(drawn.reshape(found.shape) != found) < 0.25 * np.mean(~found):
            return FieldOfViewRule("found")
    return ROUND if is_round(image, ROUND.edge) else FieldOfViewRule("drawn")


def _normalisation(
    examples: Sequence[Example],
    layout: Layout,
    settings: ReadingSettings,
    channel: int | None,
    cache: Cache,
) -> Normalisation:
    """Choose whether planes are read through a logarithm, by the skewness of a few examples."""
    rule = ROBUST if settings.is_robust else Normalisation()

    def measure(example: Example) -> float:
        field = example.with_field(ROUND, cache).field_of_view
        parts = volumes(example.image, layout, field, channel)
        return skewness(parts[len(parts) // 2], rule)

    if settings.skewness is None or layout.ndim == 3:
        return rule
    some = (examples[i] for i in range(0, len(examples), math.ceil(len(examples) / _SKEW_IMAGES)))
    median = np.median([cache.get(("skew", e.image), partial(measure, e), layout) for e in some])
    return replace(rule, plane_knee=settings.knee if median > settings.skewness else None)
