"""The cheapest way through an image of costs."""

import heapq
import itertools

import numpy as np

from ..runtime.compiled import compiled

_MOVES = np.array([move for move in itertools.product((-1, 0, 1), repeat=3) if any(move)])


def cheapest_path(
    costs: np.ndarray, steps: np.ndarray, start: np.ndarray, is_target: np.ndarray
) -> np.ndarray:
    """(N, 3) pixels from `start` to the target that is cheapest to reach; none if none can be.

    `costs` (Z, Y, X) are for each unit of length, and a pixel whose cost is negative is closed.
    A move costs its length, by `steps`, times the mean of its two pixels. Dijkstra's search stops
    at the first target, so a near one is found quickly in any window.
    """
    if is_target.shape != costs.shape:
        raise ValueError("The targets and the costs differ in shape.")
    moves = _MOVES[(np.abs(_MOVES) < costs.shape).all(axis=1)]
    path = _search(
        np.ascontiguousarray(costs, np.float32),
        np.ascontiguousarray(is_target, bool).ravel(),
        int(np.ravel_multi_index(tuple(start), costs.shape)),
        moves,
        np.linalg.norm(moves * steps, axis=1),
    )
    return np.transpose(np.unravel_index(path, costs.shape))


@compiled
def _search(
    costs: np.ndarray, is_target: np.ndarray, start: int, moves: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    (depth, height, width), prices = costs.shape, costs.ravel()
    offsets = (moves[:, 0] * height + moves[:, 1]) * width + moves[:, 2]
    # For each pixel, the move that reached it, from 1. Totals mean nothing where that is 0.
    arrivals, totals = np.zeros(costs.size, np.uint8), np.empty(costs.size)
    arrivals[start], totals[start], queue = 1, 0.0, [(0.0, start)]
    while queue and prices[start] >= 0:
        total, here = heapq.heappop(queue)
        if total > totals[here]:
            continue
        if is_target[here]:
            path = [here]
            while here != start:
                here -= offsets[arrivals[here] - 1]
                path.append(here)
            return np.array(path[::-1])
        z, y, x = here // (height * width), here // width % height, here % width
        for move in range(len(moves)):
            there = here + offsets[move]
            if (
                0 <= z + moves[move, 0] < depth
                and 0 <= y + moves[move, 1] < height
                and 0 <= x + moves[move, 2] < width
                and prices[there] >= 0
            ):
                onward = total + lengths[move] * (prices[here] + prices[there]) / 2
                if not arrivals[there] or onward < totals[there]:
                    arrivals[there], totals[there] = move + 1, onward
                    heapq.heappush(queue, (onward, there))
    return np.empty(0, np.int64)
