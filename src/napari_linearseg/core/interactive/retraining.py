"""Live update: the fit of the head with a cache, and the view scored first."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ..classes import Classes
from ..data.arrays import Array, blocks, mapped
from ..data.field_of_view import ROUND
from ..data.image import Image
from ..data.labels import Example, binarise
from ..data.tiling import Window, shape_of, tiles
from ..data.volume import WHOLE, Volume, valid_pixels, whole_volumes
from ..filters.bank import Bank
from ..model.model import Model
from ..model.prediction import Prediction, Probabilities, predict
from ..model.segmenting import Tile, result_windows, segment_window
from ..model.starter import starter_model
from ..preprocessing.model_input import ModelInput
from ..presets import Preset
from ..progress import OnProgress, Progress, silent
from ..runtime.cache import Cache
from ..training.head import train_head
from .changes import AreaChange, labels_stamp

CACHE_BYTES = 768 * 2**20
TILE_PIXELS = 1600**2
# A larger image is scored only where it is in view, and there no further than this.
LIVE_PIXELS = 8_000_000
# Of the other images, so many are tried after a stroke, each in a tile of at most so many pixels.
OTHER_IMAGES, OTHER_PIXELS = 4, 1200**2

# The part of an image that is on screen, by the letter of each axis.
View = Mapping[str, slice]


class LiveTrainer:
    """A live trainer is `train_head` with a cache, and segments from the same cache.

    Images are known by a key, whose pixels and field of view must not change. It is for one thread
    at a time. Work that is cancelled keeps what it had cached.
    """

    def __init__(
        self,
        bank: Bank | None,
        preset: Preset,
        channel: int | None,
        seed: int = 0,
        classes: Classes = (),
    ) -> None:
        self.cache = Cache(CACHE_BYTES)
        self.channel = channel
        self._bank = bank
        self._preset = preset
        self._seed = seed
        self._classes = classes
        self._images: dict[Hashable, Image] = {}
        self._areas: dict[Hashable, tuple[object, int]] = {}
        self._last: tuple[object, Model] | None = None

    def fit(
        self,
        examples: Mapping[Hashable, Example],
        progress: OnProgress = silent,
        starter: Model | None = None,
    ) -> Model:
        """Return the model for these labels: the very same object while they do not change.

        Until there is a bank and a label, it is `starter`, or else the packaged one.
        """
        starter = starter or starter_model()
        known = {key: self._known(key, example) for key, example in examples.items()}
        as_trained = (example.with_field(ROUND, self.cache) for example in known.values())
        if self._bank is None or not any(map(_is_labelled, as_trained)):
            return starter
        labels = [(key, labels_stamp(example)) for key, example in known.items()]
        stamp = starter.stages, starter.survey, labels
        if self._last is not None and self._last[0] == stamp:
            return self._last[1]
        model = train_head(
            list(known.values()),
            self._preset,
            self._bank,
            starter=starter,
            classes=self._classes,
            channel=self.channel,
            seed=self._seed,
            progress=progress,
            cache=self.cache,
        )
        self._last = stamp, model
        return model

    def tiles(
        self,
        model: Model,
        key: Hashable,
        example: Example,
        view: View,
        progress: OnProgress = silent,
    ) -> Iterator[tuple[Volume, Tile]]:
        """Yield what `model` makes of an image: first in `view`, from the middle out."""
        inputs = self._inputs(model, key, example)
        windows, covers = result_windows(model.stages, inputs[0], TILE_PIXELS), is_covered(example)
        places = [(s, w, _in_view(s.volume, w, view)) for s in inputs for w in windows]
        places.sort(key=lambda place: (place[2] is None, _distance(place[1], view)))
        room = LIVE_PIXELS
        for source, window, seen in places:
            part = window if covers else seen
            if part is None or room <= 0:
                return
            room -= math.prod(shape_of(part))
            progress(Progress("Segmenting", 0, 1))
            tile = segment_window(
                model.stages, source, part, progress, cache=self.cache, within=window
            )
            yield source.volume, tile

    def probabilities(
        self,
        model: Model,
        key: Hashable,
        example: Example,
        structure: np.ndarray,
        valid: np.ndarray,
    ) -> Probabilities:
        """Return what `predict` takes, from the whole `structure` and `valid` that `tiles` gave."""
        inputs = self._inputs(model, key, example)
        classes: tuple[Array, ...] = ()
        if model.classing is not None and model.classing.colours is not None:
            classes = model.class_chances(example, structure)  # which reads the other colours
        elif model.classing is not None:
            classes = model.classing.chances(
                inputs, structure, cache=self.cache, tile_pixels=TILE_PIXELS
            )
        return Probabilities(inputs[0].volume.image, structure, valid, classes, inputs[0].reduction)

    def area_change(
        self,
        before: Model,
        after: Model,
        examples: Mapping[Hashable, Example],
        progress: OnProgress = silent,
    ) -> AreaChange:
        """Count the pixels that each model marks in a few `examples`, before any connecting.

        Of an image with several tiles or planes, the middle one counts.
        """
        pairs = []
        for key, example in list(examples.items())[:OTHER_IMAGES]:
            # The maps of the painted images must stay in the cache.
            if key in self._areas or self.cache.nbytes < CACHE_BYTES / 2:
                pairs.append([self._area(one, key, example, progress) for one in (before, after)])
        return AreaChange(len(pairs), sum(old for old, _ in pairs), sum(new for _, new in pairs))

    def prepared(self, model: Model, key: Hashable, example: Example) -> Example:
        """Return `example` as `model` reads it, with an image that the cache knows."""
        example = self._known(key, example)
        trained, source = example.with_field(ROUND, self.cache), model.field_of_view.source
        is_whole = trained.field_of_view is None and source != "found"
        is_as_trained = is_whole or example.field_of_view is not None or source == "round"
        if is_as_trained and not model.is_starter:
            return trained
        # It is read in another way than in training, so the cache must take it for another image.
        bare = Example(
            replace(example.image), None, None, example.field_of_view, example.field_rule
        )
        stamp = model.layout, model.field_of_view
        return self.cache.get(
            ("prepared", key, model.is_starter), partial(model.prepared, bare), stamp
        )

    def _area(self, model: Model, key: Hashable, example: Example, progress: OnProgress) -> int:
        stamp = model.stages, model.threshold
        if key not in self._areas or self._areas[key][0] != stamp:
            progress(Progress("Segmenting", 0, 1))
            inputs = self._inputs(model, key, example)
            source = inputs[len(inputs) // 2]
            # The same window for every model, whatever its halo.
            windows = tiles(source.volume.shape, OTHER_PIXELS)
            window = windows[len(windows) // 2]
            tile = segment_window(model.stages, source, window, progress, cache=self.cache)
            area = np.count_nonzero(binarise(tile.probability, model.threshold))
            self._areas[key] = stamp, int(area)
        return self._areas[key][1]

    def _inputs(self, model: Model, key: Hashable, example: Example) -> list[ModelInput]:
        channel = self.channel if example.image.channel_count > 1 else None
        return model.inputs(self.prepared(model, key, example), channel, self.cache)

    def _known(self, key: Hashable, example: Example) -> Example:
        """Return `example` with the first image that was seen under `key`: the cache knows that."""
        return replace(example, image=self._images.setdefault(key, example.image))


def is_covered(example: Example) -> bool:
    """Whether `tiles` goes on from the view to all of this image."""
    return math.prod(example.image.grid_shape) <= LIVE_PIXELS


def is_quick(example: Example) -> bool:
    """Whether all of this image is done so soon that showing its tiles first gains nothing."""
    return math.prod(example.image.grid_shape) <= min(TILE_PIXELS, LIVE_PIXELS)


def predict_tile(
    model: Model, volume: Volume, tile: Tile, channel: int | None, strokes: Example | None
) -> Prediction:
    """Make the (Z, Y, X) mask of one `tile` of `volume`, obeying the `strokes` that lie in it.

    It has no classes, and is not connected: that takes the whole image.
    """
    image, along = volume.image, dict(zip("ZYX", tile.window, strict=True))
    along |= {axis: slice(index, index + 1) for axis, index in volume.position.items()}
    box = tuple(along[axis] for axis in image.grid_axes)
    part = replace(image, data=image.read_window(box), has_data=None)
    (inside,) = whole_volumes(part)
    probability, valid = np.empty(part.grid_shape, np.float32), np.empty(part.grid_shape, bool)
    inside.put(probability, WHOLE, tile.probability)
    inside.put(valid, WHOLE, tile.valid)
    if strokes is not None and (labels := strokes.labels()) is not None:
        strokes = Example(part, scribbles=np.asarray(labels[box]))
    axes = model.layout.axes if part.length("Z") > 1 else model.layout.axes.replace("Z", "")
    model = replace(model, layout=replace(model.layout, axes=axes), connects=False)
    found = predict(model, Probabilities(part, probability, valid), channel, strokes=strokes)
    return Prediction(Probabilities(part, tile.probability), inside.take(found.mask))


def _is_labelled(example: Example) -> bool:
    """Whether it has truth, or a stroke inside its field of view."""
    if example.scribbles is None:
        return example.truth is not None
    painted, valid = example.image.on_grid(example.scribbles, "scribbles"), valid_pixels(example)
    painted = painted if valid is None else mapped(np.logical_and, painted, valid)
    return any(block.any() for block in blocks(painted))


def _in_view(volume: Volume, tile: Window, view: View) -> Window | None:
    position = volume.position
    if any(not view[a].start <= step < view[a].stop for a, step in position.items() if a in view):
        return None
    window = []
    for axis, own in zip("ZYX", tile, strict=True):
        shown = own if axis in position else view.get(axis, own)
        window.append(slice(max(own.start, shown.start), min(own.stop, shown.stop)))
    return tuple(window) if all(part.start < part.stop for part in window) else None


def _distance(tile: Window, view: View) -> int:
    return sum(
        abs(own.start + own.stop - view[axis].start - view[axis].stop)
        for axis, own in zip("YX", tile[1:], strict=True)
        if axis in view
    )
