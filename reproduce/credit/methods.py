"""The rows of Table III. Each fits a method on a fold's training rows, and returns its release."""

import gc
from collections.abc import Callable
from functools import cache

import numpy as np

from credit.folds import COLUMNS, FRAME, INPUTS, LABELS, Case, Fold, Release
from drip_tf import Game, TableSanitizer
from drip_tf.backend import keras
from drip_tf.methods.dca import DCA
from drip_tf.methods.dpca import DPCA
from drip_tf.methods.drip_max import Public, drip_max, figure8_networks
from drip_tf.methods.vfae import table_vfae
from drip_tf.objectives import NeuralMaxCorrelation, Term
from drip_tf.records.secrets import Secret
from drip_tf.training import run as training

Method = Callable[[Fold], Release]
BATCH = 100  # the paper gives neither this nor the number of steps
# 800 rows are too few to search for λ1 on. These values gave the lowest leak on 800-row samples
# of another table, Adult, in the like cases: hiding age to keep income, and the reverse.
TUNED_LAMBDA1 = {1: 100, 2: 300}


class Replayable:
    """A game that is compiled once, and trained from the same first weights on each fold."""

    def __init__(self, game: Game, *, learning_rate: float, steps: int) -> None:
        game.compile(
            keras.optimizers.Adam(learning_rate),
            jit_compile=all(term.supports_jit for term in game.terms),
            steps_per_execution=min(steps, 100),
        )
        self.game = game
        self.steps = steps
        self.start = training.snapshot(game)

    def train(self, data: dict[str, np.ndarray]) -> Game:
        training.restore(self.game, self.start)
        training.train(self.game, data, steps=self.steps, batch_size=BATCH, log_every=self.steps)
        return self.game


def raw(fold: Fold) -> Release:
    return lambda rows, seed: fold.raw[rows]


def printed_game(case: Case, privacy: Term | None = None) -> Game:
    public: Public = "class" if case.public == "credit" else "number"
    return drip_max(COLUMNS, public=public, privacy=privacy)


def drip(replayable: Replayable, lambda1: float) -> Method:
    def fit(fold: Fold) -> Release:
        replayable.game.lambda1.assign(lambda1)
        game = replayable.train(_training_data(fold))
        return lambda rows, seed: game.sanitize(fold.raw[rows], seed=seed)

    return fit


def vfae(case: Case, *, steps: int) -> Method:
    if case.public == "credit":
        game = table_vfae(COLUMNS, public_loss="logits")
    else:
        game = table_vfae(COLUMNS, public_loss="mae", alpha=40.0)
    replayable = Replayable(game, learning_rate=1e-3, steps=steps)

    def fit(fold: Fold) -> Release:
        data = _training_data(fold)
        # The MMD penalty needs two groups, so age is split at its median.
        data["group"] = (data["private"] >= np.median(data["private"])).astype("float32")
        game = replayable.train(data)
        secret = _column(fold.private)
        return lambda rows, seed: game.sanitize(fold.raw[rows], private=secret[rows], seed=seed)

    return fit


def compressive(fold: Fold) -> Release:
    """Both need classes, so both use credit: DCA keeps it in Case 1, DPCA hides it in Case 2."""
    projection = DCA() if fold.case.public == "credit" else DPCA()
    projection.fit(fold.raw[fold.train], LABELS["credit"].values[fold.train])
    return lambda rows, seed: projection.transform(fold.raw[rows])


def tuned(*, steps: int | None) -> Method:
    """The product's TableSanitizer, which releases valid categories and whole numbers."""

    def fit(fold: Fold) -> Release:
        gc.collect()  # the last fold's game is full of reference cycles
        sanitizer = TableSanitizer(
            private=fold.case.private,
            public=fold.case.public,
            method="variational",
            lambda1=TUNED_LAMBDA1[fold.case.number],
            steps=steps,
            random_state=fold.seed,
        )
        sanitizer.fit(FRAME.iloc[fold.train])
        return lambda rows, seed: fold.scale(sanitizer.transform(INPUTS.iloc[rows], seed=seed))

    return fit


def in_sample_correlation(fold: Fold, release: Release, *, steps: int) -> float:
    """Fig. 4's estimate of ρ(X̃, age) on the rows that its networks trained on.

    It explains the paper's figures, and is no measure of privacy.
    """
    rows = release(fold.train, fold.seed).astype("float32")
    age = _column(LABELS["age"])[fold.train]
    game = _correlation_estimator(steps).train({"raw": rows, "private": age})
    squared = float(game.privacy[0]({"sanitized": rows, "private": age}, training=True))
    return float(np.sqrt(max(squared, 0)))


@cache
def _correlation_estimator(steps: int) -> Replayable:
    rows = keras.Input((COLUMNS,))
    unchanged = keras.Model([rows], keras.layers.Identity()(rows))
    networks = figure8_networks(COLUMNS)
    game = Game(unchanged, privacy=NeuralMaxCorrelation(networks["f"], networks["g"]), seed=0)
    return Replayable(game, learning_rate=1e-3, steps=steps)


def _training_data(fold: Fold) -> dict[str, np.ndarray]:
    data = {"raw": fold.raw, "private": _column(fold.private), "public": _column(fold.public)}
    return {name: values[fold.train] for name, values in data.items()}


def _column(label: Secret) -> np.ndarray:
    return label.values[:, None].astype("float32")
