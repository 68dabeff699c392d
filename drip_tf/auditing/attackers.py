"""The attackers: scikit-learn estimators by name, which users can extend."""

from collections.abc import Iterable, Mapping
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, RidgeCV

from drip_tf.errors import DripError
from drip_tf.records.learners import Boosting, Network, Validated

Attackers = Mapping[str, BaseEstimator]


def default_attackers(kind: str, *, seed: int = 0) -> dict[str, BaseEstimator]:
    """A linear model, gradient boosting and a neural network, for a secret of kind "classes" or "number".

    They expect numbers of about unit scale.
    """
    linear = (
        RidgeCV(alphas=np.logspace(-2, 3, 11))
        if kind == "number"
        else LogisticRegression(max_iter=300)
    )
    return {"linear": linear, "boosting": Boosting(kind, seed), "network": Network(kind, seed)}


def extended(
    defaults: Attackers, extra: Attackers | Iterable[BaseEstimator] | None, kind: str
) -> Attackers:
    """The defaults, and those of the user's attackers that suit this kind of secret. None is ever replaced."""
    attackers = dict(defaults)
    if isinstance(extra, Mapping):
        named = list(extra.items())
    else:
        listed = [] if extra is None else extra if isinstance(extra, list | tuple) else [extra]
        named = [(type(attacker).__name__, attacker) for attacker in listed]
    for name, attacker in named:
        if isinstance(attacker, type) or not (
            hasattr(attacker, "fit") and hasattr(attacker, "predict")
        ):
            raise DripError(
                f"the attacker {attacker!r} is not an estimator with fit and predict. "
                'Give attackers such as {"forest": RandomForestClassifier()}.'
            )
        other_kind = is_classifier if kind == "number" else is_regressor
        if not (hasattr(attacker, "__sklearn_tags__") and other_kind(attacker)):
            free = (
                f"{name} {count}" if count > 1 else str(name)
                for count in range(1, len(attackers) + 2)
            )
            attackers[next(label for label in free if label not in attackers)] = attacker
    return attackers


class Lookup(Validated):
    """Boosting that also knows, for the features `keys`, the secrets of other records with exactly the same value.

    A postcode or a survey weight has too many values for the other attackers, and each value may belong to one class.
    """

    def __init__(self, kind: str, seed: int = 0, keys: tuple[int, ...] = ()) -> None:
        super().__init__(kind, seed)
        self.keys = keys

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        target = (
            pd.DataFrame(y) if self.kind == "number" else pd.get_dummies(y, drop_first=y.max() == 1)
        )
        target = target.astype(float) - target.mean()
        person = pd.factorize(
            np.arange(len(y)) if groups is None else groups, use_na_sentinel=False
        )[0]
        part = np.random.default_rng(self.seed).permutation(person.max() + 1)[person] % 10
        # Each training row is described by the other rows' secrets, as a new row will be.
        known = np.zeros((len(y), len(self.keys) * (target.shape[1] + 1)), dtype=np.float32)
        for held in (part == index for index in np.unique(part)):
            known[held] = self._look_up(
                self._tables(X[:, self.keys][~held], target[~held], person[~held]), X[held]
            )
        self.tables_ = self._tables(X[:, self.keys], target, person)
        self.model_ = Boosting(self.kind, self.seed).fit(np.hstack([X, known]), y, groups)
        return self

    @staticmethod
    def _tables(keys: np.ndarray, target: pd.DataFrame, person: np.ndarray) -> list[pd.DataFrame]:
        tables = []
        for key in keys.T:
            once = ~pd.DataFrame({"key": key, "person": person}).duplicated().to_numpy()
            by_value = target[once].groupby(key[once])
            tables.append(
                by_value.sum().div(by_value.size() + 1, axis=0).assign(rows=by_value.size())
            )
        return tables

    def _look_up(self, tables: list[pd.DataFrame], X: np.ndarray) -> np.ndarray:
        found = [
            table.reindex(X[:, key], fill_value=0)
            for key, table in zip(self.keys, tables, strict=True)
        ]
        return np.hstack(found, dtype=np.float32)

    def _view(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([X, self._look_up(self.tables_, X)])
