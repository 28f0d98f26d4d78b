"""Truth from files of lines and outlines."""

from pathlib import Path

import numpy as np

from ...core.data.image import Image
from ...core.data.rasterising import draw
from ...core.errors import require
from ..reading import reading
from .geojson import read_geojson
from .rois import read_rois
from .swc import read_swc

_READERS = {".swc": read_swc, ".roi": read_rois, ".zip": read_rois, ".geojson": read_geojson}


def read_tracing(path: Path, image: Image, unit: str | None = None) -> np.ndarray:
    """True where the file draws, in the image's `grid_shape`. An unnamed axis is taken for Z."""
    image = image.settled("ZYX")
    with reading(path):
        shapes = _READERS[path.suffix.lower()](path, image)
        drawing = draw(shapes, image)
        require(drawing.any() or not shapes, f"all that it draws lies outside {image.name}")
    return drawing
