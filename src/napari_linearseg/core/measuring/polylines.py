"""Many lines of different lengths in one array, worked on all at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..runtime.compiled import compiled


@dataclass(frozen=True, eq=False)
class Polylines:
    """Line i is `points[offsets[i] : offsets[i + 1]]`, and has at least one point.

    Arrays of shape (2, count) hold something for the first and the last end of each.
    """

    points: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.points[start:stop] for start, stop in pairwise(self.offsets))

    def __getitem__(self, chosen: np.ndarray) -> Polylines:
        """The lines that are set in the boolean `chosen`."""
        return Polylines(self.points[chosen[self.owners]], _offsets(self.counts[chosen]))

    @classmethod
    def of(cls, lines: Sequence[np.ndarray], columns: int = 3) -> Polylines:
        return cls(np.concatenate([np.empty((0, columns)), *lines]), _offsets([*map(len, lines)]))

    @classmethod
    def together(cls, parts: Sequence[Polylines]) -> Polylines:
        counts = np.concatenate([part.counts for part in parts])
        return cls(np.concatenate([part.points for part in parts]), _offsets(counts))

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> np.ndarray:
        """The line of each point."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def ends(self) -> np.ndarray:
        return np.stack([self.offsets[:-1], self.offsets[1:] - 1])

    @cached_property
    def lengths(self) -> np.ndarray:
        return self._run[self.ends[1]] - self._run[self.ends[0]]

    @cached_property
    def from_ends(self) -> np.ndarray:
        """(2, points): how far along its line each point is from either end."""
        return np.abs(self._run - self._run[self.ends][:, self.owners])

    @cached_property
    def _run(self) -> np.ndarray:
        return np.cumsum(np.linalg.norm(np.diff(self.points, axis=0, prepend=0), axis=1))

    @cached_property
    def steps(self) -> np.ndarray:
        """(points, 3): from each point to the next of its line, and 0 at a line's last."""
        steps = np.diff(self.points, axis=0, append=self.points[-1:])
        steps[self.ends[1]] = 0
        return steps

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each line, of the `values` at its points."""
        return np.bincount(self.owners, values, len(self)).astype(float)

    def at(self, distances: np.ndarray) -> np.ndarray:
        """(2, count, 3): the places that lie `distances` in from either end."""
        inwards = np.clip(distances, 0, self.lengths) * [[1], [-1]]
        return self._interpolated(self._run[self.ends] + inwards)

    def resampled(self, values: np.ndarray) -> tuple[Polylines, np.ndarray]:
        """Even points at most 1 apart, and `values` of the old points carried over to them."""
        gaps = np.ceil(self.lengths - 1e-6).astype(int)
        offsets = _offsets(gaps + 1)
        owners = np.repeat(np.arange(len(self)), gaps + 1)
        shares = (np.arange(offsets[-1]) - offsets[owners]) / np.maximum(gaps, 1)[owners]
        run = self._run[self.ends[0]][owners] + shares * self.lengths[owners]
        points = self._interpolated(run)
        return Polylines(points, offsets), np.interp(run, self._run, values)

    def smoothed(self, sigmas: np.ndarray, is_ring: np.ndarray) -> Polylines:
        """Blur each axis along the lines, with their ends held.

        Blurring alone would shrink a bend. Adding back the blurred residual (Tukey's twicing)
        undoes that, and still removes the stairs of the grid.
        """
        points = np.empty_like(self.points)
        for axis, sigma in enumerate(sigmas):
            values = self.points[:, axis].copy()
            once = _blurred(values, self.offsets, is_ring, sigma)
            points[:, axis] = once + _blurred(values - once, self.offsets, is_ring, sigma)
        return Polylines(points, self.offsets)

    def tangents(self) -> np.ndarray:
        """Not of unit length."""
        index, (first, last) = np.arange(len(self.points)), self.ends[:, self.owners]
        return self.points[np.minimum(index + 2, last)] - self.points[np.maximum(index - 2, first)]

    def _interpolated(self, run: np.ndarray) -> np.ndarray:
        if not len(self):
            return np.empty((*run.shape, 3))
        return np.stack([np.interp(run, self._run, column) for column in self.points.T], axis=-1)


def _offsets(counts: np.ndarray | Sequence[int]) -> np.ndarray:
    return np.append(0, np.cumsum(counts, dtype=int))


@compiled
def _blurred(
    values: np.ndarray, offsets: np.ndarray, is_ring: np.ndarray, sigma: float
) -> np.ndarray:
    """A ring repeats, and any other line goes on as its own reflection through each end."""
    reach = int(3.5 * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    weights /= weights.sum()
    result = values.copy()
    for line in range(len(is_ring)):
        first, gaps = offsets[line], offsets[line + 1] - offsets[line] - 1
        if gaps < 2:
            continue
        start, end = values[first], values[first + gaps]
        longer = np.empty(gaps + 1 + 2 * reach)
        for index in range(len(longer)):
            turns, at = divmod(index - reach, gaps if is_ring[line] else 2 * gaps)
            value = values[first + at] if at <= gaps else 2 * end - values[first + 2 * gaps - at]
            longer[index] = value + 2 * turns * (end - start)
        for index in range(gaps + 1):
            total = 0.0
            for tap in range(len(weights)):
                total += weights[tap] * longer[index + tap]
            result[first + index] = total
    return result
