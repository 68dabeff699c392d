"""From a row to its code, which stands for the service's score, and its cells, for the secrets."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit


@dataclass(frozen=True)
class Reader:
    """A small network that reads a row's levels. A coder's imitates the service and the teachers.

    A model file holds no code, so it cannot hold those models themselves.
    """

    starts: np.ndarray  # (columns,): where each column's levels start in `inflow`
    inflow: np.ndarray  # (levels, hidden + outputs): what a level adds to each unit
    last: np.ndarray  # (hidden, outputs)

    def __call__(self, level: np.ndarray) -> np.ndarray:
        """(rows, columns) levels to (rows, outputs) values between 0 and 1."""
        return expit(self.logits(level))

    def logits(self, level: np.ndarray) -> np.ndarray:
        places = (level + self.starts).T
        if len(level) == 1:
            total = self.inflow.take(places, axis=0).sum(axis=0)
        else:  # column by column, which stays in the processor's cache
            total = self.inflow.take(places[0], axis=0)
            for place in places[1:]:
                total += self.inflow.take(place, axis=0)
        hidden = len(self.last)
        return np.maximum(total[:, :hidden], 0) @ self.last + total[:, hidden:]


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
class Coder:
    """Each secret has a run of cells: a blank one, its regions, and its levels if it is read.

    A table with steady columns has a second run for each secret, by what those alone tell.
    """

    reader: Reader
    codes: Partition
    regions: tuple[Partition, ...]  # for each secret: rows that tell about the same of it
    blanks: np.ndarray  # (secrets,): where each secret's cells start

    def __call__(self, level: np.ndarray, secret: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's code, (rows,), and its cell for each secret, (secrets, rows).

        A row that lacks any of the secrets is treated as if none were read.
        """
        outputs = self.reader(level)
        cells = np.array([partition(outputs) for partition in self.regions])
        if secret.shape[1]:
            read = (secret >= 0).all(axis=1)
            regions = [len(partition) for partition in self.regions]
            secret = np.tile(secret, len(regions) // secret.shape[1])
            cells = np.where(read, (secret + regions).T, cells)
        return self.codes(outputs), cells + self.blanks[:, None] + 1

    def guess(self, level: np.ndarray) -> np.ndarray:
        """(rows, guesses): for each secret, the first of the reader's outputs that tell of it."""
        firsts = [np.flatnonzero(region.kernel.any(axis=1))[:1] for region in self.regions]
        return self.reader(level)[:, np.concatenate(firsts)]
