"""The distribution of rows, one column at a time, in NumPy: p(x_j | earlier columns, condition).

Arrays have rows along their last axis, so that steps over a column's few levels run on long
vectors.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

# Lower logits would give subnormal numbers, which processors multiply very slowly.
LOWEST_LOGIT = -50.0
_MANY_ROWS = 200


class Step(NamedTuple):
    """The weights that one column adds to those before it."""

    units: slice  # those of the first layer that it is first to use
    second_units: slice
    from_known: np.ndarray  # to those units of the first layer, and then to the column's levels
    second: np.ndarray
    second_bias: np.ndarray
    output: np.ndarray


@dataclass(frozen=True)
class Density:
    """A masked network (MADE, Germain et al., 2015) with two hidden layers and a direct link.

    Its input is a one-hot condition, then each column's level, one-hot. Hidden units are sorted by
    the first column that may use them, so each layer can be filled in as the columns become known.
    The second layer's are shared out among the columns as the first's are.
    """

    starts: np.ndarray  # (columns + 1,): where each column's levels start in the input
    units: np.ndarray  # (columns + 1,): where the units start that each column is first to use
    first: np.ndarray  # (hidden, inputs)
    second: np.ndarray  # (second hidden, hidden)
    second_bias: np.ndarray  # (second hidden, 1)
    output: np.ndarray  # (levels, second hidden)
    direct: np.ndarray  # (levels, inputs)

    @cached_property
    def steps(self) -> list[Step]:
        second_starts = narrowed(self.units, len(self.second))
        steps = []
        for column, start in enumerate(self.starts[:-1]):
            units = slice(*self.units[column : column + 2].tolist())
            second = slice(*second_starts[column : column + 2].tolist())
            levels = slice(*(self.starts[column : column + 2] - self.starts[0]))
            step = Step(
                units,
                second,
                from_known=np.vstack([self.first[units, :start], self.direct[levels, :start]]),
                second=self.second[second, : units.stop].copy(),
                second_bias=self.second_bias[second],
                output=self.output[levels, : second.stop].copy(),
            )
            steps.append(step)
        return steps

    def check(self) -> None:
        """Raise a ValueError if the arrays do not belong together, as in a damaged file."""
        inputs = self.starts[-1]
        levels = inputs - self.starts[0]
        hidden = self.units[-1]
        second = len(self.second)
        expected = [
            (self.units, self.starts.shape),
            (self.first, (hidden, inputs)),
            (self.second, (second, hidden)),
            (self.second_bias, (second, 1)),
            (self.output, (levels, second)),
            (self.direct, (levels, inputs)),
        ]
        if any(array.shape != shape for array, shape in expected):
            raise ValueError("the density's weights do not fit together")


def narrowed(units: np.ndarray, width: int) -> np.ndarray:
    """Where each column's `units` start in a layer of another width. The first always has some."""
    return -(-units * width // units[-1])


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the first axis, in place."""
    row = np.maximum.reduce(logits)
    logits -= row
    row.fill(LOWEST_LOGIT)  # NumPy takes the maximum with a row quicker than with one number
    np.maximum(logits, row, out=logits)
    np.exp(logits, out=logits)
    logits /= np.add.reduce(logits)
    return logits


def draw(weights: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """A level for each row, in proportion to the (levels, rows) weights."""
    if weights[0].size < _MANY_ROWS:
        running = weights.cumsum(axis=0)
    else:  # the same sums, along the rows and so several times as fast
        running = weights.copy()
        for level in range(1, len(running)):
            running[level] += running[level - 1]
    return np.add.reduce(running[:-1] < uniform * running[-1], dtype=np.int32).astype(np.intp)
