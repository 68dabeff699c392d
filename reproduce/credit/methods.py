"""The rows of Table III. Each fits a method on a fold's training rows, and returns its release."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression

from credit.folds import COLUMNS, FRAME, INPUTS, LABELS, Fold, Method, Release
from credit.training import Trainer, column, training_data
from drip_tf import Game, TableSanitizer
from drip_tf.auditing.leak import point
from drip_tf.backend import keras
from drip_tf.limits import DEFAULT_LIMIT
from drip_tf.methods.dca import DCA
from drip_tf.methods.dpca import DPCA
from drip_tf.methods.drip_max import Public, drip_max_game, drip_max_legacy_game, figure8_networks
from drip_tf.methods.vfae import table_vfae
from drip_tf.networks.dense import mlp
from drip_tf.objectives import NeuralMaxCorrelation, Term
from drip_tf.objectives.choice import privacy_term

LEGACY_STEPS = 600
_BATCH = 100  # the paper gives neither this nor the number of steps
_LEGACY_BATCH = 200  # a batch's estimate of ρ must be able to tell a small leak from none
_RELEASE_BATCH = 16_384  # the attacker asks for many rows at once, and a call costs more than a row
# Each case's first λ1 was chosen by cross-validation within the first fold's training rows.
_LAMBDA1_LADDER = {1: (2.5, 3, 4, 8), 2: (1.5, 2, 3, 4)}
_LADDER_DRAWS = 20
_FEWEST_STEPS_FOR_XLA = 1000  # a shorter run ends before compiling it would
# Remark 1's curators, by who would hold each column: the bank, the lender and the applicant.
_ACCOUNTS = ["checking", "history", "savings", "other_plans", "credits"]
_LOAN = ["months", "purpose", "amount", "installment_rate", "debtors"]
_PERSON = list(INPUTS.columns.drop([*_ACCOUNTS, *_LOAN]))
CURATORS = [INPUTS.columns.get_indexer(names).tolist() for names in (_ACCOUNTS, _LOAN, _PERSON)]


def raw(fold: Fold) -> Release:
    return lambda rows, seed: fold.raw[rows]


def printed_trainer(*, steps: int) -> Trainer:
    def build(fold: Fold) -> Game:
        binary = fold.private.classes is not None
        return drip_max_game(COLUMNS, public=_public_kind(fold), binary=binary, seed=fold.seed)

    return Trainer(build, steps=steps, batch_size=_BATCH)


def legacy_trainer(
    *, steps: int, term: str | None = None, curators: Sequence[Sequence[int]] | None = CURATORS
) -> Trainer:
    """`term` names a privacy term to use in place of the case's own.

    Without `curators`, one sanitizer sees every column.
    """

    def build(fold: Fold) -> Game:
        return drip_max_legacy_game(
            linear_half(fold),
            public=_public_kind(fold),
            steps=steps,
            privacy=None if term is None else _privacy_term(term, fold),
            curators=curators,
            seed=fold.seed,
        )

    return Trainer(build, steps=steps, batch_size=_LEGACY_BATCH)


def drip(trainer: Trainer, lambda1: float) -> Method:
    def fit(fold: Fold) -> Release:
        game = trainer.train(fold, training_data(fold), lambda1=lambda1)
        return lambda rows, seed: game.sanitize(
            fold.raw[rows], seed=seed, batch_size=_RELEASE_BATCH
        )

    return fit


@dataclass
class SearchedDrip:
    """Raise λ1 until least squares finds a leak under the default limit in the training rows.

    No test row has a say. `lambda1` is that of the last release.
    """

    trainer: Trainer
    lambda1: float = 0

    def __call__(self, fold: Fold) -> Release:
        for lambda1 in _LAMBDA1_LADDER[fold.case.number]:
            release = drip(self.trainer, lambda1)(fold)
            if _linear_training_leak(fold, release) <= DEFAULT_LIMIT:
                break
        self.lambda1 = lambda1
        return release


def vfae(*, steps: int) -> Method:
    def build(fold: Fold) -> Game:
        if fold.case.public == "credit":
            game = table_vfae(COLUMNS, public_loss="logits", seed=fold.seed)
        else:
            game = table_vfae(COLUMNS, public_loss="mae", alpha=40.0, seed=fold.seed)
        return _compiled(game, steps)

    trainer = Trainer(build, steps=steps, batch_size=_BATCH)

    def fit(fold: Fold) -> Release:
        data = training_data(fold)
        # The MMD penalty needs two groups, so age is split at its median.
        data["group"] = (data["private"] >= np.median(data["private"])).astype("float32")
        game = trainer.train(fold, data)
        secret = column(fold.private)
        return lambda rows, seed: game.sanitize(
            fold.raw[rows], private=secret[rows], seed=seed, batch_size=_RELEASE_BATCH
        )

    return fit


def compressive(fold: Fold) -> Release:
    """Both need classes, so both use credit: DCA keeps it in Case 1, DPCA hides it in Case 2."""
    projection = DCA() if fold.case.public == "credit" else DPCA()
    projection.fit(fold.raw[fold.train], LABELS["credit"].values[fold.train])
    return lambda rows, seed: projection.transform(fold.raw[rows])


class _Unaudited(TableSanitizer):
    """Its releases are the product's. Here the test rows are the judge, so `fit` skips its own
    audit, which comes after all training and takes a third of the time."""

    def _audit_and_adopt(self, fitting: Any, result: Any) -> None:
        self._adopt(fitting, result)
        self._finish_fit(None)


def table_sanitizer(**options: Any) -> Method:
    """The product, which releases valid categories and numbers. `options` change its defaults."""

    def fit(fold: Fold) -> Release:
        case = fold.case
        sanitizer = _Unaudited(
            private=case.private, public=case.public, random_state=fold.seed, **options
        )
        # The attackers never see the rows' order, so `transform` need not check it.
        sanitizer.fit(FRAME.iloc[fold.train]).accept_leak(1)
        return lambda rows, seed: sanitizer.transform(INPUTS.iloc[rows], seed=seed)

    return fit


class InSampleCorrelation:
    """Fig. 4's estimate of ρ(X̃, age) on the rows that its networks trained on.

    It explains the paper's figures, and is no measure of privacy.
    """

    def __init__(self, *, steps: int) -> None:
        self.trainer = Trainer(self._build, steps=steps, batch_size=_BATCH)

    def __call__(self, fold: Fold, release: Release) -> float:
        rows = fold.scale(release(fold.train, fold.seed)).astype("float32")
        age = column(LABELS["age"])[fold.train]
        game = self.trainer.train(fold, {"raw": rows, "private": age})
        squared = float(game.privacy[0]({"sanitized": rows, "private": age}, training=True))
        return float(np.sqrt(max(squared, 0)))

    def _build(self, fold: Fold) -> Game:
        rows = keras.Input((COLUMNS,))
        unchanged = keras.Model([rows], keras.layers.Identity()(rows))
        networks = figure8_networks(COLUMNS, seed=fold.seed)
        estimator = NeuralMaxCorrelation(networks["f"], networks["g"])
        return _compiled(Game(unchanged, privacy=estimator, seed=fold.seed), self.trainer.steps)


def _compiled(game: Game, steps: int) -> Game:
    repays_xla = steps >= _FEWEST_STEPS_FOR_XLA
    game.compile(keras.optimizers.Adam(1e-3), jit_compile=repays_xla, steps_per_execution=100)
    return game


def _public_kind(fold: Fold) -> Public:
    return "number" if fold.public.classes is None else "class"


def linear_half(fold: Fold) -> keras.Model:
    """The linear member of the service's model. Training never sees the other one, a forest."""
    scaler, linear = fold.legacy.model.named_estimators_["linear"]
    weights = np.ravel(linear.coef_) / scaler.scale_
    bias = linear.intercept_ - weights @ scaler.mean_
    if fold.public.classes is None:  # it learned the standardised number
        weights = weights * fold.legacy.scale
        bias = bias * fold.legacy.scale + fold.legacy.mean
    model = mlp(COLUMNS, 1, hidden=(), seed=0)
    model.set_weights([weights[:, None], bias])
    return model


def _privacy_term(name: str, fold: Fold) -> Term:
    def adversary(outputs: int) -> keras.Model:
        return mlp(COLUMNS, outputs, batch_norm=True, seed=100 * fold.seed + 1)

    discrete = fold.private.classes is not None
    return privacy_term(name, adversary, width=1, discrete=discrete, seed=100 * fold.seed + 2)


def _linear_training_leak(fold: Fold, release: Release) -> float:
    """It takes many noise draws, so that the regression cannot fit their noise."""
    rows = np.tile(fold.train, _LADDER_DRAWS)
    released = release(rows, fold.seed)
    secret = fold.private[rows]
    guess = LinearRegression().fit(released, secret.values).predict(released)
    return point(secret, guess)
