"""Roots, regions and centres, from label images, ImageJ ROIs, GeoJSON and tables of points."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from ..core.data.arrays import Array, broadcast, reshaped
from ..core.data.drawings import require_objects
from ..core.data.image import Image
from ..core.data.labels import on_every_plane
from ..core.data.rasterising import Shape, fill_in_box
from ..core.data.volume import WHOLE, Volume, whole_volumes
from ..core.errors import require, with_option
from ..core.guesses import say_guess
from ..core.measuring.figures.regions import Region, labelled_regions
from ..core.measuring.pieces import labelled
from .atomic import atomic_path
from .images.instruments.orientation import oriented_like
from .images.reader import Scene
from .labels import numbered_colours, open_objects
from .names import is_tracing
from .sheets import ImageNames, listed, read_sheet
from .vectors.tracings import read_marks

MOST_REGIONS = 10_000
# Beside X and Y, ImageJ's Results table has an unnamed first column and some of these.
_IMAGEJ_COLUMNS = {"Area", "Mean", "Min", "Max", "IntDen", "Ch", "Slice", "Frame", "Counter"}


@dataclass(frozen=True)
class Points:
    """Points in pixels, as (Y, X) or (Z, Y, X), and perhaps the `times` that they are at.

    With `has_all_axes`, as from napari, a number before those of the image's space is the time.
    With `is_calibrated`, as from ImageJ, Y and X are in the unit of the image's pixel size.
    """

    pixels: tuple[tuple[float, ...], ...]
    times: tuple[float, ...] = ()
    has_all_axes: bool = False
    is_calibrated: bool = False

    def time_of(self, index: int, mask: Image) -> int | None:
        """Return the time point in `mask` of the point at `index`, or None for every one."""
        point, space = self.pixels[index], 2 + (mask.length("Z") > 1)
        if mask.length("T") == 1 or not (self.times or (self.has_all_axes and len(point) > space)):
            return None
        time = self.times[index] if self.times else point[-space - 1]
        require(0 <= time < mask.length("T"), f"{mask.name} has no time point {time:g}, from 0.")
        return int(time)


@dataclass(frozen=True, eq=False)
class Shapes:
    """Outlines, lines and points that were drawn on an image, in its pixels."""

    shapes: tuple[Shape, ...]


Marks = Scene | Image | Array | Points | Shapes


def read_points(path: Path, names: Sequence[str], is_shared: bool) -> list[Points | None]:
    """Read the points of each image in `names` from a table; None where it has none.

    The columns are x, y and z in pixels, or napari's, with one for the time and one that names the
    image. That one may be missing if there is one image, or if the table `is_shared` by all.
    ImageJ's Results table is in the image's unit, and counts its Slice and Frame from 1.
    """
    sheet, known = read_sheet(path), ImageNames(names)
    for top, row in enumerate(sheet):  # noqa: B007
        heading = [cell.casefold() for cell in row]
        napari = [at for at, cell in enumerate(heading) if cell.startswith("axis-")]
        if columns := napari or [heading.index(axis) for axis in "zyx" if axis in heading]:
            break
    require(len(columns) > 1, f"{path.name} needs the columns x and y, in pixels.")
    width = max(at for at, cell in enumerate(heading) if cell) + 1
    require(
        not any(cell.isdecimal() for row in sheet[top + 1 :] for cell in row[width:]),
        f"A row of {path.name} has more numbers than there are headings. Use decimal points.",
    )
    named = next((heading.index(word) for word in ("image", "file") if word in heading), None)
    require(
        named is not None or is_shared or len(names) == 1,
        f"{path.name} needs a column 'image' that says which image each point is in.",
    )
    timed = [heading.index(word) for word in ("time", "t", "frame") if word in heading][:1]
    titles = {cell.strip() for cell in sheet[top]}
    is_imagej = not heading[0].strip() and titles >= {"X", "Y"} and bool(titles & _IMAGEJ_COLUMNS)
    if is_imagej and "Slice" in titles:
        columns = [heading.index("slice"), *columns[-2:]]
    firsts = [int(is_imagej and heading[at] in ("slice", "frame")) for at in timed + columns]
    found, strays = defaultdict[str, list[tuple[float, ...]]](list), []
    for row in sheet[top + 1 :]:
        try:
            numbers = [float(row[at].replace(",", ".")) for at in timed + columns]
        except ValueError:
            numbers = [np.nan]
        require(np.isfinite(numbers).all(), f"In {path.name}, this is no point: {' '.join(row)}.")
        point = tuple(number - first for number, first in zip(numbers, firsts, strict=True))
        owners = names if named is None else known.find_one(row[named], path)
        if not owners and named is not None:
            strays.append(row[named])
        for name in owners:
            found[name].append(point)
    if strays:
        say_guess(f"These rows of {path.name} name no image: {listed(dict.fromkeys(strays))}.")

    def points(rows: list[tuple[float, ...]]) -> Points:
        times = tuple(row[0] for row in rows if timed)
        places = tuple(row[len(timed) :] for row in rows)
        return Points(places, times, bool(napari) or is_imagej, is_imagej)

    return [points(found[name]) if name in found else None for name in names]


@dataclass(frozen=True, eq=False)
class Canvas:
    """What marks were made on: a `mask`, its `image` if that is known, and the `files` of both."""

    mask: Image
    image: Image | None = None
    files: tuple[Path, ...] = ()

    def with_channels(self) -> Image:
        """Return the mask with as many channels as the image, by which ImageJ counts planes."""
        mask, count = self.mask, self.image.length("C") if self.image else 1
        data = broadcast(reshaped(mask.data, (1, *mask.grid_shape)), (count, *mask.grid_shape))
        return replace(mask, data=data, axes="C" + mask.grid_axes)


def roots_from(marks: Marks, canvas: Canvas) -> Array:
    """Return labels, in the mask's `grid_shape`, that number the roots; 0 is none.

    Points, outlines and lines count from 1, in their order. A line stands for its first point.
    The parts of a plain mask are numbered too.
    """
    mask = canvas.mask
    marks = _opened(marks, canvas, _placed_as_roots)
    if not isinstance(marks, Points | Shapes):
        labels = np.asarray(_labels(marks, mask, "roots")[0])
        values = np.unique(labels[labels != 0])
        if len(values) != 1:
            return labels
        # A plain mask of the bodies.
        numbered = np.zeros(labels.shape, np.int32)
        for volume in whole_volumes(mask):
            volume.put(numbered, WHOLE, labelled(volume.take(labels) != 0)[0])
        return numbered if numbered.max() > 1 or values[0] == 255 else labels
    labels = np.zeros(mask.grid_shape, np.int32)
    each: Sequence[Shape | tuple[float, ...]] = (
        marks.pixels if isinstance(marks, Points) else marks.shapes
    )
    volumes = whole_volumes(mask)
    for number, one in enumerate(each, 1):
        if isinstance(one, Shape):
            time = one.position.get("T") if len(volumes) > 1 else None
        else:
            time = marks.time_of(number - 1, mask) if isinstance(marks, Points) else None
        for volume in volumes[time : None if time is None else time + 1]:
            if isinstance(one, Shape) and one.rings:
                box, inside = fill_in_box([one], volume.shape)
                if not inside.any():
                    say_guess(f"An outline of a root covers no pixel of {mask.name}.")
                volume.put(labels, box, np.where(inside, number, volume.take(labels, box)))
                continue
            place = _point(one) if isinstance(one, Shape) else one
            pixel = np.rint(_pixel(place, mask)).astype(int)
            require(
                np.all((pixel >= 0) & (pixel < volume.shape)),
                f"Root {number} lies outside {mask.name}. Points are in pixels.",
            )
            window = tuple(slice(at, at + 1) for at in pixel.tolist())
            volume.put(labels, window, np.full((1, 1, 1), number))
    return labels


def centre_from(marks: Marks, canvas: Canvas) -> np.ndarray:
    """Return (Z, Y, X) in the mask's pixels: a point, or the middle of one outline or label."""
    mask = canvas.mask
    if isinstance(marks, Points) and len(marks.pixels) == 1:
        return _pixel(_in_pixels(marks, canvas).pixels[0], mask)
    marks = _opened(marks, canvas, _placed_as_roots)
    is_line = isinstance(marks, Shapes) and any(
        np.diff(shape.segments, axis=1).any() for shape in marks.shapes
    )
    require(not is_line, "The centre of rings is a point or an area, and not a line.")
    labels = whole_volumes(mask)[0].take(roots_from(marks, canvas))
    count = len(np.unique(labels[labels != 0]))
    require(count == 1, f"The rings of {mask.name} need one centre, not {count}.")
    return np.argwhere(labels).mean(axis=0)


def regions_from(marks: Marks, canvas: Canvas) -> Callable[[Volume], list[Region]]:
    """Return a function that gives the regions in one time point of the mask.

    Outlines that share a name are one region. A label's name is its value or its colour.
    """
    mask = canvas.mask
    marks = _opened(marks, canvas, _placed_as_regions)
    refusal = with_option("Points are no regions.", "rings", "Ask for rings around a point {}.")
    require(not isinstance(marks, Points), refusal)
    if not isinstance(marks, Shapes):
        labels, names = _labels(marks, mask, "regions")
        return lambda volume: labelled_regions(volume.take(labels), names)
    named = defaultdict[str, list[Shape]](list)
    for number, shape in enumerate(marks.shapes, 1):
        require(
            shape.rings, f"A region needs an area, and {shape.name or number} is a line or a point."
        )
        named[shape.name or f"region {number}"].append(shape)
    require(
        len(named) <= MOST_REGIONS, f"There can be {MOST_REGIONS:,} regions, not {len(named):,}."
    )

    def regions(volume: Volume) -> list[Region]:
        def is_now(shape: Shape) -> bool:
            return mask.length("T") == 1 or shape.position.get("T") in (None, volume.position["T"])

        return [
            Region(name, *fill_in_box([*filter(is_now, own)], volume.shape))
            for name, own in named.items()
        ]

    return regions


def _opened(
    marks: Marks, canvas: Canvas, placed: Callable[[Canvas, Sequence[Shape]], list[Shape]]
) -> Marks:
    """Read `marks` if they are a file, and put them on the mask's own pixels and planes."""
    if isinstance(marks, Points):
        return _in_pixels(marks, canvas)
    if isinstance(marks, Shapes):
        return Shapes(tuple(placed(canvas, marks.shapes)))
    if not isinstance(marks, Scene):
        return marks
    if not is_tracing(marks.path):
        return oriented_like(open_objects(marks.path, marks.index), marks.path, canvas.files)
    shapes = read_marks(marks.path, canvas.with_channels(), partial(placed, canvas))
    is_counted = any(any(shape.position.values()) for shape in shapes if not shape.rings)
    if is_counted and canvas.image is None and marks.path.suffix.lower() in (".roi", ".zip"):
        guess = f"The planes in {marks.path.name} are counted as in an image of one channel."
        say_guess(with_option(guess, "images", "If it has more, give the image {}."))
    return Shapes(tuple(shapes))


def _in_pixels(points: Points, canvas: Canvas) -> Points:
    """Undo ImageJ's calibration, and drop the channel that napari records among the axes."""
    mask, image, places = canvas.mask, canvas.image, np.array(points.pixels, float)
    if not len(places):
        return points
    if points.is_calibrated and mask.spacing:
        say_guess(f"The points of ImageJ's Results table are taken to be in {mask.unit}.")
        places[:, -2:] /= mask.spacing[-2:]
    elif points.has_all_axes and not points.is_calibrated and image and image.length("C") > 1:
        axes = [axis for axis in image.axes if image.length(axis) > 1]
        if len(axes) == places.shape[1]:
            places = np.delete(places, axes.index("C"), axis=1)
    return replace(points, pixels=tuple(map(tuple, places.tolist())), is_calibrated=False)


def _placed_as_roots(canvas: Canvas, shapes: Sequence[Shape]) -> list[Shape]:
    """Roots that all lie at one time point serve the whole series."""
    times = {shape.position.get("T") for shape in shapes} - {None}
    if len(times) != 1:
        return list(shapes)
    if any(times) and canvas.mask.length("T") > 1:
        say_guess("Roots that were all marked at one time point serve every time point.")
    return [_spanning(shape, "T") for shape in shapes]


def _placed_as_regions(canvas: Canvas, shapes: Sequence[Shape]) -> list[Shape]:
    """Programs record the plane on show, so a region's planes count only if it has several."""
    placed = list(shapes)
    for axis, noun in (("T", "time point"), ("Z", "slice")):
        # A region that moves may have been drawn on another slice at each time point.
        keys = [
            (shape.name or number, shape.position.get("T") if axis == "Z" else None)
            for number, shape in enumerate(placed)
        ]
        used = defaultdict[object, set[int | None]](set)
        for key, shape in zip(keys, placed, strict=True):
            used[key].add(shape.position.get(axis))
        if canvas.mask.length(axis) > 1 and any(len(u) == 1 and any(u) for u in used.values()):
            say_guess(
                f"A region that was drawn on one {noun} covers every {noun}. To limit it, give "
                f"its name to an outline on each {noun} that it covers."
            )
        placed = [
            _spanning(shape, axis) if len(used[key]) == 1 else shape
            for key, shape in zip(keys, placed, strict=True)
        ]
    return placed


def _spanning(shape: Shape, axis: str) -> Shape:
    return replace(shape, position={a: index for a, index in shape.position.items() if a != axis})


def _labels(marks: Marks, mask: Image, what: str) -> tuple[Array, tuple[str, ...]]:
    """Return labels on the mask's grid, and any names of their colours. One plane serves all."""
    data: Array = marks.data if isinstance(marks, Image) else np.asarray(marks)
    name = marks.name if isinstance(marks, Image) else f"The {what} array"
    axes = marks.axes if isinstance(marks, Image) else ""
    if not axes and data.shape[-3:] in [(*map(mask.length, "YX"), count) for count in (3, 4)]:
        axes = "" if data.shape == mask.grid_shape else "?" * (len(data.shape) - 3) + "YXS"
    names: tuple[str, ...] = ()
    if "S" in axes:
        data, names = numbered_colours(Image(data, axes, name=name))
    require_objects(data, name)
    return on_every_plane(mask, data, what), names


def _point(shape: Shape) -> tuple[float, ...]:
    place = shape.segments[0, 0, :-1].tolist()
    return (shape.position["Z"], *place[-2:]) if "Z" in shape.position else tuple(place)


def _pixel(point: tuple[float, ...], mask: Image) -> np.ndarray:
    is_stack = mask.length("Z") > 1
    require(len(point) > 2 or not is_stack, f"{mask.name} is a stack, so a point in it needs a z.")
    require(np.isfinite(point).all(), f"A point in {mask.name} is not a number.")
    return np.array(point[-3:] if is_stack else (0, *point[-2:]), float)


def write_regions(marks: Marks, stem: Path) -> Path:
    """Write outlines as GeoJSON or labels as TIFF for `regions_from`, and return the path."""
    if isinstance(marks, Shapes):
        features = [_feature(shape) for shape in marks.shapes]
        with atomic_path(path := stem.with_suffix(".geojson")) as partial:
            partial.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        return path
    with atomic_path(path := stem.with_suffix(".tif")) as partial:
        tifffile.imwrite(partial, np.asarray(marks), compression="zlib", photometric="minisblack")
    return path


def _feature(shape: Shape) -> dict[str, object]:
    """GeoJSON's rings are closed, and are (x, y) from the corner of the image."""
    rings = [(np.vstack([ring, ring[0]])[:, ::-1] + 0.5).tolist() for ring in shape.rings]
    plane = {axis.lower(): index for axis, index in shape.position.items()}
    return {
        "type": "Feature",
        "properties": {"name": shape.name, "objectType": "annotation"},
        "geometry": {"type": "Polygon", "coordinates": rings, "plane": plane},
    }
