"""What the classifiers share."""

import numpy as np

from ..errors import require


def standardisation(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean and deviation. One that barely varies is not blown up."""
    deviation = features.std(axis=0, dtype=float)
    floor = max(1e-3 * deviation.max(), 1e-6)
    mean = features.mean(axis=0, dtype=float)
    return mean.astype(np.float32), np.maximum(deviation, floor).astype(np.float32)


def check_arrays(*expected: tuple[np.ndarray, tuple[int, ...]]) -> None:
    require(
        all(
            array.shape == shape and array.size and array.dtype == np.float32
            for array, shape in expected
        )
        and all(np.isfinite(array).all() for array, _ in expected),
        "The classifier's arrays do not fit each other, or are not finite float32 numbers.",
    )
