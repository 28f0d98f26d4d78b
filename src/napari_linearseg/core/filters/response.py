"""What one filter sees in an image."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..errors import require
from ..labels import Example
from ..preprocessing import Statistics
from ..progress import Progress, Report, silent
from ..volume import WHOLE, Layout, volumes
from .bank import Bank


def filter_response(
    example: Example, bank: Bank, index: int, channel: int | None = None, progress: Report = silent
) -> np.ndarray:
    """How well each spot matches the filter, in the image's `grid_shape`, scaled to about ±1.

    Several channels are averaged. The result is 0 outside the field of view.
    """
    from scipy import ndimage

    image, kernel = example.image.settled(), bank.filters[index]
    layout = Layout.of(image, channel)
    require(bank.ndim <= layout.ndim, f"The filters are 3D, and {image.name} is a single plane.")
    if bank.ndim == 2:
        layout = replace(layout, axes=layout.axes.replace("Z", ""))
    result = np.zeros(image.grid_shape, np.float32)
    parts = volumes(image, layout, example.mask, channel)
    for done, volume in enumerate(parts):
        progress(Progress("Filtering", done, len(parts)))
        pixels, valid = Statistics.of(volume).normalise(*volume.read())
        grey = pixels.mean(axis=0)
        # Filters are learned on images with their shading taken out in the same way.
        sigma = [side / 4 * (side > 1) for side in kernel.shape]
        detail = grey - ndimage.gaussian_filter(grey, sigma, truncate=2.5)
        volume.put(result, WHOLE, ndimage.correlate(detail, kernel, mode="mirror") * valid)
    result /= np.percentile(np.abs(result), 99.5) or 1
    return result
