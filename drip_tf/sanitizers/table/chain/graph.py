"""A trained chain as a Keras graph, to export. It follows `coupling.py` step by step."""

from typing import Any

import numpy as np

from drip_tf.backend import keras, keras_defaults
from drip_tf.sanitizers.codes.coder import Coder
from drip_tf.sanitizers.codes.graph import draw, joined, one_hot_of, region_of, softmax, total
from drip_tf.sanitizers.table.chain.coupling import SURPRISE, TRACE, Chain
from drip_tf.sanitizers.table.chain.density import Density
from drip_tf.sanitizers.table.chain.reader import Reader
from drip_tf.sanitizers.table.levels.schema import Schema

ops = keras.ops


@keras_defaults()
def exportable_chain(chain: Chain, schema: Schema) -> keras.Model:
    """`Chain.choose` as a graph."""
    secret_levels = sum(column.levels for column in schema.secrets)
    raw = keras.Input((schema.width + secret_levels,), name="raw")
    noise = keras.Input((chain.noise_width,), name="noise")
    return keras.Model({"raw": raw, "noise": noise}, _ChainLayer(chain, schema)(raw, noise))


class _ChainLayer(keras.layers.Layer):
    """Every level is one-hot here, since all runtimes have matrix products."""

    def __init__(self, chain: Chain, schema: Schema) -> None:
        super().__init__()
        self.chain = chain
        self.schema = schema

    def compute_output_shape(self, raw_shape: Any) -> tuple[int | None, int]:
        return raw_shape[0], len(self.chain.order)

    def call(self, raw: Any, noise: Any) -> Any:
        chain = self.chain
        starts = self.schema.starts.tolist()
        count = len(chain.order)
        code, cells = code_and_cells(chain.coder, self.schema, raw)
        released_code = draw(self._code_shares(code, cells), noise[:, :1])
        blank = np.zeros((code.shape[1], cells.shape[1]), "float32")
        blank[:, chain.coder.blanks] = 1
        blank_cells = ops.matmul(released_code, blank)  # the same for every code
        raw_walk = GraphWalk(chain.density, ops.concatenate([code, cells], axis=1))
        walk = GraphWalk(chain.density, ops.concatenate([released_code, blank_cells], axis=1))
        choices = {}
        for turn, column in enumerate(chain.order.tolist()):
            own = raw[:, starts[column] : starts[column + 1]]
            raw_shares = raw_walk.shares(turn) + SURPRISE
            wanted = _loosen(walk.shares(turn), raw_shares, chain.slack)
            level = own
            if not chain.kept[column]:
                for_keep = noise[:, 1 + column : 2 + column]
                for_level = noise[:, 1 + count + column : 2 + count + column]
                level = _couple(own, raw_shares, wanted, chain.hold, for_keep, for_level)
            raw_walk.take(own)
            walk.take(level)
            choices[column] = level_number(level)
        return ops.concatenate([choices[column] for column in range(count)], axis=1)

    def _code_shares(self, code: Any, cells: Any) -> Any:
        logits = 0.0
        for index, table in enumerate(self.chain.mixing):
            logits = logits + code[:, index : index + 1] * ops.matmul(cells, table)
        return softmax(logits)


@keras_defaults()
def with_logits(model: keras.Model, reader: Reader, schema: Schema) -> keras.Model:
    """After the levels that the model releases, it gives the logits that `reader` has for them."""
    levels = model.output
    sizes = np.diff(schema.starts).tolist()
    one_hots = [one_hot_of(levels[:, at : at + 1], size) for at, size in enumerate(sizes)]
    logits = _logits(reader, joined(one_hots))
    return keras.Model(model.input, ops.concatenate([levels, logits], axis=1))


def _logits(reader: Reader, one_hots: Any) -> Any:
    hidden = len(reader.last)
    inflow = ops.matmul(one_hots, reader.inflow)
    return ops.matmul(ops.relu(inflow[:, :hidden]), reader.last) + inflow[:, hidden:]


def code_and_cells(coder: Coder[Reader], schema: Schema, raw: Any) -> tuple[Any, Any]:
    outputs = ops.sigmoid(_logits(coder.reader, raw[:, : schema.levels]))
    secrets = []
    start = schema.width
    read = 1.0
    for column in schema.secrets:
        secrets.append(raw[:, start : start + column.levels])
        read = read * total(secrets[-1])
        start += column.levels
    cells = []
    for index, partition in enumerate(coder.regions):
        region = ops.pad(region_of(partition, outputs), [[0, 0], [1, 0]])  # after the blank cell
        cells += (
            [(1 - read) * region, read * secrets[index % len(secrets)]] if secrets else [region]
        )
    return region_of(coder.codes, outputs), ops.concatenate(cells, axis=1)


class GraphWalk:
    def __init__(self, density: Density, condition: Any) -> None:
        self.density = density
        self.known = condition
        self.first: list[Any] = []
        self.second: list[Any] = []

    def shares(self, column: int) -> Any:
        step = self.density.steps[column]
        new_units = step.units.stop - step.units.start
        inflow = ops.matmul(self.known, step.from_known.T)
        if new_units:
            self.first.append(ops.relu(inflow[:, :new_units]))
        if len(step.second):
            second = ops.matmul(joined(self.first), step.second.T)
            self.second.append(ops.relu(second + step.second_bias[:, 0]))
        return softmax(inflow[:, new_units:] + ops.matmul(joined(self.second), step.output.T))

    def take(self, level: Any) -> None:
        self.known = ops.concatenate([self.known, level], axis=1)


def _loosen(wanted: Any, raw: Any, slack: float) -> Any:
    near = ops.maximum(ops.minimum(raw, wanted * (1 + slack)), wanted / (1 + slack))
    return near / total(near)


def _couple(own: Any, raw: Any, wanted: Any, hold: float, for_keep: Any, for_level: Any) -> Any:
    staying = hold * ops.minimum(raw, wanted)
    moved = ops.cast(for_keep * total(own * raw) > total(own * staying), "float32")
    drawn = draw(ops.maximum(wanted - staying, TRACE * wanted), for_level)
    return own + moved * (drawn - own)


def level_number(one_hot: Any) -> Any:
    return total(one_hot * np.arange(one_hot.shape[1], dtype="float32"))
