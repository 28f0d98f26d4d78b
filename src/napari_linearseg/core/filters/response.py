"""What one filter sees in an image."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..errors import require
from ..labels import Example
from ..preprocessing import FILL_HALO, FILL_STRIDE, Statistics
from ..progress import Progress, Report, silent
from ..tiling import surround, tiles
from ..volume import Layout, volumes
from .bank import Bank

TILE_PIXELS = 2048**2
_SAMPLES = 2**20


def filter_response(
    example: Example,
    bank: Bank,
    index: int,
    channel: int | None = None,
    progress: Report = silent,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """How well each spot matches the filter, in the image's `grid_shape`, scaled to about ±1.

    Several channels are averaged. The result is 0 outside the field of view. It is written
    into `out`, if that is given.
    """
    from scipy import ndimage

    image, kernel = example.image.settled(), bank.filters[index]
    layout = Layout.of(image, channel)
    require(bank.ndim <= layout.ndim, f"The filters are 3D, and {image.name} is a single plane.")
    if bank.ndim == 2:
        layout = replace(layout, axes=layout.axes.replace("Z", ""))
    result = np.zeros(image.grid_shape, np.float32) if out is None else out
    parts = volumes(image, layout, example.mask, channel)
    # Filters are learned on images with their shading taken out in the same way.
    sigma = [side / 4 * (side > 1) for side in kernel.shape]
    halo = tuple(fill + 2 * (side - 1) for fill, side in zip(FILL_HALO, kernel.shape, strict=True))
    windows = tiles(parts[0].shape, halo, FILL_STRIDE, TILE_PIXELS)
    for number, volume in enumerate(parts):
        statistics = Statistics.of(volume)
        for done, window in enumerate(windows, number * len(windows)):
            progress(Progress("Filtering", done, len(parts) * len(windows)))
            outer, inner = surround(window, volume.shape, halo, FILL_STRIDE)
            pixels, valid = statistics.normalise(*volume.read(outer))
            grey = pixels.mean(axis=0)
            detail = grey - ndimage.gaussian_filter(grey, sigma, truncate=2.5)
            response = ndimage.correlate(detail, kernel, mode="mirror") * valid
            volume.put(result, window, response[inner])
    sample = result.reshape(-1)[:: math.ceil(result.size / _SAMPLES) | 1]
    result /= np.percentile(np.abs(sample), 99.5) or 1
    return result
