"""DRIP-Max (sections IV and VI-B): maximal correlation as the privacy term, for rows in [0, 1].

`drip_max` is the experiment as printed. `drip_max_legacy` takes other terms from the same paper,
so that a model trained on raw rows can read the release. Both return a compiled game, whose data
has "raw", and one column each of "private" and "public".
"""

from collections.abc import Sequence
from typing import Literal

from drip_tf.backend import keras, keras_defaults
from drip_tf.game import Game
from drip_tf.networks.curators import decentralized_sanitizer
from drip_tf.networks.dense import dense_sanitizer, mlp
from drip_tf.objectives import (
    MMD,
    Distortion,
    KernelMaxCorrelation,
    LegacyAgreement,
    NeuralMaxCorrelation,
    PublicVariable,
    Term,
)

Public = Literal["class", "number"]
LAMBDA2 = 0.1  # the printed weight of MMD
_PRINTED_RATE = 1e-4
_STEPS_PER_EXECUTION = 100
_SEEDS_PER_RUN = 100  # more than a game has networks, so that no two runs share one
# The sanitizer can shrink a column in place of removing the secret from it. Noise that it cannot
# shrink makes that a real loss of information.
_OUTPUT_NOISE = 0.1
# A neural estimate is only a lower bound on ρ, and a sanitizer that keeps pace with its networks
# lowers the bound in place of ρ. So they take more steps, at a higher rate that does not decay.
_SANITIZER_RATE = 3e-3
_ADVERSARY_RATE = 1e-2
_ADVERSARY_STEPS = 2


def figure8_networks(columns: int, *, seed: int = 0) -> dict[str, keras.Model]:
    """Fig. 8: the sanitizer, both functions of maximal correlation, and both utility models."""
    first = _SEEDS_PER_RUN * seed
    return {
        "sanitizer": dense_sanitizer(columns, seed=first),
        "f": mlp(columns, 1, batch_norm=True, seed=first + 1),
        "g": mlp(1, 1, batch_norm=True, seed=first + 2),
        "classifier": mlp(columns, 2, activation="softmax", batch_norm=True, seed=first + 3),
        "regressor": mlp(columns, 1, activation="sigmoid", batch_norm=True, seed=first + 4),
    }


@keras_defaults()
def drip_max(columns: int, *, public: Public, seed: int = 0) -> Game:
    """Section VI-B1 as printed. Utility is the loss of a network that trains with the sanitizer.

    Case 1 keeps a public class, and estimates maximal correlation with networks. Case 2 keeps a
    public number, and estimates it with kernels.
    """
    networks = figure8_networks(columns, seed=seed)
    privacy: Term
    if public == "class":
        utility = PublicVariable(networks["classifier"], loss="crossentropy")
        privacy = NeuralMaxCorrelation(networks["f"], networks["g"])
    else:
        utility = PublicVariable(networks["regressor"], loss="mae")
        privacy = KernelMaxCorrelation(eta=0.01, eta_per_row=False, sigma=1.0)
    game = Game(
        networks["sanitizer"],
        utility=utility,
        privacy=privacy,
        regularizers=MMD(),
        lambda2=LAMBDA2,
        seed=seed,
    )
    game.compile(
        keras.optimizers.Adam(_PRINTED_RATE),
        jit_compile=privacy.supports_jit,
        steps_per_execution=_STEPS_PER_EXECUTION,
    )
    return game


@keras_defaults()
def drip_max_legacy(
    legacy: keras.Model,
    *,
    public: Public,
    steps: int,
    privacy: Term | None = None,
    curators: Sequence[Sequence[int]] | None = None,
    seed: int = 0,
) -> Game:
    """Fig. 8's networks, with agreement with `legacy` (Remark 2) and distortion as the utility.

    `legacy` gives a class's logit, or a number. The sanitizer's learning rate falls to 0 over
    `steps`. Each case keeps its printed kind of estimator, unless `privacy` replaces it.
    `curators` lists the columns of several sanitizers that work apart (Remark 1).
    """
    columns = legacy.input_shape[1]
    agreement = LegacyAgreement(legacy, loss="logits" if public == "class" else "mae")
    game = Game(
        _sanitizer(columns, curators, seed),
        utility=[agreement, Distortion()],
        privacy=privacy or _estimator(columns, public, seed),
        regularizers=MMD(),
        lambda2=LAMBDA2,
        adversary_steps=_ADVERSARY_STEPS,
        players_first=False,
        seed=seed,
    )
    game.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(_SANITIZER_RATE, steps)),
        player_optimizer=keras.optimizers.Adam(_ADVERSARY_RATE),
        jit_compile=False,  # XLA takes longer to compile this game than it then saves
        steps_per_execution=_STEPS_PER_EXECUTION,
    )
    return game


def _estimator(columns: int, public: Public, seed: int) -> Term:
    if public == "number":
        # With the printed constant η, the estimate is high even for shuffled labels.
        return KernelMaxCorrelation(eta=0.01, eta_per_row=True, sigma=1.0)
    networks = figure8_networks(columns, seed=seed)
    return NeuralMaxCorrelation(networks["f"], networks["g"])


def _sanitizer(columns: int, curators: Sequence[Sequence[int]] | None, seed: int) -> keras.Model:
    first = _SEEDS_PER_RUN * seed
    if curators is None:
        return _noisy_sanitizer(columns, first)
    seeds = range(first + 5, first + _SEEDS_PER_RUN)  # after those of Fig. 8's five networks
    local = [_noisy_sanitizer(len(own), seeds[index]) for index, own in enumerate(curators)]
    return decentralized_sanitizer(local, curators)


def _noisy_sanitizer(columns: int, seed: int) -> keras.Model:
    """Fig. 8 (a), with more noise values that are added to its output."""
    network = dense_sanitizer(columns, seed=seed)
    inner = network.input["noise"].shape[1]
    raw = keras.Input((columns,), name="raw")
    noise = keras.Input((inner + columns,), name="noise")
    rows = network({"raw": raw, "noise": noise[:, :inner]})
    noisy = rows + _OUTPUT_NOISE * noise[:, inner:]
    return keras.Model({"raw": raw, "noise": noise}, keras.ops.clip(noisy, 0, 1))
