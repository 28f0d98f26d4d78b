"""PNG, JPEG, GIF, PPM and the other formats of ordinary pictures."""

import gzip
import math
import warnings
from pathlib import Path
from typing import Any, BinaryIO, cast

import imageio.v3 as iio
import numpy as np
from PIL.Image import DecompressionBombError, DecompressionBombWarning

from ...core.data.image import UNKNOWN
from ...core.errors import LinearsegError, require
from ..atomic import atomic_path
from ..reading import Stored

# These formats can only be read whole. The limit is Pillow's, and here counts every frame.
MAX_PIXELS = 178_956_970
_TOO_LARGE = (
    f"its header claims more than the limit of {MAX_PIXELS // 10**6} million pixels for this "
    "format. If that is right, save it as a tiled TIFF"
)
# The bit depth and colour type in the header of a PNG that Pillow would cut to 8 bits.
_DEEP_COLOUR = (b"\x10\x02", b"\x10\x04", b"\x10\x06")


def read_picture(path: Path) -> Stored:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        header = stream.read(26)
        stream.seek(0)
        with _opened(cast(BinaryIO, stream)) as file:
            if header.startswith(b"\x89PNG") and header[24:] in _DEEP_COLOUR:
                from imagecodecs import png_decode

                return Stored(png_decode(path.read_bytes()), "YXS")
            described = file.metadata(index=0)
            mode, frames = described["mode"], file.properties().n_images or 1
            require(frames * math.prod(described["shape"]) <= MAX_PIXELS, _TOO_LARGE)
            as_mode = "RGB" if mode in ("P", "CMYK", "YCbCr") else None
            if frames > 1:
                data = file.read(
                    index=..., mode="RGB" if path.suffix.lower() == ".gif" else as_mode
                )
                return Stored(data, (UNKNOWN + "YXS")[: data.ndim])
            data = file.read(index=0, mode=as_mode)
            if mode == "1":
                # Pillow's True is the byte 255, on which compiled code such as thinning crashes.
                data = data.view(np.uint8) > 0
            if mode != "P":
                return Stored(data, "YXS"[: data.ndim])
            indices, palette = file.read(index=0, mode="P"), np.zeros((256, 3), np.uint8)
    palette[indices] = data
    return Stored(indices, "YX", palette=palette)


def write_png(path: Path, picture: np.ndarray) -> None:
    with atomic_path(path) as partial:
        iio.imwrite(partial, picture, plugin="pillow", extension=".png", compress_level=3)


def _opened(stream: BinaryIO) -> Any:
    try:
        with warnings.catch_warnings(action="ignore", category=DecompressionBombWarning):
            return iio.imopen(stream, "r", plugin="pillow")
    except OSError as error:
        is_large = isinstance(error.__cause__, DecompressionBombError)
        raise LinearsegError(_TOO_LARGE if is_large else "it is damaged or not an image") from error
