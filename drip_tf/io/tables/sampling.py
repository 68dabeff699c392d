"""A uniform sample of a table's rows, drawn in one pass and in bounded memory."""

from typing import NamedTuple

import numpy as np

from drip_tf.data.notation.cells import Cells

_SLACK = 1.25  # trimming copies every row that is held, so it waits for a quarter too many


class _Held(NamedTuple):
    cells: Cells
    rows: np.ndarray
    keys: np.ndarray


class Reservoir:
    """Gives each row a random key, and holds the `size` rows with the smallest, in file order.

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
