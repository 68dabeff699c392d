"""Maximal correlation by the neural network method (section IV-B1)."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.errors import DripError
from drip_tf.objectives.base import Batch, Term, as_rows, row_count, serializable, whole_batch
from drip_tf.objectives.kernels import centred

_OUTPUTS = {"proposition1": 1, "proposition2": 2, "ace": 1}
_TINY = 1e-6  # a network with a constant output has a variance of 0


@serializable
class NeuralMaxCorrelation(Term):
    """Section IV-B1: an estimate of the squared maximal correlation ρ², by networks.

    - "proposition1" (eq. 13): `(2E[fg] − E[g²]) / E[f²]`, with f centred. One output each.
    - "proposition2": `2‖E[fᵀf]^(−1/2) E[fᵀg]‖_* − E‖g‖² − 1`. Two outputs each.
    - "ace": for a discrete secret, and without `g`, which is the mean of f within each class.
      The paper's two steps are mended: step 1 divides by √Σf², not Σf², and step 2 by the class's
      count, not M.

    Args:
        f: The network of sanitized data.
        g: The network of the secret.
        method: One of the three above.
        on: The entry of the batch that `f` reads.
        label: The entry with the secret.
        **kwargs: `weight` and `name`, as for `Term`.

    Examples:
        >>> game = Game(dense_sanitizer(3), privacy=NeuralMaxCorrelation(mlp(3, 1), mlp(1, 1)))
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
        outputs = _OUTPUTS[method]
        networks = [f] if g is None else [f, g]
        if any(network.output_shape[-1] != outputs for network in networks):
            raise DripError(
                f'"{method}" needs networks with {outputs} output(s). Change their last layer.'
            )
        self.f = f
        self.g = g
        self.method = method
        self.on = on
        self.label = label

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        f, g = self._functions(batch, training)
        if self.method == "proposition2":
            return _proposition2(f, g)
        return _proposition1(f, g)

    def player_loss(self, batch: Batch) -> tf.Tensor:
        if self.method != "ace":
            return super().player_loss(batch)
        f, g = self._functions(batch, training=True)
        covariance = tf.reduce_mean(f * g)
        f_variance = tf.reduce_mean(f**2) + _TINY
        g_variance = tf.reduce_mean(g**2) + _TINY
        return -covariance * tf.math.rsqrt(f_variance * g_variance)

    def _functions(self, batch: Batch, training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        """f(X̃) and g(S), for the rows of all replicas."""
        f = whole_batch(as_rows(self.f(batch[self.on], training=training)))
        secret = as_rows(batch[self.label])
        if self.method != "proposition2":
            f = centred(f)
        if self.g is None:
            g = tf.stop_gradient(_class_means(f, whole_batch(secret)))
        else:
            g = whole_batch(as_rows(self.g(secret, training=training)))
        return f, g


def _class_means(f: tf.Tensor, secret: tf.Tensor) -> tf.Tensor:
    """Step 2 of ACE: for each row, the mean of f over the rows with the same secret."""
    same_class = tf.reduce_all(secret[:, None] == secret[None], axis=2)
    same_class = tf.cast(same_class, f.dtype)
    return same_class @ f / tf.reduce_sum(same_class, axis=1, keepdims=True)


def _proposition1(f: tf.Tensor, g: tf.Tensor) -> tf.Tensor:
    numerator = 2 * tf.reduce_mean(f * g) - tf.reduce_mean(g**2)
    return numerator / (tf.reduce_mean(f**2) + _TINY)


def _proposition2(f: tf.Tensor, g: tf.Tensor) -> tf.Tensor:
    """The nuclear norm is that of A = C^(−1/2)·B, with C = E[fᵀf] and B = E[fᵀg].

    A 2 × 2 matrix has ‖A‖_*² = ‖A‖_F² + 2|det A|, so no gradient passes through a singular value.
    """
    f = tf.cast(f, "float64")
    g = tf.cast(g, "float64")
    rows = row_count(f)
    identity = tf.eye(2, dtype=f.dtype)
    c = tf.matmul(f, f, transpose_a=True) / rows + _TINY * identity
    b = tf.matmul(f, g, transpose_a=True) / rows
    det_c = _determinant(c)
    det_b = _determinant(b)
    c_inverse = (tf.linalg.trace(c) * identity - c) / det_c
    squared_frobenius = tf.reduce_sum(b * (c_inverse @ b))
    twice_det_a = 2 * tf.abs(det_b) * tf.math.rsqrt(det_c)
    nuclear_norm = tf.sqrt(squared_frobenius + twice_det_a + _TINY**2)
    return tf.cast(2 * nuclear_norm - tf.reduce_sum(g**2) / rows - 1, "float32")


def _determinant(m: tf.Tensor) -> tf.Tensor:
    """Of a 2 × 2 matrix. TensorFlow's own has no gradient at a singular one."""
    return m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0]
