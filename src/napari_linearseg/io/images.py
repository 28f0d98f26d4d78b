"""Images and labels from files of any supported format."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.errors import LinearsegError
from ..core.image import Image
from .names import TIFF_SUFFIXES
from .stored import Stored
from .tiff import MICRON, read_tiff


def read_image(
    path: str | Path, *, axes: str | None = None, spacing: Sequence[float] | None = None
) -> Image:
    """Read a TIFF, PNG, JPEG, GIF, PPM or BMP file, with the axes and pixel size that it states.

    Parameters
    ----------
    axes
        Replaces the file's axes: one of T, Z, C, Y and X for each, such as "ZYX".
    spacing
        Replaces the file's pixel size: (Y, X) or (Z, Y, X), in µm.
    """
    path = Path(path)
    stored = _read(path)
    steps, unit = (stored.spacing, stored.unit) if spacing is None else (tuple(spacing), MICRON)
    if axes and stored.axes.endswith("S") and not set(axes.upper()) & set("CS"):
        # Axes that name only the grid leave the colours as they are.
        axes += "S" * (len(axes) == sum(length > 1 for length in stored.data.shape[:-1]))
    return Image(stored.data, axes or stored.axes, steps, unit, path.name)


def read_labels(path: str | Path) -> np.ndarray:
    """Read truth, scribbles or a mask as one value a pixel, with no colour axis.

    Grey is grey however it is stored. A palette of colours gives its indices, with black as 0,
    and other colour gives its brightest sample.
    """
    stored = _read(Path(path))
    if "S" not in stored.axes:
        return stored.data
    samples = np.moveaxis(stored.data, stored.axes.index("S"), 0)
    has_alpha = len(samples) in (2, 4)
    colours = samples[:-1] if has_alpha else samples
    brightest = colours.max(axis=0)
    if has_alpha and not samples[-1].all():
        # A drawing on a transparent sheet, in any colour, black included.
        visible = brightest * (samples[-1] > 0)
        return visible if visible.any() else samples[-1]
    indices = stored.palette_indices
    if indices is None or (colours == brightest).all():
        return brightest
    black = brightest == 0
    if not black.any():
        return indices
    return np.where(black, 0, np.where(indices == 0, indices[black][0], indices))


def _read(path: Path) -> Stored:
    try:
        if path.suffix.lower() in TIFF_SUFFIXES:
            return read_tiff(path)
        from .pictures import read_picture

        return read_picture(path)
    except MemoryError as error:
        raise LinearsegError(f"Cannot read {path}: it does not fit in memory.") from error
    except Exception as error:  # Decoders meet damage with errors of every type.
        cause = getattr(error, "strerror", None) or str(error) or "it is damaged"
        raise LinearsegError(f"Cannot read {path}: {cause.rstrip('.')}.") from error
