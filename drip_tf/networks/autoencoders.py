"""The sanitizers of the image baselines, for sides that divide by 8."""

from typing import Any

from drip_tf.backend import keras
from drip_tf.networks.blocks import Blocks, Shape

_CODE = 64
_GAP_NOISE = 100


def gap_sanitizer(shape: Shape, *, width: float, dtype: str, seed: int) -> keras.Model:
    """GAP's feed-forward privatizer (Huang et al., 2018): four dense layers on the pixels and 100 noise values."""
    blocks = Blocks(width, dtype, seed)
    inputs = {
        "raw": keras.Input(shape, name="raw"),
        "noise": keras.Input((_GAP_NOISE,), name="noise"),
    }
    centred = keras.layers.Rescaling(4, -2)(keras.layers.Flatten()(inputs["raw"]))
    x = keras.layers.Concatenate()([centred, inputs["noise"]])
    for _ in range(3):
        x = keras.layers.Dense(
            blocks.filters(1024), kernel_initializer=blocks.initializer(), dtype=dtype
        )(x)
        x = blocks.activate(keras.layers.BatchNormalization(momentum=0.9, dtype=dtype)(x))
    pixels = keras.ops.sigmoid(blocks.last_dense(x, shape[0] * shape[1] * shape[2]))
    return keras.Model(inputs, keras.layers.Reshape(shape)(pixels), name="gap")


def conditional_vae(
    shape: Shape, classes: int, *, width: float, dtype: str, seed: int
) -> tuple[keras.Model, keras.Model]:
    """q(z | x) and p(x | z, s), as IRL and VFAE learn them, and the second decoder of section VI-A2, from z alone.

    Returns the model to train, which is told the one-hot "private", and the part of it that makes a release.
    The second decoder sends no gradient to the encoder.
    """
    blocks = Blocks(width, dtype, seed)
    inputs = {"raw": keras.Input(shape, name="raw"), "noise": keras.Input((_CODE,), name="noise")}
    private = keras.Input((classes,), name="private")
    x = inputs["raw"]
    for filters in (64, 128, 128, 256):
        x = blocks.conv(x, filters, 4, 2)
    mean, log_variance = (
        blocks.last_dense(x, _CODE),
        keras.ops.clip(blocks.last_dense(x, _CODE), -10, 4),
    )
    code = mean + keras.ops.exp(log_variance / 2) * inputs["noise"]
    outputs = {
        "mean": mean,
        "log_variance": log_variance,
        "code": code,
        "reconstruction": _decode(blocks, keras.layers.Concatenate()([code, private]), shape),
        "sanitized": _decode(blocks, keras.ops.stop_gradient(code), shape),
    }
    return keras.Model({**inputs, "private": private}, outputs), keras.Model(
        inputs, outputs["sanitized"]
    )


def _decode(blocks: Blocks, code: Any, shape: Shape) -> Any:
    start = shape[0] // 8, shape[1] // 8, blocks.filters(128)
    x = keras.layers.Reshape(start, dtype=blocks.dtype)(
        blocks.dense(code, start[0] * start[1] * start[2])
    )
    x = blocks.conv(blocks.conv(x, 128, 4, 2, up=True), 64, 4, 2, up=True)
    return keras.ops.sigmoid(blocks.last_conv(x, shape[2], 4, 2, up=True))
