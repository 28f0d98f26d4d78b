"""Lines and polygons in GeoJSON, placed on an image by its georeference."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.data.image import Image
from ...core.data.rasterising import Shape, segments_along
from ...core.errors import LinearsegError, require
from ..atomic import atomic_path
from ..images.geotiff import LONGITUDE_LATITUDE, to_map, to_pixels

if TYPE_CHECKING:
    from ...core.measuring.measurement import Measurement

# Whether the paths are the rings of an area, the paths as (x, y), and the width of a line.
Figure = tuple[bool, list[np.ndarray], float]
_TYPES = (
    *("Feature", "FeatureCollection", "GeometryCollection", "Point", "MultiPoint"),
    *("LineString", "MultiLineString", "Polygon", "MultiPolygon"),
)


def read_geojson(path: Path, image: Image) -> list[Shape]:
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig", errors="replace"))
        figures, crs = list(_figures(document, 0)), _crs_name(document)
    except LinearsegError:
        raise
    except json.JSONDecodeError as error:
        raise LinearsegError(f"it is not JSON in UTF-8. {error}") from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise LinearsegError("it is not GeoJSON, or some of its geometry is malformed") from error
    paths = [points for _, group, _ in figures for points in group]
    if not paths:
        require(document.get("features") == [], "it holds no lines or polygons")
        return []
    points, pixel = np.concatenate(paths), 1.0
    require(np.isfinite(points).all(), "some of its coordinates are not numbers")
    if image.place is not None:
        points = to_pixels(points, _epsg(crs, points), image.place)
        pixel = image.spacing[-1] if image.spacing else np.inf
    # Map coordinates are whole at the corners of pixels.
    placed = iter(np.split(points[:, ::-1] - 0.5, np.cumsum([len(part) for part in paths])))
    shapes = []
    for is_area, group, width in figures:
        own = [next(placed) for _ in group]
        if is_area:
            shapes.append(Shape(rings=own))
        else:
            shapes += [Shape(segments_along(line, width / pixel / 2)) for line in own]
    return shapes


def write_geojson(path: Path, measured: Measurement, rows: list[dict[str, Any]]) -> None:
    """A feature for each branch, with its row as properties.

    On a map, coordinates are longitude and latitude (RFC 7946). Otherwise they are x, y and z in
    pixels, from the image's corner.
    """
    lines = measured.network.lines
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
    with atomic_path(path) as partial:
        text = '{"type": "FeatureCollection", "features": [\n' + ",\n".join(features) + "\n]}\n"
        partial.write_text(text, encoding="ascii")


def _figures(item: dict[str, Any], width: float) -> Iterator[Figure]:
    kind = item["type"]
    # Passing over a misspelt line would turn it into background.
    require(kind in _TYPES, f"{kind!r} is not a GeoJSON type, such as 'LineString'")
    if kind == "Feature":
        # OpenStreetMap's widths are text, such as "7.5" or "7.5 m".
        stated = str((item.get("properties") or {}).get("width"))
        number = re.fullmatch(r"\s*(\d*\.?\d+|\d+\.)\s*m?\s*", stated)
        if item["geometry"]:
            yield from _figures(item["geometry"], float(number[1]) if number else 0)
    for member in item.get("features") or item.get("geometries") or []:
        yield from _figures(member, width)
    if kind.endswith(("LineString", "Polygon")):
        is_area = kind.endswith("Polygon")
        for part in item["coordinates"] if kind.startswith("Multi") else [item["coordinates"]]:
            paths = part if is_area else [part]
            yield is_area, [_points(path) for path in paths if path], width


def _points(path: list[list[float]]) -> np.ndarray:
    return np.array([(x, y) for x, y, *_ in path], float).reshape(len(path), 2)


def _crs_name(document: dict[str, Any]) -> str:
    return str(((document.get("crs") or {}).get("properties") or {}).get("name") or "")


def _epsg(name: str, points: np.ndarray) -> int | None:
    """The EPSG code of the coordinates; None if they are in the image's own system."""
    if not name:
        return LONGITUDE_LATITUDE if (np.abs(points) <= (180, 90)).all() else None
    code = re.search(r"EPSG.*\D(\d+)$", name, re.IGNORECASE)
    require(code or name.endswith("CRS84"), f"its coordinate system, {name}, has no EPSG code")
    return int(code[1]) if code else LONGITUDE_LATITUDE
