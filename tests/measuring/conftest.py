"""Shapes whose length and width are known, drawn without the package's help."""

import numpy as np
import pytest


@pytest.fixture(scope="session")
def draw():
    def tubes(shape, segments, width, spacing=None, round_ends=True):
        """Segments are pairs of points in the units of `spacing`."""
        places = np.moveaxis(np.indices(shape, np.float32), 0, -1) * np.float32(spacing or 1)
        mask = np.zeros(shape, bool)
        for start, end in np.asarray(segments, np.float32):
            along = (places - start) @ (end - start) / np.sum((end - start) ** 2)
            nearest = start + np.clip(along, 0, 1)[..., None] * (end - start)
            is_near = np.sum((places - nearest) ** 2, axis=-1) <= (width / 2) ** 2
            mask |= is_near & (round_ends | ((along >= 0) & (along <= 1)))
        return mask

    return tubes
