"""Run a model f(raw, noise) over 8-bit images, as they are released."""

import math
from typing import TYPE_CHECKING

import numpy as np

from drip_tf import noise
from drip_tf.data.images import white_level
from drip_tf.progress import progress

if TYPE_CHECKING:
    from drip_tf.backend import keras

_BATCH = 32


def release(
    model: "keras.Model",
    images: np.ndarray,
    *,
    seed: int | None,
    offset: int = 0,
    label: str | None = None,
) -> np.ndarray:
    """uint8 in and out. With a seed, an image's noise depends on it and its position alone."""
    shape = tuple(model.input["noise"].shape[1:])
    released = np.empty_like(images)
    with progress(label, len(images)) as advance:
        for start in range(0, len(images), _BATCH):
            part = images[start : start + _BATCH]
            # Kernels are chosen by shape, so a shorter batch could round a pixel the other way.
            raw = np.zeros((_BATCH, *images.shape[1:]), np.float32)
            raw[: len(part)] = part / np.float32(255)
            draws = noise.normal(_BATCH, math.prod(shape), seed=seed, offset=offset + start)
            pixels = model.predict_on_batch({"raw": raw, "noise": draws.reshape(_BATCH, *shape)})
            released[start : start + _BATCH] = np.rint(pixels[: len(part)] * 255)
            advance(len(part))
    return released


def shaped_like(pixels: np.ndarray, like: np.ndarray) -> np.ndarray:
    """8-bit images in the shape and number type of the user's own."""
    if like.dtype.kind == "f":
        pixels = pixels.astype(like.dtype) / 255
    elif like.dtype != np.uint8:
        pixels = pixels.astype(np.int32) * (white_level(like.dtype) // 255)
    return pixels.astype(like.dtype, copy=False).reshape(like.shape)
