"""Stop a game whose loss turns NaN, and name the term that did it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drip_tf.backend import keras, tf
from drip_tf.errors import DripError


class NonFiniteSteps(keras.metrics.Metric):
    """Counts, for each of some values, the steps at which it was not finite.

    One NaN reaches every term a step later, and callbacks may run only once in many steps. The value with the
    highest count is the one that went first.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__(name="non_finite")
        self.labels = tuple(labels)
        self.counts = self.add_variable(shape=(len(labels),), initializer="zeros", name="counts")

    def update_state(self, values: Sequence[tf.Tensor]) -> None:
        self.counts.assign_add(tf.cast(~tf.math.is_finite(tf.stack(values)), self.counts.dtype))

    def result(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.counts)


class StopOnNaN(keras.callbacks.Callback):
    def __init__(self, steps: NonFiniteSteps) -> None:
        super().__init__()
        self.steps = steps

    def on_train_begin(self, logs: Any = None) -> None:
        self.steps.reset_state()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not np.isfinite(logs["loss"]):
            culprit = self.steps.labels[int(np.argmax(self.steps.result()))]
            raise DripError(
                f"training stopped: {culprit} turned NaN or infinite. "
                "Check the data for such values, or lower the learning rate or λ1."
            )
