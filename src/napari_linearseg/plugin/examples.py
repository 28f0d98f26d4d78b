"""Making one training set of whatever images are open."""

from __future__ import annotations

from ..core.errors import LinearsegError
from ..core.labels import Example
from ..core.volume import Layout


def alike(examples: list[Example]) -> list[Example]:
    """Labelled examples, then those others that match them: any image may happen to be open."""
    labelled = [e for e in examples if e.truth is not None or e.scribbles is not None]
    # The first sets the layout, and grey can stand in for a colour but not the reverse.
    labelled = sorted(labelled, key=lambda e: -e.image.channel_count) or examples[:1]
    first = Layout.of(labelled[0].image)

    def matches(example: Example) -> bool:
        try:
            layout = Layout.of(example.image)
        except LinearsegError:
            return False
        return (layout.ndim, layout.channels) == (first.ndim, first.channels)

    return labelled + [e for e in examples if e not in labelled and matches(e)]


def channel_in(example: Example, channel: int | None) -> int | None:
    """The chosen channel, which an image with only one ignores."""
    return channel if example.image.channel_count > 1 else None
