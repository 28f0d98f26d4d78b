"""The figures of one plane or stack: for each branch, and for the whole."""

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..data.arrays import Array, block_windows, mapped
from ..data.drawings import meaning_of
from ..data.image import Image, Place
from ..data.labels import field_on_grid
from ..data.spacing import spacing_of, steps_of
from ..data.tiling import Window
from ..data.volume import Layout, Volume, volumes
from ..errors import LinearsegError, require
from ..guesses import say_guess
from ..progress import OnProgress, Progress, shares, silent
from .body.pose import Pose
from .body.solid import Solid
from .cleaning import bridged, without_small_pieces
from .editing.edits import Gap
from .network import Network, network_of
from .settings import CleanUp

# Measuring takes about 7 bytes for each.
MOST_PIXELS = 2**29


@dataclass(frozen=True, eq=False)
class Measurement:
    """`spacing` is along Z, Y and X in `unit`. `covered` and `field` count pixels.

    `is_edited` is about the mask. The centrelines have had so many `edits`, and `unplaced_edits`
    more found nothing to change. `gaps` are those that connecting weighed. A tracing that knows
    no image has a `spacing` of our choice, which `has_pixels` denies.
    """

    name: str
    time: int
    network: Network
    is_stack: bool
    spacing: np.ndarray
    unit: str
    covered: int
    field: int
    clean_up: CleanUp
    place: Place | None = None
    is_edited: bool = False
    gaps: tuple[Gap, ...] = ()
    edits: int = 0
    unplaced_edits: int = 0
    has_pixels: bool = True

    @property
    def steps(self) -> np.ndarray:
        """What indices are multiplied by to be the network's points."""
        return steps_of(self.spacing)

    @property
    def scale(self) -> float:
        """What the network's lengths are multiplied by to be in `unit`."""
        return float(self.spacing.min())

    def in_pixels(self, points: np.ndarray) -> np.ndarray:
        """The network's points as indices, with no Z in a plane."""
        return (points / self.steps)[..., int(not self.is_stack) :]

    @cached_property
    def branches(self) -> dict[str, np.ndarray]:
        """Columns, with a row for each line of the network. NaN is a figure that has no meaning."""
        network, lines = self.network, self.network.lines
        starts, degrees = lines.offsets[:-1], network.degrees[network.nodes]
        z, y, x = np.diff(lines.points[lines.ends], axis=0)[0].T
        chords = np.where(network.nodes[0] == network.nodes[1], np.nan, np.hypot(z, np.hypot(y, x)))
        chords[chords < 1e-6] = np.nan
        junctions = (degrees > 2).sum(axis=0)
        kinds = np.array(["end-end", "junction-end", "junction-junction"])[junctions]
        return {
            "branch": network.ids,
            "component": network.components + 1,
            "kind": np.select([degrees[0] == 0, degrees[0] == 2], ["point", "ring"], kinds),
            "length": self.scale * lines.lengths,
            "mean_width": self.scale * np.add.reduceat(network.widths, starts) / lines.counts,
            "min_width": self.scale * np.minimum.reduceat(network.widths, starts),
            "tortuosity": np.maximum(lines.lengths / chords, 1),
            # Rows count downwards, and angles upwards.
            "orientation": np.degrees(np.arctan2(-y / chords, x / chords)).round(2) % 180,
            "elevation": np.degrees(np.arcsin(np.minimum(np.abs(z) / chords, 1))),
        }

    @cached_property
    def summary(self) -> dict[str, float]:
        lengths, widths = self.branches["length"], self.branches["mean_width"]
        degrees, length = self.network.degrees, float(lengths.sum())
        components = int(self.branches["component"].max(initial=0))
        size = self.field * float(np.prod(self.spacing[int(not self.is_stack) :]))
        weights = lengths if length else None
        return {
            "total_length": length,
            "mean_width": float(np.average(widths, weights=weights)) if len(widths) else math.nan,
            "junctions": int((degrees > 2).sum()),
            "end_points": int((degrees == 1).sum()),
            "branches": len(lengths),
            "loops": int(degrees.sum()) // 2 - len(degrees) + components,
            "components": components,
            "fraction": self.covered / self.field if self.field else math.nan,
            "length_density": length / size if size else math.nan,
            "field_size": size,
            "dimensions": 2 + self.is_stack,
            **asdict(self.clean_up),
            "edits": self.edits,
            "unplaced_edits": self.unplaced_edits,
        }


def measure_mask(
    drawn: Image,
    clean_up: CleanUp,
    field: Array | None = None,
    probability: Array | None = None,
    progress: OnProgress = silent,
    structure: str | None = None,
) -> list[Measurement]:
    """One for each time point of `drawn`. `field` and `probability` are on its grid."""
    if drawn.length("?") > 1:
        say_guess("An unnamed axis is read as Z. Change that with --axes (or `axes`).")
    drawn = drawn.settled("ZYX")
    require(
        drawn.length("CS") == 1,
        f"{drawn.name} has {drawn.length('CS')} channels, and a mask has one. If they are slices, "
        "say so with --axes (or `axes`).",
    )
    pixels, is_stack = drawn.length("ZYX"), drawn.length("Z") > 1
    require(
        pixels <= MOST_PIXELS,
        f"{drawn.name} has {pixels:,} pixels, and at most {MOST_PIXELS:,} can be measured in "
        "memory. Measure it in parts.",
    )
    require(
        len(drawn.spacing or "ZYX") == 3 or not is_stack,
        f"{drawn.name} is a stack with no z step. Give all three with --spacing (or `spacing`).",
    )
    spacing = spacing_of(drawn)
    require(
        spacing.max() <= 100 * spacing.min(),
        f"The pixels of {drawn.name} are over 100 times as long as they are wide: {drawn.spacing}.",
    )
    meaning = meaning_of(drawn.data, drawn.name, structure, has_probabilities=True)
    binary = replace(drawn, data=mapped(meaning.mask, drawn.data), no_data=None, place=None)
    if drawn.data.dtype.kind == "f":
        field = field_on_grid(drawn, field, mapped(np.isfinite, drawn.data))
    parts = volumes(binary, Layout("ZYX" if is_stack else "YX", (0,)), field)
    chances = None if probability is None else binary.on_grid(probability, "probability")
    found, reports = [], shares(progress, "Measuring", len(parts))
    for time, volume in enumerate(parts):
        try:
            network, counts = _measured(volume, spacing, clean_up, chances, next(reports))
        except LinearsegError as error:
            raise LinearsegError(f"Cannot measure {drawn.name}. {error}") from error
        unit = drawn.unit if drawn.spacing else "px"
        described = is_stack, spacing, unit, *counts, clean_up, drawn.place
        found.append(Measurement(drawn.name, time, network, *described))
    return found


def _measured(
    volume: Volume,
    spacing: np.ndarray,
    clean_up: CleanUp,
    chances: Array | None,
    progress: OnProgress,
) -> tuple[Network, tuple[int, int]]:
    mask, field, scale = np.empty(volume.shape, bool), 0, spacing.min()
    for window in block_windows(volume.shape):
        progress(Progress("Measuring", 0, 1))
        pixels, valid = volume.read(window)
        mask[window], field = pixels[0] & valid, field + int(np.count_nonzero(valid))
    solid = Solid(mask, steps := steps_of(spacing))
    pose = Pose.of(solid)
    solid = pose.applied(solid)
    del mask

    def part(grid: Array | None, window: Window) -> np.ndarray | None:
        return None if grid is None else pose.turned(volume.take(grid, pose.source(window)))

    if clean_up.bridge:
        readers = partial(part, chances), partial(part, volume.field_of_view)
        solid = bridged(solid, clean_up.bridge / scale, *readers, progress)
    if clean_up.min_size:
        pixel = np.prod(spacing[int(solid.is_flat) :])
        solid = without_small_pieces(solid, clean_up.min_size / pixel)
    network = _restored(network_of(solid, clean_up.prune / scale, progress), pose, steps)
    return network, (int(np.count_nonzero(solid.mask)), field)


def centrelines_of(solid: Solid) -> Network:
    """As they are measured with no clean-up."""
    pose = Pose.of(solid)
    return _restored(network_of(pose.applied(solid)), pose, solid.steps)


def _restored(network: Network, pose: Pose, steps: np.ndarray) -> Network:
    lines = replace(network.lines, points=pose.restored(network.lines.points, steps))
    return replace(network, lines=lines)
