"""The supervised variational fair autoencoder (Louizos et al., 2016) for rows, as a choice of terms for the game."""

from typing import Any

import numpy as np

from drip_tf.backend import keras, tf
from drip_tf.game import Game
from drip_tf.networks.dense import dense_stack, mlp
from drip_tf.objectives import Distortion, PublicVariable, Term
from drip_tf.objectives.base import Batch, serializable
from drip_tf.objectives.kernels import gram

_HIDDEN = (60,)
_ROW_VARIANCE = 0.04  # of p(x | z1, s), for columns scaled to [0, 1]


@serializable
class LowerBound(Term):
    """E log p(x | z1, s) − KL(q(z2 | z1, y) ‖ N(0, I)) − KL(q(z1 | x, s) ‖ p(z1 | z2, y))."""

    def __init__(
        self, decoder: keras.Model, encoder2: keras.Model, decoder2: keras.Model, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.decoder, self.encoder2, self.decoder2 = decoder, encoder2, decoder2

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        z1, y = batch["code"], batch["public"]
        mean2, log_variance2 = _gaussian(self.encoder2(tf.concat([z1, y], 1)))
        z2 = mean2 + tf.exp(log_variance2 / 2) * batch["noise_z2"]
        prior = _gaussian(self.decoder2(tf.concat([z2, y], 1)))
        error = tf.reduce_sum(
            (self.decoder(tf.concat([z1, batch["private"]], 1)) - batch["raw"]) ** 2, axis=1
        )
        divergences = gaussian_kl(mean2, log_variance2, 0.0, 0.0) + gaussian_kl(
            *_gaussian(batch["q"]), *prior
        )
        return -tf.reduce_mean(error / (2 * _ROW_VARIANCE) + divergences)


@serializable
class GroupMMD(Term):
    """Squared MMD between the codes of the two groups that the 0/1 column "group" marks."""

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        code, member = batch["code"], batch["group"]
        # The prior of z1 is learned, so without this the encoder could evade the kernel by shrinking its code.
        code = (code - tf.reduce_mean(code, axis=0)) * tf.math.rsqrt(
            tf.math.reduce_variance(code, axis=0) + 1e-8
        )
        signed = member / tf.maximum(tf.reduce_sum(member), 1) - (1 - member) / tf.maximum(
            tf.reduce_sum(1 - member), 1
        )
        return tf.reduce_sum(
            signed * (gram(code, code, tf.constant(float(code.shape[1]))) @ signed)
        )


def _gaussian(output: Any) -> tuple[Any, Any]:
    """A network's output as a mean and a log variance, bounded since a learned prior leaves z1's scale free."""
    mean, log_variance = keras.ops.split(output, 2, axis=1)
    return 4 * keras.ops.tanh(mean / 4), 6 * keras.ops.tanh(log_variance / 6)


def gaussian_kl(
    mean: Any, log_variance: Any, prior_mean: Any, prior_log_variance: Any
) -> tf.Tensor:
    """Per row, between Gaussians with diagonal covariance."""
    spread = (tf.exp(log_variance) + (mean - prior_mean) ** 2) * tf.exp(-prior_log_variance)
    return tf.reduce_sum(prior_log_variance - log_variance + spread - 1, axis=1) / 2


def table_vfae(
    columns: int,
    *,
    public_loss: str,
    code: int = 10,
    alpha: float = 10.0,
    beta: float = 100.0,
    seed: int = 0,
) -> Game:
    """A VFAE whose data has "raw", and "private", "public" and "group" of one column each.

    `alpha` weighs the prediction of y and `beta` the MMD penalty. As in the DRIP paper, the release is a row
    decoded from z1 alone, by a decoder that minimises distortion and does not steer the encoder. The encoder
    reads the secret, also at release.
    """
    seeds = iter(np.random.default_rng(seed).integers(2**31 - 1, size=6).tolist())
    widths = {"raw": columns, "private": 1, "noise_z1": code, "noise_z2": code}
    inputs = {name: keras.Input((width,), name=name) for name, width in widths.items()}
    both = keras.ops.concatenate([inputs["raw"], inputs["private"]], axis=1)
    q = dense_stack(both, 2 * code, hidden=_HIDDEN, seed=next(seeds))
    mean, log_variance = _gaussian(q)
    z1 = mean + keras.ops.exp(log_variance / 2) * inputs["noise_z1"]
    release = dense_stack(
        keras.ops.stop_gradient(z1), columns, hidden=_HIDDEN, activation="sigmoid", seed=next(seeds)
    )
    outputs = {
        "sanitized": release,
        "code": z1,
        "q": q,
        "noise_z2": keras.layers.Identity()(inputs["noise_z2"]),
    }
    networks = [
        mlp(code + 1, width, hidden=_HIDDEN, seed=next(seeds))
        for width in (columns, 2 * code, 2 * code)
    ]
    predictor = mlp(code, 1, hidden=(), seed=next(seeds))
    return Game(
        keras.Model(inputs, outputs),
        utility=[
            LowerBound(*networks),
            PublicVariable(predictor, loss=public_loss, on="code", weight=alpha),
            Distortion(),
        ],
        privacy=GroupMMD(),
        lambda1=beta,
        seed=seed,
    )
