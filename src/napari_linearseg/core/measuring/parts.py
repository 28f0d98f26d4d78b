"""Parts of a network, as networks."""

from dataclasses import replace

import numpy as np

from .network import Network
from .polylines import Polylines


def part_of(network: Network, is_kept: np.ndarray, breaks: np.ndarray | bool = False) -> Network:
    """The steps that leave the points where `is_kept`. A line is split at `breaks` too.

    The stretches of one branch all have its id.
    """
    lines, index = network.lines, np.arange(len(is_kept))
    first, last = lines.ends[:, lines.owners]
    is_step, is_lone = is_kept & (index < last), is_kept & (first == last)
    goes_on = is_step & np.roll(is_step, 1) & np.logical_not(breaks)
    starts = np.flatnonzero(is_step & ~goes_on | is_lone)
    stops = np.flatnonzero(is_step & ~np.roll(goes_on, -1) | is_lone)
    stops += is_step[stops]
    nodes = index + len(network.degrees)
    nodes[lines.ends] = network.nodes
    offsets = np.append(0, np.cumsum(counts := stops + 1 - starts))
    rows = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)
    return _of_rows(network, rows, offsets, nodes[np.stack([starts, stops])])


def merged(network: Network) -> Network:
    """Where only two branches meet, they become one."""
    count, nodes = len(network.lines), network.nodes.ravel()
    ends = np.flatnonzero(network.degrees[nodes] == 2)
    if not len(ends):
        return network
    pairs = ends[np.argsort(nodes[ends], kind="stable")].reshape(-1, 2).tolist()
    partners = {a: b for pair in pairs for a, b in (pair, pair[::-1])}
    firsts, lasts = network.lines.ends.tolist()
    chains, outer, walked = [], [], set[int]()
    # What is left at last is rings.
    for start in sorted(range(2 * count), key=lambda end: (end in partners, end % count)):
        parts, end, far = list[np.ndarray](), start, start
        while end >= 0 and (branch := end % count) not in walked:
            walked.add(branch)
            rows = np.arange(firsts[branch], lasts[branch] + 1)[:: 1 if end < count else -1]
            parts.append(rows[bool(parts) :])
            end = partners.get(far := (end + count) % (2 * count), -1)
        if parts:
            chains.append(np.concatenate(parts))
            outer.append((start, far))
    offsets = np.append(0, np.cumsum([len(chain) for chain in chains]))
    return _of_rows(network, np.concatenate(chains), offsets, nodes[np.transpose(outer)])


def _of_rows(network: Network, rows: np.ndarray, offsets: np.ndarray, nodes: np.ndarray) -> Network:
    return replace(
        network,
        lines=Polylines(network.lines.points[rows], offsets),
        widths=network.widths[rows],
        nodes=np.unique(nodes, return_inverse=True)[1].reshape(2, -1),
        ids=network.ids[network.lines.owners[rows[offsets[:-1]]]],
        types=network.types[rows],
        classes=network.classes[rows],
    )
