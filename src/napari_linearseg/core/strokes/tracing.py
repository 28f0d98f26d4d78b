"""Finding the edges of the line that a stroke lies on.

People paint along the middle of a line, so a classifier never sees its edges and gets its width
wrong. The image's profile across a stroke shows where those edges are.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..data.arrays import Array
from ..data.drawings import BACKGROUND, STRUCTURE, UNLABELLED
from ..data.tiling import Window, corner_of, marked, window_around
from .centring import find_centre, local_mean, normals_of
from .strokes import Stroke

# Profiles are read every half pixel, and a line may be up to twice `_REACH` pixels wide.
_STEP, _REACH = 0.5, 24
_DISTANCES = np.arange(_STEP / 2, 1.5 * _REACH + 2, _STEP)
_HALF_WIDTHS = np.arange(2, int(_REACH / _STEP))
_MAX_POINTS = 4000
# A stroke this short may cross its line. If it follows it, this share of the slopes is across it.
_SHORTEST, _LEAST_ACROSS = 16, 0.75
# A line has ended where less than this share of its contrast is left.
_FADED = 0.4
# In pixels: the side of the box in which a line's and its ground's brightness are averaged.
_NEARBY = 31


@dataclass(frozen=True, eq=False)
class TracedLine:
    """The line that a stroke stands for. The arrays are pixels (n, 3).

    Attributes
    ----------
    inside, beside
        Those surely on the line, and those just off it. Pixels right at its edge are in neither.
        In a stack, `beside` also lies above and below it.
    width
        Its mean width in pixels.
    painted
        The stroke's own pixels that count as line.
    centre, body
        Its centreline in the stroke's plane, and all of it, with its edges and its depth.
    """

    inside: np.ndarray
    beside: np.ndarray
    width: float
    painted: np.ndarray
    centre: np.ndarray
    body: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.inside.nbytes + self.beside.nbytes + self.painted.nbytes + self.body.nbytes


def window_to_trace(stroke: Stroke, shape: tuple[int, ...]) -> Window:
    """Return the window of a volume of `shape` that `trace_line` reads for `stroke`."""
    return window_around(stroke.pixels, shape, (_REACH, 2 * _REACH, 2 * _REACH))


def trace_line(pixels: Array, stroke: Stroke) -> TracedLine:
    """Find the line under a `stroke` of structure, in the image `pixels` (C, Z, Y, X).

    The stroke may wobble, and its brush may have any width. Where the image shows no line, or one
    about as wide as the brush, the stroke counts as it was painted.
    """
    window = window_to_trace(stroke, pixels.shape[1:])
    corner = corner_of(window)
    block = np.nan_to_num(np.asarray(pixels[:, *window], np.float32), posinf=0, neginf=0)
    z = int(stroke.pixels[0, 0] - corner[0])
    painted, axis = marked(stroke.pixels, window)[z], (stroke.axis - corner)[:, 1:]
    found = None if stroke.is_dab else find_centre(block[:, z], axis, stroke.radius)
    centre = axis if found is None else found
    points = centre[:: len(centre) // _MAX_POINTS + 1]
    labels = np.zeros(block.shape[1:], np.uint8)
    normals = normals_of(points, 6)
    labels[z], middles, radii = _labelled_across(block[:, z], points, normals)
    is_short = len(axis) < max(_SHORTEST, 4 * np.median(radii))
    is_across = stroke.is_dab or (is_short and _crosses(block[:, z], axis))
    if is_across:
        # Its profile does not run across the line, so it tells nothing of the edges.
        found, centre, labels[z] = None, axis, UNLABELLED
    near, owners, across = _within(middles, normals, radii, painted.shape)
    body = np.zeros(labels.shape, bool)
    body[z][*near.T] = found is not None
    body[z][*centre.T] = True
    is_as_wide = np.median(radii) >= 0.75 * stroke.radius and body[z][painted].mean() > 0.6
    if found is None or is_as_wide or (found is axis and stroke.is_narrow):
        body[z] |= painted
    painted &= body[z]
    on, beside = painted & (labels[z] == STRUCTURE), (labels[z] == BACKGROUND) & ~painted
    if on.any() and beside.any():
        ground = block[:, z][:, beside].mean(axis=1)
        colour = block[:, z][:, on].mean(axis=1) - ground
        contrast = np.tensordot(colour, block, 1) - colour @ ground
        labels[z][_is_side_branch(contrast[z], on, beside)] = UNLABELLED
        for plane, marks in _faded_planes(contrast, z, on).items():
            labels[plane] = marks
        if len(body) > 1 and found is not None:
            body[:, *near.T] |= _sections(contrast, z, points)[:, owners] + across**2 < 1
    labels[z][painted] = STRUCTURE
    inside, outside = (np.argwhere(labels == kind) + corner for kind in (STRUCTURE, BACKGROUND))
    width = len(inside) / max(len(centre), len(inside) ** 0.5)
    return TracedLine(
        inside,
        outside,
        max(width, len(axis)) if is_across else width,
        stroke.pixels[painted[*(stroke.pixels - corner)[:, 1:].T]],
        np.insert(centre, 0, z, axis=1) + corner,
        np.argwhere(body) + corner,
    )


def _crosses(pixels: np.ndarray, axis: np.ndarray) -> bool:
    """Tell whether a short stroke (n, 2) cuts across the edges in the plane (C, Y, X) around it."""
    box = tuple(map(slice, np.maximum(axis.min(axis=0) - 4, 0), axis.max(axis=0) + 5))
    orders = (0, 1, 0), (0, 0, 1)
    slopes = np.stack([ndimage.gaussian_filter(pixels[:, *box], (0, 1, 1), o) for o in orders])
    normal = normals_of(axis, len(axis))[:, 0]
    across = np.square(np.tensordot(normal, slopes, 1)).sum()
    return bool(across < _LEAST_ACROSS * np.square(slopes).sum())


def _within(
    middles: np.ndarray, normals: np.ndarray, radii: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find a plane's pixels (m, 2) within `radii` of a line through `middles` (n, 2).

    Each comes with the index of its nearest middle, and its distance from the line in radii.
    """
    reach = radii.max() + 1
    low = np.maximum(middles.min(axis=0) - reach, 0).astype(int)
    high = np.minimum(middles.max(axis=0) + reach + 1, shape).astype(int)
    pixels = np.argwhere(np.ones(high - low, bool)) + low
    distances, owners = KDTree(middles).query(pixels, distance_upper_bound=reach)
    pixels, owners = pixels[np.isfinite(distances)], owners[np.isfinite(distances)]
    (y, x), (normal_y, normal_x) = (pixels - middles[owners]).T, normals[:, owners]
    # The line runs on between the middles, which are up to a diagonal step apart.
    along = np.maximum(np.abs(y * normal_x - x * normal_y) - 0.71, 0)
    across = np.hypot(y * normal_y + x * normal_x, along) / radii[owners]
    return pixels[across < 1], owners[across < 1], across[across < 1]


def _sections(contrast: np.ndarray, z: int, points: np.ndarray) -> np.ndarray:
    """Return (Z, n): each plane's squared distance from the line's middle, in its half depths.

    At each of `points` (n, 2), the line spans the planes around `z` that have half its contrast.
    """
    columns = local_mean(points, 4, contrast[:, *points.T].T).T
    is_in = (columns >= columns[max(0, z - 1) : z + 2].max(axis=0) / 2) & (columns[z] > 0)
    above, below = (
        np.cumprod(side, axis=0).sum(axis=0) for side in (is_in[z + 1 :], is_in[:z][::-1])
    )
    above, below = local_mean(points, 6, np.stack([above, below], axis=1)).T
    planes = np.arange(len(contrast))[:, None] - z
    return ((2 * planes - above + below) / (above + below + 1)) ** 2


def _is_side_branch(contrast: np.ndarray, on: np.ndarray, beside: np.ndarray) -> np.ndarray:
    """Mark the pixels `beside` a stroke that look like those `on` it, as a side branch does."""
    smooth = ndimage.gaussian_filter(contrast, 0.7)
    line, ground = (
        ndimage.uniform_filter(smooth * part, _NEARBY)
        / (ndimage.uniform_filter(part.astype(np.float32), _NEARBY) + 1e-6)
        for part in (on, beside)
    )
    return beside & (smooth - ground > _FADED * (line - ground))


def _faded_planes(contrast: np.ndarray, z: int, on: np.ndarray) -> dict[int, np.ndarray]:
    """Label as background the first two planes above and below a stroke where its line has faded.

    People paint a few planes, so nothing else would say how deep a line is.
    """
    if len(contrast) == 1:
        return {}
    columns, found = ndimage.uniform_filter(contrast, (1, 3, 3))[:, on], {}
    for planes in (range(z + 1, len(contrast)), range(z - 1, -1, -1)):
        wanted = np.where(columns[z] > 0, 2, 0)
        for plane in planes[:_REACH]:
            has_faded = (wanted > 0) & (columns[plane] < _FADED * columns[z])
            wanted -= has_faded
            found[plane] = np.zeros(on.shape, np.uint8)
            found[plane][on] = BACKGROUND * has_faded
    return found


def _labelled_across(
    pixels: np.ndarray, points: np.ndarray, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Label a plane around a centreline (n, 2), and give the line's smooth middles and radii."""
    labels = np.zeros(pixels.shape[1:], np.uint8)
    # (y or x, point, side, distance)
    rays = points.T[..., None, None] + normals[..., None, None] * np.outer((-1, 1), _DISTANCES)
    along = np.stack([-normals[1], normals[0]])[..., None, None]
    limits = np.subtract(labels.shape, 1)[:, None, None, None]

    def nearest(positions: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(np.clip(positions + 0.5, 0, limits).astype(np.intp))

    shifted = (nearest(rays + k * along) for k in (-4, -2, 0, 2, 4))
    profiles = np.mean([pixels[:, y, x] for y, x in shifted], axis=0)
    edges = _half_widths(profiles, points)[..., None]
    y, x = nearest(rays)
    offsets = np.stack([y, x]) - points.T[..., None, None]
    past_edge = np.abs((offsets * normals[..., None, None]).sum(axis=0)) - edges
    # The pixels right at the edge stay unlabelled, since the edge is a guess.
    beyond = (past_edge > 0.7) & (past_edge < edges + 2)
    for value, part in ((BACKGROUND, beyond), (STRUCTURE, past_edge < -0.7)):
        labels[y[part], x[part]] = value
    edges = np.minimum(edges[..., 0], 1.25 * np.median(edges) + 1)
    shifts = normals.T * (edges[:, 1:] - edges[:, :1]) / 2
    middles = points + local_mean(points, 4, shifts)
    radii = local_mean(points, 8, edges).mean(axis=1)
    return labels, middles, _at_half_height(profiles, points, radii)


def _at_half_height(profiles: np.ndarray, points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Move `radii` (n,) by up to a pixel, to where the line has half of its contrast."""
    means = np.array([local_mean(points, 8, channel) for channel in profiles.mean(axis=2)])
    past_edge = _DISTANCES - radii[:, None]
    inside, outside = (
        (means * part).sum(axis=-1, keepdims=True) / part.sum(axis=-1, keepdims=True)
        for part in (past_edge < 0, (past_edge > 1) & (past_edge < 4))
    )
    heights = ((means - outside) * (inside - outside)).sum(axis=0)
    peaks = (heights * (past_edge < 0)).max(axis=1, keepdims=True)
    # A ramp in place of a step at half height reads between the samples.
    shares = np.clip(0.5 + 4 * (heights / np.where(peaks > 0, peaks, np.inf) - 0.5), 0, 1)
    return np.maximum(
        _STEP * np.where(past_edge < -1, 1, shares * (past_edge < 1)).sum(axis=1), 0.5
    )


def _half_widths(profiles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Find where inside and outside differ most, (n, side), in profiles (C, n, side, distance).

    A stretch of stroke agrees on a colour and on the narrowest width that stands out, since a
    faint line often runs beside something stronger. Each side may then differ from that a little.
    """
    inner = _HALF_WIDTHS
    outer = inner + inner // 2 + 2
    sums = np.cumsum(profiles, axis=-1)
    inside, outside = sums[..., inner - 1], sums[..., outer - 1] - sums[..., inner - 1]
    contrast = (inside / inner - outside / (outer - inner)) * inner**-0.2
    shared = np.array([local_mean(points, 12, channel) for channel in contrast.mean(axis=2)])
    strength = np.linalg.norm(shared, axis=0)
    is_peak = np.diff(strength, append=-1) < 0
    first = (is_peak & (strength >= 0.5 * strength.max(axis=1, keepdims=True))).argmax(axis=1)
    score = np.einsum("cnsw,cn->nsw", contrast, shared[:, np.arange(len(points)), first])
    allowed = inner <= 1.5 * inner[first, None, None] + 1
    return _STEP * inner[np.where(allowed, score + score[:, ::-1] / 2, -np.inf).argmax(axis=-1)]
