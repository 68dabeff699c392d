"""DRIP-Max (sections IV and VI-B): maximal correlation as the privacy term, for rows in [0, 1].

`drip_max_game` is the experiment as printed. `drip_max_legacy_game` takes other terms from the same
paper, so that a model trained on raw rows can read the release. Both return a compiled game, whose
data has "raw", and one column each of "private" and "public".
"""

from collections.abc import Sequence
from typing import Literal

from drip_tf.backend import keras, keras_defaults
from drip_tf.game import Game
from drip_tf.networks.curators import decentralized_sanitizer
from drip_tf.networks.dense import dense_sanitizer, mlp
from drip_tf.networks.tuned.fused import FusedAdam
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
_OUTPUT_NOISE = 0.05
_RATE = 1e-2
# A neural estimate is only a lower bound on ρ, and a sanitizer that keeps pace with its networks
# lowers the bound in place of ρ. So they take more steps, and their rate does not decay.
_ADVERSARY_STEPS = 2
# On a few hundred rows, networks without it fit single rows in place of what the rows share.
_WEIGHT_DECAY = 1.0
# A number in [0, 1] has a deviation of about 0.2. This counts its error in deviations, so that
# λ1 weighs about as much against it as against the cross-entropy of a class.
_NUMBER_WEIGHT = 5.0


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
def drip_max_game(columns: int, *, public: Public, binary: bool = False, seed: int = 0) -> Game:
    """DRIP-Max as section VI-B1 prints it. Utility is the loss of a network that trains with it.

    Args:
        columns: The number of values in a row, each in [0, 1].
        public: "class" is case 1, which estimates maximal correlation with networks. "number" is
            case 2, which estimates it with kernels.
        binary: Whether the secret has two values, which lets XLA compile case 2 too.
        seed: The seed of the first weights and of the training noise.

    Returns:
        A compiled `Game`, whose data has "raw", and one column each of "private" and "public".

    Examples:
        >>> [term.name for term in drip_max_game(3, public="number").privacy]
        ['kernel_max_correlation']
    """
    networks = figure8_networks(columns, seed=seed)
    privacy: Term
    if public == "class":
        utility = PublicVariable(networks["classifier"], loss="crossentropy")
        privacy = NeuralMaxCorrelation(networks["f"], networks["g"])
    else:
        utility = PublicVariable(networks["regressor"], loss="mae")
        privacy = KernelMaxCorrelation(eta=0.01, eta_per_row=False, sigma=1.0, binary=binary)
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
def drip_max_legacy_game(
    legacy: keras.Model,
    *,
    public: Public,
    steps: int,
    privacy: Term | None = None,
    curators: Sequence[Sequence[int]] | None = None,
    seed: int = 0,
) -> Game:
    """DRIP-Max for a model that was trained on raw rows, with Fig. 8's networks.

    Utility is distortion, and the model's loss on the public label: Remark 2, frozen.

    Args:
        legacy: The model. It gives a class's logit, or a number in [0, 1].
        public: "class" or "number", as for `drip_max_game`.
        steps: The steps over which the sanitizer's learning rate falls to 0.
        privacy: A term in place of the case's printed kind of estimator.
        curators: The columns of each of several sanitizers that work apart (Remark 1).
        seed: The seed of the first weights and of the training noise.

    Returns:
        A compiled `Game`, whose data has "raw", and one column each of "private" and "public".

    Examples:
        >>> game = drip_max_legacy_game(mlp(3, 1), public="class", steps=1000, privacy=HSIC())
        >>> [term.name for term in game.utility]
        ['legacy_agreement', 'distortion']
    """
    columns = legacy.input_shape[1]
    if public == "class":
        legacy_loss = LegacyAgreement(legacy, loss="logits", label="public")
    else:
        legacy_loss = LegacyAgreement(legacy, loss="mae", label="public", weight=_NUMBER_WEIGHT)
    game = Game(
        _sanitizer(columns, curators, seed),
        utility=[legacy_loss, Distortion()],
        privacy=privacy or _estimator(columns, public, seed),
        regularizers=MMD(),
        lambda2=LAMBDA2,
        adversary_steps=_ADVERSARY_STEPS,
        players_first=False,
        seed=seed,
    )
    game.compile(
        _adam(keras.optimizers.schedules.CosineDecay(_RATE, steps)),
        jit_compile=False,  # XLA takes longer to compile this game than it then saves
        steps_per_execution=_STEPS_PER_EXECUTION,
    )
    # The copies that `compile` hands out would forget which weights do not decay.
    for term in game.privacy:
        if term.player_variables:
            optimizer = game.player_optimizers[term.name] = _adam(_RATE)
            optimizer.build(term.player_variables)
    return game


def _adam(rate: float | keras.optimizers.schedules.LearningRateSchedule) -> keras.Optimizer:
    """Only kernels decay. If its scales did too, an estimator could collapse to a constant."""
    optimizer = FusedAdam(rate, weight_decay=_WEIGHT_DECAY)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    return optimizer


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
