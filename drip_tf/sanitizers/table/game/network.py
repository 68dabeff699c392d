"""The game's sanitizer in Keras: the twin of `resampler.py` that can be trained and exported."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from drip_tf.backend import keras, keras_defaults, tf
from drip_tf.networks.dense import mlp
from drip_tf.sanitizers.codes.graph import joined
from drip_tf.sanitizers.table.game.resampler import LATENT, Resampler
from drip_tf.sanitizers.table.levels.schema import Schema

ops = keras.ops
_ALWAYS = 1e4  # the logit of keeping a kept column's cell
_FIRST_KEEP = -1.0  # and of keeping any other cell, before training
_STRAIN = 3e-4  # the weight that draws logits back to where they started
_BLOCK_LEVELS = 192
_LARGEST_LOGIT = 60.0  # its exponential fits single precision
_UNDER_HALF = 0.4999999  # keeps uniform noise under 1


def _first_logits(schema: Schema) -> np.ndarray:
    """Training starts from the private end, with most cells redrawn by their column's frequencies.

    From the other end it stalls on a table with many proxies, where no one change hides anything.
    """
    keep = [_ALWAYS if column.role == "kept" else _FIRST_KEEP for column in schema.inputs]
    return np.concatenate([keep, np.log(schema.shares + 1e-4)]).astype("float32")


def logit_network(schema: Schema, hidden: Sequence[int], seed: int) -> keras.Model:
    network = mlp(schema.width + LATENT, schema.width, hidden=hidden, seed=seed)
    *first, kernel, _ = network.get_weights()
    network.set_weights([*first, 0.1 * kernel, _first_logits(schema)])
    return network


class _Block(NamedTuple):
    columns: slice
    levels: slice
    member: np.ndarray  # (levels, columns): 1 where the level is the column's


class ColumnSums:
    """Sums within each column of a (rows, levels) array.

    They are matrix products, which run twice as fast as loops over a column's few levels, and which
    every runtime has. Blocks of columns keep their cost linear in the table's width.
    """

    def __init__(self, schema: Schema) -> None:
        self.counts = np.diff(schema.starts)
        owner = np.repeat(np.arange(len(self.counts)), self.counts)
        self.position = (np.arange(schema.levels) - schema.starts[owner]).astype("float32")
        block_of_column = schema.starts[:-1] // _BLOCK_LEVELS
        self.blocks = []
        for block in np.unique(block_of_column):
            members = np.flatnonzero(block_of_column == block)
            columns = slice(int(members[0]), int(members[-1]) + 1)
            levels = slice(int(schema.starts[columns.start]), int(schema.starts[columns.stop]))
            member = (owner[levels, None] == members).astype("float32")
            self.blocks.append(_Block(columns, levels, member))

    def total(self, x: Any) -> Any:
        """(rows, levels) to (rows, columns)."""
        return joined([ops.matmul(x[:, block.levels], block.member) for block in self.blocks])

    def spread(self, x: Any) -> Any:
        """(rows, columns) to (rows, levels): each column's value, at each of its levels."""
        return joined([ops.matmul(x[:, block.columns], block.member.T) for block in self.blocks])

    def running(self, x: Any) -> Any:
        """The cumulative sum within each column."""
        parts = []
        for block in self.blocks:
            same_column = block.member @ block.member.T
            parts.append(ops.matmul(x[:, block.levels], np.triu(same_column)))
        return joined(parts)

    def draw(self, logits: Any, uniform: Any) -> tuple[Any, Any]:
        """A level for each column, (rows, columns), and the probabilities, (rows, levels)."""
        weights = ops.exp(ops.clip(logits, -_LARGEST_LOGIT, _LARGEST_LOGIT))
        shares = weights / self.spread(self.total(weights))
        below = self.total(ops.cast(self.running(shares) < self.spread(uniform), "float32"))
        return ops.minimum(below, (self.counts - 1).astype("float32")), shares


class _Resample(keras.layers.Layer):
    """The encoded release. The adversary sees hard samples, as an attacker will.

    A sample has no gradient, so each gets the ReinMax estimate (Liu et al., 2023), which is exact
    for a quadratic loss. With the plain straight-through one, training can stall at keeping all.
    """

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.levels = ColumnSums(schema)
        self.count = len(schema.inputs)
        self.start = _first_logits(schema)
        self.free = (self.start < _ALWAYS).astype("float32")
        self.ranks = schema.middle_ranks

    def call(self, raw: tf.Tensor, logits: tf.Tensor, uniform: tf.Tensor) -> dict[str, tf.Tensor]:
        levels = self.levels
        count = self.count
        for_keep, for_level = tf.split(uniform, 2, axis=1)
        own = raw[:, :-count]
        own_rank = raw[:, -count:]

        @tf.custom_gradient
        def toss(logit: tf.Tensor) -> tuple[tf.Tensor, Callable[..., tf.Tensor]]:
            chance = tf.sigmoid(logit)
            kept = tf.cast(for_keep < chance, "float32")
            return kept, lambda slope: slope * tf.abs(kept - chance) / 2

        @tf.custom_gradient
        def pick(logit: tf.Tensor) -> tuple[tf.Tensor, Callable[..., tf.Tensor]]:
            level, shares = levels.draw(logit, for_level)
            sample = tf.cast(levels.spread(level) == levels.position, "float32")

            def through_softmax(at: tf.Tensor, slope: tf.Tensor) -> tf.Tensor:
                return at * (slope - levels.spread(levels.total(at * slope)))

            def gradient(slope: tf.Tensor) -> tf.Tensor:
                midway = through_softmax((sample + shares) / 2, slope)
                at_start = through_softmax(shares, slope)
                return 2 * midway - at_start / 2

            return sample, gradient

        kept = toss(logits[:, :count])
        drawn = pick(logits[:, count:])
        drawn_rank = levels.total(drawn * self.ranks)
        one_hot = drawn + levels.spread(kept) * (own - drawn)
        rank = drawn_rank + kept * (own_rank - drawn_rank)
        change = tf.sigmoid(-logits[:, :count]) * (1 + tf.abs(drawn_rank - own_rank) / 2)
        # A choice that has become certain has no gradient, and could not be undone at a larger λ1.
        self.add_loss(_STRAIN * tf.reduce_mean(tf.square((logits - self.start) * self.free)))
        return {"sanitized": tf.concat([one_hot, rank], axis=1), "change": change}


@keras_defaults()
def trainable_sanitizer(schema: Schema, network: keras.Model) -> keras.Model:
    """f(x, ξ) for the game, whose noise is normal."""
    raw = keras.Input((schema.width,), name="raw")
    noise = keras.Input((LATENT + 2 * len(schema.inputs),), name="noise")
    signed = ops.erf(noise * 2**-0.5)  # uniform in (−1, 1)
    logits = network(ops.concatenate([raw, signed[:, :LATENT]], axis=1))
    uniform = (signed[:, LATENT:] + 1) * _UNDER_HALF
    return keras.Model({"raw": raw, "noise": noise}, _Resample(schema)(raw, logits, uniform))


@keras_defaults()
def exportable_sanitizer(core: Resampler, schema: Schema) -> keras.Model:
    """`Resampler.choose` as a graph."""
    count = len(schema.inputs)
    hidden = [len(bias) for bias in core.weights[1:-2:2]]
    network = logit_network(schema, hidden, seed=0)
    network.set_weights(list(core.weights))
    raw = keras.Input((schema.width,), name="raw")
    noise = keras.Input((core.noise_width,), name="noise")
    logits = network(ops.concatenate([raw, 2 * noise[:, :LATENT] - 1], axis=1))
    uniform = noise[:, LATENT:]
    kept = ops.cast(uniform[:, :count] < ops.sigmoid(logits[:, :count]), "float32")
    sums = ColumnSums(schema)
    drawn, _ = sums.draw(logits[:, count:], uniform[:, count:])
    own = sums.total(raw[:, : schema.levels] * sums.position)
    return keras.Model({"raw": raw, "noise": noise}, drawn + kept * (own - drawn))
