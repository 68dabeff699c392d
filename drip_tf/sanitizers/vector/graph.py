"""A vector sanitizer as a Keras model f(x, noise), for export."""

from collections.abc import Callable

import numpy as np

from drip_tf.backend import keras, keras_defaults


def affine(
    rows: keras.KerasTensor, kernel: np.ndarray, bias: np.ndarray | None = None
) -> keras.KerasTensor:
    layer = keras.layers.Dense(
        kernel.shape[1], use_bias=bias is not None, trainable=False, dtype="float32"
    )
    output = layer(rows)
    layer.set_weights([kernel] if bias is None else [kernel, bias])
    return output


@keras_defaults()
def model_of(function: Callable[[keras.KerasTensor], keras.KerasTensor], width: int) -> keras.Model:
    """The noise has no effect. It is an input so that every export is called alike."""
    raw = keras.Input((width,), name="raw")
    noise = keras.Input((1,), name="noise")
    silent = affine(noise, np.zeros((1, width)))
    sanitized = keras.layers.Add(name="sanitized")([function(raw), silent])
    return keras.Model({"raw": raw, "noise": noise}, sanitized)
