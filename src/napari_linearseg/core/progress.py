"""How long work reports itself, to a progress bar or a dock alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .filters.bank import Bank


@dataclass(frozen=True)
class Progress:
    """`done` of the `total` steps of `task` are finished.

    While filters are learned, `bank` is a snapshot that the receiver may keep.
    """

    task: str
    done: int
    total: int
    bank: Bank | None = None


# Called often, on the thread that started the work. It cancels by raising `Cancelled`.
Report = Callable[[Progress], None]


def silent(progress: Progress) -> None:
    """Report to nobody."""


def shares(progress: Report, task: str, count: int) -> Iterator[Report]:
    """A report for each of `count` pieces of work, which together fill one bar."""
    for index in range(count):

        def report(step: Progress, start: int = 100 * index) -> None:
            progress(Progress(task, start + 100 * step.done // max(step.total, 1), 100 * count))

        yield report
