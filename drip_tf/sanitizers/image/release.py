"""Run a model f(raw, noise) over 8-bit images, as they are released."""

import math
from typing import Any

import numpy as np

from drip_tf import noise
from drip_tf.progress import progress

_BATCH = 32


def release(
    model: Any, images: np.ndarray, *, seed: int | None, offset: int = 0, label: str | None = None
) -> np.ndarray:
    """uint8 in and out. With a seed, an image's release depends on the seed and its position alone."""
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
