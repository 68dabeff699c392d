"""Spread independent pieces of an experiment over the processor's cores."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_MOST_WORKERS = 4  # each holds TensorFlow in memory, and traces every game for itself


def usable_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


def use_one_core() -> None:
    """Call it before TensorFlow loads. On 800 rows, threads and a GPU cost more than they save."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    for name in ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
        os.environ[name] = "1"
    threadpool_limits(1)


def spread(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], *, workers: int
) -> Iterator[Result]:
    """`work` on each piece, in order. It must not depend on the pieces that came before it."""
    if workers == 1:
        yield from map(work, pieces)
        return
    context = multiprocessing.get_context("spawn")  # TensorFlow does not survive a fork
    with ProcessPoolExecutor(workers, context, initializer=_start_worker) as pool:
        yield from pool.map(work, pieces)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C then ends it without a traceback
    use_one_core()
