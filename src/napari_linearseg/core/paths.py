"""Lines that were clicked, as labels."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from .labels import STRUCTURE, UNLABELLED


def with_paths(labels: np.ndarray, paths: Sequence[np.ndarray]) -> np.ndarray:
    """A copy of `labels` with structure along `paths`, each (vertices, axes), where unlabelled."""
    result = np.array(labels)
    for path in paths:
        for start, end in itertools.pairwise(path):
            steps = int(np.ceil(np.abs(end - start).max())) + 1
            points = np.rint(np.linspace(start, end, steps)).astype(np.intp)
            inside = tuple(points[((points >= 0) & (points < result.shape)).all(axis=1)].T)
            result[inside] = np.where(result[inside] == UNLABELLED, STRUCTURE, result[inside])
    return result
