"""The size of an image's voxels in a tracing's unit."""

import numpy as np

from ...core.data.image import Image
from ...core.data.units import PIXEL, factor, is_length
from ...core.errors import require

_PIXEL_WORDS = {PIXEL, "pixel", "pixels", "voxel", "voxels"}


def unit_named(word: str) -> str | None:
    """`PIXEL`, a unit of length, or None for any other word."""
    if word.lower() in _PIXEL_WORDS:
        return PIXEL
    return next((name for name in (word, word.lower()) if name and is_length(name)), None)


def stated_unit(typed: str | None) -> str | None:
    unit = unit_named((typed or "").strip())
    require(
        unit or not typed,
        f"--tracing-unit (or `tracing_unit`) is px or a unit of length, such as um, not '{typed}'.",
    )
    return unit


def voxel_size(image: Image, unit: str) -> np.ndarray:
    """Along Z, Y and X, with NaN for a step that is not known."""
    size = np.full(3, 1.0 if unit == PIXEL else np.nan)
    if unit != PIXEL and image.spacing and (ratio := factor(image.unit, unit)):
        size[-len(image.spacing) :] = np.multiply(image.spacing, ratio)
    return size


def check_known(size: np.ndarray, unit: str, image: Image) -> None:
    """Refuse a `voxel_size`, or its last steps, with a step that is not known."""
    require(
        np.isfinite(size).all(),
        f"it is in {unit}, and {image.name} has no "
        f"{'z step' if np.isfinite(size[-1]) else 'pixel size'}. Give it with --spacing (or "
        "`spacing`), or if the tracing is in voxels, say so with --tracing-unit px",
    )
