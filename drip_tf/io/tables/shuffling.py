"""Putting a release's rows in random order without holding them in memory, and the map back."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike
from drip_tf.io.tables.reading import read_columns

_BUCKET_BYTES = 64 * 2**20
_MOST_BUCKETS = 200  # each is an open file
_MAP_COLUMNS = ["release_row", "raw_row"]


def draw_order(rows: int, *, seed: int | None) -> np.ndarray:
    """The place in the release of each raw row. The hash keeps it unrelated to the noise from the same seed."""
    key = (
        None
        if seed is None
        else int.from_bytes(hashlib.sha256(f"drip shuffle {seed}".encode()).digest())
    )
    return np.random.default_rng(key).permutation(rows)


def reorder(
    batches: Iterable[pa.RecordBatch], places: np.ndarray, folder: Path
) -> Iterator[pa.RecordBatch]:
    """Deal the rows into nameless files in `folder` by their place, then sort one file at a time."""
    with ExitStack() as stack:
        files: list[IO[bytes]] = []
        writers, start, size = [], 0, 1
        for batch in batches:
            batch = batch.append_column("\0place", pa.array(places[start : start + len(batch)]))
            start += len(batch)
            if not files:
                size = max(
                    _BUCKET_BYTES * len(batch) // batch.nbytes, -(-len(places) // _MOST_BUCKETS)
                )
                files = [
                    stack.enter_context(tempfile.TemporaryFile(dir=folder))
                    for _ in range(0, len(places), size)
                ]
                writers = [pa.ipc.new_stream(file, batch.schema) for file in files]
            buckets = batch.columns[-1].to_numpy() // size
            for bucket in np.unique(buckets):
                writers[bucket].write_batch(batch.filter(buckets == bucket))
        for file, writer in zip(files, writers, strict=True):
            writer.close()
            file.seek(0)
            table = pa.ipc.open_stream(file.read()).read_all()
            file.close()
            last = table.num_columns - 1
            yield from (
                table.remove_column(last)
                .take(np.argsort(table.column(last).to_numpy()))
                .to_batches()
            )


def write_map(path: Path, places: np.ndarray) -> None:
    """Rows of data are counted from 1."""
    origins = np.empty_like(places)
    origins[places] = np.arange(1, len(places) + 1)
    with path.open("wb") as file:
        file.write(",".join(_MAP_COLUMNS).encode() + b"\n")
        table = pa.table([np.arange(1, len(places) + 1), origins], _MAP_COLUMNS)
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def read_map(path: PathLike, rows: int) -> np.ndarray:
    """The inverse of `write_map`, for a table that has `rows` rows."""
    try:
        release, raw = (
            read_columns(path, _MAP_COLUMNS, "whole").to_numpy("float64", na_value=0).T - 1
        )
    except DripError as error:
        raise DripError(
            f"{path} is not a map that `drip apply --shuffle --map` wrote: {error}"
        ) from error
    if not all(np.array_equal(np.sort(column), np.arange(rows)) for column in (release, raw)):
        raise DripError(
            f"{path} does not pair each of the {rows:,} rows once. Give the map of this very release."
        )
    places = np.empty(rows, np.int64)
    places[raw.astype(np.int64)] = release
    return places
