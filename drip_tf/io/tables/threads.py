"""Working on a few chunks at once. Threads do, since Arrow and NumPy release Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

_MOST_THREADS = 4  # each holds a chunk in memory
T = TypeVar("T")
R = TypeVar("R")


def thread_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    return min(os.cpu_count() or 1, _MOST_THREADS)


def in_order(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`. The first item is done before any other begins, so it may set things up.

    `Executor.map` would take in every item at once, and so hold the whole file.
    """
    if threads == 1:
        yield from map(work, items)
        return
    items = iter(items)
    yield from map(work, islice(items, 1))
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
