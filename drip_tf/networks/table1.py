"""The four networks of Table I, and the normal discriminator of Fig. 6(b).

Images lie in [0, 1]. `width` scales the filters, and `dtype` is a Keras policy.
Every convolution but a network's last is followed by batch normalisation and LeakyReLU with α = 0.2.
"""

from typing import Any

from drip_tf.backend import keras
from drip_tf.errors import DripError
from drip_tf.networks.blocks import Blocks, Shape

FACE = (64, 64, 1)


def fcn_sanitizer(
    shape: Shape = FACE, *, width: float = 1.0, dtype: str = "float32", seed: int = 0
) -> keras.Model:
    """Table I(a) and Fig. 5: h_d(h_e(raw) + h_σ(noise)), with one noise value for each 4 × 4 pixels."""
    if shape[0] % 4 or shape[1] % 4:
        raise DripError(
            f"Table I's sanitizer needs sides that divide by 4, not {shape[1]} × {shape[0]}. Resize them."
        )
    blocks = Blocks(width, dtype, seed)
    raw = keras.Input(shape, name="raw")
    noise = keras.Input((shape[0] // 4, shape[1] // 4, 1), name="noise")

    x = blocks.conv(raw, 32, 6)
    x = blocks.conv(x, 64, 3, 2)
    x = blocks.conv(x, 128, 3, 2)
    x = _residual(blocks, x, "res_block_1")
    x = keras.layers.Add(dtype=dtype)([x, blocks.conv(blocks.conv(noise, 64, 4), 128, 4)])
    x = _residual(blocks, x, "res_block_2")
    x = _residual(blocks, x, "res_block_3")
    x = blocks.conv(x, 64, 3, 2, up=True)
    x = blocks.last_conv(x, shape[2], 3, 2, up=True)
    return keras.Model({"raw": raw, "noise": noise}, _sigmoid(x), name="sanitizer")


def patch_discriminator(
    shape: Shape = FACE, *, width: float = 1.0, dtype: str = "float32", seed: int = 0
) -> keras.Model:
    """Table I(b) and Fig. 6(a): for each 8 × 8 pixels, the probability that the patch around them is raw."""
    blocks, images = Blocks(width, dtype, seed), keras.Input(shape)
    return keras.Model(
        images, _sigmoid(blocks.last_conv(_trunk(blocks, images), 1, 4)), name="patch_discriminator"
    )


def normal_discriminator(
    shape: Shape = FACE, *, width: float = 1.0, dtype: str = "float32", seed: int = 0
) -> keras.Model:
    """Fig. 6(b): the same layers with one probability for the whole image. The paper gives no table for it."""
    blocks, images = Blocks(width, dtype, seed), keras.Input(shape)
    return keras.Model(
        images, _sigmoid(blocks.last_dense(_trunk(blocks, images), 1)), name="normal_discriminator"
    )


def cnn_adversary(
    shape: Shape = FACE,
    *,
    outputs: int = 2,
    activation: str | None = "softmax",
    width: float = 1.0,
    dtype: str = "float32",
    seed: int = 0,
) -> keras.Model:
    """Table I(c): q(S | X̃), as each class's probability, or with `activation=None` its logit."""
    blocks, images = Blocks(width, dtype, seed), keras.Input(shape)
    logits = blocks.last_dense(_trunk(blocks, images), outputs)
    return keras.Model(
        images, keras.layers.Activation(activation, dtype="float32")(logits), name="adversary"
    )


def image_posterior(
    shape: Shape = FACE, *, width: float = 1.0, dtype: str = "float32", seed: int = 0
) -> keras.Model:
    """Table I(d): g of the posterior q(X | X̃), which tries to restore the raw image."""
    blocks, images = Blocks(width, dtype, seed), keras.Input(shape)
    x = blocks.conv(images, 32, 6)
    x = blocks.conv(x, 64, 3)
    x = blocks.conv(x, 32, 3)
    return keras.Model(images, _sigmoid(blocks.last_conv(x, shape[2], 3)), name="posterior")


def _trunk(blocks: Blocks, x: Any) -> Any:
    for filters, stride in ((32, 2), (64, 2), (128, 2), (32, 1)):
        x = blocks.conv(x, filters, 4, stride)
    return x


def _residual(blocks: Blocks, x: Any, name: str) -> Any:
    """A model of its own, so that it is one row of the table, as in the paper."""
    inner = keras.Input(x.shape[1:], dtype=x.dtype)
    total = keras.layers.Add(dtype=blocks.dtype)(
        [inner, blocks.conv(blocks.conv(inner, 128, 4), 128, 4)]
    )
    return keras.Model(inner, total, name=name)(x)


def _sigmoid(x: Any) -> Any:
    return keras.layers.Activation("sigmoid", dtype="float32")(x)
