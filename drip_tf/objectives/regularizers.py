"""Terms that keep the distribution of sanitized data near that of raw data (section III-C)."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.objectives.base import Batch, Term, as_rows, row_count, serializable, whole_batch
from drip_tf.objectives.kernels import bandwidth, gram
from drip_tf.objectives.prediction import TINY

_LEAST_VARIANCE = 1e-6  # constant raw rows would give the kernel no width


def _on_both(network: keras.Model, batch: Batch, training: bool) -> list[tf.Tensor]:
    """Raw and sanitized rows in one pass: batch normalisation would hide a shift between two."""
    raw = tf.cast(batch["raw"], "float32")
    sanitized = tf.cast(batch["sanitized"], "float32")
    both = tf.concat([raw, sanitized], axis=0)
    return tf.split(as_rows(network(both, training=training)), 2)


@serializable
class MMD(Term):
    """Eq. 8: squared maximum mean discrepancy of raw and sanitized rows, with a Gaussian kernel.

    Eq. 8 is the biased V-statistic, though the paper calls it unbiased.

    Args:
        sigma: The kernel's width. None takes it from the raw rows.
        unbiased: Whether to leave out each pair of a row with itself, or with its own release.
        features: A learned map f, for the kernel K∘f.
        **kwargs: `weight` and `name`, as for `Term`.

    Examples:
        >>> x = np.eye(3)
        >>> float(MMD()({"raw": x, "sanitized": x[::-1]})) < 1e-6  # the same rows, in another order
        True
    """

    def __init__(
        self,
        *,
        sigma: float | None = None,
        unbiased: bool = False,
        features: keras.Model | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.sigma = sigma
        self.unbiased = unbiased
        self.features = features

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        if self.features is None:
            raw = as_rows(batch["raw"])
            sanitized = as_rows(batch["sanitized"])
        else:
            raw, sanitized = _on_both(self.features, batch, training)
        x = whole_batch(raw)
        y = whole_batch(sanitized)
        variance = bandwidth(x, self.sigma) + _LEAST_VARIANCE
        pairs = gram(x, x, variance) - 2 * gram(y, x, variance) + gram(y, y, variance)
        if not self.unbiased:
            return tf.reduce_mean(pairs)
        rows = row_count(x)
        off_diagonal = tf.reduce_sum(pairs) - tf.linalg.trace(pairs)
        return off_diagonal / tf.maximum(rows * (rows - 1), 1)


@serializable
class Discriminator(Term):
    """Eq. 9 and 20: E log D(X) + E log(1 − D(X̃)).

    Patches are averaged, and the sum that eq. 20 prints inside its second logarithm is dropped.

    Args:
        network: D, which gives probabilities. One output makes it the normal discriminator, and a
            map of outputs the patch discriminator.
        non_saturating: Whether to keep the value but give the sanitizer the gradient of −log D(X̃),
            which does not vanish when D is winning.
        **kwargs: `weight` and `name`, as for `Term`.

    Examples:
        >>> judge = Discriminator(mlp(3, 1, activation="sigmoid"))
        >>> game = Game(dense_sanitizer(3), utility=Distortion(), regularizers=judge)
    """

    def __init__(
        self, network: keras.Model, *, non_saturating: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.network = network
        self.non_saturating = non_saturating

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        real, fake = _on_both(self.network, batch, training)
        value = _log_likelihood(real, fake)
        if not self.non_saturating:
            return value
        surrogate = -tf.reduce_mean(tf.math.log(fake + TINY))
        return surrogate + tf.stop_gradient(value - surrogate)

    def player_loss(self, batch: Batch) -> tf.Tensor:
        real, fake = _on_both(self.network, batch, training=True)
        return -_log_likelihood(real, fake)


def _log_likelihood(real: tf.Tensor, fake: tf.Tensor) -> tf.Tensor:
    of_raw = tf.math.log(real + TINY)
    of_sanitized = tf.math.log(tf.maximum(1 - fake, TINY))
    return tf.reduce_mean(of_raw + of_sanitized)
