"""From a mask, and what is known besides, to its measurements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..classes import Classes
from ..data.arrays import Array, block_windows, mapped
from ..data.drawings import BACKGROUND, STRUCTURE, are_numbered_objects, meaning_of
from ..data.image import Image
from ..data.labels import field_on_grid
from ..data.spacing import spacing_of, steps_of
from ..data.tiling import Window, nearest_pixels
from ..data.volume import WHOLE, Layout, Volume, volumes
from ..errors import LinearsegError, prefixed, require, with_option
from ..guesses import say_guess
from ..progress import OnProgress, Progress, counted, shares, silent
from .analyses.footprint import Footprint
from .cells.bodies import Bodies, find_bodies, outside_bodies, rim_of
from .cells.marked import radius_of, shared_out, split_bodies, without_lines
from .cells.nuclei import find_nuclei
from .cells.roots import soma_points
from .cells.stored_runs import by_brightness
from .centrelines import Centrelines, restored, trace_centrelines
from .cleaning import bridged, without_small_pieces
from .figures.branches import sampled
from .figures.contrast import UNKNOWN_STAIN, Stain
from .figures.regions import Region, class_counts, rings
from .measurement import Measurement
from .morphology.axis_transform import AxisTransform
from .morphology.binary_image import BinaryImage
from .morphology.runs import Runs
from .pieces import labelled
from .settings import NO_CLEAN_UP, CleanUp

# Measuring takes about 7 bytes for each pixel.
MOST_PIXELS = 2**29
# Fewer pixels of a class that is a body are a slip of the brush.
_LEAST_BODY = 9
# In finest pixels: a line that ends within this and a radius of a body may belong to it.
_BESIDE_BODY = 3
# Takes an image, its valid pixels, its lines, the radius of its nuclei or 0, and a callback.
MarkBodies = Callable[[Volume, np.ndarray, np.ndarray, float, OnProgress], np.ndarray]


@dataclass(frozen=True, eq=False)
class Context:
    """The optional inputs that go with a mask. Arrays are on its grid.

    `field` is the field of view, `structure` says which values are structure, and `image` is what
    the mask was made of. `class_map` numbers the `classes` from 1. Cells grow from the labels in
    `roots`, or else from the `nuclei` in that channel of the image or in an image of their own, or
    else from the classes that are bodies. `mark_bodies` marks the cell bodies in the channel of the
    lines' `stain`, or else in all but the nuclei's. With `finds_roots`, each of them is a cell.
    Without `mark_bodies`, nuclei grow by brightness, as in stored runs.

    `regions` gives those of a volume. `rings` are the radii of more regions, in the image's unit,
    about the pixel `centre` (Z, Y, X) or else the largest body. Clean-up undoes none of the
    `strokes`, which are 1 on structure and 2 on background. `analyses` names the optional ones that
    are wanted.
    """

    field: Array | None = None
    probability: Array | None = None
    structure: str | None = None
    image: Image | None = None
    classes: Classes = ()
    class_map: Array | None = None
    roots: Array | None = None
    nuclei: int | Image | None = None
    finds_roots: bool = False
    mark_bodies: MarkBodies | None = None
    stain: Stain = UNKNOWN_STAIN
    regions: Callable[[Volume], Sequence[Region]] | None = None
    rings: tuple[float, ...] = ()
    centre: np.ndarray | None = None
    strokes: Array | None = None
    analyses: tuple[str, ...] = ()


def measure_mask(
    drawn: Image, clean_up: CleanUp, context: Context, progress: OnProgress = silent
) -> list[Measurement]:
    """Clean up, trace and measure the mask `drawn`. Return a measurement for each time point."""
    drawn = as_mask(drawn)
    field = context.field
    meaning = meaning_of(drawn.data, drawn.name, context.structure, has_probabilities=True)
    marked = replace(drawn, data=mapped(meaning.mask, drawn.data), no_data=None, place=None)
    if drawn.data.dtype.kind == "f":
        field = field_on_grid(drawn, field, mapped(np.isfinite, drawn.data))
    grids = {
        name: marked.on_grid(grid, name.replace("_", " "))
        for name in ("probability", "class_map", "roots", "strokes")
        if (grid := getattr(context, name)) is not None
    }
    context = replace(context, **grids)  # type: ignore[arg-type]
    if context.class_map is not None and context.structure is None:
        marked = replace(marked, data=mapped(np.logical_or, marked.data, context.class_map))
    parts = volumes(marked, Layout("ZYX" if drawn.length("Z") > 1 else "YX", (0,)), field)
    reports = shares(progress, "Measuring", len(parts))
    try:
        return [_measure_volume(drawn, part, clean_up, context, next(reports)) for part in parts]
    except LinearsegError as error:
        raise LinearsegError(prefixed(f"Cannot measure {drawn.name}. ", error.message)) from error


def as_mask(drawn: Image) -> Image:
    """Return `drawn` with all its axes named, or raise if it cannot be measured as a mask."""
    if drawn.length("?") > 1:
        say_guess(with_option("An unnamed axis is read as Z.", "axes"))
    drawn = drawn.settled("ZYX")
    if (channels := drawn.length("CS")) != 1:
        cause = f"{drawn.name} has {channels} channels, and a mask has one."
        raise LinearsegError(with_option(cause, "axes", "If they are slices, say so {}."))
    require(
        (pixels := drawn.length("ZYX")) <= MOST_PIXELS,
        f"{drawn.name} has {pixels:,} pixels, and at most {MOST_PIXELS:,} can be measured in "
        "memory. Measure it in parts.",
    )
    require(
        len(drawn.spacing or "ZYX") == 3 or drawn.length("Z") == 1,
        with_option(f"{drawn.name} is a stack with no z step.", "spacing", "Give all three {}."),
    )
    spacing = spacing_of(drawn)
    require(
        spacing.max() <= 100 * spacing.min(),
        f"The pixels of {drawn.name} are over 100 times as long as they are wide: {drawn.spacing}.",
    )
    return drawn


def _measure_volume(
    drawn: Image, volume: Volume, clean_up: CleanUp, context: Context, progress: OnProgress
) -> Measurement:
    """Measure `volume`, which is the binary mask of `drawn` at one time point."""
    spacing = spacing_of(drawn)
    steps, scale = steps_of(spacing), spacing.min()
    mask, field = np.empty(volume.shape, bool), 0
    is_outside = np.zeros(volume.shape, bool) if context.analyses else None
    for window in block_windows(volume.shape):
        progress(Progress("Measuring", 0, 1))
        pixels, valid = volume.read(window)
        mask[window] = pixels[0] & valid
        field += int(np.count_nonzero(valid))
        if is_outside is not None:
            is_outside[window] = ~valid
    outside = None if is_outside is None else Runs.of(is_outside)
    transform = AxisTransform.canonical(BinaryImage(mask, steps))
    binary = transform.forward_mask(BinaryImage(mask, steps))
    del mask, is_outside

    def read(grid: Array | None, window: Window) -> np.ndarray | None:
        original = transform.inverse_window(window)
        return None if grid is None else transform.forward(volume.take(grid, original))

    painted = barred = None
    if context.strokes is not None and clean_up != NO_CLEAN_UP:
        strokes = transform.forward(volume.take(context.strokes))
        painted, barred = strokes == STRUCTURE, strokes == BACKGROUND
    if clean_up.bridge:
        readers = partial(read, context.probability), partial(read, volume.field_of_view)
        binary = bridged(binary, clean_up.bridge / scale, *readers, progress, barred)
    if clean_up.min_size:
        pixel = np.prod(spacing[int(binary.is_flat) :])
        binary = without_small_pieces(binary, clean_up.min_size / pixel, painted)
    mask = transform.inverse(binary.mask)
    image = volume_beside(volume, context.image)
    bodies, labels = _bodies(volume, mask, steps, context, image, progress)
    if labels is not None:
        binary = BinaryImage(binary.mask | transform.forward(labels > 0), binary.steps)
    shortest = clean_up.prune / scale
    centrelines = restored(trace_centrelines(binary, shortest, progress, painted), transform, steps)
    if guesses_somas := bodies is None and "tree" in context.analyses:
        bodies, labels = _somas(volume, mask, steps, centrelines)
    if bodies is not None and labels is not None:
        centrelines = outside_bodies(centrelines, bodies, labels, steps, shortest)
    if bodies is not None and context.roots is not None:
        _say_stray_roots(drawn.name, bodies, centrelines)
    if context.class_map is not None:
        centrelines = _with_classes(centrelines, volume, steps, context)

    def numbered(window: Window) -> np.ndarray:
        classes = 0 if context.class_map is None else volume.take(context.class_map, window)
        return mask[window] * (classes + np.uint8(1))

    count = len(context.classes)
    covered = [class_counts(numbered(window), count) for window in block_windows(volume.shape)]
    regions = [*context.regions(volume)] if context.regions else []
    regions += _rings(volume, spacing, context, bodies)
    footprint = None
    if outside is not None:
        in_bodies = None if labels is None else Runs.of(labels > 0)
        footprint = Footprint(Runs.of(mask), outside, in_bodies, centrelines)
    measurement = Measurement(
        name=drawn.name,
        time=volume.position.get("T", 0),
        centrelines=centrelines,
        is_stack=drawn.length("Z") > 1,
        spacing=spacing,
        unit=drawn.unit if drawn.spacing else "px",
        covered=tuple(np.sum(covered, axis=0).tolist()),
        field=field,
        clean_up=clean_up,
        shape=volume.shape,
        place=drawn.place,
        classes=context.classes,
        bodies=bodies,
        regions=tuple(r.counted(volume.read(r.box)[1], numbered(r.box), count) for r in regions),
        image=image,
        stain=context.stain,
        analyses=context.analyses,
        footprint=footprint,
        has_guessed_somas=guesses_somas,
    )
    return measurement.with_network(centrelines)


def _say_stray_roots(name: str, bodies: Bodies, centrelines: Centrelines) -> None:
    """Say which points miss every line, or that all bodies do. One body may well have no line."""
    if not len(centrelines.lines) or not len(bodies.numbers):
        return
    points = bodies.points_on(centrelines)
    strays = [int(bodies.numbers[cell]) for cell, point in points.items() if point is None]
    if not points:
        gaps, nearest = bodies.rims.query(centrelines.places)
        radii = np.linalg.norm(bodies.outline - bodies.centres[bodies.owners], axis=1)
        if (gaps > radii[nearest] + _BESIDE_BODY).all():
            strays = bodies.numbers.tolist()
    if strays:
        some = ", ".join(map(str, strays[:5])) + (" and more" if len(strays) > 5 else "")
        guess = (
            f"In {name}, no line comes near {counted(len(strays), 'root')} ({some}), and such a "
            "cell has no length. Points are in pixels, from 0, with x across and y down."
        )
        say_guess(with_option(guess, "roots"))


def _with_classes(
    centrelines: Centrelines, volume: Volume, steps: np.ndarray, context: Context
) -> Centrelines:
    """Give each branch the class of most of its points. Classes that are bodies have no vote."""
    numbers = sampled(volume, centrelines.lines.points / steps, context.class_map)[0].astype(int)
    is_line = np.array([False, *(not kind.is_body for kind in context.classes)])
    votes = replace(centrelines, classes=numbers * is_line[numbers])
    return replace(centrelines, classes=votes.branch_classes[centrelines.lines.owners])


def volume_beside(volume: Volume, image: Image | None) -> Volume | None:
    """Return the plane or stack of `image` that matches the mask's `volume`, with all channels."""
    if image is None:
        return None
    mask = volume.image
    lengths = [length for length in image.data.shape if length > 1]
    image = image.settled(("C" if len(lengths) > len(mask.axes) else "") + mask.axes)
    require(
        all(image.length(axis) == mask.length(axis) for axis in "TZYX"),
        f"{image.name} has the shape {tuple(image.data.shape)}, and its mask {mask.grid_shape}.",
    )
    return Volume(image, tuple(range(image.channel_count)), volume.position)


def _bodies(
    volume: Volume,
    mask: np.ndarray,
    steps: np.ndarray,
    context: Context,
    image: Volume | None,
    progress: OnProgress,
) -> tuple[Bodies, np.ndarray] | tuple[None, None]:
    """Return the cell bodies and their labels (Z, Y, X), or Nones if no cells were asked for."""
    numbers = [number for number, kind in enumerate(context.classes, 1) if kind.is_body]
    if context.roots is None and context.nuclei is None and not (numbers or context.finds_roots):
        return None, None
    valid, further = volume.read(WHOLE)[1], None

    def marked(radius: float = 0) -> np.ndarray | None:
        if image is None or context.mark_bodies is None:
            return None
        stained = replace(image, channels=_body_channels(image, context))
        report = Progress("Finding cell bodies", 0, 1)
        found = context.mark_bodies(stained, valid, mask, radius, lambda _: progress(report))
        return without_lines(found, mask, steps)

    if context.finds_roots:
        if (found := marked()) is None:
            cause = "Cell bodies are found in the image."
            raise LinearsegError(with_option(cause, "images", "Give it {}."))
        roots = split_bodies(found, steps)
    elif context.roots is not None:
        roots = volume.take(context.roots) * valid
        if roots.any() and (found := marked(radius_of(roots))) is not None:
            roots = shared_out(roots, found, steps, are_drawn=True)
    elif context.nuclei is not None:
        nuclear = _nuclear_stain(volume, context.nuclei, image)
        if isinstance(context.nuclei, Image) and are_numbered_objects(nuclear):
            say_guess(f"{context.nuclei.name} is taken for labels, with a number for each nucleus.")
            roots, has_stain = nuclear.astype(np.int64) * valid, image is not None
        else:
            roots, has_stain = find_nuclei(nuclear, valid, steps), True
        if context.mark_bodies is None and has_stain:
            channel = None if isinstance(context.nuclei, Image) else context.nuclei
            further = by_brightness(nuclear, channel, image, steps)
        elif roots.any() and (found := marked(radius_of(roots))) is not None:
            roots = shared_out(roots, found, steps)
    else:
        assert context.class_map is not None
        roots = labelled(np.isin(volume.take(context.class_map), numbers) & mask)[0]
        is_body = np.append(False, np.bincount(roots.ravel())[1:] >= _LEAST_BODY)
        roots = (np.cumsum(is_body, dtype=np.int32) * is_body)[roots]
    bodies, labels = find_bodies(roots * valid, mask, steps, further)
    if mask.any() and labels[mask].all():
        say_guess("All of a mask lies inside its cell bodies, so it has no length.")
    return _with_edge(bodies, valid, steps), labels


def _body_channels(image: Volume, context: Context) -> tuple[int, ...]:
    """Return the lines' channel if the image has it, or else all but that of the nuclei."""
    if context.stain.channel is not None and context.stain.channel in image.channels:
        return (context.stain.channel,)
    others = tuple(channel for channel in image.channels if channel != context.nuclei)
    # Of several colours, only all three have a brightness.
    return others if others and "S" not in image.image.axes else image.channels


def _somas(
    volume: Volume, mask: np.ndarray, steps: np.ndarray, centrelines: Centrelines
) -> tuple[Bodies, np.ndarray] | tuple[None, None]:
    """Return the parts of `mask` that look like somas as `_bodies` does, or Nones if none does."""
    points, mask = centrelines.lines.points, np.ascontiguousarray(mask)
    # The centrelines' own widths leave out junctions, and a soma is one.
    somas = soma_points(centrelines, 2 * BinaryImage(mask, steps).radii(points))
    if not len(somas):
        return None, None
    say_guess(with_option("With no root given, each tree starts at its soma.", "roots"))
    roots = np.zeros(mask.shape, np.int32)
    roots[*nearest_pixels(points[somas] / steps, mask.shape).T] = np.arange(len(somas)) + 1
    bodies, labels = find_bodies(roots, mask, steps)
    return _with_edge(bodies, volume.read(WHOLE)[1], steps), labels


def _with_edge(bodies: Bodies, valid: np.ndarray, steps: np.ndarray) -> Bodies:
    """Return `bodies` with the edge of the field of view, whose pixels are `valid`."""
    return bodies if valid.all() else replace(bodies, edge=np.argwhere(rim_of(valid)) * steps)


def _nuclear_stain(volume: Volume, nuclei: int | Image, image: Volume | None) -> np.ndarray:
    """Return the nuclear stain (Z, Y, X), which is an image of its own or a channel of `image`."""
    if isinstance(nuclei, Image):
        stained = volume_beside(volume, nuclei)
        assert stained is not None
        return stained.read()[0].mean(axis=0)
    if image is None:
        raise LinearsegError(with_option("Nuclei are found in the image.", "images", "Give it {}."))
    require(
        0 <= nuclei < len(image.channels),
        f"Its image has {counted(len(image.channels), 'channel')}, counted from 0, and so no "
        f"channel {nuclei}.",
    )
    return image.read()[0][nuclei]


def _rings(
    volume: Volume, spacing: np.ndarray, context: Context, bodies: Bodies | None
) -> list[Region]:
    if not context.rings:
        return []
    if (centre := context.centre) is None:
        if bodies is None or not len(bodies.numbers):
            cause = "Its rings have no centre, since no body was found."
            raise LinearsegError(with_option(cause, "centre", "Give one {}."))
        if len(bodies.numbers) > 1:
            say_guess(with_option("Rings lie about the largest body.", "centre"))
        centre = bodies.centres[bodies.sizes.argmax()] / steps_of(spacing)
    return rings(centre, context.rings, volume.shape, spacing)
