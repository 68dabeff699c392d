"""Reading a table whole, as a uniform sample, or as a stream of chunks with the same types."""

import os
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from drip_tf.data.columns.spelling import Spelling
from drip_tf.data.notation.cells import Cells, decoded, encoded
from drip_tf.data.notation.column import FileColumn, Notation
from drip_tf.data.notation.options import Expected, Hint, ReadOptions, ValueKind
from drip_tf.data.service.text import FileText
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.io.tables.dialect import Dialect, Style, TextStyle
from drip_tf.io.tables.source import Source
from drip_tf.limits import SAMPLE_CELLS, SAMPLE_ROWS
from drip_tf.names import find_column

_HELD_BYTES = 128 * 2**20  # of cells; a stream parses a larger file twice

_SLACK = 1.25  # trimming copies every row that is held, so it waits for a quarter too many

_MOST_THREADS = 4  # each holds a chunk in memory
T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class FileTable:
    frame: pd.DataFrame
    dialect: Dialect
    total: int  # rows in the file
    positions: np.ndarray  # of the frame's rows in the file
    cells: pd.DataFrame | None = None  # the same rows by `own_cells`, if that was asked for

    def text(self) -> FileText:
        """For a service that reads this file, or a release of it."""
        style = self.dialect.style
        columns: dict[Hashable, FileColumn]
        columns = {column.name: column for column in self.dialect.columns if column.name}
        is_text = isinstance(style, TextStyle)
        return FileText(self.cells, columns, _is_spaced(style), is_text)

    def spellings(self) -> dict[Hashable, Spelling]:
        """How the file spells each column that it holds as text."""
        return {
            column.name: Spelling(column.notation, column.marker)
            for column in self.dialect.columns
            if column.name is not None and isinstance(column.notation, Notation)
        }


@dataclass(frozen=True)
class Chunk:
    frame: pd.DataFrame
    cells: Cells  # as the file has them, one array for each of the dialect's columns
    start: int


def read_table(
    path: PathLike,
    *,
    options: ReadOptions | None = None,
    expected: Expected | None = None,
    sample: bool = False,
    positions: np.ndarray | None = None,
    with_cells: bool = False,
) -> FileTable:
    """Read every row, those at the sorted `positions`, or with `sample` as many as memory holds.

    Columns are `Int64`, `float64`, `boolean`, `datetime64` or `str`. The file is read once, and
    always gives the same sample.
    """
    source = Source(path, options or ReadOptions(), expected or Expected())
    most = min(SAMPLE_ROWS, SAMPLE_CELLS // len(source.names)) if sample else None
    held = _Reservoir(most)
    total = 0
    for cells, rows in _numbered(source.chunks()):
        total += len(rows)
        if positions is None:
            held.add(cells, rows)
        else:
            first, end = np.searchsorted(positions, [rows[0], total])
            wanted = positions[first:end]
            held.add([column.take(wanted - rows[0]) for column in cells], wanted)
    chunks = held.chunks()
    if total and not chunks:
        raise DripError(
            f"{path} has only {total:,} rows, far fewer than the table that it is paired with."
        )
    dialect = source.survey(chunks)
    for note in dialect.notes:
        notice(note)
    frame = pd.concat([source.frame(cells, dialect) for cells, _ in chunks], ignore_index=True)
    if most is not None and total > most:
        notice(f"{path} has {total:,} rows, so a uniform sample of {len(frame):,} is used.")
    table = FileTable(frame, dialect, total, np.concatenate([rows for _, rows in chunks]))
    if not with_cells:
        return table
    spelled = [own_cells(cells, dialect) for cells, _ in chunks]
    return replace(table, cells=pd.concat(spelled, ignore_index=True))


def own_cells(cells: Cells, dialect: Dialect) -> pd.DataFrame:
    """The columns that the file holds as text, with nothing trimmed, parsed or respelled."""
    columns = {}
    for position, (column, array) in enumerate(zip(dialect.columns, cells, strict=True)):
        if column.name is not None and isinstance(column.notation, Notation):
            texts = decoded(encoded(array)).to_pandas()
            columns[column.name] = " " + texts if position and _is_spaced(dialect.style) else texts
    return pd.DataFrame(columns, index=pd.RangeIndex(len(cells[0])))


def _is_spaced(style: Style) -> bool:
    return isinstance(style, TextStyle) and style.spaced


def read_columns(path: PathLike, names: Sequence[str], kind: ValueKind) -> pd.DataFrame:
    """Just these columns, all of one kind, under these names."""
    expected = Expected(dict.fromkeys(names, Hint(kind)), others=Hint("text"))
    frame = read_table(path, expected=expected).frame
    found = {name: find_column(name, frame.columns, str(path)) for name in names}
    return pd.DataFrame({name: frame[column] for name, column in found.items()})


class TableStream:
    """Opening goes through the file once, so types and faults are known before any row is given.

    With `alone`, the stream has the machine to itself: it uses several cores, and holds a file
    that is small enough instead of parsing it twice.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        options: ReadOptions | None = None,
        expected: Expected | None = None,
        constants: Mapping[str, str] | None = None,
        alone: bool = False,
    ) -> None:
        self._source = Source(path, options or ReadOptions(), expected or Expected(), constants)
        self.path = self._source.path
        self.rows = 0
        self._stamp = self._size_and_time()
        self._threads = thread_count() if alone else 1
        self._held: list[Cells] | None = [] if alone else None
        self.dialect = self._source.survey(_numbered(self._first_pass()))

    def map(self, work: Callable[[Chunk], R]) -> Iterator[R]:
        """The result of `work` for each chunk, in order."""

        def read(numbered: tuple[Cells, np.ndarray]) -> R:
            self._check_unchanged()
            cells, rows = numbered
            cells = self._source.compact(cells)
            start = int(rows[0])
            frame = self._source.frame(cells, self.dialect, start=start, categorical=True)
            return work(Chunk(frame, cells, start))

        self._check_unchanged()
        chunks = self._held or self._source.chunks()
        # BLAS's own threads would only compete with these.
        limits = threadpool_limits(1, "blas") if self._threads > 1 else nullcontext()
        with limits:
            yield from map_in_order(read, _numbered(chunks), self._threads)
        self._check_unchanged()

    def _first_pass(self) -> Iterator[Cells]:
        size = 0
        for cells in map_in_order(self._source.compact, self._source.chunks(), self._threads):
            self.rows += len(cells[0])
            size += sum(column.nbytes for column in cells)
            if self._held is not None and size <= _HELD_BYTES:
                self._held.append(cells)
            else:
                self._held = None
            yield cells

    def _size_and_time(self) -> tuple[int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _check_unchanged(self) -> None:
        if self._size_and_time() != self._stamp:
            raise DripError(
                f"{self.path} changed while it was being read. Run again when it is complete."
            )


def _numbered(chunks: Iterable[Cells]) -> Iterator[tuple[Cells, np.ndarray]]:
    """Each chunk with the positions of its rows in the file."""
    start = 0
    for cells in chunks:
        end = start + len(cells[0])
        yield cells, np.arange(start, end)
        start = end


class _Held(NamedTuple):
    cells: Cells
    rows: np.ndarray
    keys: np.ndarray


class _Reservoir:
    """A uniform sample of rows, drawn in one pass and in bounded memory.

    It gives each row a random key, and holds the `size` rows with the smallest, in file order.
    Without a size it holds every row. The same rows always give the same sample.
    """

    def __init__(self, size: int | None) -> None:
        self._size = size
        self._bar = 1.0  # a row whose key is not under it is out
        self._random = np.random.default_rng(0)
        self._held: list[_Held] = []
        self._count = 0

    def add(self, cells: Cells, rows: np.ndarray) -> None:
        self._hold(cells, rows, self._random.random(len(rows)))
        if self._size is not None and self._count > _SLACK * self._size:
            self._trim(self._size)

    def chunks(self) -> list[tuple[Cells, np.ndarray]]:
        """The cells that are held, each chunk with its rows' positions in the file."""
        if self._size is not None and self._count > self._size:
            self._trim(self._size)
        return [(held.cells, held.rows) for held in self._held]

    def _hold(self, cells: Cells, rows: np.ndarray, keys: np.ndarray) -> None:
        chosen = keys < self._bar
        if not chosen.all():
            cells = [column.filter(chosen) for column in cells]
            rows = rows[chosen]
            keys = keys[chosen]
        if len(rows):
            self._held.append(_Held(cells, rows, keys))
            self._count += len(rows)

    def _trim(self, size: int) -> None:
        keys = np.concatenate([held.keys for held in self._held])
        self._bar = np.partition(keys, size)[size]
        waiting = self._held[::-1]
        self._held = []
        self._count = 0
        while waiting:  # popped, so that each chunk is freed once it is copied
            self._hold(*waiting.pop())


def thread_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    return min(os.cpu_count() or 1, _MOST_THREADS)


def map_in_order(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`. The first item is done before any other begins, so it may set things up.

    Threads do, since Arrow and NumPy release Python's lock. `Executor.map` would take in every item
    at once, and so hold the whole file.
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
