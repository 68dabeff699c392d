"""Reading a table whole, as a uniform sample, or as a stream of chunks with the same types."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from drip_tf.data.notation.cells import Cells
from drip_tf.data.notation.options import Expected, Hint, Kind, ReadOptions
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.io.tables.dialect import Dialect
from drip_tf.io.tables.sampling import Reservoir
from drip_tf.io.tables.source import Source
from drip_tf.io.tables.threads import in_order, thread_count
from drip_tf.limits import SAMPLE_CELLS, SAMPLE_ROWS
from drip_tf.names import find_column

_HELD_BYTES = 128 * 2**20  # of cells; a stream parses a larger file twice
R = TypeVar("R")


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    dialect: Dialect
    total: int  # rows in the file
    positions: np.ndarray  # of the frame's rows in the file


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
) -> Table:
    """Read every row, those at the sorted `positions`, or with `sample` as many as memory holds.

    Columns are `Int64`, `float64`, `boolean`, `datetime64` or `str`. The file is read once, and
    always gives the same sample.
    """
    source = Source(path, options or ReadOptions(), expected or Expected())
    most = min(SAMPLE_ROWS, SAMPLE_CELLS // len(source.names)) if sample else None
    held = Reservoir(most)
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
    return Table(frame, dialect, total, np.concatenate([rows for _, rows in chunks]))


def read_columns(path: PathLike, names: Sequence[str], kind: Kind) -> pd.DataFrame:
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
            yield from in_order(read, _numbered(chunks), self._threads)
        self._check_unchanged()

    def _first_pass(self) -> Iterator[Cells]:
        size = 0
        for cells in in_order(self._source.compact, self._source.chunks(), self._threads):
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
