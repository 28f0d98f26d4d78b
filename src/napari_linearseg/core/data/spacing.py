"""The sides of an image's pixels."""

import numpy as np

from .image import Image
from .units import PIXEL


def spacing_of(image: Image) -> np.ndarray:
    """Along Z, Y and X. Where there is no z step, it is the finer of the others."""
    steps = image.spacing or (1.0, 1.0, 1.0)
    if image.unit == PIXEL:
        # They give only the pixel's shape, or lengths would be in pixels of some other size.
        steps = tuple(step / steps[-1] for step in steps)
    has_depth = image.length("Z") > 1 and len(steps) == 3
    return np.array(steps if has_depth else (min(steps[-2:]), *steps[-2:]))


def steps_of(spacing: np.ndarray) -> np.ndarray:
    """Rounded, or the last digits that a file keeps of its pixel size would break ties."""
    return np.round(spacing / spacing.min(), 5)
