"""A partitioned data set through a sanitizer: one task for each file, here or on a Dask cluster."""

import functools
import itertools
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import atomic_folder, check_output
from drip_tf.io.tables.options import ReadOptions
from drip_tf.io.tables.reading import TableStream
from drip_tf.io.tables.source import NoRowsError
from drip_tf.jobs.inputs import is_part, is_visible
from drip_tf.jobs.table_release import open_for, write_release
from drip_tf.names import listing, match_column

Run = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]


def release_partitions(
    sanitizer: Any,
    data: Path,
    output: Path,
    *,
    seed: int,
    reading: ReadOptions,
    exact: bool,
    scheduler: str | None,
) -> int:
    """Rows are counted through the files in order, so a seeded release does not depend on who ran which task."""
    check_output(output, inputs=[data], folder=True)
    visible = [
        file for file in data.rglob("*") if file.is_file() and is_visible(file.relative_to(data))
    ]
    if others := [file.name for file in visible if not is_part(file)]:
        notice(
            f"Left out files in {data} that are not named as Parquet, CSV or TSV: {listing(others, most=5)}."
        )
    files = sorted(
        filter(is_part, visible),
        key=lambda file: [
            int(piece) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", str(file))
        ],
    )
    parts = [
        (file.resolve(), reading, _folder_values(sanitizer, file.relative_to(data)))
        for file in files
    ]
    with _runner(sanitizer, scheduler) as run:
        streams = [stream for stream in run(_open, parts) if stream is not None]
        if not streams:
            raise DripError(f"the files in {data} have no rows of data. Export the table again.")
        offsets = [0, *itertools.accumulate(stream.rows for stream in streams)]
        with atomic_folder(output) as staging:
            # A file's own name can tell of its rows (`women.csv`), so it is not kept.
            names = [
                f"part-{index:05}{_ending(stream.path)}" for index, stream in enumerate(streams)
            ]
            tasks = zip(streams, names, offsets, strict=False)
            results = run(
                _release,
                [(stream, staging / name, seed, offset, exact) for stream, name, offset in tasks],
            )
            for leftover in staging.glob(".*.partial"):  # of a worker that died
                leftover.unlink(missing_ok=True)
    tally = functools.reduce(operator.add, (tally for tally, _ in results))
    for text in dict.fromkeys(
        [*(note for _, notes in results for note in notes), *tally.notices()]
    ):
        notice(text)
    return offsets[-1]


def _open(
    sanitizer: Any, file: Path, reading: ReadOptions, constants: dict[str, str]
) -> TableStream | None:
    try:
        return open_for(sanitizer, file, reading, constants=constants)
    except NoRowsError:
        return None


def _release(
    sanitizer: Any, stream: TableStream, output: Path, seed: int, offset: int, exact: bool
) -> Any:
    return write_release(sanitizer, stream, output, seed=seed, offset=offset, exact=exact)


@contextmanager
def _runner(sanitizer: Any, scheduler: str | None) -> Iterator[Run]:
    if scheduler is None:
        yield lambda task, arguments: [task(sanitizer, *each) for each in arguments]
    else:
        from drip_tf.distributed import cluster_runner

        with cluster_runner(scheduler, sanitizer) as run:
            yield run


def _folder_values(sanitizer: Any, relative: Path) -> dict[str, str]:
    """The columns in folder names such as `year=2024`. Rows stay grouped by them, so they are as good as released."""
    values = {}
    for folder in relative.parts[:-1]:
        name, equals, value = map(unquote, folder.partition("="))
        known = match_column(name, sanitizer.columns_) if equals else None
        if known is not None and sanitizer.columns_[known].role in (
            "sanitized",
            "private",
            "filled",
        ):
            raise DripError(
                f'the data set is partitioned by "{name}", so each row\'s file would give its raw value away. '
                "Partition it by another column, or by none."
            )
        if equals:
            values[name] = "" if value == "__HIVE_DEFAULT_PARTITION__" else value
    return values


def _ending(file: Path) -> str:
    return "".join(file.suffixes[-2:] if file.suffix.lower() == ".gz" else file.suffixes[-1:])
