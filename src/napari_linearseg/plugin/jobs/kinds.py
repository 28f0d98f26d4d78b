"""The usual shapes of a job."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TypeVar

from napari.layers import Layer

from ...core.progress import OnProgress
from ...workflows.faults import attempts
from ..state.runner import Job
from ..state.session import Session

Item = TypeVar("Item")
T = TypeVar("T")


def each_job(
    session: Session,
    task: str,
    items: Sequence[tuple[str, Item]],
    work: Callable[[Item, OnProgress], T],
    receive: Callable[[T], Iterator[None] | None],
    layers: Collection[Layer] = (),
    earlier_problems: Sequence[str] = (),
) -> Job[T | None]:
    """`work` on each named item. One that fails is named at the end, and the rest go on."""
    problems = list(earlier_problems)

    def run(report: OnProgress) -> Iterator[T | None]:
        yield from attempts(items, work, task, report, problems)
        yield None

    def take(result: T | None) -> Iterator[None] | None:
        if result is not None:
            return receive(result)
        session.conclude(session.message, problems)
        return None

    return Job(task, run, take, layers)


def one_job(task: str, work: Callable[[], T], receive: Callable[[T], None]) -> Job[T]:
    """For work that reports no progress."""
    return Job(task, lambda _: iter([work()]), receive)


def saving_job(session: Session, task: str, save: Callable[[], object], done: str) -> Job[object]:
    return one_job(task, save, lambda _: session.say(done))
