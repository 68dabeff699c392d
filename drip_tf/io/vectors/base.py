"""What every file of vectors offers: its vectors in blocks, and the labels beside them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from drip_tf.data.vectors import check_vectors
from drip_tf.errors import DripError
from drip_tf.names import find_column

EMBEDDING = "embedding"
MAX_ARRAY_BYTES = 4 * 2**30  # of what is read whole
_BLOCK_VALUES = 2**21

Write = Callable[[np.ndarray], None]


class VectorFile(ABC):
    """Opening one reads its header alone."""

    path: Path
    rows: int
    width: int
    dtype: np.dtype
    names: list[str]  # of the labels

    def blocks(self) -> Iterator[np.ndarray]:
        """The vectors in their own type, and checked. A file without rows has one empty block."""
        check_vectors(np.empty((0, self.width), self.dtype), str(self.path))
        if not self.rows:
            yield np.empty((0, self.width), self.dtype)
            return
        start = 0
        for block in self._blocks(max(_BLOCK_VALUES // self.width, 1)):
            yield check_vectors(block, str(self.path), keep_type=True, first_row=start)
            start += len(block)

    def read(self) -> np.ndarray:
        check_size(self.rows * self.width, self.dtype, f"the vectors of {self.path}")
        vectors = np.empty((self.rows, self.width), self.dtype)
        start = 0
        for block in self.blocks():
            vectors[start : start + len(block)] = block
            start += len(block)
        return vectors

    def labels(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        """Under the names as they are given. No other label is read."""
        found = {name: find_column(name, self.names, str(self.path)) for name in names}
        return {name: self._label(str(stored)) for name, stored in found.items()}

    @abstractmethod
    def _blocks(self, rows: int) -> Iterator[np.ndarray]: ...

    @abstractmethod
    def _label(self, name: str) -> np.ndarray: ...


def check_size(values: int, dtype: np.dtype, what: str) -> None:
    """A label or a whole number takes eight bytes once it is read."""
    if values * max(dtype.itemsize, 0 if dtype.kind == "f" else 8) > MAX_ARRAY_BYTES:
        raise DripError(f"{what} would take more than {MAX_ARRAY_BYTES >> 30} GB. Split the file.")
