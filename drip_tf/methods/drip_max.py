"""DRIP-Max (sections IV and VI-B): maximal correlation as the privacy term, for rows in [0, 1]."""

from typing import Literal

from drip_tf.backend import keras, keras_defaults
from drip_tf.game import Game
from drip_tf.networks.dense import dense_sanitizer, mlp
from drip_tf.objectives import MMD, KernelMaxCorrelation, NeuralMaxCorrelation, PublicVariable, Term

Public = Literal["class", "number"]
LAMBDA2 = 0.1  # the printed weight of MMD


def figure8_networks(columns: int, *, seed: int = 0) -> dict[str, keras.Model]:
    """Fig. 8: the sanitizer, both functions of maximal correlation, and both utility models."""
    first = 5 * seed  # so that no two networks share a seed, within a run or between runs
    return {
        "sanitizer": dense_sanitizer(columns, seed=first),
        "f": mlp(columns, 1, batch_norm=True, seed=first + 1),
        "g": mlp(1, 1, batch_norm=True, seed=first + 2),
        "classifier": mlp(columns, 2, activation="softmax", batch_norm=True, seed=first + 3),
        "regressor": mlp(columns, 1, activation="sigmoid", batch_norm=True, seed=first + 4),
    }


@keras_defaults()
def drip_max(columns: int, *, public: Public, privacy: Term | None = None, seed: int = 0) -> Game:
    """Section VI-B1 as printed. The data has "raw", and one column each of "private" and "public".

    Case 1 keeps a public class, and estimates maximal correlation with networks. Case 2 keeps a
    public number, and estimates it with kernels. `privacy` replaces either estimator.
    """
    networks = figure8_networks(columns, seed=seed)
    if public == "class":
        utility = PublicVariable(networks["classifier"], loss="crossentropy")
        privacy = privacy or NeuralMaxCorrelation(networks["f"], networks["g"])
    else:
        utility = PublicVariable(networks["regressor"], loss="mae")
        privacy = privacy or KernelMaxCorrelation(eta=0.01, eta_per_row=False, sigma=1.0)
    return Game(
        networks["sanitizer"],
        utility=utility,
        privacy=privacy,
        regularizers=MMD(),
        lambda2=LAMBDA2,
        seed=seed,
    )
