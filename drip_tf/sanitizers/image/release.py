"""Run a model f(raw, noise) over 8-bit images, as they are released."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from drip_tf import noise
from drip_tf.progress import progress
from drip_tf.sanitizers.arrays import ArrayNoise, Draws
from drip_tf.sanitizers.keys import record_names

if TYPE_CHECKING:
    from drip_tf.backend import keras

_BATCH = 32
_HASHED_AT_ONCE = 512


def release(model: "keras.Model", images: np.ndarray, *, seed: int, offset: int = 0) -> np.ndarray:
    """uint8 in and out. An image's noise depends on the seed and its position alone."""

    def normal(rows: slice, width: int) -> np.ndarray:
        return noise.normal(rows.stop - rows.start, width, seed=seed, offset=offset + rows.start)

    return _run(model, images, normal, None)


def draws_for(source: ArrayNoise, images: np.ndarray, people: np.ndarray | None) -> list[Draws]:
    """The noise of the images, chunk by chunk.

    Equal images are of one person, so unlike equal vectors they share their noise under a key.
    """
    chunks = []
    for start in range(0, len(images), _HASHED_AT_ONCE):
        rows = slice(start, start + _HASHED_AT_ONCE)
        draws = source(images[rows], None if people is None else people[rows])
        if draws.key is not None:
            draws = replace(draws, names=record_names(draws.people, draws.content, np.zeros_like))
        chunks.append(draws)
    return chunks


def release_with(
    model: "keras.Model", images: np.ndarray, chunks: list[Draws], label: str | None = None
) -> np.ndarray:
    """`release`, with the noise of `draws_for`."""
    if not chunks:
        return images.copy()
    width = model.input["noise"].shape[1]
    uniform = np.concatenate([draws.uniform(width) for draws in chunks])
    return _run(model, images, lambda rows, _: ndtri(uniform[rows]), label)


def _run(
    model: "keras.Model",
    images: np.ndarray,
    normal: Callable[[slice, int], np.ndarray],
    label: str | None,
) -> np.ndarray:
    shape = tuple(model.input["noise"].shape[1:])
    released = np.empty_like(images)
    with progress(label, len(images)) as advance:
        for start in range(0, len(images), _BATCH):
            count = min(_BATCH, len(images) - start)
            rows = slice(start, start + count)
            # Kernels are chosen by shape, so a shorter batch could round a pixel the other way.
            raw = np.zeros((_BATCH, *images.shape[1:]), np.float32)
            draws = np.zeros((_BATCH, *shape), np.float32)
            raw[:count] = images[rows] / np.float32(255)
            draws[:count] = normal(rows, math.prod(shape)).reshape(count, *shape)
            pixels = model.predict_on_batch({"raw": raw, "noise": draws})
            released[rows] = np.rint(pixels[:count] * 255)
            advance(count)
    return released
