"""What a game feeds its sanitizer: the data by name, and the noise ξ."""

import math
from typing import Any

import numpy as np

from drip_tf import noise
from drip_tf.backend import keras, tf
from drip_tf.errors import DripError
from drip_tf.objectives.base import Batch
from drip_tf.training.replicas import replica_number

# XLA reads only the lower 32 bits of a key, so that is where the streams of noise must differ.
_KEYS = 2**32
_KEY_STRIDE = 0x9E3779B1  # a prime near 2³² over the golden ratio, which spreads keys evenly
_STREAMS_PER_REPLICA = 1024


def as_batch(data: Any) -> Batch:
    """Name what Keras hands a step: a bare x is "raw", and a bare y is "private"."""
    x, y, _ = keras.utils.unpack_x_y_sample_weight(data)
    batch = dict(x) if isinstance(x, dict) else {"raw": x}
    if y is not None:
        batch.update(y if isinstance(y, dict) else {"private": y})
    return batch


def feed(sanitizer: keras.Model, batch: Batch) -> Batch | list[tf.Tensor]:
    """The sanitizer's own part of the batch, as the dict or the list that it takes."""
    names = _named_inputs(sanitizer)
    missing = [name for name in names if name not in batch]
    if missing:
        raise DripError(
            f"the sanitizer needs {missing}, and the data has only {list(batch)}. "
            "Add it to the dict."
        )
    fed = {name: batch[name] for name in names}
    return fed if isinstance(sanitizer.input, dict) else list(fed.values())


def check_rows(sanitizer: keras.Model, raw: Any) -> None:
    """Refuse records that the sanitizer cannot read, before Keras does so in its own terms."""
    raw = np.asarray(raw)
    reads = _named_inputs(sanitizer).get("raw")
    wanted = tf.TensorShape(None if reads is None else reads.shape)
    if raw.dtype.kind not in "biuf" or not wanted.is_compatible_with(raw.shape):
        raise DripError(
            f"the sanitizer reads numbers of shape {wanted}, and got {raw.dtype} of shape "
            f"{raw.shape}. Give it the columns that it was trained on, without the labels."
        )


def noise_shapes(sanitizer: keras.Model) -> dict[str, tuple[int, ...]]:
    """One row's shape for each input of noise, in the order in which they are drawn."""
    inputs = _named_inputs(sanitizer)
    names = sorted(name for name in inputs if name.startswith("noise"))
    return {name: tuple(inputs[name].shape[1:]) for name in names}


def training_noise(
    sanitizer: keras.Model, rows: int | tf.Tensor, *, seed: int, step: tf.Tensor
) -> Batch:
    """Noise that follows from the seed and the step, so a resumed game replays and skips none."""
    first_stream = _STREAMS_PER_REPLICA * replica_number()
    step = tf.cast(step, "int64")
    drawn = {}
    for index, (name, shape) in enumerate(noise_shapes(sanitizer).items()):
        key = (seed % _KEYS + _KEY_STRIDE * (first_stream + index)) % _KEYS
        drawn[name] = tf.random.stateless_normal([rows, *shape], [key, step])
    return drawn


def release_noise(
    sanitizer: keras.Model, rows: int, *, seed: int | None, offset: int
) -> dict[str, np.ndarray]:
    """Noise that follows from the seed and each row's position, and is fresh without a seed."""
    shapes = noise_shapes(sanitizer)
    width = sum(math.prod(shape) for shape in shapes.values())
    draws = noise.normal(rows, width, seed=seed, offset=offset)
    drawn = {}
    start = 0
    for name, shape in shapes.items():
        stop = start + math.prod(shape)
        drawn[name] = draws[:, start:stop].reshape(rows, *shape)
        start = stop
    return drawn


def _named_inputs(sanitizer: keras.Model) -> dict[str, keras.KerasTensor]:
    if isinstance(sanitizer.input, dict):
        return sanitizer.input
    return dict(zip(("raw", "noise"), sanitizer.inputs, strict=False))
