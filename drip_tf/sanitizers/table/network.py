"""The table sanitizer in Keras: the twin of `mechanism.py` that can be trained."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from drip_tf.backend import keras, tf
from drip_tf.networks.dense import mlp
from drip_tf.sanitizers.table.mechanism import LATENT
from drip_tf.sanitizers.table.schema import Schema

ops = keras.ops
_ALWAYS = 1e4  # the logit of keeping a kept column's cell
_FIRST_KEEP = -1.0
_STRAIN = 3e-4
_BLOCK_LEVELS = 192


def _first_logits(schema: Schema) -> np.ndarray:
    """Training starts from the private end, with most cells redrawn by their column's frequencies.

    From the other end it stalls on a table with many proxies, where no single change hides anything.
    """
    keep = [_ALWAYS if column.role == "kept" else _FIRST_KEEP for column in schema.inputs]
    return np.concatenate([keep, np.log(schema.shares + 1e-4)]).astype("float32")


def logit_network(schema: Schema, hidden: Sequence[int], seed: int) -> keras.Model:
    network = mlp(schema.width + LATENT, schema.width, hidden=hidden, seed=seed)
    *first, kernel, _ = network.get_weights()
    network.set_weights([*first, 0.1 * kernel, _first_logits(schema)])
    return network


class Levels:
    """Sums within each column of a (rows, levels) array.

    They are matrix products, which run twice as fast as loops over a column's few levels, and which every
    runtime has. Blocks of columns keep their cost linear in the table's width.
    """

    def __init__(self, schema: Schema) -> None:
        self.counts = np.diff(schema.starts)
        column = np.repeat(np.arange(len(self.counts)), self.counts)
        self.position = (np.arange(schema.levels) - schema.starts[column]).astype("float32")
        block = schema.starts[:-1] // _BLOCK_LEVELS
        self.blocks = []
        for members in (np.flatnonzero(block == index) for index in np.unique(block)):
            columns = slice(int(members[0]), int(members[-1]) + 1)
            levels = slice(int(schema.starts[columns.start]), int(schema.starts[columns.stop]))
            self.blocks.append(
                (columns, levels, (column[levels, None] == members).astype("float32"))
            )

    def total(self, x: Any) -> Any:
        return self._joined([ops.matmul(x[:, levels], member) for _, levels, member in self.blocks])

    def spread(self, x: Any) -> Any:
        """(rows, columns) to (rows, levels): each column's value, at each of its levels."""
        return self._joined(
            [ops.matmul(x[:, columns], member.T) for columns, _, member in self.blocks]
        )

    def running(self, x: Any) -> Any:
        return self._joined(
            [ops.matmul(x[:, levels], np.triu(m @ m.T)) for _, levels, m in self.blocks]
        )

    def draw(self, logits: Any, uniform: Any) -> tuple[Any, Any]:
        """A level for each column, (rows, columns), and the probabilities, (rows, levels)."""
        weights = ops.exp(ops.clip(logits, -60.0, 60.0))
        shares = weights / self.spread(self.total(weights))
        below = self.total(ops.cast(self.running(shares) < self.spread(uniform), "float32"))
        return ops.minimum(below, (self.counts - 1).astype("float32")), shares

    @staticmethod
    def _joined(parts: list[Any]) -> Any:
        return parts[0] if len(parts) == 1 else ops.concatenate(parts, axis=1)


class _Resample(keras.layers.Layer):
    """The encoded release. The adversary sees hard samples, as an attacker will.

    A sample has no gradient, so each gets the ReinMax estimate (Liu et al., 2023), which is exact for a quadratic
    loss. With the plain straight-through one, training can stall at keeping every cell.
    """

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.levels, self.count = Levels(schema), len(schema.inputs)
        self.start = _first_logits(schema)
        self.free = (self.start < _ALWAYS).astype("float32")
        self.low, self.width = np.hstack([column.rank_range for column in schema.inputs])

    def call(self, raw: tf.Tensor, logits: tf.Tensor, uniform: tf.Tensor) -> dict[str, tf.Tensor]:
        levels, count = self.levels, self.count
        for_keep, for_level, for_value = tf.split(uniform, 3, axis=1)
        own, own_rank = raw[:, :-count], raw[:, -count:]

        @tf.custom_gradient
        def toss(logit: tf.Tensor) -> tuple[tf.Tensor, Callable[..., tf.Tensor]]:
            chance = tf.sigmoid(logit)
            kept = tf.cast(for_keep < chance, "float32")
            return kept, lambda slope: slope * tf.abs(kept - chance) / 2

        @tf.custom_gradient
        def pick(logit: tf.Tensor) -> tuple[tf.Tensor, Callable[..., tf.Tensor]]:
            level, shares = levels.draw(logit, for_level)
            sample = tf.cast(levels.spread(level) == levels.position, "float32")

            def gradient(slope: tf.Tensor) -> tf.Tensor:
                middle, start = (
                    q * (slope - levels.spread(levels.total(q * slope)))
                    for q in ((sample + shares) / 2, shares)
                )
                return 2 * middle - start / 2

            return sample, gradient

        kept, drawn = toss(logits[:, :count]), pick(logits[:, count:])
        rank = levels.total(drawn * (self.low + self.width * levels.spread(for_value)))
        parts = [drawn + levels.spread(kept) * (own - drawn), rank + kept * (own_rank - rank)]
        change = tf.sigmoid(-logits[:, :count]) * (1 + tf.abs(rank - own_rank) / 2)
        # A choice that has become certain has no gradient left, and could never be undone at a larger λ1.
        self.add_loss(_STRAIN * tf.reduce_mean(tf.square((logits - self.start) * self.free)))
        return {"sanitized": tf.concat(parts, axis=1), "change": change}


def trainable_sanitizer(schema: Schema, network: keras.Model) -> keras.Model:
    """f(x, ξ) for the game, whose noise is normal."""
    inputs = {
        "raw": keras.Input((schema.width,), name="raw"),
        "noise": keras.Input((LATENT + 3 * len(schema.inputs),), name="noise"),
    }
    signed = ops.erf(inputs["noise"] * 2**-0.5)
    logits = network(ops.concatenate([inputs["raw"], signed[:, :LATENT]], axis=1))
    return keras.Model(
        inputs, _Resample(schema)(inputs["raw"], logits, (signed[:, LATENT:] + 1) * 0.4999999)
    )
