"""Where branches really end.

Thinning bends a line near its ends: into a corner at a tip, and towards the crotch of a fork. So
those stretches are cut off, and each end is found again from the direction of what remains.
Arrays have the shape (2, branches, …), for the first and the last end of each.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..body.solid import Solid, unit
from .pixel_graph import Skeleton

# A tip's bend is this many radii long; more where the image's border cuts a line at a slant.
_BEND, _BORDER_BEND = 1.8, 4.0
# Where lines are nearly parallel, this holds their meeting point near where thinning put it.
_STIFFNESS = 0.01


@dataclass(frozen=True, eq=False)
class Stubs:
    """Each end's length `cuts`, and a line through `anchors` along `outwards` for the rest.

    The line is fitted to `samples` (2, branches, 8, 3).
    """

    cuts: np.ndarray
    anchors: np.ndarray
    outwards: np.ndarray
    samples: np.ndarray

    @classmethod
    def of(cls, skeleton: Skeleton, solid: Solid) -> Stubs:
        branches, degrees = skeleton.branches, skeleton.degrees[skeleton.nodes]
        radii, starts = skeleton.radii[skeleton.vertices], branches.offsets[:-1]
        tips, tip_radii = branches.points[branches.ends], skeleton.radii[skeleton.nodes]
        is_cut_off = solid.clearance(tips.reshape(-1, 3)).reshape(2, -1) < tip_radii + 1
        bend = np.where(is_cut_off, _BORDER_BEND, _BEND)[:, branches.owners]
        is_bent = branches.from_ends <= bend * radii + solid.coarsest
        tip_cuts = np.maximum.reduceat(branches.from_ends * is_bent, starts, axis=1)
        # After a contraction, the first step spans half of the link that went.
        second = np.clip(branches.ends + [[1], [-1]], *branches.ends)  # noqa: RUF005
        first_steps = np.linalg.norm(branches.points[second] - tips, axis=-1)
        cuts = np.select([degrees == 1, degrees > 2], [tip_cuts, first_steps + 1.5 * tip_radii])
        cuts = fitting(cuts, branches.lengths)

        typical = np.add.reduceat(radii, starts) / branches.counts
        span = np.minimum(4 * typical + 6 * solid.coarsest, branches.lengths - cuts.sum(axis=0))
        places = np.array([branches.at(cuts + share * span) for share in np.linspace(0, 1, 8)])
        slopes = np.tensordot(np.linspace(1, -1, 8), places, 1)
        outwards = unit(slopes.reshape(-1, 3)).reshape(slopes.shape)
        anchors = places.mean(axis=0)
        anchors += outwards * np.sum((places[0] - anchors) * outwards, axis=-1, keepdims=True)
        return cls(cuts, anchors, outwards, np.moveaxis(places, 0, 2))

    def meeting(
        self, groups: np.ndarray, ends: np.ndarray, guesses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each group, the point nearest to its ends' lines, and how far off the worst is.

        `ends` are flat indices, each with its entry in `groups`; `guesses` is (groups, 3).
        """
        outwards, anchors = self.outwards.reshape(-1, 3)[ends], self.anchors.reshape(-1, 3)[ends]
        across = np.eye(3) - outwards[:, :, None] * outwards[:, None]
        matrices, pulls = np.zeros((len(guesses), 3, 3)), np.zeros((len(guesses), 3, 1))
        np.add.at(matrices, groups, across)
        np.add.at(pulls, groups, across @ (anchors - guesses[groups])[..., None])
        points = guesses + np.linalg.solve(matrices + _STIFFNESS * np.eye(3), pulls)[..., 0]
        misses = np.linalg.norm(across @ (anchors - points[groups])[..., None], axis=(1, 2))
        worst = np.zeros(len(guesses))
        np.maximum.at(worst, groups, misses)
        return points, worst


def fitting(cuts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`cuts`, shortened where they would leave less than a third of a branch."""
    return cuts * np.minimum(1, 2 / 3 * lengths / np.maximum(cuts.sum(axis=0), 1e-9))


def tolerance(radii: np.ndarray, solid: Solid) -> np.ndarray:
    """By how much lines may miss a point and still be said to meet there."""
    return 0.5 + 0.5 * solid.coarsest + 0.25 * radii


def place_ends(skeleton: Skeleton, solid: Solid) -> tuple[np.ndarray, np.ndarray]:
    """The position of each end, and the length of the branch that it replaces."""
    stubs, nodes = Stubs.of(skeleton, solid), skeleton.nodes
    places, degrees = skeleton.points[nodes], skeleton.degrees[nodes]
    is_tip, is_junction = degrees == 1, degrees > 2
    places[is_tip] = _tips(solid, stubs.samples[is_tip], stubs.outwards[is_tip])

    junctions, groups = np.unique(nodes[is_junction], return_inverse=True)
    guesses, radii = skeleton.points[junctions], skeleton.radii[junctions]
    points, misses = stubs.meeting(groups, np.flatnonzero(is_junction), guesses)
    moves = points - guesses
    room = solid.reach(guesses, unit(moves), 5 * radii)
    is_sound = (misses < tolerance(radii, solid)) & (np.linalg.norm(moves, axis=1) < room)
    moves = (moves * is_sound[:, None])[groups]
    places[is_junction] += moves
    cuts = stubs.cuts.copy()
    cuts[is_junction] += np.maximum(-np.sum(moves * stubs.outwards[is_junction], axis=1), 0)
    return places, fitting(cuts, skeleton.branches.lengths)


def _tips(solid: Solid, samples: np.ndarray, outwards: np.ndarray) -> np.ndarray:
    """A round end stops at the centre of its cap, and a square one at its face.

    Seen from one radius before the face, the corners of a square end are √2 radii away.
    """
    points, count = samples.reshape(-1, 3), samples.shape[1]
    middles, widths = solid.sections(points, outwards.repeat(count, axis=0), solid.radii(points))
    # The nearer half is enough to even out the grid, and strays less where the line bends.
    centres = middles.reshape(samples.shape)[:, : count // 2].mean(axis=1)
    centres += outwards * np.sum((samples[:, 0] - centres) * outwards, axis=1, keepdims=True)
    radii = widths.reshape(-1, count)[:, : count // 2].mean(axis=1) / 2
    spokes = solid.spokes(outwards)
    # Three or more rays side by side find the face better than one does.
    ahead = np.median(
        [solid.reach(centres + 0.25 * radii[:, None] * s, outwards) for s in (0, *spokes)], axis=0
    )
    ahead = np.minimum(ahead, 6 * radii + 3 * solid.coarsest)
    faces = centres + ahead[:, None] * outwards
    caps = faces - radii[:, None] * outwards
    corners = np.mean([solid.reach(caps, unit(outwards + spoke)) for spoke in spokes], axis=0)
    undecided = np.maximum(0.2 * radii, 0.4 * solid.coarsest)
    squareness = np.clip(0.5 + 2.5 * (corners - radii - undecided), 0, 1)
    squareness[solid.clearance(faces) < 0.25 * radii + 0.01] = 1
    return caps + (squareness * radii)[:, None] * outwards
