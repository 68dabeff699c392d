"""The network that reads a row's levels."""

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
