"""Optional repairs to a mask before it is measured."""

import math
from collections.abc import Callable

import numpy as np

from ..data.tiling import Window
from ..errors import require
from ..progress import OnProgress, Progress, silent
from ..runtime.compiled import compiled
from .centrelines import trace_centrelines
from .morphology.binary_image import BinaryImage, unit_vectors
from .paths import cheapest_path, costs_of, draw_path
from .pieces import labelled

# A bridge's far end lies within 45° of straight ahead.
_LEAST_COSINE = math.cos(math.pi / 4)
LONGEST_BRIDGE_PIXELS = 100
# Marks in a window of the mask: the piece that a bridge starts from, and where it may end.
_SOURCE, _TARGET = 2, 3
_FAR = 1e9

OptionalReader = Callable[[Window], np.ndarray | None]


def without_small_pieces(
    binary: BinaryImage, least_pixels: float, painted: np.ndarray | None = None
) -> BinaryImage:
    """Drop the pieces of under `least_pixels` pixels. Pixels that share a corner are connected.

    A piece stays if it holds a pixel that is True in `painted`.
    """
    pieces, _ = labelled(binary.mask)
    is_kept = np.bincount(pieces.ravel()) >= least_pixels - 1e-9
    if painted is not None:
        is_kept[pieces[painted]] = True
    is_kept[0] = False
    return BinaryImage(is_kept[pieces], binary.steps)


def bridged(
    binary: BinaryImage,
    longest: float,
    probability: OptionalReader,
    inside: OptionalReader,
    progress: OnProgress = silent,
    barred: np.ndarray | None = None,
) -> BinaryImage:
    """Join each tip to another piece that lies at most `longest` finest pixels ahead of it.

    `probability` and `inside` (the field of view) return a (Z, Y, X) window's array, or None.
    Without a probability a bridge is straight. It is as wide as its tip, and stays inside the field
    of view. One that would cover a pixel that is True in `barred` is not built.
    """
    require(
        longest <= LONGEST_BRIDGE_PIXELS,
        f"A bridge may be at most {LONGEST_BRIDGE_PIXELS} pixels long, not {longest:.0f}.",
    )
    centrelines, mask = trace_centrelines(binary, progress=progress), binary.mask.copy()
    lines, is_tip = centrelines.lines, centrelines.degrees[centrelines.nodes] == 1
    tips, radii = lines.points[lines.ends][is_tip], centrelines.widths[lines.ends][is_tip] / 2
    behind = lines.at(2 * centrelines.widths[lines.ends] + 3 * binary.coarsest)[is_tip]
    directions = unit_vectors(tips - behind)
    faces = tips + binary.ray_lengths(tips, directions)[:, None] * directions
    pixels = np.rint(tips / binary.steps).astype(int)
    margins = np.ceil((longest + 2 * radii[:, None]) / binary.steps).astype(int) + 2
    corners, stops = np.maximum(pixels - margins, 0), pixels + margins + 1
    tips, faces = tips - corners * binary.steps, faces - corners * binary.steps
    for index, radius in enumerate(radii):
        if index % 64 == 0:
            progress(Progress("Bridging gaps", index, len(tips)))
        window = tuple(map(slice, corners[index].tolist(), stops[index].tolist()))
        state = mask[window].astype(np.uint8)
        start, nearest = _bridge_ends(
            state, binary.steps, tips[index], faces[index], directions[index], longest
        )
        if nearest[0] < 0:
            continue
        allowed = inside(window)
        path = _path(state == _TARGET, binary.steps, start, nearest, probability(window), allowed)
        draw_path(state, binary.steps, np.ascontiguousarray(path), radius, _SOURCE)
        if barred is not None and np.any((state > 0) & barred[window] & ~mask[window]):
            continue
        mask[window] |= (state > 0) if allowed is None else np.logical_and(state, allowed)
    return BinaryImage(mask, binary.steps)


def _path(
    is_target: np.ndarray,
    steps: np.ndarray,
    start: np.ndarray,
    nearest: np.ndarray,
    probability: np.ndarray | None,
    allowed: np.ndarray | None,
) -> np.ndarray:
    """Return a bridge's pixels (N, 3), of which there are none if it cannot stay in `allowed`."""
    if probability is None:
        # On even ground many paths cost the same, and a search would choose one with a bend.
        count = np.abs(nearest - start).max()
        line = np.floor(start + np.arange(count + 1)[:, None] / count * (nearest - start) + 0.5)
        line = line.astype(int)
        return line if allowed is None or allowed[tuple(line.T)].all() else line[:0]
    costs = costs_of(probability)
    if allowed is not None:
        costs = np.where(allowed, costs, -1)
    return cheapest_path(costs, steps, start, is_target)


@compiled
def _bridge_ends(
    state: np.ndarray,
    steps: np.ndarray,
    tip: np.ndarray,
    face: np.ndarray,
    direction: np.ndarray,
    longest: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the last pixel of the tip's piece, and the nearest target, or -1s if there is none.

    `state` is a mask. The tip's piece is marked in it, and so are the targets: the pixels of other
    pieces that lie ahead and within reach.
    """
    pixels, none = np.argwhere(state), np.full(3, -1)
    if not len(pixels):
        return none, none
    _mark_piece(state, _nearest(state, 1, pixels, steps, tip))
    for index in range(len(pixels)):
        z, y, x = pixels[index, 0], pixels[index, 1], pixels[index, 2]
        if state[z, y, x] != _SOURCE and _distance(pixels, index, steps, face) <= longest + 0.75:
            along = 0.0
            for axis in range(3):
                along += (pixels[index, axis] * steps[axis] - tip[axis]) * direction[axis]
            if along >= _LEAST_COSINE * _distance(pixels, index, steps, tip):
                state[z, y, x] = _TARGET
    start = _nearest(state, _SOURCE, pixels, steps, face)
    return start, _nearest(state, _TARGET, pixels, steps, start * steps)


@compiled
def _nearest(
    state: np.ndarray, kind: int, pixels: np.ndarray, steps: np.ndarray, place: np.ndarray
) -> np.ndarray:
    """Return the one of `pixels` in the state `kind` that is nearest to `place`, or else -1s."""
    nearest, least = np.full(3, -1), _FAR
    for index in range(len(pixels)):
        if state[pixels[index, 0], pixels[index, 1], pixels[index, 2]] == kind:
            distance = _distance(pixels, index, steps, place)
            if distance < least:
                least = distance
                for axis in range(3):
                    nearest[axis] = pixels[index, axis]
    return nearest


@compiled
def _distance(pixels: np.ndarray, index: int, steps: np.ndarray, place: np.ndarray) -> float:
    total = 0.0
    for axis in range(3):
        total += (pixels[index, axis] * steps[axis] - place[axis]) ** 2
    return math.sqrt(total)


@compiled
def _mark_piece(state: np.ndarray, seed: np.ndarray) -> None:
    """Flood-fill the piece that holds the pixel `seed` with `_SOURCE`."""
    z, y, x = seed[0], seed[1], seed[2]
    state[z, y, x], pending = _SOURCE, [(z, y, x)]
    while pending:
        z, y, x = pending.pop()
        for k in range(max(z - 1, 0), min(z + 2, state.shape[0])):
            for j in range(max(y - 1, 0), min(y + 2, state.shape[1])):
                for i in range(max(x - 1, 0), min(x + 2, state.shape[2])):
                    if state[k, j, i] == 1:
                        state[k, j, i] = _SOURCE
                        pending.append((k, j, i))
