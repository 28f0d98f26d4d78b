"""Neuron tracings in SWC, in voxels unless a comment gives the pixel size."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...core.data.image import Image
from ...core.data.rasterising import Shape
from ...core.errors import LinearsegError, require
from ..atomic import atomic_path

if TYPE_CHECKING:
    from ...core.measuring.measurement import Measurement
    from ...core.measuring.network import Network

_PIXEL_SIZE = "# pixel size x y z"
_UNDEFINED_TYPE, _NO_PARENT = 0, -1


def read_swc(path: Path, image: Image) -> list[Shape]:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    rows = [
        _node(words, number)
        for number, line in enumerate(lines, 1)
        if (words := line.partition("#")[0].split())
    ]
    require(rows, "it holds no nodes")
    table = np.array(rows)
    nodes, row_of = table[:, [4, 3, 2, 5]], {name: row for row, name in enumerate(table[:, 0])}
    nodes /= _pixel_size(lines)[[2, 1, 0, 0]]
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


def write_swc(path: Path, measured: Measurement) -> None:
    """A tree for each piece, in the measurement's unit, from the centre of the first pixel."""
    network, size = measured.network, " ".join(map("{:.9g}".format, measured.spacing[::-1]))
    values = measured.scale * np.column_stack([network.lines.points[:, ::-1], network.widths / 2])
    lines = [
        "# Centrelines from napari-linearseg. A loop is cut by repeating the node that closes it.",
        f"{_PIXEL_SIZE}: {size} {measured.unit.replace('µ', 'u')}",
        "# id type x y z radius parent",
    ]
    for number, (point, parent) in enumerate(_trees(network), 1):
        x, y, z, radius = values[point]
        lines.append(f"{number} {_UNDEFINED_TYPE} {x:.7g} {y:.7g} {z:.7g} {radius:.4g} {parent}")
    with atomic_path(path) as partial:
        partial.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _trees(network: Network) -> Iterator[tuple[int, int]]:
    """Each node's point and its parent's number, breadth first from each piece's widest tip."""
    leaving: list[list[tuple[int, int]]] = [[] for _ in network.degrees]
    for (end, branch), node in np.ndenumerate(network.nodes):
        leaving[node].append((end, branch))
    nodes, ends = network.nodes.ravel(), network.lines.ends
    numbers, walked, count = dict[int, int](), set[int](), 0
    for root in np.lexsort([-network.widths[ends.ravel()], network.degrees[nodes] != 1]):
        if nodes[root] in numbers:
            continue
        yield ends.flat[root], _NO_PARENT
        numbers[nodes[root]] = count = count + 1
        queue = deque([nodes[root]])
        while queue:
            for end, branch in leaving[node := queue.popleft()]:
                if branch in walked:
                    continue
                walked.add(branch)
                parent, points = numbers[node], range(ends[0, branch], ends[1, branch] + 1)
                for point in (points[::-1] if end else points)[1:]:
                    yield point, parent
                    parent = count = count + 1
                if (reached := network.nodes[1 - end, branch]) not in numbers:
                    numbers[reached] = count
                    queue.append(reached)


def _node(words: list[str], line: int) -> np.ndarray:
    what = "a node: seven numbers, for id, type, x, y, z, radius and parent"
    return _numbers(words, 7, f"line {line} is not {what}")


def _pixel_size(lines: list[str]) -> np.ndarray:
    """Along X, Y and Z, from the comment that `write_swc` leaves."""
    for number, line in enumerate(lines, 1):
        label, _, values = line.partition(":")
        if "".join(label.lower().split()) == _PIXEL_SIZE.replace(" ", ""):
            mistake = f"line {number} is not a pixel size: three positive numbers"
            size = _numbers(values.split(), 3, mistake)
            require(size.min() > 0, mistake)
            return size
    return np.ones(3)


def _numbers(words: list[str], count: int, mistake: str) -> np.ndarray:
    try:
        numbers = np.array(words[:count], float)
    except ValueError:
        raise LinearsegError(mistake) from None
    require(len(numbers) == count and np.isfinite(numbers).all(), mistake)
    return numbers
