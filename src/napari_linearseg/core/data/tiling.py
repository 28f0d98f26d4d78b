"""Cutting a volume into windows whose results join without seams."""

import itertools
import math

from ..runtime.parallel import pieces

# A slice for each axis, with no step.
Window = tuple[slice, ...]


def tiles(
    shape: tuple[int, ...], pixels: int, halo: tuple[int, ...] = (), stride: tuple[int, ...] = ()
) -> list[Window]:
    """Windows that cover `shape`, each within `pixels` with its halo where that is possible."""
    counts = [1] * len(shape)
    halo, stride = halo or (0,) * len(shape), stride or (1,) * len(shape)

    def side(axis: int) -> int:
        return math.ceil(shape[axis] / counts[axis] / stride[axis]) * stride[axis]

    def outer(axis: int) -> int:
        return min(shape[axis], side(axis) + 2 * halo[axis])

    axes = range(len(shape))
    while math.prod(map(outer, axes)) > pixels:
        # Below the halo's size, a cut adds more work than it saves memory.
        worth_cutting = [a for a in axes if side(a) > max(2 * halo[a], stride[a])]
        if not worth_cutting:
            break
        counts[max(worth_cutting, key=lambda a: side(a) / (halo[a] + 1))] += 1
    return list(itertools.product(*(pieces(shape[axis], side(axis)) for axis in axes)))


def surround(
    window: Window,
    shape: tuple[int, ...],
    halo: tuple[int, ...],
    stride: tuple[int, ...] = (1, 1, 1),
) -> tuple[Window, Window]:
    """`window` grown by `halo` to start on a multiple of `stride`, and its place in that."""
    outer, inner = [], []
    for part, length, margin, step in zip(window, shape, halo, stride, strict=True):
        first, last, _ = part.indices(length)
        start = max(0, first - margin) // step * step
        outer.append(slice(start, min(length, last + margin)))
        inner.append(slice(first - start, last - start))
    return tuple(outer), tuple(inner)


def shape_of(window: Window) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in window)


def ends_of(window: Window) -> tuple[tuple[int, int], ...]:
    """Unlike slices, these can be hashed."""
    return tuple((part.start, part.stop) for part in window)
