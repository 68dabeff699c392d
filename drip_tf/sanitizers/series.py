"""How many records a person has in a release, judged from a sample of them."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

_MOST_PAIRS = 20_000
_FEWEST_PEOPLE = 50  # fewer are no batch: a few requests can well be one person's
FEWEST_TIMES = 1.5  # as many rows a person as in training, from which they count as a series


@dataclass(frozen=True)
class SeriesSample:
    """The different rows of the people whose hashes come first, so that its size is bounded."""

    pairs: np.ndarray = field(default_factory=lambda: np.empty((0, 2), dtype="uint64"))

    @classmethod
    def of(cls, person: np.ndarray, content: np.ndarray) -> Self:
        """Both are hashes."""
        first = np.argsort(person)[: 4 * _MOST_PAIRS]
        pairs = pd.DataFrame({"person": person[first], "content": content[first]})
        return cls(pairs.drop_duplicates().to_numpy()[:_MOST_PAIRS])

    def __add__(self, other: Self) -> Self:
        return self.of(*np.vstack([self.pairs, other.pairs]).T)

    @property
    def rows_each(self) -> float:
        """How many different rows a person has, on average."""
        people = len(np.unique(self.pairs[:, 0]))
        return len(self.pairs) / people if people >= _FEWEST_PEOPLE else 1.0
