"""What a term of eq. 3 is."""

import inspect
import re
from typing import Any, Self

from drip_tf.backend import keras, tf

Batch = dict[str, Any]
"""Tensors by name: "raw", "sanitized", the labels, and whatever else the sanitizer returns."""

serializable = keras.saving.register_keras_serializable(package="drip_tf")


class Term(keras.layers.Layer):
    """One of L, P and R. A subclass's `call(batch, training)` scores a batch with a scalar.

    A batch is a dict of tensors of M rows: "raw", "sanitized", the labels, and whatever else the
    sanitizer returns. Eq. 5, 7 and 9 have one form: a term's own network *maximises* its score. So
    a term does not know its role, and the game decides whether the sanitizer raises or lowers it.

    To be saved, a subclass keeps each constructor argument in an attribute of the same name.

    Args:
        weight: The term's factor in eq. 3.
        name: Its name in the logs. If not given, that of its class in snake case.
        **kwargs: For `keras.layers.Layer`.

    Attributes:
        player_variables: What the term's own optimizer trains: φ, τ or D. A subclass returns an
            empty list to freeze its network.

    Examples:
        >>> import keras
        >>> class Closeness(Term):
        ...     def call(self, batch, training=False):
        ...         return -keras.ops.max(abs(batch["sanitized"] - batch["raw"]))
        >>> term = Closeness()
        >>> batch = {"raw": np.zeros((4, 3)), "sanitized": np.ones((4, 3))}
        >>> float(term(batch))
        -1.0
    """

    def __init__(self, *, weight: float = 1.0, name: str | None = None, **kwargs: Any) -> None:
        kwargs.setdefault("dtype", "float32")
        super().__init__(name=name or _snake_case(type(self).__name__), **kwargs)
        self.weight = weight
        self.built = True

    @property
    def player_variables(self) -> list[Any]:
        """What this term's optimizer trains: φ, τ or D. A term without any has no optimizer."""
        return self.trainable_variables

    def player_loss(self, batch: Batch) -> tf.Tensor:
        """What this term's optimizer minimises. A subclass may choose another loss.

        Args:
            batch: The tensors by name.

        Returns:
            Minus the score.

        Examples:
            >>> float(term.player_loss(batch))
            1.0
        """
        return -self(batch, training=True)

    def check(self, data: Batch) -> None:
        """Raise a `DripError` if this term cannot learn from these arrays. `fit` calls it first."""

    def get_config(self) -> dict[str, Any]:
        config = {"name": self.name, "weight": self.weight}
        for name, parameter in inspect.signature(type(self).__init__).parameters.items():
            if name != "self" and parameter.kind is not parameter.VAR_KEYWORD:
                config[name] = keras.saving.serialize_keras_object(getattr(self, name))
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))


def _snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


def as_rows(values: tf.Tensor, dtype: str = "float32") -> tf.Tensor:
    """(M, ...) as (M, d)."""
    width = values.shape[1:].num_elements()
    if width is None:
        width = -1
    return tf.reshape(tf.cast(values, dtype), [tf.shape(values)[0], width])


def row_count(values: tf.Tensor) -> tf.Tensor:
    """M, in the type of `values`."""
    return tf.cast(tf.shape(values)[0], values.dtype)


def whole_batch(values: tf.Tensor) -> tf.Tensor:
    """The rows of every replica: a batch's statistic is not the mean of those of its shards."""
    replica = tf.distribute.get_replica_context()
    if replica is None or replica.num_replicas_in_sync == 1:
        return values
    return replica.all_gather(values, axis=0)
