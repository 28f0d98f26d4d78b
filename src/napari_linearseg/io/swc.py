"""Neuron tracings in SWC, with coordinates and radii in voxels."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..core.errors import LinearsegError, require
from ..core.image import Image
from ..core.tracing import Shape


def read_swc(path: Path, image: Image) -> list[Shape]:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    rows = [
        _node(words, number)
        for number, line in enumerate(lines, 1)
        if (words := line.partition("#")[0].split())
    ]
    require(rows, "it holds no nodes")
    table = np.array(rows)
    nodes, row_of = table[:, [4, 3, 2, 5]], {name: row for row, name in enumerate(table[:, 0])}
    require(len(row_of) == len(rows), "two of its nodes have the same number")
    for parent in table[:, 6]:
        require(parent <= 0 or parent in row_of, f"the parent node {parent:.0f} is missing")
    # A root is joined to itself. Its parent is -1, or 0 where no node has that number.
    parents = [row_of.get(parent, row) for row, parent in enumerate(table[:, 6])]

    lengths = np.array([image.length(axis) for axis in "ZYX"])
    is_inside = (nodes[:, :3] >= -1) & (nodes[:, :3] <= lengths)
    require(
        is_inside[:, lengths > 1].all(axis=1).mean() >= 0.5,
        f"most of its nodes lie outside {image.name}. Coordinates must be in voxels, not in µm",
    )
    return [Shape(np.stack([nodes, nodes[parents]], axis=1))]


def _node(words: list[str], line: int) -> np.ndarray:
    mistake = LinearsegError(
        f"line {line} is not a node: seven numbers, for id, type, x, y, z, radius and parent"
    )
    try:
        numbers = np.array(words[:7], float)
    except ValueError:
        raise mistake from None
    if len(numbers) < 7 or not np.isfinite(numbers).all():
        raise mistake
    return numbers
