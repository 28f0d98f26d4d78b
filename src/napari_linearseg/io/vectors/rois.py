"""ImageJ's ROIs: a .roi file, or the RoiSet.zip that its ROI Manager saves."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ...core.data.image import Image
from ...core.data.rasterising import Shape, segments_along
from ...core.errors import require
from ..reading import optional

MAX_UNPACKED_BYTES = 256 * 2**20
_LINES = {"LINE", "POLYLINE", "FREELINE", "ANGLE"}


def read_rois(path: Path, image: Image) -> list[Shape]:
    roifile = optional("roifile")
    contents = _unpacked(path) if path.suffix.lower() == ".zip" else [path.read_bytes()]
    require(
        contents and all(content.startswith(b"Iout") for content in contents),
        "it does not hold ImageJ ROIs",
    )
    rois = map(roifile.ImagejRoi.frombytes, contents)
    # A caption or an inset picture is stored as a rectangle.
    return [_shape(roi, image) for roi in rois if roi.subtype.name not in ("TEXT", "IMAGE")]


def _unpacked(path: Path) -> list[bytes]:
    with zipfile.ZipFile(path) as archive:
        # A zip made by macOS holds a hidden twin of each file.
        members = [m for m in archive.infolist() if Path(m.filename.lower()).match("[!.]*.roi")]
        size = sum(member.file_size for member in members)
        require(
            size <= MAX_UNPACKED_BYTES,
            f"it unpacks to {size // 2**20} MiB; the limit is {MAX_UNPACKED_BYTES // 2**20} MiB",
        )
        return [archive.read(member) for member in members]


def _shape(roi: Any, image: Image) -> Shape:
    # Positions count from 1. A plain stack has only one, and 0 means every plane.
    given = {"Z": roi.z_position, "T": roi.t_position}
    if not any(given.values()):
        given = {"Z" if image.length("Z") > 1 else "T": roi.position}
    position = {axis: index - 1 for axis, index in given.items() if index > 0}
    paths = [np.array(points, float)[:, ::-1] for points in roi.coordinates(multi=True)]
    radius = (roi.float_stroke_width or roi.stroke_width) / 2
    if roi.roitype.name in _LINES:
        return Shape(segments_along(paths[0], radius), position=position)
    if roi.roitype.name == "POINT":
        return Shape(segments_along(paths[0], 0)[:, [0, 0]], position=position)
    # ImageJ's lines run through the centres of pixels, and its outlines along their edges.
    return Shape(rings=[ring - 0.5 for ring in paths if len(ring)], position=position)
