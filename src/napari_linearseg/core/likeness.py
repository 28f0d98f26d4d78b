"""Whether an image looks like those that a model was trained on."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .errors import require
from .labels import Example
from .progress import Progress, Report, silent
from .volume import Layout, Volume, volumes

_BANDS = 5
_QUANTILES = (0.01, 0.1, 0.5, 0.9, 0.99)
# An image is read in a few squares, so that a large one costs no more than a small one.
_SIDE, _ACROSS = 256, 3
_SAMPLES = 4096
_MOST_IMAGES = 64
# One or two training images say nothing of how much images of one kind vary. These stand in.
_LEAST_SPREAD = 0.1
_LEAST_LIMIT = 2.0
_MARGIN = 1.5


@dataclass(frozen=True, eq=False)
class Likeness:
    """A row of `summaries` for each training image, and each column's `spread`.

    An image further than `limit` from the nearest of them is unlike the training set.
    """

    summaries: np.ndarray
    spread: np.ndarray
    limit: float

    def __post_init__(self) -> None:
        require(
            self.summaries.ndim == 2
            and self.summaries.size
            and self.spread.shape == self.summaries.shape[1:]
            and np.isfinite(self.summaries).all()
            and (self.spread > 0).all()
            and self.limit > 0,
            "The summary of the training images does not hold together.",
        )

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        layout: Layout,
        channel: int | None = None,
        progress: Report = silent,
    ) -> Likeness | None:
        """None if no image can be summarised."""
        count, summaries = min(len(examples), _MOST_IMAGES), []
        for index in range(count):
            summaries.append(summarise(examples[index * len(examples) // count], layout, channel))
            progress(Progress("Summarising images", index + 1, count))
        return cls.among(summaries)

    @classmethod
    def among(cls, summaries: Sequence[np.ndarray | None]) -> Likeness | None:
        rows = np.array([summary for summary in summaries if summary is not None])
        if not len(rows):
            return None
        spread = np.hypot(rows.std(axis=0), _LEAST_SPREAD)
        gaps = _root_mean_square((rows[:, None] - rows) / spread)
        np.fill_diagonal(gaps, np.inf)
        # How far a new image of the same kind would be, if one odd image is not to set the limit.
        usual = np.quantile(gaps.min(axis=1), 0.9) if len(rows) > 1 else 0.0
        return cls(rows, spread, max(_MARGIN * float(usual), _LEAST_LIMIT / len(rows) ** 0.25))

    def distance(self, summary: np.ndarray | None) -> float:
        """To the nearest training image, in limits: above 1 is unlike. NaN if it cannot be told."""
        if summary is None or summary.shape != self.spread.shape:
            return math.nan
        return float(_root_mean_square((self.summaries - summary) / self.spread).min() / self.limit)


def summarise(example: Example, layout: Layout, channel: int | None = None) -> np.ndarray | None:
    """Numbers that depend on neither gain nor offset, or None for a blank or tiny image.

    They are the strength and the sparseness of the detail at each scale, the shape of the
    histogram, and each channel's share of the contrast.
    """
    parts = volumes(example.image, layout, example.mask, channel)
    if min(parts[0].shape[1:]) < 2**_BANDS:
        return None
    squares = [(pixels, valid) for pixels, valid in _squares(parts) if valid.any()]
    step = max(1, math.isqrt(sum(valid.size for _, valid in squares) // _SAMPLES)) | 1
    thinned = [pixels[:, ::step, ::step][:, valid[::step, ::step]] for pixels, valid in squares]
    if not any(part.size for part in thinned):
        return None
    samples = np.concatenate(thinned, axis=1, dtype=float)
    ordered = np.sort(samples.mean(axis=0))
    if ordered[0] == ordered[-1]:
        return None
    mean, deviation = ordered.mean(), ordered.std()
    quantiles = (ordered[[int(q * len(ordered)) for q in _QUANTILES]] - mean) / deviation
    bands = _bands(np.concatenate([_grey(*square, mean, deviation) for square in squares]))
    contrast = samples.std(axis=1)
    balance = np.log(contrast / contrast.mean() + 0.01) if len(contrast) > 1 else []
    return np.concatenate([bands, np.arcsinh(quantiles), balance])


def _squares(parts: list[Volume]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pixels (C, Y, X) and where they are valid, spread over the plane, the depth and time."""
    depth, *plane = parts[0].shape
    spans = []
    for length in plane:
        count = min(_ACROSS, math.ceil(length / _SIDE))
        side = min(_SIDE, length // count) >> _BANDS << _BANDS
        starts = (int((i + 0.5) * length / count - side / 2) for i in range(count))
        spans.append([slice(start, start + side) for start in starts])
    places, planes = list(itertools.product(*spans)), len(parts) * depth
    count = max(len(places), min(planes, _ACROSS**2))
    for index in range(count):
        part, z = divmod(int((index + 0.5) * planes / count), depth)
        pixels, valid = parts[part].read((slice(z, z + 1), *places[index % len(places)]))
        yield pixels[:, 0], valid[0]


def _grey(pixels: np.ndarray, valid: np.ndarray, mean: float, deviation: float) -> np.ndarray:
    """Standardised, and NaN where it is not valid."""
    exact = np.result_type(pixels.dtype, np.float32).type
    grey = pixels[0].astype(exact)
    with np.errstate(invalid="ignore", over="ignore"):  # only in pixels that are not valid
        for other in pixels[1:]:
            grey += other
        grey -= exact(mean * len(pixels))
        grey /= exact(deviation * len(pixels))
    grey[~valid] = np.nan
    return grey.astype(np.float32, copy=False)


def _bands(grey: np.ndarray) -> list[float]:
    """Two logarithms for each level of a Haar pyramid. Its cells never span two squares."""
    numbers = []
    for _ in range(_BANDS):
        rows = grey[::2] + grey[1::2]
        # An odd step does not keep time with JPEG's blocks.
        step = 2 * (max(1, grey.size // (8 * _SAMPLES)) | 1)
        down = grey[::step, ::2] - grey[1::step, ::2]
        across = grey[::step, ::2] - grey[::step, 1::2]
        detail = np.abs(down) + np.abs(across)
        detail = detail[detail >= 0]
        count = max(detail.size, 1)
        strength = float(detail.sum()) / count + 1e-3
        peaks = math.sqrt(float(np.square(detail).sum()) / count) + 1e-3
        numbers += [math.log(strength), 2 * math.log(peaks / strength)]
        grey = rows[:, ::2] + rows[:, 1::2]
        grey *= 0.25
    return numbers


def _root_mean_square(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(values).mean(axis=-1))
