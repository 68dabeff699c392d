"""A partitioned data set through a sanitizer: one task for each file, here or on a Dask cluster."""

import functools
import itertools
import operator
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drip_tf.cli.kinds.files import check_order, is_part, visible_files
from drip_tf.cli.kinds.table_release import Written, open_for, write_release
from drip_tf.cli.options import ApplyOptions
from drip_tf.data.notation.options import ReadOptions
from drip_tf.distributed import Run, cluster_runner, folder_values, refuse_hidden_keys
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import atomic_folder, check_output
from drip_tf.io.tables.reading import TableStream
from drip_tf.io.tables.source import NoRowsError
from drip_tf.names import listing
from drip_tf.sanitizers.table.release.matching import NoiseSource
from drip_tf.sanitizers.table.sanitizer import TableSanitizer


def release_partitions(
    sanitizer: TableSanitizer, data: Path, output: Path, options: ApplyOptions, source: NoiseSource
) -> int:
    """Rows are counted through the files in order, so a seeded release is the same on a cluster."""
    check_output(output, inputs=[data], folder=True)
    hidden = sanitizer._hidden_columns()
    parts = []
    for file in _files_in_order(data):
        constants = folder_values(file.relative_to(data))
        refuse_hidden_keys(constants, hidden)
        parts.append((file.resolve(), options.reading, constants))

    with _runner(sanitizer, options.scheduler) as run:
        streams = [stream for stream in run(_open, parts) if stream is not None]
        if not streams:
            raise DripError(f"the files in {data} have no rows of data. Export the table again.")
        offsets = [0, *itertools.accumulate(stream.rows for stream in streams)]
        with atomic_folder(output) as staging:
            tasks = []
            for index, stream in enumerate(streams):
                # A file's own name can tell of its rows (`women.csv`), so it is not kept.
                target = staging / f"part-{index:05}{_ending(stream.path)}"
                tasks.append((stream, target, options, source, offsets[index]))
            results: list[Written] = run(_release, tasks)
            stats = functools.reduce(operator.add, (written.stats for written in results))
            sanitizer._check_series(stats.series)
            check_order(sanitizer, stats.order, "Shuffle the data set before it is partitioned.")

    notes = [note for written in results for note in written.notes]
    for text in dict.fromkeys([*notes, *stats.notices()]):
        notice(text)
    return offsets[-1]


def _files_in_order(data: Path) -> list[Path]:
    files = visible_files(data)
    others = [file.name for file in files if not is_part(file)]
    if others:
        notice(
            f"Left out files in {data} that are not named as Parquet, CSV, TSV or JSON Lines: "
            f"{listing(others, most=5)}."
        )
    return sorted(filter(is_part, files), key=_with_numbers_as_numbers)


def _with_numbers_as_numbers(file: Path) -> list[int | str]:
    """A sort key that puts `part.2` before `part.10`."""
    pieces = re.split(r"(\d+)", str(file))
    return [int(piece) if piece.isdecimal() else piece for piece in pieces]


def _open(
    sanitizer: TableSanitizer, file: Path, reading: ReadOptions, constants: dict[str, str]
) -> TableStream | None:
    try:
        return open_for(sanitizer, file, reading, constants=constants)
    except NoRowsError:
        return None


def _release(
    sanitizer: TableSanitizer,
    stream: TableStream,
    output: Path,
    options: ApplyOptions,
    source: NoiseSource,
    offset: int,
) -> Written:
    return write_release(sanitizer, stream, output, options, source, offset=offset)


@contextmanager
def _runner(sanitizer: TableSanitizer, scheduler: str | None) -> Iterator[Run]:
    if scheduler is None:
        yield lambda task, arguments: [task(sanitizer, *each) for each in arguments]
    else:
        with cluster_runner(scheduler, sanitizer) as run:
            yield run


def _ending(file: Path) -> str:
    count = 2 if file.suffix.lower() == ".gz" else 1
    return "".join(file.suffixes[-count:])
