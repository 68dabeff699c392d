"""Maximal correlation by the neural network method (section IV-B1)."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.errors import DripError
from drip_tf.objectives.base import Batch, Term, as_rows, serializable, whole_batch
from drip_tf.objectives.kernels import centred

_OUTPUTS = {"proposition1": 1, "proposition2": 2, "ace": 1}
_TINY = 1e-6


@serializable
class NeuralMaxCorrelation(Term):
    """An estimate of ρ², from a network `f` of sanitized data and a network `g` of the secret.

    - "proposition1" (eq. 13): (2E[fg] − E[g²]) / E[f²], with f centred. Each network has one output.
    - "proposition2": 2‖E[fᵀf]^(−1/2) E[fᵀg]‖_* − E‖g‖² − 1. Each network has two outputs.
    - "ace": for a discrete secret, and without `g`, which is the mean of f within each class. The paper's two
      steps are mended: step 1 divides by √Σf², not Σf², and step 2 by the class's count, not M.
    """

    def __init__(
        self,
        f: keras.Model,
        g: keras.Model | None = None,
        *,
        method: str = "proposition1",
        on: str = "sanitized",
        label: str = "private",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if method not in _OUTPUTS:
            raise DripError(f'unknown method "{method}". Choose from {", ".join(_OUTPUTS)}.')
        if (g is None) != (method == "ace"):
            raise DripError('give a network g with either proposition, and none with "ace".')
        if any(
            network is not None and network.output_shape[-1] != _OUTPUTS[method]
            for network in (f, g)
        ):
            raise DripError(
                f'"{method}" needs networks with {_OUTPUTS[method]} output(s). Change their last layer.'
            )
        self.f, self.g, self.method, self.on, self.label = f, g, method, on, label

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        f, g = self._functions(batch, training)
        if self.method == "proposition2":
            return _proposition2(f, g)
        return (2 * tf.reduce_mean(f * g) - tf.reduce_mean(g**2)) / (tf.reduce_mean(f**2) + _TINY)

    def player_loss(self, batch: Batch) -> tf.Tensor:
        if self.method != "ace":
            return super().player_loss(batch)
        f, g = self._functions(batch, training=True)
        return -tf.reduce_mean(f * g) * tf.math.rsqrt(
            (tf.reduce_mean(f**2) + _TINY) * (tf.reduce_mean(g**2) + _TINY)
        )

    def _functions(self, batch: Batch, training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        f = whole_batch(as_rows(self.f(batch[self.on], training=training)))
        secret = as_rows(batch[self.label])
        if self.method != "proposition2":
            f = centred(f)
        if self.g is not None:
            return f, whole_batch(as_rows(self.g(secret, training=training)))
        secret = whole_batch(secret)
        same_class = tf.cast(tf.reduce_all(secret[:, None] == secret[None], axis=2), f.dtype)
        return f, tf.stop_gradient(
            same_class @ f / tf.reduce_sum(same_class, axis=1, keepdims=True)
        )


def _proposition2(f: tf.Tensor, g: tf.Tensor) -> tf.Tensor:
    """A 2 × 2 matrix A has ‖A‖_*² = ‖A‖_F² + 2|det A|, so no gradient passes through a singular value."""
    f, g = tf.cast(f, "float64"), tf.cast(g, "float64")
    rows = tf.cast(tf.shape(f)[0], f.dtype)
    c = tf.matmul(f, f, transpose_a=True) / rows + _TINY * tf.eye(2, dtype=f.dtype)
    b = tf.matmul(f, g, transpose_a=True) / rows
    det_c, det_b = (m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0] for m in (c, b))
    inverse = (tf.linalg.trace(c) * tf.eye(2, dtype=f.dtype) - c) / det_c
    nuclear = tf.sqrt(
        tf.reduce_sum(b * (inverse @ b)) + 2 * tf.abs(det_b) * tf.math.rsqrt(det_c) + _TINY**2
    )
    return tf.cast(2 * nuclear - tf.reduce_sum(g**2) / rows - 1, "float32")
