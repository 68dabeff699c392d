"""What passes between a mechanism, which speaks pandas, and its core, which speaks NumPy."""

from typing import NamedTuple, Protocol

import numpy as np


class Encoded(NamedTuple):
    """Rows as a core reads them."""

    level: np.ndarray  # (rows, inputs), in the order of `Schema.inputs`
    rank: np.ndarray  # (rows, inputs)
    secret: np.ndarray  # (rows, secrets that are read): each one's level, or −1 if it is unknown

    def take(self, rows: np.ndarray) -> "Encoded":
        return Encoded(self.level[rows], self.rank[rows], self.secret[rows])


class Core(Protocol):
    """The trained part of a table sanitizer."""

    @property
    def noise_width(self) -> int:
        """How many uniform values `choose` takes for each row."""

    def choose(self, rows: Encoded, uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """f(x, noise): whether each cell is kept, and its level if not. Each is (rows, inputs)."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All that a model file needs to hold of it."""
