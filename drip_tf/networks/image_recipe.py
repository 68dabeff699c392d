"""The networks of this project's own image recipe.

    raw ──► principal components ──► + noise ──► mixer ──► + noise ──► code ──► renderer ──► release
      └───► reader ──► public class ───────────────┴───────────────────►┘

The renderer sees nothing of an image but its code, so no release leaks more than its code does.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drip_tf.backend import keras, tf
from drip_tf.networks.blocks import Blocks, Shape

layers, ops = keras.layers, keras.ops
_STYLE_NOISE = 16


@dataclass(frozen=True)
class Basis:
    """pixels ≈ `mean` + coefficients @ `images`, where the K coefficients have these `deviations`, of mean square 1."""

    mean: np.ndarray  # (H, W, C)
    images: np.ndarray  # (K, H·W·C), orthogonal
    deviations: np.ndarray  # (K,)

    @property
    def shape(self) -> Shape:
        height, width, channels = self.mean.shape
        return height, width, channels

    @property
    def projection(self) -> np.ndarray:
        """coefficients = (pixels − mean) @ projection."""
        return self.images.T / np.sum(self.images**2, axis=1)


class Jitter(keras.layers.Layer):
    """Shift, relight and perhaps mirror each image, as five N(0, 1) values say."""

    def __init__(self, *, mirror: bool) -> None:
        super().__init__(dtype="float32")
        self.mirror = mirror

    def call(self, images: Any, noise: Any) -> Any:
        for axis in (1, 2):
            side = images.shape[axis]
            shift = tf.cast(tf.round(noise[:, axis, None] * side / 32), "int32")
            images = tf.gather(
                images,
                tf.clip_by_value(tf.range(side) + shift, 0, side - 1),
                axis=axis,
                batch_dims=1,
            )
        each = noise[:, :, None, None, None]
        if self.mirror:
            images = tf.where(each[:, 0] > 0, tf.reverse(images, [2]), images)
        return (images - 0.5) * (1 + 0.1 * each[:, 3]) + 0.5 + 0.03 * each[:, 4]


def reader(shape: Shape, classes: int, blocks: Blocks) -> keras.Model:
    """Images to the logits of the public class."""
    images = keras.Input(shape)
    x = blocks.conv(images, 64, 4, 2)
    for filters, size, stride in ((64, 3, 1), (96, 4, 2), (160, 3, 2), (192, 3, 2)):
        x = blocks.conv(x, filters, size, stride)
    return keras.Model(images, blocks.last_dense(x, classes), name="reader")


def mixer(basis: Basis, classes: int, *, noise: float, seed: int) -> keras.Model:
    """Coefficients ("raw") and the one-hot "public" class to a "code", and to the coefficients that it stands for.

    It starts as the identity. Noise before the network leaves it no single image to learn by heart, and noise
    after it drowns what a small warp of the code could hide from the adversary. `noise` scales both.
    """
    blocks, deviations = Blocks(seed=seed), basis.deviations
    count = len(deviations)
    kept = min(count, 64)
    inputs = {
        "raw": keras.Input((count,), name="raw"),
        "public": keras.Input((classes,), name="public"),
        "noise": keras.Input((count + kept,), name="noise"),
    }

    def correction(x: Any, units: int) -> Any:
        return layers.Dense(units, kernel_initializer="zeros")(x)

    # Halfway to whitening: the first components dwarf the rest, and the last are mostly noise.
    gain = 0.7 / np.sqrt(deviations + 0.5)
    noisy = inputs["raw"] + noise * inputs["noise"][:, :count]
    seen = ops.concatenate([noisy * gain, inputs["public"]], axis=1)
    moved = (
        noisy[:, :kept]
        + 0.3 * correction(seen, kept)
        + correction(blocks.dense(blocks.dense(seen, 128), 128), kept)
    )
    # Without a fixed power the mixer shouts over the noise, and swamps the adversary with large numbers.
    moved = layers.BatchNormalization(momentum=0.9, center=False, scale=False)(moved)
    moved = moved * np.sqrt(deviations[:kept] ** 2 + noise**2) + noise * inputs["noise"][:, count:]
    code = ops.concatenate(
        [moved * (1 / np.sqrt(deviations[:kept] ** 2 + 2 * noise**2 + 1e-6)), inputs["public"]],
        axis=1,
    )
    restored = ops.matmul(moved, np.eye(kept, count, dtype="float32")) + correction(code, count)
    return keras.Model(inputs, {"code": code, "sanitized": restored}, name="mixer")


def renderer(basis: Basis, mixer: keras.Model, blocks: Blocks) -> keras.Model:
    """Images ("raw") and their one-hot "public" class, through the mixer, to a sharp image.

    The code's linear reconstruction is a blurred sketch. The network adds detail, made up from the noise.
    """
    height, width, channels = basis.shape
    rows, columns = -(-height // 8), -(-width // 8)
    classes, mixing = (mixer.input[name].shape[1] for name in ("public", "noise"))
    inputs = {
        "raw": keras.Input(basis.shape, name="raw"),
        "public": keras.Input((classes,), name="public"),
        "noise": keras.Input((mixing + _STYLE_NOISE,), name="noise"),
    }
    coefficients = ops.matmul(
        ops.reshape(inputs["raw"] - basis.mean, (-1, basis.mean.size)), basis.projection
    )
    mixed = mixer(
        {"raw": coefficients, "public": inputs["public"], "noise": inputs["noise"][:, :mixing]}
    )
    sketch = (
        ops.reshape(ops.matmul(mixed["sanitized"], basis.images), (-1, *basis.shape)) + basis.mean
    )
    padded = layers.ZeroPadding2D(((0, 8 * rows - height), (0, 8 * columns - width)))(
        4 * sketch - 2
    )

    def joined(*parts: Any) -> Any:
        return layers.Concatenate(dtype=blocks.dtype)(parts)

    def styled(x: Any) -> Any:
        """The class reaches every scale: as one input among many, it would be drowned by the rest of the code."""
        shift = layers.Dense(
            x.shape[-1], kernel_initializer=blocks.initializer(), dtype=blocks.dtype
        )(inputs["public"])
        return layers.Add(dtype=blocks.dtype)(
            [x, layers.Reshape((1, 1, -1), dtype=blocks.dtype)(shift)]
        )

    x = joined(mixed["code"], 4 * inputs["public"], inputs["noise"][:, mixing:])
    x = blocks.dense(x, rows * columns * blocks.filters(128))
    x = layers.Reshape((rows, columns, -1), dtype=blocks.dtype)(x)
    x = styled(blocks.conv(joined(x, blocks.conv(padded, 128, 8, 8)), 192, 3))
    x = styled(blocks.conv(blocks.conv(x, 128, 4, 2, up=True), 96, 3))
    x = joined(blocks.conv(x, 64, 4, 2, up=True), layers.AveragePooling2D(2)(padded))
    detail = blocks.last_conv(blocks.conv(x, 64, 3), channels, 4, 2, up=True)
    return keras.Model(
        inputs, ops.clip(sketch + 0.1 * detail[:, :height, :width], 0, 1), name="renderer"
    )


def critic(shape: Shape, classes: int, blocks: Blocks) -> keras.Model:
    """A patch discriminator without normalisation: a logit for each patch and public class."""
    images = keras.Input(shape)
    x = layers.Rescaling(8, -4)(images)
    for filters, size, stride in ((64, 4, 2), (96, 4, 2), (128, 4, 2), (128, 3, 1)):
        x = blocks.conv(x, filters, size, stride, norm=False)
    return keras.Model(images, blocks.last_conv(x, classes, 3), name="critic")


def assemble(renderer: keras.Model, reader: keras.Model | None) -> keras.Model:
    """f(raw, noise), which needs no label: the public class is the reader's guess."""
    inputs = {
        name: keras.Input(renderer.input[name].shape[1:], name=name) for name in ("raw", "noise")
    }
    if reader is None:
        public = ops.ones_like(inputs["noise"][:, :1])
    else:
        logits = reader(inputs["raw"])
        public = ops.cast(
            ops.greater_equal(logits, ops.max(logits, axis=1, keepdims=True)), "float32"
        )
    return keras.Model(inputs, renderer({**inputs, "public": public}), name="image_sanitizer")
