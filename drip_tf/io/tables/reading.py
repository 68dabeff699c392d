"""Reading a table whole, as a uniform sample, or as a stream of chunks that all have the same types."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.io.tables.dialect import Dialect
from drip_tf.io.tables.options import Expected, Hint, Kind, ReadOptions
from drip_tf.io.tables.source import Cells, Source
from drip_tf.io.tables.threads import in_order, thread_count
from drip_tf.limits import SAMPLE_CELLS, SAMPLE_ROWS
from drip_tf.names import find_column

_HELD_BYTES = 128 * 2**20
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
    """Read in one pass: every row, those at the sorted `positions`, or with `sample` as many as memory should hold.

    Columns are `Int64`, `float64`, `boolean`, `datetime64` or `str`. The same file always gives the same sample.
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
            wanted = positions[
                np.searchsorted(positions, rows[0]) : np.searchsorted(positions, total)
            ]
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
    frame = read_table(
        path, expected=Expected(dict.fromkeys(names, Hint(kind)), others=Hint("text"))
    ).frame
    return pd.DataFrame(
        {name: frame[find_column(name, frame.columns, str(path))] for name in names}
    )


class TableStream:
    """Opening goes through the file once, so that types and faults are known before any row is handed out.

    With `alone`, the stream has the machine to itself: it uses several cores, and holds a file that is small enough
    instead of parsing it twice.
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
        self.path, self.rows = self._source.path, 0
        self._stamp = self._modified()
        self._threads = thread_count() if alone else 1
        self._held: list[Cells] | None = [] if alone else None
        self.dialect = self._source.survey(_numbered(self._first_pass()))

    def map(self, work: Callable[[Chunk], R]) -> Iterator[R]:
        """The result of `work` for each chunk, in order."""

        def read(numbered: tuple[Cells, np.ndarray]) -> R:
            self._check_unchanged()
            cells, start = self._source.compact(numbered[0]), int(numbered[1][0])
            return work(
                Chunk(
                    self._source.frame(cells, self.dialect, start=start, categorical=True),
                    cells,
                    start,
                )
            )

        self._check_unchanged()
        # BLAS's own threads would only compete with these.
        with threadpool_limits(1, "blas") if self._threads > 1 else nullcontext():
            yield from in_order(read, _numbered(self._held or self._source.chunks()), self._threads)
        self._check_unchanged()

    def _first_pass(self) -> Iterator[Cells]:
        size = 0
        for cells in in_order(self._source.compact, self._source.chunks(), self._threads):
            self.rows, size = (
                self.rows + len(cells[0]),
                size + sum(column.nbytes for column in cells),
            )
            if self._held is not None and size <= _HELD_BYTES:
                self._held.append(cells)
            else:
                self._held = None
            yield cells

    def _modified(self) -> tuple[int, int] | None:
        return (
            (self.path.stat().st_size, self.path.stat().st_mtime_ns) if self.path.exists() else None
        )

    def _check_unchanged(self) -> None:
        if self._modified() != self._stamp:
            raise DripError(
                f"{self.path} changed while it was being read. Run again when it is complete."
            )


class _Reservoir:
    """Gives each row a random key, and holds the `size` rows with the smallest: a uniform sample, in file order."""

    def __init__(self, size: int | None) -> None:
        self._size, self._bar = size, 1.0
        self._random = np.random.default_rng(0)
        self._held: list[tuple[Cells, np.ndarray, np.ndarray]] = []
        self._count = 0

    def add(self, cells: Cells, rows: np.ndarray) -> None:
        self._hold(cells, rows, self._random.random(len(rows)))
        if self._size is not None and self._count > 1.25 * self._size:
            self._trim(self._size)

    def chunks(self) -> list[tuple[Cells, np.ndarray]]:
        if self._size is not None and self._count > self._size:
            self._trim(self._size)
        return [(cells, rows) for cells, rows, _ in self._held]

    def _hold(self, cells: Cells, rows: np.ndarray, keys: np.ndarray) -> None:
        chosen = keys < self._bar
        if not chosen.all():
            cells, rows, keys = (
                [column.filter(chosen) for column in cells],
                rows[chosen],
                keys[chosen],
            )
        if len(rows):
            self._held.append((cells, rows, keys))
            self._count += len(rows)

    def _trim(self, size: int) -> None:
        self._bar = np.partition(np.concatenate([keys for _, _, keys in self._held]), size)[size]
        held, self._held, self._count = self._held[::-1], [], 0
        while held:
            self._hold(*held.pop())


def _numbered(chunks: Iterable[Cells]) -> Iterator[tuple[Cells, np.ndarray]]:
    start = 0
    for cells in chunks:
        yield cells, np.arange(start, start + len(cells[0]))
        start += len(cells[0])
