"""The network that comes with the package. It has seen generated images only.

What counts as a line, and where a line ends, are conventions. So it has an output for each pair
of the `FINEST` line's width and the `WIDENING` that is added to every width, both in pixels.
"""

from functools import cache
from importlib import resources

import numpy as np

from .unet import UNet

WEIGHTS = "starter.npz"
FINEST = (0.0, 5.0)
WIDENING = (-2.0, 0.0, 4.0)


@cache
def starter_unet() -> UNet:
    """The file holds the weights and then the biases, in half precision."""
    with resources.files(__package__).joinpath(WEIGHTS).open("rb") as stream:
        arrays = tuple(array.astype(np.float32) for array in np.load(stream).values())
    return UNet(arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :])


def output_shares(finest: float = 0, widening: float = 0) -> np.ndarray:
    """(1, outputs), which interpolates between them."""
    rows, columns = (
        [np.interp(value, knots, one) for one in np.eye(len(knots))]
        for value, knots in ((finest, FINEST), (widening, WIDENING))
    )
    return np.outer(rows, columns).reshape(1, -1)
