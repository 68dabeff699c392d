"""A table sanitizer for another runtime: the graph f(x, noise), and how to encode for it and decode from it."""

from typing import Any

from drip_tf.backend import keras
from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.mechanism import LATENT, Mechanism
from drip_tf.sanitizers.table.network import Levels, logit_network
from drip_tf.sanitizers.table.schema import Schema

ops = keras.ops

_RULES = {
    "raw": "Each of `inputs` as a one-hot vector of its level, in order, and then each one's rank.",
    "level": (
        "A category's index, ignoring letter case and outer spaces. For a number, rounded to `decimals`, the count "
        "of `edges[1:-1]` at or below it. If `missing`, the last level is a missing value. Any other cell takes a "
        "level drawn by `shares`."
    ),
    "rank": "For a number, interpolated in `rank_curve` (values, ranks). Otherwise 0.",
    "date": "A date is a number: microseconds since 1970-01-01 on the wall clock, divided by `unit`.",
    "noise": "Uniform in (0, 1), secret, and fresh for each record.",
    "output": "One value for each of `inputs`: -1 to keep the cell's level, or else its new level.",
    "decode": (
        "A category is always spelled as in `categories`. A kept number stays, rounded, unless it lies outside "
        "`edges` or its column is `blurred`. Any other number is drawn from its level's `knots`: uniformly along "
        "the line through them if that level is `smooth`, or else one of them, and rounded. A column whose role is "
        '"kept" passes through. Each of `filled` takes a level drawn by `shares`. Nothing else is released.'
    ),
}


def exportable_sanitizer(mechanism: Mechanism) -> keras.Model:
    """`Mechanism.choose` as a graph. Its one output is (rows, inputs): −1 to keep the cell, or else its new level."""
    schema, weights = mechanism.schema, mechanism.weights
    network = logit_network(schema, [len(bias) for bias in weights[1:-2:2]], seed=0)
    network.set_weights(list(weights))
    inputs = {
        "raw": keras.Input((schema.width,), name="raw"),
        "noise": keras.Input((LATENT + 2 * len(schema.inputs),), name="noise"),
    }
    logits = network(ops.concatenate([inputs["raw"], 2 * inputs["noise"][:, :LATENT] - 1], axis=1))
    count, uniform = len(schema.inputs), inputs["noise"][:, LATENT:]
    kept = ops.cast(uniform[:, :count] < ops.sigmoid(logits[:, :count]), "float32")
    level = Levels(schema).draw(logits[:, count:], uniform[:, count:])[0]
    return keras.Model(inputs, (1 - kept) * (level + 1) - 1)


def encoding(schema: Schema) -> dict[str, Any]:
    return {
        "rules": _RULES,
        "released": schema.named("sanitized", "kept", "filled"),
        "kept": schema.named("kept"),
        "inputs": [_describe(column) for column in schema.inputs],
        "filled": [_describe(column) for column in schema.columns if column.role == "filled"],
    }


def _describe(column: Column) -> dict[str, Any]:
    entry, arrays = column.to_manifest()
    if column.bins is not None:
        entry |= {key: arrays[key].tolist() for key in ("edges", "knots", "smooth")}
        entry["rank_curve"] = [part.tolist() for part in column.bins.rank_curve]
    return entry
