"""The terms of the supervised variational fair autoencoder for rows (Louizos et al., 2016)."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.objectives.base import Batch, Term, serializable
from drip_tf.objectives.kernels import mmd_between_classes

_ROW_VARIANCE = 0.04  # of p(x | z1, s), for columns scaled to [0, 1]
_LEAST_VARIANCE = 1e-8  # for a coordinate of the code that has collapsed
# A learned prior leaves the scale of z1 free, so it is bounded.
_LARGEST_MEAN = 4
_LARGEST_LOG_VARIANCE = 6


@serializable
class LowerBound(Term):
    """E log p(x | z1, s) − KL(q(z2 | z1, y) ‖ N(0, I)) − KL(q(z1 | x, s) ‖ p(z1 | z2, y))."""

    def __init__(
        self, decoder: keras.Model, encoder2: keras.Model, decoder2: keras.Model, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.decoder = decoder
        self.encoder2 = encoder2
        self.decoder2 = decoder2

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        z1 = batch["code"]
        y = batch["public"]
        mean2, log_variance2 = as_gaussian(self.encoder2(tf.concat([z1, y], 1)))
        z2 = mean2 + tf.exp(log_variance2 / 2) * batch["noise_z2"]
        prior1 = as_gaussian(self.decoder2(tf.concat([z2, y], 1)))
        restored = self.decoder(tf.concat([z1, batch["private"]], 1))
        error = tf.reduce_sum((restored - batch["raw"]) ** 2, axis=1)
        divergence2 = gaussian_kl(mean2, log_variance2, 0.0, 0.0)
        divergence1 = gaussian_kl(*as_gaussian(batch["q"]), *prior1)
        divergence = divergence2 + divergence1
        return -tf.reduce_mean(error / (2 * _ROW_VARIANCE) + divergence)


@serializable
class GroupMMD(Term):
    """Squared MMD between the codes of the two groups that the 0/1 column "group" marks."""

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        # The prior of z1 is learned, so the encoder could evade the kernel by shrinking its code.
        code = _standardised(batch["code"])
        return mmd_between_classes(code, batch["group"], tf.constant(float(code.shape[1])))


def as_gaussian(output: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A network's output, symbolic or not, as a bounded mean and log variance."""
    mean, log_variance = keras.ops.split(output, 2, axis=1)
    return _bounded(mean, _LARGEST_MEAN), _bounded(log_variance, _LARGEST_LOG_VARIANCE)


def gaussian_kl(
    mean: tf.Tensor,
    log_variance: tf.Tensor,
    prior_mean: tf.Tensor | float,
    prior_log_variance: tf.Tensor | float,
) -> tf.Tensor:
    """Per row, between Gaussians with diagonal covariance."""
    spread = (tf.exp(log_variance) + (mean - prior_mean) ** 2) * tf.exp(-prior_log_variance)
    return tf.reduce_sum(prior_log_variance - log_variance + spread - 1, axis=1) / 2


def _bounded(values: tf.Tensor, bound: float) -> tf.Tensor:
    return bound * keras.ops.tanh(values / bound)


def _standardised(rows: tf.Tensor) -> tf.Tensor:
    offsets = rows - tf.reduce_mean(rows, axis=0)
    variance = tf.math.reduce_variance(rows, axis=0)
    return offsets * tf.math.rsqrt(variance + _LEAST_VARIANCE)
