"""Which branches continue each other through a junction, by direction, curvature and width."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from ..centrelines import Centrelines
from ..morphology.binary_image import unit_vectors
from ..polylines import offsets_of, ranges

NO_END = -1
# Ends that cost more than 1 are not paired. Each of these costs 1: a turn in radians, a turn that
# the arms' curvature does not foretell, a sidestep, and the logarithm of the ratio of two widths.
_TURN, _SURPRISE, _SIDESTEP, _WIDTH_CHANGE = 1.6, 1.6, 0.6, 1.0
# What it costs that an arm has no length, and that a stretch of ten widths lies between two.
_SHORT_ARM, _DISTANCE = 0.2, 0.15
# Lines that cross at a slant share up to so many links, of up to so many widths together.
_MOST_LINKS, _LONGEST_ROUTE = 3, 40
# A long link is this many times as wide as a line that shares it.
_SWELLING = 1.15
# The chord of a route is at least this share of its length, and at most 50° from straight ahead.
_DIRECT, _AHEAD = 0.7, np.cos(np.radians(50))
# In widths: by how much it may miss either.
_SLACK = 2

# By an end: the end that it is paired with, and those by which the links between are entered.
Partners = dict[int, tuple[int, list[int]]]


@dataclass(frozen=True, eq=False)
class Strands:
    """Chains of branches that each make one line. Every branch is in one, or in several.

    Strand i enters its branches by `ends[offsets[i] : offsets[i + 1]]`. A branch is in several
    where lines cross at a slant, and share it.
    """

    centrelines: Centrelines
    ends: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, centrelines: Centrelines, chains: list[list[int]]) -> Strands:
        """Pack `chains`, each of which lists the ends by which it enters its branches."""
        ends = np.fromiter(chain.from_iterable(chains), int)
        return cls(centrelines, ends, offsets_of([len(one) for one in chains]))

    @property
    def nodes(self) -> np.ndarray:
        """The nodes at which each strand starts and stops, (2, strands)."""
        firsts, lasts = self.ends[self.offsets[:-1]], self.ends[self.offsets[1:] - 1]
        return self.centrelines.nodes.flat[np.stack([firsts, opposite(lasts, self.centrelines)])]

    @cached_property
    def is_shared(self) -> np.ndarray:
        """Whether each branch is in several strands, (branches,)."""
        count = len(self.centrelines.lines)
        return np.bincount(self.ends % count, minlength=count) > 1

    @cached_property
    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the centrelines' points along all strands, and each strand's offset."""
        lines, count = self.centrelines.lines, len(self.centrelines.lines)
        is_later = np.ones(len(self.ends), int)
        is_later[self.offsets[:-1]] = 0
        # The point at a junction is the last of one branch, and is not repeated for the next.
        sizes = lines.counts[self.ends % count] - is_later
        inwards = ranges(is_later, is_later + sizes)
        signs = np.repeat(np.where(self.ends < count, 1, -1), sizes)
        rows = np.repeat(lines.ends.ravel()[self.ends], sizes) + signs * inwards
        return rows, offsets_of(sizes)[self.offsets]


def opposite(ends: np.ndarray, centrelines: Centrelines) -> np.ndarray:
    """Return the other end of the branch of each of `ends`."""
    count = len(centrelines.lines)
    return np.where(ends < count, ends + count, ends - count)


def end_directions(centrelines: Centrelines) -> np.ndarray:
    """Return the unit vector along which each branch leaves each of its ends, (ends, 3)."""
    reach = np.minimum(centrelines.lines.lengths, 3 * centrelines.mean_widths + 8) * np.ones((2, 1))
    return unit_vectors(
        (centrelines.lines.at(reach) - centrelines.lines.at(reach / 4)).reshape(-1, 3)
    )


def _neighbours(ends: np.ndarray, centrelines: Centrelines) -> tuple[np.ndarray, np.ndarray]:
    """Pair `ends` with the other ends at their nodes. Return indices into `ends`, and those."""
    nodes = centrelines.nodes.ravel()
    order = np.argsort(nodes, kind="stable")
    starts = offsets_of(np.bincount(nodes))[nodes[ends]]
    degrees = centrelines.degrees[nodes[ends]]
    owners = np.repeat(np.arange(len(ends)), degrees)
    others = order[ranges(starts, starts + degrees)]
    is_other = others != ends[owners]
    return owners[is_other], others[is_other]


def meeting_ends(centrelines: Centrelines) -> np.ndarray:
    """Return all ordered pairs of ends that share a node, (2, pairs), sorted by the first."""
    return np.array(_neighbours(np.arange(centrelines.nodes.size), centrelines))


def strands_of(centrelines: Centrelines) -> Strands:
    """Chain the branches into whole lines.

    Ends are paired, the cheapest first, at their junction or over the links between two junctions.
    An end that continues nothing well stays free.
    """
    count = len(centrelines.lines)
    pairs, links = _routes(centrelines)
    link_lengths = np.append(np.tile(centrelines.lines.lengths, 2), 0)[links].sum(axis=1)
    costs = _costs(centrelines, pairs, link_lengths)
    routes = np.argsort(costs, kind="stable")[: np.count_nonzero(costs <= 1)]
    chains = chains_of(_paired(pairs[:, routes], links[routes], count), count, range(2 * count))
    return Strands.of(centrelines, _trimmed(chains, count))


def _routes(centrelines: Centrelines) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of ends (2, routes) that a line might join, each pair one way round.

    With them come the ends by which it enters the branches between, (routes, `_MOST_LINKS`), and
    after those `NO_END`.
    """
    lines, count = centrelines.lines, len(centrelines.lines)
    places, directions = lines.points[lines.ends.ravel()], end_directions(centrelines)
    lengths, widths = np.tile(lines.lengths, 2), np.tile(centrelines.mean_widths, 2)
    nodes = centrelines.nodes.ravel()
    sources = arrivals = np.arange(2 * count)
    links, travelled = np.full((2 * count, _MOST_LINKS), NO_END), np.zeros(2 * count)
    found = []
    for depth in range(_MOST_LINKS + 1):
        owners, targets = _neighbours(arrivals, centrelines)
        sources, links, travelled = sources[owners], links[owners], travelled[owners]
        is_ahead = np.sum(directions[sources] * directions[targets], axis=1) < 0
        is_route = (sources < targets) & (is_ahead | (depth == 0))
        found.append(np.column_stack([sources, targets, links])[is_route])
        if depth == _MOST_LINKS:
            break
        arrivals = opposite(targets, centrelines)
        links[:, depth], travelled, width = targets, travelled + lengths[targets], widths[sources]
        chords = places[arrivals] - places[sources]
        spans = np.linalg.norm(chords, axis=1)
        # Two forks at one crossing may have been placed past each other.
        slack = _SLACK * width
        is_link = (lengths[targets] <= 6 * width + 8) | (widths[targets] >= _SWELLING * width)
        is_link &= (travelled <= _LONGEST_ROUTE * width) & (spans >= _DIRECT * travelled - slack)
        is_link &= -np.sum(chords * directions[sources], axis=1) >= _AHEAD * spans - slack
        is_link &= (targets % count != sources % count) & (nodes[arrivals] != nodes[sources])
        sources, arrivals, links, travelled = (
            column[is_link] for column in (sources, arrivals, links, travelled)
        )
    routes = np.concatenate(found)
    return routes[:, :2].T, routes[:, 2:]


def _costs(centrelines: Centrelines, pairs: np.ndarray, link_lengths: np.ndarray) -> np.ndarray:
    """Return how badly the ends in `pairs` (2, n), so far apart, continue each other, from 0.

    Each end has an arm, which starts a little way in, where thinning no longer bends it. On one
    smooth curve, the chord between the middles of two arms turns as much from one as to the other,
    and the whole turn is the arms' curvature times that chord's length.
    """
    lines, own_widths, widths = centrelines.lines, centrelines.widths, centrelines.mean_widths
    full = 4 * widths + 12
    margins = np.minimum(widths / 2 + 1, lines.lengths / 4)
    reach = np.minimum(full, lines.lengths - margins)
    near, middle, far = (
        lines.at((margins + share * reach) * np.ones((2, 1))).reshape(-1, 3)
        for share in (0, 0.5, 1)
    )
    is_in_arm = lines.from_ends <= (margins + reach)[lines.owners] + 1e-6
    arm_widths = np.concatenate(
        [lines.sums(own_widths * one) / lines.sums(one) for one in is_in_arm]
    )
    reach, fullness = np.tile(reach, 2), np.tile(reach / full, 2)
    outwards = unit_vectors(near - far)
    bends = unit_vectors(near - middle) - unit_vectors(middle - far)
    # A short arm says little about curvature.
    curvatures = bends * (2 * fullness**2 / np.maximum(reach, 1))[:, None]

    first, second = pairs
    chords = (near + far)[second] / 2 - (near + far)[first] / 2
    turns = -outwards[second] - outwards[first]
    foretold = (curvatures[first] + curvatures[second]) / 2
    foretold *= np.linalg.norm(chords, axis=1, keepdims=True)
    sidesteps = 2 * (unit_vectors(chords) - unit_vectors(outwards[first] - outwards[second]))
    vectors = turns / _TURN, (turns - foretold) / _SURPRISE, sidesteps / _SIDESTEP
    squares = np.sum(np.square(vectors), axis=(0, 2))
    squares += (np.log(arm_widths[first] / arm_widths[second]) / _WIDTH_CHANGE) ** 2
    squares += _SHORT_ARM**2 * (1 - fullness[pairs]).sum(axis=0)
    squares += (_DISTANCE * link_lengths / (10 * arm_widths[pairs].mean(axis=0))) ** 2
    return np.sqrt(squares)


def _paired(pairs: np.ndarray, links: np.ndarray, count: int) -> Partners:
    """Pair the ends of `count` branches by the routes `pairs` and `links`, in order, each once."""
    partners: Partners = {}
    # Links that a route took before they had a partner are no lines of their own.
    absorbed = set[int]()
    for first, second, padded in zip(*pairs.tolist(), links.tolist(), strict=True):
        if first in partners or second in partners or {first % count, second % count} & absorbed:
            continue
        forwards = [end for end in padded if end != NO_END]
        backwards = [(end + count) % (2 * count) for end in reversed(forwards)]
        partners[first], partners[second] = (second, forwards), (first, backwards)
        for link in (end % count for end in forwards):
            if link not in partners and link + count not in partners:
                absorbed.add(link)
    return partners


def chains_of(partners: Partners, count: int, starts: Iterable[int]) -> list[list[int]]:
    """Walk from partner to partner, and return the ends by which each walk enters its branches.

    `starts` are all ends of the `count` branches, in the order in which to set out from them.
    """
    chains, walked = [], set[int]()
    # What is left at last is rings.
    for start in sorted(starts, key=partners.__contains__):
        ends, end = list[int](), start
        while end != NO_END and end % count not in walked:
            walked.add(end % count)
            ends.append(end)
            end, links = partners.get((end + count) % (2 * count), (NO_END, []))
            ends += links
        if ends:
            chains.append(ends)
    return chains


def _trimmed(chains: list[list[int]], count: int) -> list[list[int]]:
    """Take from the ends of `chains` the branches that others have too, the shortest first."""
    uses = Counter(end % count for one in chains for end in one)
    for one in sorted(chains, key=len):
        for side in (0, -1):
            while one and uses[one[side] % count] > 1:
                uses[one.pop(side) % count] -= 1
    return [one for one in chains if one]
