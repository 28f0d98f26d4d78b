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
    """Many lines whose `points` (N, 3) are in one array. Lengths are in the points' unit.

    Line i is `points[offsets[i] : offsets[i + 1]]`, and has at least one point. Arrays of shape (2,
    count) hold something for the first and the last end of each line.
    """

    points: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.points[start:stop] for start, stop in pairwise(self.offsets))

    def __getitem__(self, chosen: np.ndarray) -> Polylines:
        """Return the lines for which the boolean `chosen` (count,) is true."""
        return Polylines(self.points[chosen[self.owners]], offsets_of(self.counts[chosen]))

    @classmethod
    def of(cls, lines: Sequence[np.ndarray], columns: int = 3) -> Polylines:
        """Pack `lines`, each of the shape (points, `columns`)."""
        return cls(np.concatenate([np.empty((0, columns)), *lines]), offsets_of([*map(len, lines)]))

    @classmethod
    def together(cls, parts: Sequence[Polylines]) -> Polylines:
        """Concatenate the lines of all `parts`, in order."""
        counts = np.concatenate([part.counts for part in parts])
        return cls(np.concatenate([part.points for part in parts]), offsets_of(counts))

    @property
    def counts(self) -> np.ndarray:
        """The number of points of each line."""
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> np.ndarray:
        """The index of the line that each point belongs to."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def ends(self) -> np.ndarray:
        """The indices of each line's first and last point, (2, count)."""
        return np.stack([self.offsets[:-1], self.offsets[1:] - 1])

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each line along its points."""
        return self._arc[self.ends[1]] - self._arc[self.ends[0]]

    @cached_property
    def from_ends(self) -> np.ndarray:
        """The distance of each point along its line from the first and last end, (2, points)."""
        return np.abs(self._arc - self._arc[self.ends][:, self.owners])

    @cached_property
    def _arc(self) -> np.ndarray:
        """The arc length at each point, as if all lines were one."""
        return np.cumsum(np.linalg.norm(np.diff(self.points, axis=0, prepend=0), axis=1))

    @cached_property
    def steps(self) -> np.ndarray:
        """The vector from each point to the next of its line, or 0 at the last, (points, 3)."""
        steps = np.diff(self.points, axis=0, append=self.points[-1:])
        steps[self.ends[1]] = 0
        return steps

    @property
    def middles(self) -> np.ndarray:
        """The middle of each of the `steps`, (points, 3)."""
        return self.points + self.steps / 2

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of `values` (points,) over each line."""
        return np.bincount(self.owners, values, len(self)).astype(float)

    def at(self, distances: np.ndarray) -> np.ndarray:
        """Return the places (2, count, 3) that lie `distances` (2, count) in from either end."""
        inwards = np.clip(distances, 0, self.lengths) * [[1], [-1]]
        return self._interpolated(self._arc[self.ends] + inwards)

    def resampled(self, values: np.ndarray) -> tuple[Polylines, np.ndarray]:
        """Return lines of even points at most 1 apart, and `values` (points,) carried over."""
        gaps = np.ceil(self.lengths - 1e-6).astype(int)
        offsets = offsets_of(gaps + 1)
        owners = np.repeat(np.arange(len(self)), gaps + 1)
        shares = (np.arange(offsets[-1]) - offsets[owners]) / np.maximum(gaps, 1)[owners]
        arc = self._arc[self.ends[0]][owners] + shares * self.lengths[owners]
        points = self._interpolated(arc)
        return Polylines(points, offsets), np.interp(arc, self._arc, values)

    def smoothed(self, sigmas: np.ndarray, is_ring: np.ndarray) -> Polylines:
        """Blur each coordinate along the lines by its entry in `sigmas` (3,), in points.

        Ends are held, except where `is_ring` (count,). Blurring alone would shrink a bend. Adding
        back the blurred residual (Tukey's twicing) undoes that, and still removes the stairs of the
        grid.
        """
        points = np.empty_like(self.points)
        for axis, sigma in enumerate(sigmas):
            values = self.points[:, axis].copy()
            once = _blurred(values, self.offsets, is_ring, sigma)
            points[:, axis] = once + _blurred(values - once, self.offsets, is_ring, sigma)
        return Polylines(points, self.offsets)

    def tangents(self) -> np.ndarray:
        """Return the direction at each point, (points, 3), over two points either way.

        It is not normalised.
        """
        index, (first, last) = np.arange(len(self.points)), self.ends[:, self.owners]
        return self.points[np.minimum(index + 2, last)] - self.points[np.maximum(index - 2, first)]

    def turns(self, reach: np.ndarray) -> np.ndarray:
        """Return the angle in radians between the chords that meet at each point.

        They go as far as `reach` (points,) along its line either way, or to the line's ends.
        """
        behind, ahead = np.minimum(reach, self.from_ends)
        before = self.points - self._interpolated(self._arc - behind)
        after = self._interpolated(self._arc + ahead) - self.points
        sines = np.linalg.norm(np.cross(before, after), axis=1)
        return np.arctan2(sines, np.sum(before * after, axis=1))

    def snapped_to_end(self, point: int, radius: float | np.ndarray) -> int:
        """Return the index of the end within `radius` of `point` along its line, or else `point`.

        Splitting a line that near its end would leave a stub.
        """
        gaps = self.from_ends[:, point]
        return int(self.ends[gaps.argmin(), self.owners[point]]) if gaps.min() <= radius else point

    def _interpolated(self, arc: np.ndarray) -> np.ndarray:
        if not len(self):
            return np.empty((*arc.shape, 3))
        return np.stack([np.interp(arc, self._arc, column) for column in self.points.T], axis=-1)


def offsets_of(counts: np.ndarray | Sequence[int]) -> np.ndarray:
    """Return the `offsets` of lines that have these numbers of points."""
    return np.append(0, np.cumsum(counts, dtype=int))


@compiled
def _blurred(
    values: np.ndarray, offsets: np.ndarray, is_ring: np.ndarray, sigma: float
) -> np.ndarray:
    """Blur `values` along each line.

    A ring repeats, and other lines are reflected through their ends.
    """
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


def ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the whole numbers from each of `starts` up to its stop, one range after another."""
    offsets = offsets_of(stops - starts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts)
