"""Working on a few chunks at once. Arrow and NumPy release the interpreter's lock, so threads do."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_MOST_THREADS = 4  # each holds a chunk in memory
T = TypeVar("T")
R = TypeVar("R")


def thread_count() -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return min(cores, _MOST_THREADS)


def in_order(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`. The first item is done before any other begins, so it may set things up."""
    items = iter(items)
    for item in items:
        yield work(item)
        if threads > 1:
            break
    pool, running = ThreadPoolExecutor(threads), deque[Future[R]]()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
