"""Sanitizing on Dask, which is the `dask` extra. A task may run twice, and gives the same rows each time."""

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from drip_tf.errors import DripError
from drip_tf.noise import fresh_seed
from drip_tf.progress import progress

_SECONDS_TO_CONNECT = 15
_SECONDS_FOR_A_WORKER = 60


def transform_partitions(
    transform: Callable[..., pd.DataFrame],
    frame: Any,
    *,
    hidden: Sequence[Hashable],
    seed: int | None,
    offset: int = 0,
) -> Any:
    """A lazy release of a Dask DataFrame. Its partitions are counted now, to give each row its position.

    Without a seed one is drawn now too, so computing the result twice does not release the rows twice.
    """
    import dask
    import dask.dataframe as dd

    seed = fresh_seed() if seed is None else seed
    meta = transform(frame._meta, seed=seed, offset=offset)
    # As delayed tasks the partitions are fixed. Dask's optimiser would renumber or merge them under `map_partitions`.
    frame = frame.optimize()
    parts = frame.to_delayed(optimize_graph=False)
    lengths = dask.compute(*map(dask.delayed(len), parts))
    # Task names show in logs and dashboards, so they are random and not a hash of the seed.
    model, task = (
        dask.delayed((transform, seed), pure=False, traverse=False),
        dask.delayed(_release, pure=False),
    )
    starts = itertools.accumulate(lengths, initial=offset)
    releases = [
        task(model, part, start, rows)
        for part, start, rows in zip(parts, starts, lengths, strict=False)
    ]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(releases, meta=meta, divisions=frame.divisions, verify_meta=False)


def _release(model: tuple[Any, int], part: pd.DataFrame, start: int, rows: int) -> pd.DataFrame:
    transform, seed = model
    if len(part) != rows:
        raise DripError(
            "the Dask DataFrame has other rows each time it is computed. Call persist() on it first."
        )
    return transform(part, seed=seed, offset=start)


@contextmanager
def cluster_runner(address: str, sanitizer: Any) -> Iterator[Callable[..., list[Any]]]:
    """Yield `run(task, arguments)`, which calls `task(sanitizer, *each)` on the cluster and returns the results."""
    try:
        from dask.distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise DripError(
            '--scheduler needs Dask. Install it from the checkout with: pip install ".[dask]"'
        ) from error
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DripError(
            f"no Dask scheduler answers at {address}. Check the address, such as tcp://host:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError as error:
            raise DripError(
                f"the Dask scheduler at {address} has no workers. Start one, and run again."
            ) from error
        # Unlike scattered data, a task's result is made again when the worker that held it dies.
        model = client.submit(_same, sanitizer, pure=False)

        def run(task: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
            futures = [client.submit(task, model, *each, pure=False) for each in arguments]
            try:
                with progress("Working through the files", len(futures)) as advance:
                    for future in as_completed(futures, loop=client.loop):
                        future.result()
                        advance(1)
                return client.gather(futures)
            except KilledWorker as error:
                raise DripError(
                    "Dask workers died again and again on one file. Give them more memory."
                ) from error
            finally:
                client.cancel(futures)

        yield run


def _same(sanitizer: Any) -> Any:
    return sanitizer
