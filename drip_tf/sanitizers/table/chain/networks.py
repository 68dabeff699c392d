"""The chain's two networks in Keras, and their weights as the NumPy code reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtri

from drip_tf.backend import keras
from drip_tf.sanitizers.table.chain.density import Density, narrowed
from drip_tf.sanitizers.table.chain.reader import Reader
from drip_tf.sanitizers.table.levels.column import Column

ops = keras.ops

_LARGEST_LOGIT = 40.0  # its exponential, summed over a column, fits single precision
ORDERED_OWN = 0.5  # a bin learns less by itself than a category, and more with its neighbours


@dataclass(frozen=True)
class Variable:
    """Something with a few levels, which a network reads or predicts.

    `traits` is (levels, traits): smooth functions of the level, such as a bin's rank. What is
    learned of one level carries over to its neighbours through them. `own` scales what is learned
    of each level by itself.
    """

    traits: np.ndarray
    own: float = 1.0

    @property
    def levels(self) -> int:
        return len(self.traits)


def as_variable(column: Column) -> Variable:
    """A number's bins have a normal score and its square: with those alone, the density would be
    a Gaussian copula."""
    if column.bins is None or len(column.bins.shares) < 3:
        return Variable(np.zeros((column.levels, 0)))
    shares = column.bins.shares
    traits = np.zeros((column.levels, 2))
    traits[: len(shares)] = line_and_bend(ndtri(np.cumsum(shares) - shares / 2))
    return Variable(traits, ORDERED_OWN)


def line_and_bend(standard: np.ndarray) -> np.ndarray:
    """Scaled to vary about as much as an indicator does."""
    return np.column_stack([standard / 2, (standard**2 - 1) / 4])


class FeatureLayout:
    """Variables side by side: as one-hot levels, and as features, which add the traits."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        levels = [variable.levels for variable in variables]
        traits = [variable.traits.shape[1] for variable in variables]
        numbers = np.arange(len(variables))
        self.starts = np.cumsum([0, *levels])
        self.levels = int(self.starts[-1])
        self.level_owner = np.repeat(numbers, levels)
        self.feature_owner = np.concatenate([self.level_owner, np.repeat(numbers, traits)])
        self.width = len(self.feature_owner)
        self.own = np.repeat([variable.own for variable in variables], levels).astype("float32")
        self.traits = block_diag(*(variable.traits for variable in variables)).astype("float32")
        self.member = (self.level_owner[:, None] == numbers).astype("float32")
        self.position = (np.arange(self.levels) - self.starts[self.level_owner]).astype("float32")

    def one_hot(self, level: Any) -> Any:
        """(rows, variables) to (rows, levels)."""
        spread = ops.take(level, self.level_owner, axis=1)
        return ops.cast(ops.equal(spread, self.position), "float32")

    def features(self, one_hot: Any) -> Any:
        return ops.concatenate([one_hot * self.own, ops.matmul(one_hot, self.traits)], axis=1)

    def logits(self, features: Any) -> Any:
        """The transpose of `features`: a score for each feature, to one for each level."""
        by_level = features[:, : self.levels] * self.own
        return by_level + ops.matmul(features[:, self.levels :], self.traits.T)

    def by_level(self, kernel: np.ndarray) -> np.ndarray:
        """A (features, outputs) kernel as the (levels, outputs) one that has the same effect."""
        return self.own[:, None] * kernel[: self.levels] + self.traits @ kernel[self.levels :]


class MaskedDense(keras.layers.Layer):
    """A dense layer with only the connections that the (inputs, outputs) `mask` allows."""

    def __init__(self, mask: np.ndarray, *, scale: float, generator: np.random.Generator) -> None:
        super().__init__()
        self.mask = mask.astype("float32")
        fan_in = np.maximum(self.mask.sum(axis=0), 1)
        start = scale * generator.normal(size=mask.shape) * self.mask / np.sqrt(fan_in)
        self.kernel = self.add_weight(shape=mask.shape, initializer="zeros", name="kernel")
        self.bias = self.add_weight(shape=mask.shape[1:], initializer="zeros", name="bias")
        self.kernel.assign(start)

    def call(self, inputs: Any) -> Any:
        return ops.matmul(inputs, self.kernel * self.mask) + self.bias

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.kernel) * self.mask, np.array(self.bias)


class DensityNetwork(keras.Model):
    """From the levels of `conditions` and `columns` to minus the log-likelihood of the columns.

    `prior` holds the logits at which training starts, and to which weight decay draws it back.
    `first_turns` has, for each condition, the first column that may use it.
    """

    def __init__(
        self,
        conditions: Sequence[Variable],
        columns: Sequence[Variable],
        *,
        first_turns: Sequence[int],
        prior: np.ndarray,
        hidden: tuple[int, int],
        generator: np.random.Generator,
    ) -> None:
        super().__init__()
        self.given = FeatureLayout([*conditions, *columns])
        self.asked = FeatureLayout(columns)
        self.slots = len(conditions)
        self.prior = prior.astype("float32")
        # The first column that may use each input, and each hidden unit.
        input_turn = np.append(first_turns, 1 + np.arange(len(columns)))[self.given.feature_owner]
        turns = np.arange(len(columns))
        self.units = narrowed(np.arange(len(columns) + 1), hidden[0])
        first_turn = np.repeat(turns, np.diff(self.units))
        second_turn = np.repeat(turns, np.diff(narrowed(self.units, hidden[1])))
        output_turn = self.asked.feature_owner

        def layer(source: np.ndarray, target: np.ndarray, scale: float) -> MaskedDense:
            return MaskedDense(source[:, None] <= target, scale=scale, generator=generator)

        self.first = layer(input_turn, first_turn, 1.0)
        self.second = layer(first_turn, second_turn, 1.0)
        self.last = layer(second_turn, output_turn, 0.1)
        self.direct = layer(input_turn, output_turn, 0.0)
        self.built = True

    def call(self, level: Any) -> Any:
        one_hot = self.given.one_hot(level)
        features = self.given.features(one_hot)
        hidden = ops.relu(self.second(ops.relu(self.first(features))))
        logits = self.asked.logits(self.last(hidden) + self.direct(features)) + self.prior
        logits = ops.clip(logits, -_LARGEST_LOGIT, _LARGEST_LOGIT)
        totals = ops.matmul(ops.exp(logits), self.asked.member)
        taken = one_hot[:, -self.asked.levels :]
        return ops.sum(ops.log(totals), axis=1) - ops.sum(taken * logits, axis=1)

    def density(self) -> Density:
        """The same function in NumPy. Every row has one level of the first condition, so the
        weights of those levels can carry the biases."""
        first, first_bias = self.first.arrays()
        second, second_bias = self.second.arrays()
        last, last_bias = self.last.arrays()
        direct, direct_bias = self.direct.arrays()
        always = slice(0, self.given.starts[1])
        first = self.given.by_level(first)
        first[always] += first_bias
        direct = self.given.by_level(direct)
        direct[always] += last_bias + direct_bias
        direct = self.asked.by_level(direct.T)
        direct[:, always] += self.prior[:, None]
        return Density(
            starts=self.given.starts[self.slots :],
            units=self.units,
            first=np.ascontiguousarray(first.T),
            second=np.ascontiguousarray(second.T),
            second_bias=second_bias[:, None],
            output=self.asked.by_level(last.T),
            direct=direct,
        )


class ReaderNetwork(keras.Model):
    """From a row's levels, followed by its targets, to `loss(targets, logits)`.

    `prior` holds the logits at which training starts. The `steady_outputs` read only the columns
    that are `steady_inputs`.
    """

    def __init__(
        self,
        columns: Sequence[Variable],
        loss: Callable[[Any, Any], Any],
        *,
        prior: np.ndarray,
        hidden: int,
        steady_inputs: np.ndarray,
        steady_outputs: np.ndarray,
        generator: np.random.Generator,
    ) -> None:
        super().__init__()
        self.given = FeatureLayout(columns)
        self.count = len(columns)
        self.row_loss = loss
        self.prior = prior.astype("float32")
        steady_features = steady_inputs[self.given.feature_owner]
        steady_units = np.arange(hidden) < (hidden // 4 if steady_outputs.any() else 0)

        def layer(source: np.ndarray, target: np.ndarray, scale: float) -> MaskedDense:
            return MaskedDense(source[:, None] | ~target, scale=scale, generator=generator)

        self.first = layer(steady_features, steady_units, 1.0)
        self.last = layer(steady_units, steady_outputs, 0.1)
        self.direct = layer(steady_features, steady_outputs, 0.0)
        self.built = True

    def call(self, rows: Any) -> Any:
        features = self.given.features(self.given.one_hot(rows[:, : self.count]))
        logits = self.last(ops.relu(self.first(features))) + self.direct(features) + self.prior
        return self.row_loss(rows[:, self.count :], logits)

    def reader(self) -> Reader:
        """The same function in NumPy. The first column's levels carry the biases."""
        first, first_bias = self.first.arrays()
        last, last_bias = self.last.arrays()
        direct, direct_bias = self.direct.arrays()
        inflow = self.given.by_level(np.hstack([first, direct]))
        biases = np.concatenate([first_bias, last_bias + direct_bias + self.prior])
        inflow[: self.given.starts[1]] += biases
        return Reader(self.given.starts[:-1], inflow, last)
