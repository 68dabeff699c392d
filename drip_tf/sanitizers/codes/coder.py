"""From a row to its code, which stands for the service's score, and its cells, for the secrets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

# From the inputs of some rows to (rows, outputs): the service's scores, then the secrets' values.
SomeReader = TypeVar("SomeReader", bound=Callable[[np.ndarray], np.ndarray])


@dataclass(frozen=True)
class Partition:
    """Divides the reader's outputs into regions. A row is in the one of the highest score."""

    kernel: np.ndarray  # (outputs, regions)
    bias: np.ndarray  # (regions,)

    def __len__(self) -> int:
        return len(self.bias)

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs @ self.kernel + self.bias).argmax(axis=1)


@dataclass(frozen=True)
class Coder(Generic[SomeReader]):
    """Each secret has a run of cells: a blank one, its regions, and its levels if it is read.

    A table with steady columns has a second run for each secret, by what those alone tell.
    """

    reader: SomeReader
    codes: Partition
    regions: tuple[Partition, ...]  # for each secret: rows that tell about the same of it
    blanks: np.ndarray  # (secrets,): where each secret's cells start

    def __call__(self, inputs: np.ndarray, secret: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's code, (rows,), and its cell for each secret, (secrets, rows).

        A row that lacks any of the secrets is treated as if none were read.
        """
        outputs = self.reader(inputs)
        cells = np.array([partition(outputs) for partition in self.regions])
        if secret.shape[1]:
            read = (secret >= 0).all(axis=1)
            regions = [len(partition) for partition in self.regions]
            secret = np.tile(secret, len(regions) // secret.shape[1])
            cells = np.where(read, (secret + regions).T, cells)
        return self.codes(outputs), cells + self.blanks[:, None] + 1

    def guess(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, guesses): for each secret, the first of the reader's outputs that tell of it."""
        firsts = [np.flatnonzero(region.kernel.any(axis=1))[:1] for region in self.regions]
        return self.reader(inputs)[:, np.concatenate(firsts)]
