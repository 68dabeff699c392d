"""The sanitizers of the image baselines, for sides that divide by 8."""

import math

from drip_tf.backend import keras, keras_defaults
from drip_tf.networks.blocks import Blocks, Shape

_CODE = 64
_LOG_VARIANCE_RANGE = (-10, 4)  # keeps the divergences, which take its exponential, finite
_GAP_NOISE = 100
_GAP_HIDDEN = (1024, 1024, 1024)


@keras_defaults()
def gap_sanitizer(shape: Shape, *, width: float, dtype: str, seed: int) -> keras.Model:
    """GAP's privatizer (Huang et al., 2018): four dense layers on the pixels and the noise."""
    blocks = Blocks(width, dtype, seed)
    raw = keras.Input(shape, name="raw")
    noise = keras.Input((_GAP_NOISE,), name="noise")
    pixels = keras.layers.Flatten()(raw)
    # From [0, 1] to [−2, 2], which is about the range of the noise.
    pixels = keras.layers.Rescaling(4, -2)(pixels)
    x = keras.layers.Concatenate()([pixels, noise])
    for units in _GAP_HIDDEN:
        x = blocks.linear(x, blocks.filters(units))
        x = keras.layers.BatchNormalization(momentum=0.9, dtype=dtype)(x)
        x = blocks.activate(x)
    x = keras.ops.sigmoid(blocks.last_dense(x, math.prod(shape)))
    sanitized = keras.layers.Reshape(shape)(x)
    return keras.Model({"raw": raw, "noise": noise}, sanitized, name="gap")


@keras_defaults()
def conditional_vae(
    shape: Shape, classes: int, *, width: float, dtype: str, seed: int
) -> keras.Model:
    """q(z | x) and p(x | z, s), as IRL and VFAE learn them, and section VI-A2's second decoder.

    The second decoder sees z alone, and sends no gradient to the encoder. Only the first is told
    the one-hot "private".
    """
    blocks = Blocks(width, dtype, seed)
    raw = keras.Input(shape, name="raw")
    noise = keras.Input((_CODE,), name="noise")
    private = keras.Input((classes,), name="private")
    x = raw
    for filters in (64, 128, 128, 256):
        x = blocks.conv(x, filters, 4, 2)
    mean = blocks.last_dense(x, _CODE)
    log_variance = keras.ops.clip(blocks.last_dense(x, _CODE), *_LOG_VARIANCE_RANGE)
    code = mean + keras.ops.exp(log_variance / 2) * noise
    reconstruction = _decode(blocks, keras.layers.Concatenate()([code, private]), shape)
    sanitized = _decode(blocks, keras.ops.stop_gradient(code), shape)
    outputs = {
        "mean": mean,
        "log_variance": log_variance,
        "code": code,
        "reconstruction": reconstruction,
        "sanitized": sanitized,
    }
    return keras.Model({"raw": raw, "noise": noise, "private": private}, outputs)


def _decode(blocks: Blocks, code: keras.KerasTensor, shape: Shape) -> keras.KerasTensor:
    height, width, channels = shape
    coarse = (height // 8, width // 8, blocks.filters(128))
    x = blocks.dense(code, math.prod(coarse))
    x = keras.layers.Reshape(coarse, dtype=blocks.dtype)(x)
    x = blocks.conv(x, 128, 4, 2, up=True)
    x = blocks.conv(x, 64, 4, 2, up=True)
    x = blocks.last_conv(x, channels, 4, 2, up=True)
    return keras.ops.sigmoid(x)
