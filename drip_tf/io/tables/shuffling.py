"""Putting a release's rows in random order without holding them in memory, and the map back."""

import hashlib
import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike
from drip_tf.io.tables.reading import read_columns
from drip_tf.noise import random_order

_BUCKET_BYTES = 64 * 2**20  # one bucket is sorted in memory
_MOST_BUCKETS = 200  # each is an open file
_PLACE = "\0place"  # no column of a table has this name
_MAP_COLUMNS = ["release_row", "raw_row"]


def draw_order(rows: int, *, seed: int | None) -> np.ndarray:
    """The place in the release of each raw row."""
    if seed is None:
        return random_order(rows)
    # Hashed, so that the order is unrelated to the noise from the same seed.
    digest = hashlib.sha256(f"drip shuffle {seed}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest)).permutation(rows)


def reorder(
    batches: Iterable[pa.RecordBatch], places: np.ndarray, folder: Path
) -> Iterator[pa.RecordBatch]:
    """Deal the rows into nameless files in `folder` by their place, then sort each file."""
    with ExitStack() as stack:
        files: list[IO[bytes]] = []
        writers: list[pa.ipc.RecordBatchStreamWriter] = []
        bucket_rows = 0
        for batch in _with_places(batches, places):
            if not files:
                bucket_rows = _bucket_rows(batch, len(places))
                for _ in range(math.ceil(len(places) / bucket_rows)):
                    files.append(stack.enter_context(tempfile.TemporaryFile(dir=folder)))
                    writers.append(pa.ipc.new_stream(files[-1], batch.schema))
            buckets = batch[_PLACE].to_numpy() // bucket_rows
            for bucket in np.unique(buckets):
                writers[bucket].write_batch(batch.filter(buckets == bucket))
        for file, writer in zip(files, writers, strict=True):
            writer.close()
            yield from _sorted_by_place(file)


def _with_places(batches: Iterable[pa.RecordBatch], places: np.ndarray) -> Iterator[pa.RecordBatch]:
    start = 0
    for batch in batches:
        end = start + len(batch)
        yield batch.append_column(_PLACE, pa.array(places[start:end]))
        start = end


def _bucket_rows(batch: pa.RecordBatch, total: int) -> int:
    fitting = _BUCKET_BYTES * len(batch) // batch.nbytes
    return max(fitting, math.ceil(total / _MOST_BUCKETS))


def _sorted_by_place(file: IO[bytes]) -> list[pa.RecordBatch]:
    file.seek(0)
    table = pa.ipc.open_stream(file.read()).read_all()
    file.close()
    order = np.argsort(table[_PLACE].to_numpy())
    return table.drop_columns(_PLACE).take(order).to_batches()


def map_lines(release_rows: np.ndarray, raw_rows: np.ndarray) -> pd.DataFrame:
    """Positions as a map holds them: its rows of data are counted from 1."""
    return pd.DataFrame(np.column_stack([release_rows, raw_rows]) + 1, columns=_MAP_COLUMNS)


def read_map(path: PathLike, rows: int) -> np.ndarray:
    """Each raw row's place in the release, from the map of a table that has `rows` rows."""
    try:
        pairs = read_columns(path, _MAP_COLUMNS, "whole")
    except DripError as error:
        raise DripError(
            f"{path} is not a map that `drip apply --shuffle --map` wrote: {error}"
        ) from error
    release, raw = pairs.to_numpy("float64", na_value=0).T - 1
    for column in (release, raw):
        if not np.array_equal(np.sort(column), np.arange(rows)):
            raise DripError(
                f"{path} does not pair each of the {rows:,} rows once. "
                "Give the map of this very release."
            )
    places = np.empty(rows, np.int64)
    places[raw.astype(np.int64)] = release
    return places
