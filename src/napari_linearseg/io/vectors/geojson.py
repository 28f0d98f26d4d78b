"""Lines and polygons in GeoJSON, placed on an image by its georeference or in its pixels."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.data.image import Image, Place
from ...core.data.rasterising import Shape, rounded_box, segments_along
from ...core.data.units import PIXEL
from ...core.errors import LinearsegError, require, with_option
from ...core.guesses import say_guess
from ..atomic import atomic_path
from .geojson_figures import Figure, figures_in
from .maps import LONGITUDE_LATITUDE, is_on_earth, to_map, to_pixels
from .scale import check_known, voxel_size

if TYPE_CHECKING:
    from ...core.measuring.measurement import Measurement


def read_geojson(path: Path, image: Image, unit: str | None, is_truth: bool) -> list[Shape]:
    """Read GeoJSON as shapes in the voxels of `image`.

    Its coordinates are on the map if the image has a place there, and otherwise in `unit`, by
    default pixels. With `is_truth`, what marks no structure is left out.
    """
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig", errors="replace"))
        # QuPath can save a bare list of features.
        if isinstance(document, list) and document:
            document = {"type": "FeatureCollection", "features": document}
        figures, crs = list(figures_in(document, Figure())), _crs_name(document)
    except LinearsegError:
        raise
    except json.JSONDecodeError as error:
        raise LinearsegError(f"it is not JSON in UTF-8. {error}") from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise LinearsegError("it is not GeoJSON, or some of its geometry is malformed") from error
    if document.get("features") == []:
        return []
    is_qupath = any(figure.is_qupath for figure in figures)
    place = None if is_qupath or unit == PIXEL else image.place
    figures = _structure(path, figures, place) if is_truth else figures
    require(figures, "it holds no points, lines or polygons")
    paths = [points for figure in figures for points in figure.paths]
    points = np.concatenate(paths)
    require(np.isfinite(points[:, :2]).all(), "some of its coordinates are not numbers")
    if place is None:
        size = voxel_size(image, unit or PIXEL)
        has_depth = image.length("Z") > 1 and not np.isnan(points[:, 2]).all()
        check_known(size if has_depth else size[1:], unit or PIXEL, image)
        if not unit:
            _check_not_on_a_map(path, points, crs, image)
        points, pixel = points / size[::-1], size[-1]
    else:
        points[:, :2] = to_pixels(points[:, :2], _crs(crs, points[:, :2], place), place)
        pixel = np.nan_to_num(voxel_size(image, "m")[-1], nan=np.inf)
    # Coordinates are whole at the corners of pixels. Depths that are all whole number the slices.
    depths = points[np.isfinite(points[:, 2]), 2]
    has_fractions = (np.abs(depths - depths.round()) > 1e-6).any()
    points = points[:, ::-1] - (0.5 if has_fractions else 0, 0.5, 0.5)
    placed = iter(np.split(points, np.cumsum([len(part) for part in paths])))
    # QuPath names no plane for what lies on the first.
    first = {"Z": 0, "T": 0} if is_qupath else {}
    return [
        replace(shape, name=figure.name)
        for figure in figures
        for shape in _shapes(
            replace(figure, paths=[next(placed) for _ in figure.paths], width=figure.width / pixel),
            first | figure.position,
            image,
        )
    ]


def write_geojson(path: Path, measured: Measurement, rows: list[dict[str, Any]]) -> None:
    """Write a feature for each branch, with its entry in `rows` as properties.

    On a map, coordinates are longitude and latitude (RFC 7946), or the map's own if its CRS is
    local. Otherwise they are x, y and z in pixels, from the image's corner.
    """
    lines = measured.centrelines.lines
    points = measured.in_pixels(lines.points)[:, ::-1] + 0.5
    if measured.place is not None and len(points):
        points[:, :2] = to_map(points[:, :2], measured.place)
    points, features = points.round(3 if measured.place is None else 9), []
    for (first, last), row in zip(lines.ends.T, rows, strict=True):
        kept = points[[*range(first, last, 2), last]].tolist()
        kind, coordinates = ("LineString", kept) if last > first else ("Point", kept[0])
        geometry = {"type": kind, "coordinates": coordinates}
        known = {key: None if value != value else value for key, value in row.items()}  # NaN
        features.append(json.dumps({"type": "Feature", "properties": known, "geometry": geometry}))
    heading = '{"type": "FeatureCollection", '
    if measured.place is not None and measured.place.crs and not is_on_earth(measured.place):
        # Or a GIS would take the coordinates for degrees.
        crs = {"type": "name", "properties": {"name": measured.place.crs}}
        heading += f'"crs": {json.dumps(crs)}, '
    with atomic_path(path) as partial:
        text = heading + '"features": [\n' + ",\n".join(features) + "\n]}\n"
        partial.write_text(text, encoding="ascii")


def _structure(path: Path, figures: list[Figure], place: Place | None) -> list[Figure]:
    """Return the figures that mark structure, and say what is left out."""
    if place is not None:
        # A map's points are such things as signs and trees.
        figures = [replace(f, left_out="points") if f.kind == "Point" else f for f in figures]
    kept = [figure for figure in figures if not figure.left_out]
    left_out = ", ".join(sorted({figure.left_out for figure in figures} - {""}))
    only = f" to draw, only {left_out}" if left_out else ""
    require(any(figure.kind != "Point" for figure in kept), f"it holds no lines or polygons{only}")
    if left_out:
        say_guess(f"{path.name}: these are not drawn as structure: {left_out}.")
    if len(classes := sorted({figure.class_name or "unclassified" for figure in kept})) > 1:
        say_guess(
            f"{path.name}: all of {', '.join(classes)} are drawn as structure. To leave a class "
            "out, end its name in *."
        )
    return kept


def _shapes(figure: Figure, position: dict[str, int], image: Image) -> Iterator[Shape]:
    """Yield the shapes of a figure whose paths are (Z, Y, X) in voxels."""
    depths = np.concatenate(figure.paths)[:, 0]
    has_depth = image.length("Z") > 1 and not np.isnan(depths).all()
    if has_depth:
        require(np.isfinite(depths).all(), "only some points of a line or polygon have a z")
        position = {axis: index for axis, index in position.items() if axis != "Z"}
    if figure.kind in ("LineString", "Point"):
        for line in figure.paths:
            segments = segments_along(line if has_depth else line[:, 1:], figure.width / 2)
            yield Shape(segments, position=position)
        return
    if has_depth:
        slices = np.floor(depths + 0.5)
        require(np.ptp(slices) == 0, "a polygon in it does not lie on one slice")
        position["Z"] = int(slices[0])
    rings = [ring[:, 1:] for ring in figure.paths]
    if figure.kind == "Ellipse":
        rings = [rounded_box(rings[0].min(axis=0), rings[0].max(axis=0))]
    yield Shape(rings=rings, position=position)


def _check_not_on_a_map(path: Path, points: np.ndarray, crs: str, image: Image) -> None:
    """A town's roads in degrees would be drawn as one dot."""
    is_upright = image.length("Z") > 1 and np.ptp(points[:, 2]) >= 1
    no_map = f"{image.name} has no place on a map"
    advice = "If it is in pixels, give px as its unit {}."
    if np.ptp(points[:, :2], axis=0).max() < 1 and not is_upright:
        problem = f"it spans less than a pixel, so it seems to be in degrees, and {no_map}."
        raise LinearsegError(with_option(problem, "tracing_unit", advice))
    if crs:
        guess = f"{path.name} names a coordinate system, but {no_map}, so it is read in pixels."
        say_guess(with_option(guess, "tracing_unit", advice))


def _crs_name(document: dict[str, Any]) -> str:
    crs = document.get("crs") or {}
    properties = crs.get("properties") or {}
    if "code" in properties:
        return f"{crs['type']}:{properties['code']}"
    return str(properties.get("name") or properties.get("href") or "")


def _crs(name: str, points: np.ndarray, place: Place) -> str | None:
    """The system of the coordinates; None if it is the image's own."""
    if not name:
        in_degrees = (np.abs(points) <= (180, 90)).all() and is_on_earth(place)
        return LONGITUDE_LATITUDE if in_degrees else None
    if name == place.crs:
        return None
    code = re.search(r"EPSG.*?(\d+)$", name, re.IGNORECASE)
    require(code or name.endswith("CRS84"), f"its coordinate system, {name}, has no EPSG code")
    return f"EPSG:{code[1]}" if code else LONGITUDE_LATITUDE
