"""The rows of Table III. Each is a function that fits a method on a fold's training rows and returns its release."""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from credit_scoring import CASES, FRAME, INPUTS, LABELS, Fold, Release

from drip_tf import Game, TableSanitizer
from drip_tf.backend import keras
from drip_tf.methods.compressive import DCA, DPCA
from drip_tf.methods.table_vfae import table_vfae
from drip_tf.networks.dense import dense_sanitizer, mlp
from drip_tf.objectives import MMD, KernelMaxCorrelation, NeuralMaxCorrelation, PublicVariable, Term
from drip_tf.training import run as training

Method = Callable[[Fold], Release]
COLUMNS = INPUTS.shape[1]
BATCH = 100  # the paper gives neither this nor the number of steps


def figure8_networks() -> dict[str, keras.Model]:
    return {
        "sanitizer": dense_sanitizer(COLUMNS, seed=0),
        "f": mlp(COLUMNS, 1, batch_norm=True, seed=1),
        "g": mlp(1, 1, batch_norm=True, seed=2),
        "credit": mlp(COLUMNS, 2, activation="softmax", batch_norm=True, seed=3),
        "age": mlp(COLUMNS, 1, activation="sigmoid", batch_norm=True, seed=4),
    }


def column(name: str) -> np.ndarray:
    return LABELS[name].values[:, None].astype("float32")


class Replayable:
    """A game that is compiled once, and trained from the same first weights on each fold."""

    def __init__(
        self, game: Game, learning_rate: Any, steps: int, *, adversary_rate: float | None = None
    ) -> None:
        game.compile(
            keras.optimizers.Adam(learning_rate),
            player_optimizer=keras.optimizers.Adam(adversary_rate or learning_rate),
            jit_compile=all(term.supports_jit for term in game.terms),
            steps_per_execution=min(steps, 100),
        )
        self.game, self.steps, self.start = game, steps, training.snapshot(game)

    def train(self, data: dict[str, np.ndarray], rows: np.ndarray) -> Game:
        training.restore(self.game, self.start)
        data = {key: values[rows] for key, values in data.items()}
        training.train(self.game, data, steps=self.steps, batch_size=BATCH, log_every=self.steps)
        return self.game


def drip_game(case: int, privacy: Term | None = None, **options: Any) -> Game:
    """Section VI-B1. The privacy term is the neural estimator in Case 1 and the kernel one in Case 2, unless given."""
    networks = figure8_networks()
    if case == 1:
        utility = PublicVariable(networks["credit"], loss="crossentropy")
        privacy = privacy or NeuralMaxCorrelation(networks["f"], networks["g"])
    else:
        utility = PublicVariable(networks["age"], loss="mae")
        privacy = privacy or KernelMaxCorrelation(eta=0.01, eta_per_row=False, sigma=1.0)
    return Game(
        networks["sanitizer"],
        utility=utility,
        privacy=privacy,
        regularizers=MMD(),
        lambda2=0.1,
        seed=0,
        **options,
    )


def drip(replayable: Replayable, lambda1: float) -> Method:
    def fit(fold: Fold) -> Release:
        replayable.game.lambda1.assign(lambda1)
        data = {"raw": fold.raw, "private": column(fold.private), "public": column(fold.public)}
        game = replayable.train(data, fold.train)
        return lambda rows, seed: game.sanitize(fold.raw[rows], seed=seed)

    return fit


def raw(fold: Fold) -> Release:
    return lambda rows, seed: fold.raw[rows]


def compressive(fold: Fold) -> Release:
    """Both need classes, so both use credit: DCA keeps it in Case 1, and DPCA removes it in Case 2."""
    projection = (DCA() if fold.public == "credit" else DPCA()).fit(
        fold.raw[fold.train], column("credit")[fold.train, 0]
    )
    return lambda rows, seed: projection.transform(fold.raw[rows])


def vfae(case: int, steps: int) -> Method:
    private, public = (column(name) for name in CASES[case])
    # The MMD penalty needs two groups, so age is split at its median.
    options: dict[str, Any] = (
        {"public_loss": "logits"} if case == 1 else {"public_loss": "mae", "alpha": 40.0}
    )
    replayable = Replayable(table_vfae(COLUMNS, **options), 1e-3, steps)

    def fit(fold: Fold) -> Release:
        group = (private >= np.median(private[fold.train])).astype("float32")
        game = replayable.train(
            {"raw": fold.raw, "private": private, "public": public, "group": group}, fold.train
        )
        return lambda rows, seed: game.sanitize(fold.raw[rows], private=private[rows], seed=seed)

    return fit


def tuned(case: int, steps: int | None) -> Method:
    """The product's TableSanitizer, which releases valid categories and whole numbers.

    800 rows are too few to search for λ1 on. These values gave the lowest leak on 800-row samples of another table,
    Adult, in the like cases: hiding age to keep income, and hiding income to keep age.
    """
    lambda1 = {1: 100, 2: 300}[case]

    def fit(fold: Fold) -> Release:
        gc.collect()  # the last fold's game, which is full of reference cycles
        sanitizer = TableSanitizer(
            private=fold.private,
            public=fold.public,
            lambda1=lambda1,
            steps=steps,
            random_state=fold.seed,
        )
        sanitizer.fit(FRAME.iloc[fold.train])
        return lambda rows, seed: fold.scale(sanitizer.transform(INPUTS.iloc[rows], seed=seed))

    return fit


@cache
def _correlation_estimator(steps: int) -> Replayable:
    networks, rows = figure8_networks(), keras.Input((COLUMNS,))
    unchanged = keras.Model([rows], keras.layers.Identity()(rows))
    return Replayable(
        Game(unchanged, privacy=NeuralMaxCorrelation(networks["f"], networks["g"]), seed=0),
        1e-3,
        steps,
    )


def in_sample_correlation(fold: Fold, release: Release, steps: int) -> float:
    """Fig. 4's estimate of ρ(X̃, age) on the very rows that its networks trained on. It is no measure of privacy."""
    rows, age = release(fold.train, fold.seed).astype("float32"), column("age")[fold.train]
    game = _correlation_estimator(steps).train({"raw": rows, "private": age}, np.arange(len(rows)))
    return float(
        np.sqrt(max(float(game.privacy[0]({"sanitized": rows, "private": age}, training=True)), 0))
    )
