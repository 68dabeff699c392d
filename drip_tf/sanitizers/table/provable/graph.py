"""A provable sanitizer as a Keras graph, to export. It follows `core.py` step by step."""

from typing import Any

import numpy as np

from drip_tf.backend import keras, keras_defaults
from drip_tf.sanitizers.codes.graph import draw, softmax
from drip_tf.sanitizers.table.chain import graph
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.provable.core import Provable

ops = keras.ops


@keras_defaults()
def exportable_provable(core: Provable, schema: Schema) -> keras.Model:
    """`Provable.choose` as a graph."""
    secret_levels = sum(column.levels for column in schema.secrets)
    raw = keras.Input((schema.width + secret_levels,), name="raw")
    noise = keras.Input((core.noise_width,), name="noise")
    return keras.Model({"raw": raw, "noise": noise}, _ProvableLayer(core, schema)(raw, noise))


class _ProvableLayer(keras.layers.Layer):
    """Codes, strata and levels are all one-hot here."""

    def __init__(self, core: Provable, schema: Schema) -> None:
        super().__init__()
        self.core = core
        self.schema = schema

    def compute_output_shape(self, raw_shape: Any) -> tuple[int | None, int]:
        return raw_shape[0], len(self.schema.inputs)

    def call(self, raw: Any, noise: Any) -> Any:
        encoder = self.core.encoder
        starts = self.schema.starts.tolist()
        kept = [raw[:, starts[column] : starts[column + 1]] for column in encoder.kept.columns]
        score_bin, cells = graph.code_and_cells(encoder.coder, self.schema, raw)
        stratum = _ones(noise)
        for level in kept:
            stratum = _pairs(level, stratum)
        strata, bins, count, codes = encoder.mixing.shape
        # For each stratum and bin, the logits that the row's cells would give.
        logits = ops.matmul(cells, encoder.mixing.transpose(2, 0, 1, 3).reshape(count, -1))
        own = ops.matmul(_pairs(stratum, score_bin), _repeating(strata * bins, codes))
        logits = ops.matmul(own * logits, _tiling(codes, strata * bins).T)
        code = draw(softmax(logits), noise[:, :1])
        return self._draw(_pairs(stratum, code), kept, noise[:, 1:])

    def _draw(self, code: Any, kept: list[Any], noise: Any) -> Any:
        """The row does not come here."""
        sampler = self.core.sampler
        chain = sampler.chain
        bins, cells, _ = chain.mixing.shape
        score_bin = draw(ops.matmul(code, sampler.score_bins.reshape(-1, bins)), noise[:, :1])
        blank = np.zeros((bins, cells), "float32")
        blank[:, chain.coder.blanks] = 1
        condition = ops.concatenate([score_bin, ops.matmul(score_bin, blank)], axis=1)
        walk = graph.GraphWalk(chain.density, condition)
        choices = {}
        for turn, column in enumerate(chain.order.tolist()):
            shares = walk.shares(turn)
            if chain.kept[column]:
                level = kept[sampler.kept.columns.tolist().index(column)]
            else:
                level = draw(shares, noise[:, 1 + column : 2 + column])
            walk.take(level)
            choices[column] = graph.level_number(level)
        return ops.concatenate([choices[column] for column in sorted(choices)], axis=1)


def _ones(noise: Any) -> Any:
    """A 1 for each row. LiteRT's converter would fold a constant, and lose the number of rows."""
    return ops.cast(noise[:, :1] > -1, "float32")


def _pairs(slow: Any, fast: Any) -> Any:
    """The one-hot pair of two one-hot vectors."""
    sizes = (slow.shape[1], fast.shape[1])
    return ops.matmul(slow, _repeating(*sizes)) * ops.matmul(fast, _tiling(*sizes[::-1]))


def _repeating(size: int, times: int) -> np.ndarray:
    """The matrix that repeats each entry of a vector."""
    return np.repeat(np.eye(size, dtype="float32"), times, axis=1)


def _tiling(size: int, times: int) -> np.ndarray:
    """The matrix that repeats a whole vector."""
    return np.tile(np.eye(size, dtype="float32"), times)
