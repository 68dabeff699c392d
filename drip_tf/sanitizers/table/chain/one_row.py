"""A density for one row, in all its columns at once. For a lone row, NumPy's calls are the cost."""

import numpy as np

from drip_tf.sanitizers.table.chain.density import Density, softmax

MOST_SHARES = 4096  # columns times the most levels of any. For more, a `Walk` is quicker.


class RowDensity:
    """The density's masked weights as whole matrices."""

    def __init__(self, density: Density) -> None:
        self._starts = density.starts[:-1]
        self._hidden = hidden = int(density.units[-1])
        firsts = density.starts - density.starts[0]
        padding = firsts[-1]  # one more output, for the levels that a column lacks
        self._inflow = np.zeros((density.starts[-1], hidden + padding + 1), dtype="float32")
        self._second = np.zeros(density.second.shape, dtype="float32")
        self._second_bias = density.second_bias[:, 0]
        self._output = np.zeros((padding + 1, len(density.second)), dtype="float32")
        for column, step in enumerate(density.steps):
            levels = np.arange(*firsts[column : column + 2])
            targets = np.r_[step.units, hidden + levels]
            self._inflow[: self._starts[column], targets] = step.from_known.T
            self._second[step.second_units, : step.units.stop] = step.second
            self._output[levels, : step.second_units.stop] = step.output
        self._inflow[:, -1] = -np.inf
        places = firsts[:-1] + np.arange(np.diff(firsts).max())[:, None]
        self._places = np.where(places < firsts[1:], places, padding)

    def shares(self, condition: np.ndarray, level: np.ndarray) -> np.ndarray:
        """(levels, columns): each column's probabilities, given the `level` of those before it."""
        inputs = np.concatenate([condition, level + self._starts])
        inflow = np.add.reduce(self._inflow.take(inputs, axis=0))
        second = self._second @ np.maximum(inflow[: self._hidden], 0)
        second += self._second_bias
        logits = self._output @ np.maximum(second, 0)
        logits += inflow[self._hidden :]
        return softmax(logits.take(self._places))
