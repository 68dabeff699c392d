"""Noise that training cannot shrink, for the middle of Table I's sanitizer."""

import math

from drip_tf.backend import keras
from drip_tf.networks.blocks import Blocks, Tensor
from drip_tf.networks.tuned.fused import BatchNormalization

CODE = "code"  # the name of the layer that gives the code, at unit variance and before its noise
_CHANNELS_READ = 16  # at full width; a dense layer on all of them would learn the faces by heart

layers = keras.layers


def noisy_channel(
    blocks: Blocks, maps: Tensor, noise: Tensor, *, signal: float, code: int | None
) -> Tensor:
    """`maps` as they can be told from a code of fixed power, after `noise` has been added to it.

    The code is the maps' own values, or `code` linear functions of them. Each of its values carries
    at most ½ log₂(1 + `signal`²) bits, whatever the encoder learns.
    """
    shape = maps.shape[1:]
    if code is None:
        values = layers.Flatten()(maps)
    else:
        narrow = blocks.last_conv(maps, blocks.filters(_CHANNELS_READ), 1)
        values = blocks.last_dense(narrow, code)
    standardise = layers.BatchNormalization(momentum=0.9, center=False, scale=False, name=CODE)
    received = signal * standardise(values) + noise
    if code is not None:
        received = blocks.linear(received, math.prod(shape))
    received = layers.Reshape(shape, dtype=blocks.dtype)(received)
    return BatchNormalization(dtype=blocks.dtype)(received)
