"""VFAE: the variational fair autoencoder (Louizos et al., 2016), for images and for rows."""

from typing import Any

import numpy as np

from drip_tf.backend import keras, keras_defaults, tf
from drip_tf.game import Game
from drip_tf.methods.image_game import Method, Setup, autoencoder
from drip_tf.networks.dense import dense_stack, mlp
from drip_tf.objectives import Distortion, PublicVariable, Term
from drip_tf.objectives.base import Batch, serializable
from drip_tf.objectives.images import ClassMMD
from drip_tf.objectives.kernels import centred, gram

_HIDDEN = (60,)
_ROW_VARIANCE = 0.04  # of p(x | z1, s), for columns scaled to [0, 1]
# A learned prior leaves the scale of z1 free, so it would drift without bounds.
_LARGEST_MEAN = 4
_LARGEST_LOG_VARIANCE = 6


def image_vfae(setup: Setup) -> Method:
    """The unsupervised model: the evidence lower bound − λ1 MMD² between the classes' codes."""
    return autoencoder(setup, ClassMMD(), reconstruction_weight=1)


@keras_defaults()
def table_vfae(
    columns: int,
    *,
    public_loss: str,
    code: int = 10,
    alpha: float = 10.0,
    beta: float = 100.0,
    seed: int = 0,
) -> Game:
    """The supervised model, for rows.

    Its data has "raw", and one column each of "private", "public" and "group". `alpha` weighs the
    prediction of y, and `beta` the MMD penalty. As in the DRIP paper, the release is a row decoded
    from z1 alone, by a decoder that minimises distortion and does not steer the encoder. The
    encoder reads the secret, also at release.
    """
    seeds = iter(np.random.default_rng(seed).integers(2**31 - 1, size=6).tolist())
    widths = {"raw": columns, "private": 1, "noise_z1": code, "noise_z2": code}
    inputs = {name: keras.Input((width,), name=name) for name, width in widths.items()}
    row_and_secret = keras.ops.concatenate([inputs["raw"], inputs["private"]], axis=1)
    q = dense_stack(row_and_secret, 2 * code, hidden=_HIDDEN, seed=next(seeds))
    mean, log_variance = _gaussian(q)
    z1 = mean + keras.ops.exp(log_variance / 2) * inputs["noise_z1"]
    fixed_z1 = keras.ops.stop_gradient(z1)
    release = dense_stack(fixed_z1, columns, hidden=_HIDDEN, activation="sigmoid", seed=next(seeds))
    outputs = {
        "sanitized": release,
        "code": z1,
        "q": q,
        "noise_z2": keras.layers.Identity()(inputs["noise_z2"]),
    }
    lower_bound = LowerBound(
        decoder=mlp(code + 1, columns, hidden=_HIDDEN, seed=next(seeds)),
        encoder2=mlp(code + 1, 2 * code, hidden=_HIDDEN, seed=next(seeds)),
        decoder2=mlp(code + 1, 2 * code, hidden=_HIDDEN, seed=next(seeds)),
    )
    predictor = mlp(code, 1, hidden=(), seed=next(seeds))
    prediction = PublicVariable(predictor, loss=public_loss, on="code", weight=alpha)
    return Game(
        keras.Model(inputs, outputs),
        utility=[lower_bound, prediction, Distortion()],
        privacy=GroupMMD(),
        lambda1=beta,
        seed=seed,
    )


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
        mean2, log_variance2 = _gaussian(self.encoder2(tf.concat([z1, y], 1)))
        z2 = mean2 + tf.exp(log_variance2 / 2) * batch["noise_z2"]
        z1_prior = _gaussian(self.decoder2(tf.concat([z2, y], 1)))
        restored = self.decoder(tf.concat([z1, batch["private"]], 1))
        error = tf.reduce_sum((restored - batch["raw"]) ** 2, axis=1)
        z2_divergence = gaussian_kl(mean2, log_variance2, 0.0, 0.0)
        z1_divergence = gaussian_kl(*_gaussian(batch["q"]), *z1_prior)
        divergence = z2_divergence + z1_divergence
        return -tf.reduce_mean(error / (2 * _ROW_VARIANCE) + divergence)


@serializable
class GroupMMD(Term):
    """Squared MMD between the codes of the two groups that the 0/1 column "group" marks."""

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        # Without this scaling, the encoder could evade the kernel by shrinking its code.
        variance = tf.math.reduce_variance(batch["code"], axis=0)
        code = centred(batch["code"]) * tf.math.rsqrt(variance + 1e-8)
        kernel = gram(code, code, tf.constant(float(code.shape[1])))
        signed = _mean_weights(batch["group"]) - _mean_weights(1 - batch["group"])
        return tf.reduce_sum(signed * (kernel @ signed))


def _mean_weights(member: tf.Tensor) -> tf.Tensor:
    """The weights that average over the rows marked 1, which may be none."""
    return member / tf.maximum(tf.reduce_sum(member), 1)


def _gaussian(output: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A network's output as a mean and a log variance."""
    mean, log_variance = keras.ops.split(output, 2, axis=1)
    return _bounded(mean, _LARGEST_MEAN), _bounded(log_variance, _LARGEST_LOG_VARIANCE)


def _bounded(values: tf.Tensor, bound: float) -> tf.Tensor:
    return bound * keras.ops.tanh(values / bound)


def gaussian_kl(
    mean: tf.Tensor, log_variance: tf.Tensor, prior_mean: tf.Tensor, prior_log_variance: tf.Tensor
) -> tf.Tensor:
    """Per row, between Gaussians with diagonal covariance."""
    spread = (tf.exp(log_variance) + (mean - prior_mean) ** 2) * tf.exp(-prior_log_variance)
    return tf.reduce_sum(prior_log_variance - log_variance + spread - 1, axis=1) / 2
