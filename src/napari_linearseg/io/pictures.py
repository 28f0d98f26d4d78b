"""PNG, JPEG, GIF, PPM and the other formats of ordinary pictures."""

from __future__ import annotations

import gzip
from pathlib import Path
from typing import Any, BinaryIO, cast

import imageio.v3 as iio
import numpy as np

from ..core.errors import LinearsegError
from ..core.image import UNKNOWN
from .atomic import atomic_path
from .stored import Stored


def read_picture(path: Path) -> Stored:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        try:
            # imageio's annotations leave out values that its documentation gives.
            file: Any = iio.imopen(cast(BinaryIO, stream), "r", plugin="pillow")
        except OSError as error:
            raise LinearsegError("it is damaged, too large or not an image") from error
        with file:
            mode = file.metadata(index=0)["mode"]
            as_mode = "RGB" if mode in ("P", "CMYK", "YCbCr") else None
            frames = file.properties().n_images or 1
            if frames > 1:
                data = file.read(
                    index=..., mode="RGB" if path.suffix.lower() == ".gif" else as_mode
                )
                return Stored(data, (UNKNOWN + "YXS")[: data.ndim])
            data = file.read(index=0, mode=as_mode)
            indices = file.read(index=0, mode="P") if mode == "P" else None
    return Stored(data, "YXS"[: data.ndim], palette_indices=indices)


def write_png(path: Path, picture: np.ndarray) -> None:
    with atomic_path(path) as partial:
        iio.imwrite(partial, picture, plugin="pillow", extension=".png", compress_level=3)
