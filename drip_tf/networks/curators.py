"""Remark 1: several curators in front of one fusion centre."""

from collections.abc import Sequence

import numpy as np

from drip_tf.backend import keras, keras_defaults
from drip_tf.errors import DripError


@keras_defaults()
def decentralized_sanitizer(
    curators: Sequence[keras.Model], columns: Sequence[Sequence[int]]
) -> keras.Model:
    """Remark 1: join local sanitizers into the one that a game trains.

    Each curator sees only its own columns and its own noise, so it can be used alone afterwards.

    Args:
        curators: Models with inputs named "raw" and "noise".
        columns: Each curator's columns, by position. Every column is in exactly one list.

    Returns:
        A sanitizer whose output has the columns in their original order.

    Examples:
        >>> curators = [dense_sanitizer(2), dense_sanitizer(1)]
        >>> decentralized_sanitizer(curators, [[0, 2], [1]]).output_shape
        (None, 3)
    """
    order = [column for own in columns for column in own]
    if len(curators) != len(columns) or sorted(order) != list(range(len(order))):
        raise DripError(
            "give each curator one list of columns, "
            "with every column 0, 1, ... in exactly one list."
        )
    raw = keras.Input((len(order),), name="raw")
    inputs = {"raw": raw}
    releases = []
    for index, curator in enumerate(curators):
        noise = keras.Input(curator.input["noise"].shape[1:], name=f"noise_{index}")
        inputs[noise.name] = noise
        own = keras.ops.take(raw, list(columns[index]), axis=1)
        releases.append(curator({"raw": own, "noise": noise}))
    by_curator = keras.ops.concatenate(releases, axis=1)
    in_order = keras.ops.take(by_curator, np.argsort(order).tolist(), axis=1)
    return keras.Model(inputs, in_order)
