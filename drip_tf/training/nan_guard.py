"""Stop a game whose loss turns NaN, and name the term that did it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from drip_tf.backend import keras, tf
from drip_tf.errors import DripError


class NonFiniteSteps(keras.metrics.Metric):
    """Counts, for the sanitizer's output and for each term, the steps at which it was not finite.

    One NaN reaches every term a step later, and callbacks may run only once in many steps. The
    value with the highest count is the one that went first.
    """

    def __init__(self, terms: Sequence[str]) -> None:
        super().__init__(name="non_finite")
        self.terms = tuple(terms)
        self.counts = self.add_variable(shape=(1 + len(terms),), initializer="zeros", name="counts")

    def update_state(self, sanitized: tf.Tensor, scores: Mapping[str, tf.Tensor]) -> None:
        output = tf.reduce_mean(tf.cast(sanitized, "float32"))
        values = tf.stack([output, *(scores[term] for term in self.terms)])
        self.counts.assign_add(tf.cast(~tf.math.is_finite(values), self.counts.dtype))

    def result(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.counts)

    def culprit(self) -> str:
        suspects = ["the sanitizer's output", *(f'the term "{term}"' for term in self.terms)]
        return suspects[int(np.argmax(self.result()))]


class StopOnNaN(keras.callbacks.Callback):
    def __init__(self, steps: NonFiniteSteps) -> None:
        super().__init__()
        self.steps = steps

    def on_train_begin(self, logs: Any = None) -> None:
        self.steps.reset_state()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not np.isfinite(logs["loss"]):
            raise DripError(
                f"training stopped: {self.steps.culprit()} turned NaN or infinite. "
                "Check the data for such values and for classes that are not numbered from 0, "
                "or lower the learning rate or λ1."
            )
