"""The four networks of Table I, and the normal discriminator of Fig. 6(b).

Images lie in [0, 1]. `width` scales the filters, and `dtype` is a Keras policy. Every convolution
but a network's last is followed by batch normalisation and LeakyReLU with α = 0.2.
"""

import math

from drip_tf.backend import keras, keras_defaults
from drip_tf.errors import DripError
from drip_tf.networks.blocks import Blocks, Shape, Tensor
from drip_tf.networks.noisy_channel import noisy_channel

FACE = (64, 64, 1)


@keras_defaults()
def fcn_sanitizer(
    shape: Shape = FACE,
    *,
    width: float = 1.0,
    dtype: str = "float32",
    seed: int = 0,
    signal: float | None = None,
    code: int | None = None,
) -> keras.Model:
    """Table I(a) and Fig. 5: h_d(h_e(raw) + h_σ(noise)), with one noise value per 4 × 4 pixels.

    Training can shrink h_σ to nothing, and then the release holds all of the image. `signal` and
    `code` depart from the print to prevent that. With either, the input "noise" is a flat vector.

    Args:
        shape: An image's (height, width, channels). The sides must divide by 4.
        width: A factor on the number of filters.
        dtype: A Keras policy.
        seed: The seed of the first weights.
        signal: The standard deviation to which each of h_e's values is scaled, before it gets
            noise of deviation 1.
        code: With `signal`, the number of values for the whole image to which h_e first narrows,
            so that the noise changes the face and does not cloud it.

    Returns:
        A model from "raw" images in [0, 1] and "noise" to sanitized images.

    Examples:
        >>> fcn_sanitizer(width=0.25).input["noise"].shape
        (None, 16, 16, 1)
    """
    rows, columns, channels = shape
    if rows % 4 or columns % 4:
        raise DripError(
            f"Table I's sanitizer needs sides that divide by 4, not {columns} × {rows}. "
            "Resize them."
        )
    _check_departures(signal, code)
    blocks = Blocks(width, dtype, seed)
    raw = keras.Input(shape, name="raw")

    # The encoder h_e
    x = blocks.conv(raw, 32, 6)
    x = blocks.conv(x, 64, 3, 2)
    x = blocks.conv(x, 128, 3, 2)
    x = _residual(blocks, x, "res_block_1")

    grid = (rows // 4, columns // 4, 1)
    if signal is None:
        noise = keras.Input(grid, name="noise")
        noise_map = noise
    else:
        cells = math.prod(grid)
        code_width = code or math.prod(x.shape[1:])
        noise = keras.Input((cells + code_width,), name="noise")
        noise_map = keras.layers.Reshape(grid)(noise[:, :cells])
        x = noisy_channel(blocks, x, noise[:, cells:], signal=signal, code=code)

    # The noise network h_σ
    perturbation = blocks.conv(noise_map, 64, 4)
    perturbation = blocks.conv(perturbation, 128, 4)
    x = keras.layers.Add(dtype=dtype)([x, perturbation])

    # The decoder h_d
    x = _residual(blocks, x, "res_block_2")
    x = _residual(blocks, x, "res_block_3")
    x = blocks.conv(x, 64, 3, 2, up=True)
    x = blocks.last_conv(x, channels, 3, 2, up=True)
    return keras.Model({"raw": raw, "noise": noise}, _sigmoid(x), name="sanitizer")


@keras_defaults()
def patch_discriminator(
    shape: Shape = FACE, *, width: float = 1.0, dtype: str = "float32", seed: int = 0
) -> keras.Model:
    """Table I(b) and Fig. 6(a): the discriminator that judges an image patch by patch.

    Args:
        shape: An image's (height, width, channels).
        width: A factor on the number of filters.
        dtype: A Keras policy.
        seed: The seed of the first weights.

    Returns:
        A model that gives, per 8 × 8 pixels, the probability that their patch is raw.

    Examples:
        >>> patch_discriminator().output_shape
        (None, 8, 8, 1)
    """
    blocks = Blocks(width, dtype, seed)
    images = keras.Input(shape)
    logits = blocks.last_conv(_trunk(blocks, images), 1, 4)
    return keras.Model(images, _sigmoid(logits), name="patch_discriminator")


@keras_defaults()
def normal_discriminator(
    shape: Shape = FACE, *, width: float = 1.0, dtype: str = "float32", seed: int = 0
) -> keras.Model:
    """Fig. 6(b): the patch discriminator's layers with one output. The paper has no table for it.

    Args:
        shape: An image's (height, width, channels).
        width: A factor on the number of filters.
        dtype: A Keras policy.
        seed: The seed of the first weights.

    Returns:
        A model that gives the probability that an image is raw.

    Examples:
        >>> normal_discriminator().output_shape
        (None, 1)
    """
    blocks = Blocks(width, dtype, seed)
    images = keras.Input(shape)
    logit = blocks.last_dense(_trunk(blocks, images), 1)
    return keras.Model(images, _sigmoid(logit), name="normal_discriminator")


@keras_defaults()
def cnn_adversary(
    shape: Shape = FACE,
    *,
    outputs: int = 2,
    activation: str | None = "softmax",
    width: float = 1.0,
    dtype: str = "float32",
    seed: int = 0,
) -> keras.Model:
    """Table I(c): the adversary q(S | X̃).

    Args:
        shape: An image's (height, width, channels).
        outputs: The number of classes.
        activation: That of the last layer. None gives logits.
        width: A factor on the number of filters.
        dtype: A Keras policy.
        seed: The seed of the first weights.

    Returns:
        A model from images to each class's probability.

    Examples:
        >>> cnn_adversary(outputs=5).output_shape
        (None, 5)
    """
    blocks = Blocks(width, dtype, seed)
    images = keras.Input(shape)
    logits = blocks.last_dense(_trunk(blocks, images), outputs)
    belief = keras.layers.Activation(activation, dtype="float32")(logits)
    return keras.Model(images, belief, name="adversary")


@keras_defaults()
def image_posterior(
    shape: Shape = FACE, *, width: float = 1.0, dtype: str = "float32", seed: int = 0
) -> keras.Model:
    """Table I(d): g of the posterior q(X | X̃), which tries to restore the raw image.

    Args:
        shape: An image's (height, width, channels).
        width: A factor on the number of filters.
        dtype: A Keras policy.
        seed: The seed of the first weights.

    Returns:
        A model from images to images in [0, 1].

    Examples:
        >>> image_posterior().output_shape
        (None, 64, 64, 1)
    """
    blocks = Blocks(width, dtype, seed)
    images = keras.Input(shape)
    x = blocks.conv(images, 32, 6)
    x = blocks.conv(x, 64, 3)
    x = blocks.conv(x, 32, 3)
    x = blocks.last_conv(x, shape[2], 3)
    return keras.Model(images, _sigmoid(x), name="posterior")


def _check_departures(signal: float | None, code: int | None) -> None:
    if signal is not None and not 0 < signal < math.inf:
        raise DripError(f"signal must be a number above 0, not {signal}.")
    if code is not None and (signal is None or code < 1):
        raise DripError("code must be 1 or more, and needs signal. Try code=64, signal=2.")


def _trunk(blocks: Blocks, images: Tensor) -> Tensor:
    x = blocks.conv(images, 32, 4, 2)
    x = blocks.conv(x, 64, 4, 2)
    x = blocks.conv(x, 128, 4, 2)
    return blocks.conv(x, 32, 4)


def _residual(blocks: Blocks, x: Tensor, name: str) -> Tensor:
    """A model of its own, so that it is one row of the table, as in the paper."""
    maps = keras.Input(x.shape[1:], dtype=x.dtype)
    change = blocks.conv(maps, 128, 4)
    change = blocks.conv(change, 128, 4)
    total = keras.layers.Add(dtype=blocks.dtype)([maps, change])
    return keras.Model(maps, total, name=name)(x)


def _sigmoid(x: Tensor) -> Tensor:
    return keras.layers.Activation("sigmoid", dtype="float32")(x)
