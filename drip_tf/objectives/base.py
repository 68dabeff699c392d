"""What a term of eq. 3 is."""

import inspect
import re
from typing import Any, Self

from drip_tf.backend import keras, tf

Batch = dict[str, Any]
"""Tensors by name: "raw", "sanitized", the labels, and whatever else the sanitizer returns."""

serializable = keras.saving.register_keras_serializable(package="drip_tf")


class Term(keras.layers.Layer):
    """One of L, P and R: `call(batch)` scores a batch with a scalar.

    Eq. 5, 7 and 9 have one form: a term's own network *maximises* that score. So a term does not know its
    role, and the game decides whether the sanitizer raises or lowers it. `weight` scales it in eq. 3.

    To be saved, a subclass keeps each constructor argument in an attribute of the same name.
    """

    def __init__(self, *, weight: float = 1.0, name: str | None = None, **kwargs: Any) -> None:
        default = re.sub("(?<=[a-z])(?=[A-Z])", "_", type(self).__name__).lower()
        super().__init__(name=name or default, **{"dtype": "float32", **kwargs})
        self.weight = weight
        self.built = True

    @property
    def player_variables(self) -> list[Any]:
        """What this term's optimizer trains: φ, τ or D. A term without any has no optimizer."""
        return self.trainable_variables

    def player_loss(self, batch: Batch) -> tf.Tensor:
        """What this term's optimizer minimises."""
        return -self(batch, training=True)

    def get_config(self) -> dict[str, Any]:
        parameters = inspect.signature(type(self).__init__).parameters.values()
        names = [p.name for p in parameters if p.name != "self" and p.kind is not p.VAR_KEYWORD]
        options = {name: keras.saving.serialize_keras_object(getattr(self, name)) for name in names}
        return {"name": self.name, "weight": self.weight, **options}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(
            **{name: keras.saving.deserialize_keras_object(value) for name, value in config.items()}
        )


def as_rows(values: tf.Tensor, dtype: Any = "float32") -> tf.Tensor:
    """(M, ...) as (M, d)."""
    width = values.shape[1:].num_elements()
    return tf.reshape(tf.cast(values, dtype), [tf.shape(values)[0], -1 if width is None else width])


def whole_batch(values: tf.Tensor) -> tf.Tensor:
    """The rows of every replica: a statistic of the batch is not the mean of those of its shards."""
    replica = tf.distribute.get_replica_context()
    if replica is None or replica.num_replicas_in_sync == 1:
        return values
    return replica.all_gather(values, axis=0)
