"""Sanitizing on Dask, the `dask` extra. A task may run twice, and gives the same rows each time."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from drip_tf.errors import DripError
from drip_tf.names import fold, match_column
from drip_tf.noise import fresh_seed
from drip_tf.partition_keys import folder_values, refuse_hidden_keys
from drip_tf.progress import progress

if TYPE_CHECKING:
    import dask.dataframe as dd

Transform = Callable[..., pd.DataFrame]
Run = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]

_SECONDS_TO_CONNECT = 15
_SECONDS_FOR_A_WORKER = 60
# Where Dask's `shuffle`, `sort_values` and `set_index` keep the columns that they deal rows by.
_KEY_OPERANDS = {
    "RearrangeByColumn": "partitioning_index",
    "SortValues": "by",
    "SetIndex": "_other",
}
# Partitions that each hold one value of a column are taken for luck down to this probability.
_LUCK = 1e-6


class _Survey(NamedTuple):
    """Of one partition."""

    rows: int
    constants: dict[Hashable, str]  # the hidden columns that have one value throughout


def transform_partitions(
    transform: Transform,
    frame: "dd.DataFrame",
    *,
    hidden: Sequence[Hashable],
    seed: int | None,
    offset: int = 0,
) -> "dd.DataFrame":
    """A lazy release of a Dask DataFrame. Its rows are counted now, to give each its position.

    Without a seed one is drawn now too, so computing the result twice releases the rows only once.
    The release keeps the index and the partitions, so neither may follow a column of `hidden`.
    """
    import dask
    import dask.dataframe as dd

    _refuse_hidden_index(frame, hidden)
    refuse_hidden_keys(_declared_keys(frame), hidden)
    seed = fresh_seed() if seed is None else seed
    meta = transform(frame._meta, seed=seed, offset=offset)

    # As delayed tasks the partitions are fixed. Under `map_partitions`, Dask's optimiser would
    # renumber or merge them.
    frame = frame.optimize()
    parts = frame.to_delayed(optimize_graph=False)
    folded = set(map(fold, hidden))
    watched = [name for name in frame.columns if fold(name) in folded]
    surveys = dask.compute(*(dask.delayed(_survey)(part, watched) for part in parts))
    refuse_hidden_keys([name for name in watched if _divides(name, surveys)], hidden)

    # Task names show in logs and dashboards, so they are random and not a hash of the seed.
    model = dask.delayed((transform, seed), pure=False, traverse=False)
    task = dask.delayed(_release, pure=False)
    starts = itertools.accumulate((survey.rows for survey in surveys), initial=offset)
    releases = [
        task(model, part, start, survey.rows)
        for part, start, survey in zip(parts, starts, surveys, strict=False)
    ]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(releases, meta=meta, divisions=frame.divisions, verify_meta=False)


def _release(
    model: tuple[Transform, int], part: pd.DataFrame, start: int, rows: int
) -> pd.DataFrame:
    transform, seed = model
    if len(part) != rows:
        raise DripError(
            "the Dask DataFrame has other rows each time it is computed. "
            "Call persist() on it first."
        )
    return transform(part, seed=seed, offset=start)


def _refuse_hidden_index(frame: "dd.DataFrame", hidden: Sequence[Hashable]) -> None:
    for name in frame._meta.index.names:
        if name is not None and match_column(name, hidden) is not None:
            raise DripError(
                f'the index of the Dask DataFrame is "{name}", and a release keeps the index and '
                "its divisions. Read the data with another index, or with none."
            )


def _declared_keys(frame: "dd.DataFrame") -> list[Hashable]:
    """What the frame's plan deals rows out by, even if that column has been dropped since."""
    keys: list[Hashable] = []
    by_folder = defaultdict(set)
    for step in frame.expr.walk():
        operand = _KEY_OPERANDS.get(type(step).__name__)
        if operand is not None:
            names = step.operand(operand)
            keys.extend(names if isinstance(names, list) else [names])
        for path in _paths_in(_sources(step)):
            for name, value in folder_values(PurePath(path)).items():
                by_folder[name].add(value)
    # A folder that holds all of the files divides nothing.
    keys.extend(name for name, values in by_folder.items() if len(values) > 1)
    return [key for key in keys if isinstance(key, str | int)]


def _sources(step: Any) -> object:
    """What a step of a plan reads. Dask has no public way to ask, and each reader has its own."""
    if hasattr(type(step), "_dataset_info"):  # `read_parquet`, in its two implementations
        info = step._dataset_info
        return info["ds"].files if "ds" in info else info["all_files"]
    if "iterables" in step._parameters:  # `read_csv` and `from_map`
        return step.operand("iterables")
    return []


def _paths_in(source: object) -> Iterator[str]:
    if isinstance(source, str | PurePath):
        yield str(source)
    elif isinstance(source, list | tuple):
        for item in source:
            yield from _paths_in(item)
    elif hasattr(source, "path"):  # a file of PyArrow or fsspec
        yield from _paths_in(source.path)
    elif hasattr(source, "args"):  # a task
        yield from _paths_in(source.args)


def _survey(part: pd.DataFrame, names: list[Hashable]) -> _Survey:
    constant = [name for name in names if part[name].nunique(dropna=False) == 1]
    return _Survey(len(part), {name: str(part[name].iloc[0]) for name in constant})


def _divides(name: Hashable, surveys: Sequence[_Survey]) -> bool:
    """Whether every partition holds one value of a column, which rows dealt at random would not."""
    surveys = [survey for survey in surveys if survey.rows]
    if not all(name in survey.constants for survey in surveys):
        return False
    counts: Counter[str] = Counter()
    for survey in surveys:
        counts[survey.constants[name]] += survey.rows
    shares = [count / counts.total() for count in counts.values()]

    def chance_of_one_value(rows: int) -> float:
        return sum(share**rows for share in shares)

    return math.prod(chance_of_one_value(survey.rows) for survey in surveys) < _LUCK


@contextmanager
def cluster_runner(address: str, shared: object) -> Iterator[Run]:
    """Yield `run(task, arguments)`, which returns `task(shared, *each)` for each, from the cluster.

    `shared` is sent to the workers once.
    """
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
        sent = client.submit(_same, shared, pure=False)

        def run(task: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
            futures = [client.submit(task, sent, *each, pure=False) for each in arguments]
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


def _same(value: object) -> object:
    return value
