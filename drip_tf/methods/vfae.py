"""VFAE: the variational fair autoencoder (Louizos et al., 2016), for images and for rows."""

import numpy as np

from drip_tf.backend import keras, keras_defaults
from drip_tf.game import Game
from drip_tf.methods.image_game import Setup, autoencoder
from drip_tf.networks.dense import dense_stack, mlp
from drip_tf.objectives import Distortion, PublicVariable
from drip_tf.objectives.images import ClassMMD
from drip_tf.objectives.vfae import GroupMMD, LowerBound, as_gaussian

_HIDDEN = (60,)


def image_vfae(setup: Setup) -> Game:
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
    mean, log_variance = as_gaussian(q)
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
