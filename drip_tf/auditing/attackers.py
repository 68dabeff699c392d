"""The attackers: scikit-learn estimators by name, which users can extend."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils.metaestimators import available_if

from drip_tf.auditing.leak import Secret
from drip_tf.errors import DripError

Attackers = Mapping[str, BaseEstimator]
_RAREST_CLASS = 5
_MANY_ROWS = 60_000


def default_attackers(kind: str, *, seed: int = 0) -> dict[str, BaseEstimator]:
    """A linear model, gradient boosting and a neural network, for a secret of kind "classes" or "number".

    They expect numbers of about unit scale.
    """
    linear = RidgeCV(alphas=np.logspace(-2, 3, 11)) if kind == "number" else LogisticRegression(max_iter=300)
    return {"linear": linear, "boosting": Boosting(kind, seed), "network": Network(kind, seed)}


def extended(defaults: Attackers, extra: Attackers | Iterable[BaseEstimator] | None, kind: str) -> Attackers:
    """The defaults, and those of the user's attackers that suit this kind of secret. None is ever replaced."""
    attackers = dict(defaults)
    if isinstance(extra, Mapping):
        named = list(extra.items())
    else:
        listed = [] if extra is None else extra if isinstance(extra, list | tuple) else [extra]
        named = [(type(attacker).__name__, attacker) for attacker in listed]
    for name, attacker in named:
        if isinstance(attacker, type) or not (hasattr(attacker, "fit") and hasattr(attacker, "predict")):
            raise DripError(
                f"the attacker {attacker!r} is not an estimator with fit and predict. "
                'Give attackers such as {"forest": RandomForestClassifier()}.'
            )
        other_kind = is_classifier if kind == "number" else is_regressor
        if not (hasattr(attacker, "__sklearn_tags__") and other_kind(attacker)):
            free = (f"{name} {count}" if count > 1 else str(name) for count in range(1, len(attackers) + 2))
            attackers[next(label for label in free if label not in attackers)] = attacker
    return attackers


class _Validated(BaseEstimator):
    """Stops when the loss on a part of its rows stops falling.

    That part is whole groups: a memorised row would pass for progress if another noise draw of it were in there.
    """

    model_: Any

    def __init__(self, kind: str, seed: int = 0) -> None:
        self.kind, self.seed = kind, seed

    def _validation(self, y: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        person, people = pd.factorize(np.arange(len(y)) if groups is None else groups, use_na_sentinel=False)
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


class Boosting(_Validated):
    """Gradient-boosted trees."""

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        cls = HistGradientBoostingRegressor if self.kind == "number" else HistGradientBoostingClassifier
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


class Network(_Validated):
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


class Lookup(_Validated):
    """Boosting that also knows, for the features `keys`, the secrets of other records with exactly the same value.

    A postcode or a survey weight has too many values for the other attackers, and each value may belong to one class.
    """

    def __init__(self, kind: str, seed: int = 0, keys: tuple[int, ...] = ()) -> None:
        super().__init__(kind, seed)
        self.keys = keys

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        target = pd.DataFrame(y) if self.kind == "number" else pd.get_dummies(y, drop_first=y.max() == 1)
        target = target.astype(float) - target.mean()
        person = pd.factorize(np.arange(len(y)) if groups is None else groups, use_na_sentinel=False)[0]
        part = np.random.default_rng(self.seed).permutation(person.max() + 1)[person] % 10
        # Each training row is described by the other rows' secrets, as a new row will be.
        known = np.zeros((len(y), len(self.keys) * (target.shape[1] + 1)), dtype=np.float32)
        for held in (part == index for index in np.unique(part)):
            known[held] = self._look_up(self._tables(X[:, self.keys][~held], target[~held], person[~held]), X[held])
        self.tables_ = self._tables(X[:, self.keys], target, person)
        self.model_ = Boosting(self.kind, self.seed).fit(np.hstack([X, known]), y, groups)
        return self

    @staticmethod
    def _tables(keys: np.ndarray, target: pd.DataFrame, person: np.ndarray) -> list[pd.DataFrame]:
        tables = []
        for key in keys.T:
            once = ~pd.DataFrame({"key": key, "person": person}).duplicated().to_numpy()
            by_value = target[once].groupby(key[once])
            tables.append(by_value.sum().div(by_value.size() + 1, axis=0).assign(rows=by_value.size()))
        return tables

    def _look_up(self, tables: list[pd.DataFrame], X: np.ndarray) -> np.ndarray:
        found = [table.reindex(X[:, key], fill_value=0) for key, table in zip(self.keys, tables, strict=True)]
        return np.hstack(found, dtype=np.float32)

    def _view(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([X, self._look_up(self.tables_, X)])


class Trained:
    """A copy of an attacker, fitted on the rows whose secret is known. `groups` marks the rows of one person."""

    def __init__(self, attacker: Any, features: np.ndarray, secret: Secret, groups: np.ndarray | None = None) -> None:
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
        if getattr(model, "early_stopping", None) is True and rows.sum() < 20 * len(secret.classes or "12"):
            model.early_stopping = False
        options = {"groups": np.asarray(groups)[rows]} if groups is not None and isinstance(model, _Validated) else {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(features if rows.all() else features[rows], target[rows], **options)
        self.model, self.seen = model, np.unique(target[rows])

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Numbers in the secret's own unit, or (rows, classes) scores: probabilities if the attacker has them."""
        if self.classes is None:
            guess = np.zeros(len(features)) if self.model is None else np.ravel(self.model.predict(features))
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
    rare = np.setdiff1d(np.flatnonzero(counts < secret.enough_rows() / 3), np.argsort(-counts, kind="stable")[:10])
    labels[rare] = rare[:1]
    return labels
