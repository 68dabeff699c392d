"""Models that learn a label from features. Attackers and a sanitizer's teachers are made of them."""

import copy
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils.metaestimators import available_if

from drip_tf.records.secrets import Secret

_RAREST_CLASS = 5
_MANY_ROWS = 60_000


class Validated(BaseEstimator):
    """Stops when the loss on a part of its rows stops falling.

    That part is whole groups: a memorised row would pass for progress if another noise draw of it were in there.
    """

    model_: Any

    def __init__(self, kind: str, seed: int = 0) -> None:
        self.kind, self.seed = kind, seed

    def _validation(self, y: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        person, people = pd.factorize(
            np.arange(len(y)) if groups is None else groups, use_na_sentinel=False
        )
        label = np.zeros(len(people))
        label[person] = y
        order = np.lexsort([np.random.default_rng(self.seed).random(len(people)), label])
        held = (np.argsort(order) % 7 == 3)[person]
        if self.kind == "classes":
            held &= np.isin(y, y[~held])
        return held

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes_

    def _view(self, X: np.ndarray) -> np.ndarray:
        """The features as the inner model takes them."""
        return X

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(self._view(X))

    @available_if(lambda self: self.kind == "classes")
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(self._view(X))


class Boosting(Validated):
    """Gradient-boosted trees."""

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        cls = (
            HistGradientBoostingRegressor
            if self.kind == "number"
            else HistGradientBoostingClassifier
        )
        held, rounds, leaf = self._validation(y, groups), 100, int(np.clip(len(y) // 20, 2, 20))
        # More rows call for more trees. On that many rows, half as many at twice the rate find the same leak.
        rate = 0.2 if len(y) > _MANY_ROWS else 0.1
        options = {"learning_rate": rate, "min_samples_leaf": leaf, "random_state": self.seed}
        # No tree can split on an indicator that too few rows have to fill a leaf, yet it costs as much as any feature.
        self.splittable_ = np.count_nonzero(X, axis=0) >= leaf
        self.splittable_[0] = True
        X = self._view(X)
        if held.sum() >= 20:
            self.model_ = cls(max_iter=300, early_stopping=True, tol=1e-4, **options)
            self.model_.fit(X[~held], y[~held], X_val=X[held], y_val=y[held])
            if len(y) >= 2000:
                return self
            rounds = max(self.model_.n_iter_, 30)
        # A small table cannot spare the rows, and a few dozen of them often call a halt too soon.
        self.model_ = cls(max_iter=rounds, early_stopping=False, **options).fit(X, y)
        return self

    def _view(self, X: np.ndarray) -> np.ndarray:
        return X if self.splittable_.all() else X[:, self.splittable_]


class Network(Validated):
    """One hidden layer. It stops on likelihood: accuracy stands still while a weak leak of a rare class is learned."""

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        held = self._validation(y, groups)
        rows, check = np.flatnonzero(~held), (X[held], y[held]) if held.any() else (X, y)
        batch, generator = int(np.clip(len(rows) // 12, 1, 200)), np.random.default_rng(self.seed)
        model = (MLPRegressor if self.kind == "number" else MLPClassifier)(
            hidden_layer_sizes=(64,),
            alpha=1e-3,
            batch_size=batch,
            learning_rate_init=2e-3,
            shuffle=False,  # done below, in a fraction of the time
            random_state=self.seed,
        )
        options = {} if self.kind == "number" else {"classes": np.unique(y)}
        # Progress is checked after 40 steps or more, so a small table gets several epochs to a round.
        epochs, patience = -(-40 * batch // len(rows)), 4 if len(rows) > 20_000 else 6
        best, best_round, self.model_ = np.inf, 0, model
        for count in range(200 // epochs):
            order = np.concatenate([generator.permutation(rows) for _ in range(epochs)])
            model.partial_fit(X[order], y[order], **options)
            loss = self._loss(model, *check)
            if loss < best - 1e-4:
                best, best_round, self.model_ = loss, count, copy.deepcopy(model)
            if count - best_round >= patience or best < 0.002:
                break
        return self

    def _loss(self, model: Any, X: np.ndarray, y: np.ndarray) -> float:
        if self.kind == "number":
            return float(np.mean((model.predict(X) - y) ** 2))
        right = model.predict_proba(X)[np.arange(len(y)), np.searchsorted(model.classes_, y)]
        return float(-np.log(right + 1e-7).mean())


class Trained:
    """A copy of an attacker, fitted on the rows whose secret is known. `groups` marks the rows of one person."""

    def __init__(
        self, attacker: Any, features: np.ndarray, secret: Secret, groups: np.ndarray | None = None
    ) -> None:
        self.classes, self.model, rows = secret.classes, None, secret.known
        if secret.classes is None:
            known = secret.values[rows] if rows.any() else np.zeros(1)
            self.mean, self.scale = known.mean(), known.std() or 1.0
            target = (secret.values - self.mean) / self.scale
            if rows.sum() < _RAREST_CLASS:
                return
        else:
            counts = secret.counts()
            self.prior, self.label = counts / max(counts.sum(), 1), _labels(secret)
            target = self.label[np.nan_to_num(secret.values).astype(int)]
            # An estimator that splits its rows by class fails on a class that has too few to split.
            common = np.flatnonzero(np.bincount(self.label, counts) >= _RAREST_CLASS)
            rows = rows & np.isin(target, common)
            if len(common) < 2:
                return
        model = clone(attacker, safe=False)
        if getattr(model, "early_stopping", None) is True and rows.sum() < 20 * len(
            secret.classes or "12"
        ):
            model.early_stopping = False
        options = (
            {"groups": np.asarray(groups)[rows]}
            if groups is not None and isinstance(model, Validated)
            else {}
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(features if rows.all() else features[rows], target[rows], **options)
        self.model, self.seen = model, np.unique(target[rows])

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Numbers in the secret's own unit, or (rows, classes) scores: probabilities if the attacker has them."""
        if self.classes is None:
            guess = (
                np.zeros(len(features))
                if self.model is None
                else np.ravel(self.model.predict(features))
            )
            return guess.astype(float) * self.scale + self.mean
        if self.model is None:
            return np.tile(self.prior, (len(features), 1))
        if hasattr(self.model, "predict_proba"):
            scores, absent = self.model.predict_proba(features), 0.0
        elif hasattr(self.model, "decision_function"):
            scores, absent = self.model.decision_function(features), -1e9
            scores = scores if scores.ndim == 2 else np.column_stack([-scores, scores])
        else:
            scores, absent = np.ravel(self.model.predict(features))[:, None] == self.seen, 0.0
        full = np.full((len(features), len(self.classes)), absent)
        full[:, self.seen] = scores
        share = self.prior / np.maximum(np.bincount(self.label, self.prior)[self.label], 1e-12)
        return full[:, self.label] * np.where(absent == 0, share, 1)


def _labels(secret: Secret) -> np.ndarray:
    """The label under which each class is learned. Classes far too rare to be scored share one, to save time."""
    counts, labels = secret.counts() / secret.draws, np.arange(len(secret.classes or ()))
    rare = np.setdiff1d(
        np.flatnonzero(counts < secret.enough_rows() / 3), np.argsort(-counts, kind="stable")[:10]
    )
    labels[rare] = rare[:1]
    return labels
