"""The networks of this project's own image recipe.

    raw ──► principal components ──► mixer, with noise ──► blend ──► code ──► renderer ──► release
      └───► reader ──► public class ───┴─────────────────────┘

The renderer sees nothing of an image but its code, so no release leaks more than its code does.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from drip_tf.backend import keras, keras_defaults, tf
from drip_tf.networks.blocks import Blocks, Shape, Tensor

layers = keras.layers
ops = keras.ops

# The standard deviations of `Jitter`: about as much as aligned photographs differ by.
_SHIFTS_PER_SIDE = 32
_CONTRAST_JITTER = 0.1
_BRIGHTNESS_JITTER = 0.03

_PROJECTED_AT_ONCE = 256  # images
_LONGEST_CODE = 64  # in components; the renderer makes up the finer ones
_MIXER_UNITS = 128
_NEVER = 10  # standard deviations, which no noise reaches
_LINEAR_SHARE = 0.3  # slows the mixer's linear correction against its nonlinear one

_STYLE_NOISE = 16  # the values that the renderer makes its detail from
_COARSE_CELL = 8  # pixels to a side; the renderer doubles its maps three times
_CLASS_GAIN = 4  # or the one-hot class would be lost among the code's many values
_DETAIL_SHARE = 0.1  # so that an untrained renderer draws nearly the sketch


@dataclass(frozen=True)
class Basis:
    """pixels ≈ `mean` + coefficients @ `images`.

    The K coefficients have these `deviations`, whose mean square is 1.
    """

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

    def coefficients(self, images: np.ndarray) -> np.ndarray:
        """(N, K), of uint8 images."""
        projection = self.projection
        found = np.empty((len(images), len(self.deviations)), np.float32)
        for start in range(0, len(images), _PROJECTED_AT_ONCE):
            rows = slice(start, start + _PROJECTED_AT_ONCE)
            centred = images[rows] / np.float32(255) - self.mean
            found[rows] = centred.reshape(len(centred), -1) @ projection
        return found


@dataclass(frozen=True)
class ImageBlend:
    """Moves a code towards that of a random image of its class, and may change the class.

    A blended code is distributed about as the mixer's own is, so one renderer draws both.
    """

    means: np.ndarray  # (classes, code): of each class
    centres: np.ndarray  # (classes, cells, code): what is taken off a code, in place of its mean
    spreads: np.ndarray  # (code,): the standard deviations within a class
    held: np.ndarray  # (code,): each value's correlation with its blend, from 0 to 1
    cells: np.ndarray  # (K + 1, cells): an image's cell of the secret has the highest score
    chances: np.ndarray  # (classes, cells, classes): of the class that is released


class Jitter(keras.layers.Layer):
    """Shift, relight and perhaps mirror each image, as five N(0, 1) values say."""

    def __init__(self, *, mirror: bool) -> None:
        super().__init__(dtype="float32")
        self.mirror = mirror

    def call(self, images: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        flip, down, across, contrast, brightness = tf.unstack(noise, axis=1)
        images = _shifted(images, down, axis=1)
        images = _shifted(images, across, axis=2)
        if self.mirror:
            images = tf.where(_per_image(flip) > 0, tf.reverse(images, [2]), images)
        gain = 1 + _CONTRAST_JITTER * _per_image(contrast)
        return (images - 0.5) * gain + 0.5 + _BRIGHTNESS_JITTER * _per_image(brightness)


def _per_image(values: tf.Tensor) -> tf.Tensor:
    return values[:, None, None, None]


def _shifted(images: tf.Tensor, amounts: tf.Tensor, *, axis: int) -> tf.Tensor:
    """Move each image by whole pixels along an axis, repeating its edge."""
    side = images.shape[axis]
    shifts = tf.cast(tf.round(amounts[:, None] * side / _SHIFTS_PER_SIDE), "int32")
    sources = tf.clip_by_value(tf.range(side) + shifts, 0, side - 1)
    return tf.gather(images, sources, axis=axis, batch_dims=1)


@keras_defaults()
def reader(shape: Shape, classes: int, blocks: Blocks) -> keras.Model:
    """Images to the logits of the public class."""
    images = keras.Input(shape)
    x = blocks.conv(images, 64, 4, 2)
    x = blocks.conv(x, 64, 3)
    x = blocks.conv(x, 96, 4, 2)
    x = blocks.conv(x, 160, 3, 2)
    x = blocks.conv(x, 192, 3, 2)
    return keras.Model(images, blocks.last_dense(x, classes), name="reader")


@keras_defaults()
def mixer(
    basis: Basis, classes: int, *, noise: float, seed: int, blend: ImageBlend | None = None
) -> keras.Model:
    """Coefficients ("raw") and the one-hot "public" class to a "code" and its coefficients.

    It starts as the identity. Noise before the network leaves it no single image to learn by heart,
    and noise after it drowns what a small warp of the code could hide from the adversary. `noise`
    scales both. A `blend` adds no weights, so it can join after training.
    """
    blocks = Blocks(seed=seed)
    count = len(basis.deviations)
    kept = min(count, _LONGEST_CODE)
    variances = basis.deviations[:kept] ** 2
    raw = keras.Input((count,), name="raw")
    public = keras.Input((classes,), name="public")
    own_draws = count + kept
    draws = keras.Input((own_draws if blend is None else own_draws + kept + 1,), name="noise")

    noisy = raw + noise * draws[:, :count]
    # Halfway to whitening: the first components dwarf the rest, and the last are mostly noise.
    gain = 0.7 / np.sqrt(basis.deviations + 0.5)
    seen = ops.concatenate([noisy * gain, public], axis=1)
    moved = noisy[:, :kept] + _LINEAR_SHARE * _correction(seen, kept)
    hidden = blocks.dense(seen, _MIXER_UNITS)
    hidden = blocks.dense(hidden, _MIXER_UNITS)
    moved = moved + _correction(hidden, kept)

    # Without a fixed power the mixer would shout over the noise, and swamp the adversary.
    moved = layers.BatchNormalization(momentum=0.9, center=False, scale=False)(moved)
    moved = moved * np.sqrt(variances + noise**2) + noise * draws[:, count:own_draws]

    to_unit_variance = 1 / np.sqrt(variances + 2 * noise**2 + 1e-6)
    values = moved * to_unit_variance
    shown = public
    if blend is not None:
        pair = _class_and_cell(blend, raw, public)
        shown = _released_class(blend, pair, draws[:, -1:]) if classes > 1 else public
        own = (values - ops.matmul(pair, blend.centres.reshape(-1, kept))) * blend.held
        drawn = draws[:, own_draws:-1] * (blend.spreads * np.sqrt(1 - blend.held**2))
        values = ops.matmul(shown, blend.means) + own + drawn
        moved = values / to_unit_variance
    code = ops.concatenate([values, shown], axis=1)
    padded = ops.matmul(moved, np.eye(kept, count, dtype="float32"))
    restored = padded + _correction(code, count)
    inputs = {"raw": raw, "public": public, "noise": draws}
    return keras.Model(inputs, {"code": code, "sanitized": restored}, name="mixer")


def _class_and_cell(blend: ImageBlend, raw: Tensor, public: Tensor) -> Tensor:
    """One-hot, over all pairs of a class and a cell."""
    classes, cells, _ = blend.chances.shape
    cell = _highest(ops.matmul(raw, blend.cells[:-1]) + blend.cells[-1])
    pair = ops.expand_dims(public, 2) * ops.expand_dims(cell, 1)
    return ops.reshape(pair, (-1, classes * cells))


def _released_class(blend: ImageBlend, pair: Tensor, draw: Tensor) -> Tensor:
    """One-hot. One N(0, 1) value chooses it, by the edges between which it falls."""
    below = blend.chances.cumsum(axis=2)[..., :-1].clip(0, 1).reshape(pair.shape[1], -1)
    own_edges = ops.matmul(pair, ndtri(below).clip(-_NEVER, _NEVER))
    over = ops.cast(ops.greater(draw, own_edges), "float32")
    # Each edge that the draw is over moves the 1 on by a class.
    one_hot = np.eye(blend.chances.shape[2], dtype="float32")
    return ops.matmul(over, np.diff(one_hot, axis=0)) + one_hot[0]


def _highest(scores: Tensor) -> Tensor:
    """One-hot, by operators that every runtime has."""
    highest = ops.max(scores, axis=1, keepdims=True)
    return ops.cast(ops.greater_equal(scores, highest), "float32")


def _correction(x: Tensor, units: int) -> Tensor:
    """A linear map that starts at zero."""
    return layers.Dense(units, kernel_initializer="zeros")(x)


@keras_defaults()
def renderer(basis: Basis, mixer: keras.Model, blocks: Blocks) -> keras.Model:
    """Images ("raw") and their one-hot "public" class, through the mixer, to a sharp image.

    The code's linear reconstruction is a blurred sketch. The network adds detail, which it makes up
    from the noise.
    """
    mixer_noise = mixer.input["noise"].shape[1]
    raw = keras.Input(basis.shape, name="raw")
    public = keras.Input(mixer.input["public"].shape[1:], name="public")
    noise = keras.Input((mixer_noise + _STYLE_NOISE,), name="noise")

    pixels = ops.reshape(raw - basis.mean, (-1, basis.mean.size))
    coefficients = ops.matmul(pixels, basis.projection)
    mixed = mixer({"raw": coefficients, "public": public, "noise": noise[:, :mixer_noise]})
    pixels = ops.matmul(mixed["sanitized"], basis.images)
    sketch = ops.reshape(pixels, (-1, *basis.shape)) + basis.mean

    shown = mixed["code"][:, -public.shape[1] :]
    style = _joined(blocks, mixed["code"], _CLASS_GAIN * shown, noise[:, mixer_noise:])
    detail = _detail(blocks, sketch, style, shown)
    release = ops.clip(sketch + _DETAIL_SHARE * detail, 0, 1)
    return keras.Model({"raw": raw, "public": public, "noise": noise}, release, name="renderer")


def _detail(blocks: Blocks, sketch: Tensor, style: Tensor, public: Tensor) -> Tensor:
    """What the sketch lacks, drawn from coarse to fine."""
    height, width, channels = sketch.shape[1:]
    rows = math.ceil(height / _COARSE_CELL)
    columns = math.ceil(width / _COARSE_CELL)
    margins = ((0, -height % _COARSE_CELL), (0, -width % _COARSE_CELL))
    centred = 4 * sketch - 2
    guide = layers.ZeroPadding2D(margins)(centred)

    x = blocks.dense(style, rows * columns * blocks.filters(128))
    x = layers.Reshape((rows, columns, -1), dtype=blocks.dtype)(x)
    x = _joined(blocks, x, blocks.conv(guide, 128, _COARSE_CELL, _COARSE_CELL))
    x = blocks.conv(x, 192, 3)
    x = _told_the_class(blocks, x, public)

    x = blocks.conv(x, 128, 4, 2, up=True)
    x = blocks.conv(x, 96, 3)
    x = _told_the_class(blocks, x, public)

    x = blocks.conv(x, 64, 4, 2, up=True)
    x = _joined(blocks, x, layers.AveragePooling2D(2)(guide))
    x = blocks.conv(x, 64, 3)
    x = blocks.last_conv(x, channels, 4, 2, up=True)
    return x[:, :height, :width]


def _joined(blocks: Blocks, *parts: Tensor) -> Tensor:
    return layers.Concatenate(dtype=blocks.dtype)(parts)


def _told_the_class(blocks: Blocks, maps: Tensor, public: Tensor) -> Tensor:
    """The class shifts the maps of each scale: as one input among many, it would be drowned."""
    shift = blocks.linear(public, maps.shape[-1])
    shift = layers.Reshape((1, 1, -1), dtype=blocks.dtype)(shift)
    return layers.Add(dtype=blocks.dtype)([maps, shift])


@keras_defaults()
def critic(shape: Shape, classes: int, blocks: Blocks) -> keras.Model:
    """A patch discriminator without normalisation: a logit for each patch and public class."""
    images = keras.Input(shape)
    # No layer normalises, so the pixels are spread out first, to [−4, 4].
    x = layers.Rescaling(8, -4)(images)
    x = blocks.conv(x, 64, 4, 2, norm=False)
    x = blocks.conv(x, 96, 4, 2, norm=False)
    x = blocks.conv(x, 128, 4, 2, norm=False)
    x = blocks.conv(x, 128, 3, norm=False)
    return keras.Model(images, blocks.last_conv(x, classes, 3), name="critic")


@keras_defaults()
def assemble(renderer: keras.Model, reader: keras.Model | None) -> keras.Model:
    """f(raw, noise), which needs no label: the public class is the reader's guess."""
    raw = keras.Input(renderer.input["raw"].shape[1:], name="raw")
    noise = keras.Input(renderer.input["noise"].shape[1:], name="noise")
    public = ops.ones_like(noise[:, :1]) if reader is None else _highest(reader(raw))
    release = renderer({"raw": raw, "noise": noise, "public": public})
    return keras.Model({"raw": raw, "noise": noise}, release, name="image_sanitizer")
