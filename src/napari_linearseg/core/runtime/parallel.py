"""Using every core.

Work is cut into pieces that fit a core's cache, and each thread runs whole pieces with a
single-threaded BLAS. That beats one threaded BLAS call at a time, and the result does not depend
on the number of cores.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_controller = cache(ThreadpoolController)
_lock = threading.Lock()
_limit = ExitStack()
_entries = 0


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is process-wide, so it holds from the first entry to the last exit."""
    global _entries
    with _lock:
        if not _entries:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _entries += 1
    try:
        yield
    finally:
        with _lock:
            _entries -= 1
            if not _entries:
                _limit.close()


def in_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int = CORES
) -> Generator[Result, None, None]:
    """Like `map`, on threads that stay only a few items ahead of the consumer."""
    pending: deque[Future[Result]] = deque()
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def pieces(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
