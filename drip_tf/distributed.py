"""Partitioned tables, and sanitizing them on Dask, the `dask` extra.

A release keeps its rows grouped as they were, and so gives away any column that grouped them.
A task may run twice, and gives the same rows each time.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

import pandas as pd

from drip_tf.errors import DripError
from drip_tf.names import fold, match_column
from drip_tf.noise import fresh_seed
from drip_tf.progress import progress

if TYPE_CHECKING:
    import dask.dataframe as dd

Transform = Callable[..., pd.DataFrame]
Run = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]

_SECONDS_TO_CONNECT = 15
_SECONDS_FOR_A_WORKER = 60
_HIVE_MISSING = "__HIVE_DEFAULT_PARTITION__"
# Partitions that each hold one value of a column are taken for luck down to this probability.
_LUCK = 1e-6


class _PartitionSummary(NamedTuple):
    rows: int
    constants: dict[Hashable, str]  # the hidden columns that have one value throughout


def folder_values(file: PurePath) -> dict[str, str]:
    """The columns in folder names such as `year=2024`."""
    values = {}
    for folder in file.parts[:-1]:
        name, equals, value = map(unquote, folder.partition("="))
        if equals:
            values[name] = "" if value == _HIVE_MISSING else value
    return values


def refuse_hidden_keys(keys: Iterable[Hashable], hidden: Sequence[Hashable]) -> None:
    """`hidden` are the columns whose raw values a release must not give away."""
    for key in keys:
        if match_column(key, hidden) is not None:
            raise DripError(
                f'the data set is partitioned by "{key}", so each row\'s partition would give its '
                "raw value away. Partition it by another column, or by none."
            )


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
    refuse_hidden_keys(_folder_keys(frame), hidden)
    _refuse_hidden_steps(frame, hidden)
    seed = fresh_seed() if seed is None else seed
    meta = transform(frame._meta, seed=seed, offset=offset)

    # As delayed tasks the partitions are fixed. Under `map_partitions`, Dask's optimiser would
    # renumber or merge them.
    frame = frame.optimize()
    parts = frame.to_delayed(optimize_graph=False)
    folded = set(map(fold, hidden))
    watched = [name for name in frame.columns if fold(name) in folded]
    summaries = dask.compute(*(dask.delayed(_summarise)(part, watched) for part in parts))
    refuse_hidden_keys([name for name in watched if _divides(name, summaries)], hidden)

    # Task names show in logs and dashboards, so they are random and not a hash of the seed.
    model = dask.delayed((transform, seed), pure=False, traverse=False)
    task = dask.delayed(_release, pure=False)
    starts = itertools.accumulate((summary.rows for summary in summaries), initial=offset)
    releases = [
        task(model, part, start, summary.rows)
        for part, start, summary in zip(parts, starts, summaries, strict=False)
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


def _refuse_hidden_steps(frame: "dd.DataFrame", hidden: Sequence[Hashable]) -> None:
    """Refuse a frame whose rows, their order or their index may follow a hidden column.

    Dask is asked for one column alone, and its optimiser then drops every column that it can prove
    needless. What it needs for either of two columns is what places the rows. No step is known
    here by name, and one that Dask cannot see through needs all of its columns.
    """
    choices = [[name] for name in frame.columns[:2]] if len(frame.columns) > 1 else [[]]
    needed = [_used_names(_simplified(frame[choice].expr)) for choice in choices]
    for name in sorted(set.intersection(*needed), key=str):
        if match_column(name, hidden) is not None:
            raise DripError(
                f'the Dask DataFrame was filtered, merged, grouped or ordered by "{name}", or by a '
                "function that may read it. A release keeps each row's place, which could give its "
                "raw value away. Sanitize the table as it is read, and take that step afterwards."
            )


def _simplified(plan: Any) -> Any:
    try:
        return plan.simplify()
    except IndexError:  # Dask cannot take no column of a `concat`
        return plan


def _used_names(plan: Any) -> set[Hashable]:
    """The columns and indexes that reach any step of a plan but a choice of columns."""
    names: set[Hashable] = set()
    for step in plan.walk():
        if "filters" in step._parameters:  # which a reader applies by itself
            names.update(_texts_in(step.operand("filters")))
        for given in step.dependencies():
            example = given._meta
            if isinstance(example, pd.DataFrame | pd.Series):
                names.update(example.index.names)
            if type(step).__name__ != "Projection":
                names.update(given.columns)
    return names - {None}


def _folder_keys(frame: "dd.DataFrame") -> list[str]:
    """The columns in the names of the folders that were read, even if they were dropped since."""
    by_folder = defaultdict(set)
    for step in frame.expr.walk():
        for path in _texts_in(_sources(step)):
            for name, value in folder_values(PurePath(path)).items():
                by_folder[name].add(value)
    # A folder that holds all of the files divides nothing.
    return [name for name, values in by_folder.items() if len(values) > 1]


def _sources(step: Any) -> object:
    """What a step of a plan reads. Dask has no public way to ask, and each reader has its own."""
    if hasattr(type(step), "_dataset_info"):  # `read_parquet`, in its two implementations
        info = step._dataset_info
        return info["ds"].files if "ds" in info else info["all_files"]
    if "iterables" in step._parameters:  # `read_csv` and `from_map`
        return step.operand("iterables")
    return []


def _texts_in(source: object) -> Iterator[str]:
    """The paths and names in a step's argument, however deep."""
    if isinstance(source, str | PurePath):
        yield str(source)
    elif isinstance(source, list | tuple):
        for item in source:
            yield from _texts_in(item)
    elif hasattr(source, "path"):  # a file of PyArrow or fsspec
        yield from _texts_in(source.path)
    elif hasattr(source, "args"):  # a task
        yield from _texts_in(source.args)


def _summarise(part: pd.DataFrame, names: list[Hashable]) -> _PartitionSummary:
    constant = [name for name in names if part[name].nunique(dropna=False) == 1]
    return _PartitionSummary(len(part), {name: str(part[name].iloc[0]) for name in constant})


def _divides(name: Hashable, summaries: Sequence[_PartitionSummary]) -> bool:
    """Whether every partition holds one value of a column, which rows dealt at random would not."""
    summaries = [summary for summary in summaries if summary.rows]
    if not all(name in summary.constants for summary in summaries):
        return False
    counts: Counter[str] = Counter()
    for summary in summaries:
        counts[summary.constants[name]] += summary.rows
    shares = [count / counts.total() for count in counts.values()]

    def chance_of_one_value(rows: int) -> float:
        return sum(share**rows for share in shares)

    return math.prod(chance_of_one_value(summary.rows) for summary in summaries) < _LUCK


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
