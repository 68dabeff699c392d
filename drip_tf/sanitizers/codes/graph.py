"""The steps of a coder in a Keras graph. Choices are one-hot: all runtimes have matrix products."""

from typing import Any

import numpy as np

from drip_tf.backend import keras
from drip_tf.sanitizers.codes.coder import Partition

ops = keras.ops

_LOWEST_LOGIT = -50.0


def draw(weights: Any, uniform: Any) -> Any:
    levels = weights.shape[1]
    running = ops.matmul(weights, np.triu(np.ones((levels, levels), "float32")))
    passed = total(ops.cast(running < uniform * running[:, -1:], "float32"))
    return one_hot_of(ops.minimum(passed, levels - 1.0), levels)


def highest(scores: Any) -> Any:
    """Keras's argmax does not convert to ONNX, so draw the first of the highest scores."""
    is_highest = ops.cast(scores >= ops.max(scores, axis=1, keepdims=True), "float32")
    return draw(is_highest, 0.5 / scores.shape[1])


def region_of(partition: Partition, outputs: Any) -> Any:
    return highest(times(outputs, partition.kernel) + partition.bias.astype("float32"))


def softmax(logits: Any) -> Any:
    weights = ops.exp(ops.maximum(logits - ops.max(logits, axis=1, keepdims=True), _LOWEST_LOGIT))
    return weights / total(weights)


def times(rows: Any, matrix: np.ndarray) -> Any:
    return ops.matmul(rows, matrix.astype("float32"))


def total(values: Any) -> Any:
    return ops.sum(values, axis=1, keepdims=True)


def joined(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else ops.concatenate(parts, axis=1)


def one_hot_of(level: Any, levels: int) -> Any:
    return ops.cast(ops.equal(level, np.arange(levels, dtype="float32")), "float32")
