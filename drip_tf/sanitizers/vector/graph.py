"""A vector sanitizer as a Keras model f(x, noise), for export."""

from collections.abc import Callable
from typing import Any

import numpy as np

from drip_tf.backend import keras


def affine(rows: Any, kernel: np.ndarray, bias: np.ndarray | None = None) -> Any:
    layer = keras.layers.Dense(
        kernel.shape[1], use_bias=bias is not None, trainable=False, dtype="float32"
    )
    output = layer(rows)
    layer.set_weights([kernel] if bias is None else [kernel, bias])
    return output


def model_of(function: Callable[[Any], Any], width: int) -> keras.Model:
    """These methods use no noise. The input is there, with no effect, so that every export is called alike."""
    inputs = {"raw": keras.Input((width,), name="raw"), "noise": keras.Input((1,), name="noise")}
    silent = affine(inputs["noise"], np.zeros((1, width)))
    return keras.Model(
        inputs, keras.layers.Add(name="sanitized")([function(inputs["raw"]), silent])
    )
