"""Optional repairs to a mask before it is measured."""

import math
from collections.abc import Callable

import numpy as np

from ..data.tiling import Window
from ..errors import require
from ..progress import OnProgress, Progress, silent
from .network import network_of
from .solid import Solid, unit

# A bridge's far end lies within 45° of straight ahead.
_LEAST_COSINE = math.cos(math.pi / 4)
# A pixel costs -log(probability), and this for its length. It keeps a bridge from wandering.
_TOLL = 0.1
LONGEST_BRIDGE_PIXELS = 100

Reader = Callable[[Window], np.ndarray | None]


def without_small_pieces(solid: Solid, least_pixels: float) -> Solid:
    from skimage.morphology import remove_small_objects

    largest_dropped = min(math.ceil(least_pixels - 1e-9) - 1, solid.mask.size)
    kept = remove_small_objects(solid.mask, connectivity=3, max_size=largest_dropped)
    return Solid(kept, solid.steps)


def bridged(
    solid: Solid, longest: float, probability: Reader, inside: Reader, progress: OnProgress = silent
) -> Solid:
    """Join each tip to another piece that lies at most `longest` ahead of it.

    `probability` and `inside` give a window's array, or None. Without a probability a bridge is
    straight. It is as wide as its tip, and stays inside the field of view.
    """
    require(
        longest <= LONGEST_BRIDGE_PIXELS,
        f"A bridge may be at most {LONGEST_BRIDGE_PIXELS} pixels long, not {longest:.0f}.",
    )
    network, mask = network_of(solid, progress=progress), solid.mask.copy()
    lines, is_tip = network.lines, network.degrees[network.nodes] == 1
    tips, radii = lines.points[lines.ends][is_tip], network.widths[lines.ends][is_tip] / 2
    behind = lines.at(2 * network.widths[lines.ends] + 3 * solid.coarsest)[is_tip]
    for done, (tip, ahead, radius) in enumerate(zip(tips, unit(tips - behind), radii, strict=True)):
        progress(Progress("Bridging gaps", done, len(tips)))
        pixel = np.rint(tip / solid.steps).astype(int)
        margin = np.ceil((longest + 2 * radius) / solid.steps).astype(int) + 2
        corner = np.maximum(pixel - margin, 0)
        window = tuple(map(slice, corner, pixel + margin + 1))
        start = tip - corner * solid.steps
        if (route := _route(mask[window], solid.steps, start, ahead, longest)) is not None:
            allowed = inside(window)
            costs = np.ones(mask[window].shape)
            if (chances := probability(window)) is not None:
                costs = _TOLL - np.log(np.clip(np.nan_to_num(chances), 1e-6, 1))
            costs = costs if allowed is None else np.where(allowed, costs, np.inf)
            drawn = _cheapest(costs, solid.steps, *route, radius, is_straight=chances is None)
            mask[window] |= drawn & np.isfinite(costs)
    return Solid(mask, solid.steps)


def _route(
    mask: np.ndarray, steps: np.ndarray, tip: np.ndarray, ahead: np.ndarray, longest: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The last pixel of the tip's own piece, and the pixels of others that it could reach."""
    from scipy import ndimage

    pieces, count = ndimage.label(mask, np.ones((3, 3, 3)))
    if count < 2:
        return None
    face = tip + Solid(mask, steps).reach(tip[None], ahead) * ahead
    pixels, owners = np.argwhere(mask), pieces[mask]
    is_own = owners == owners[np.argmin(np.linalg.norm(pixels * steps - tip, axis=1))]
    distances, runs = np.linalg.norm(pixels * steps - face, axis=1), pixels * steps - tip
    is_ahead = runs @ ahead >= _LEAST_COSINE * np.linalg.norm(runs, axis=1)
    targets = pixels[~is_own & is_ahead & (distances <= longest + 0.75)]
    return (pixels[is_own][np.argmin(distances[is_own])], targets) if len(targets) else None


def _cheapest(
    costs: np.ndarray,
    steps: np.ndarray,
    start: np.ndarray,
    targets: np.ndarray,
    radius: float,
    is_straight: bool,
) -> np.ndarray:
    """The pixels within `radius` of the cheapest path; none if every target is out of bounds."""
    from scipy import ndimage
    from skimage.draw import line_nd
    from skimage.graph import MCP_Geometric

    search, path = MCP_Geometric(costs, sampling=tuple(steps)), np.zeros(costs.shape, bool)
    totals = search.find_costs([start], targets, find_all_ends=False)[0][tuple(targets.T)]
    if not np.isfinite(totals).any():
        return path
    end = targets[np.argmin(totals)]
    # On even ground many paths cost the same, and the search would choose one with a bend.
    pixels = (
        line_nd(start, end, endpoint=True) if is_straight else np.transpose(search.traceback(end))
    )
    path[tuple(pixels)] = True
    return ndimage.distance_transform_edt(~path, steps) < radius
