"""Remark 1: several curators in front of one fusion centre."""

from collections.abc import Sequence

import numpy as np

from drip_tf.backend import keras
from drip_tf.errors import DripError


def decentralized_sanitizer(
    curators: Sequence[keras.Model], columns: Sequence[Sequence[int]]
) -> keras.Model:
    """Join local sanitizers into the one that a game trains.

    Curator i sees only `columns[i]` and its own noise, so each can be used alone afterwards. A curator has
    inputs named "raw" and "noise". The output has the columns in their original order.
    """
    order = [column for own in columns for column in own]
    if len(curators) != len(columns) or sorted(order) != list(range(len(order))):
        raise DripError(
            "give each curator one list of columns, with every column 0, 1, ... in exactly one list."
        )
    inputs = {"raw": keras.Input((len(order),), name="raw")}
    parts = []
    for index, (curator, own) in enumerate(zip(curators, columns, strict=True)):
        name = f"noise_{index}"
        inputs[name] = keras.Input(curator.input["noise"].shape[1:], name=name)
        parts.append(
            curator(
                {"raw": keras.ops.take(inputs["raw"], list(own), axis=1), "noise": inputs[name]}
            )
        )
    return keras.Model(
        inputs,
        keras.ops.take(keras.ops.concatenate(parts, axis=1), np.argsort(order).tolist(), axis=1),
    )
