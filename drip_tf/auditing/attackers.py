"""The attackers: scikit-learn estimators by name, which users can extend."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, RidgeCV

from drip_tf.auditing.effort import current_effort
from drip_tf.auditing.learners import Boosting, Network, Validated
from drip_tf.data.people import number_people
from drip_tf.errors import DripError

Attackers = dict[str, Any]
"""Estimators, or `Learner`s, by the name under which a report lists them."""

_LOOKUP_PARTS = 10
_FEWEST_FOR_NETWORK = 2000  # rows. On fewer, a network is slow to learn slices, and no better.
_FOREST_ROWS = 10_000  # that each tree learns from


def default_attackers(kind: str, *, seed: int = 0) -> Attackers:
    """For a secret of kind "classes" or "number", and features of about unit scale."""
    if current_effort().linear_only:
        return {"linear": linear_attacker(kind)}
    return {
        "linear": linear_attacker(kind),
        "boosting": Boosting(kind, seed),
        "network": Network(kind, seed),
    }


def linear_attacker(kind: str) -> Any:
    if kind == "number":
        return RidgeCV(alphas=np.logspace(-2, 3, 11))
    return LogisticRegression(max_iter=300)


def band_attackers(rows: int, *, seed: int = 0) -> Attackers:
    """For the many thin slices of a number. Unlike boosting, these learn all classes at once."""
    forest = ExtraTreesClassifier(
        int(np.clip(rows // 20, 10, 60)),
        min_samples_leaf=int(np.clip(rows // 500, 3, 12)),
        max_features=0.4,
        bootstrap=True,
        max_samples=min(_FOREST_ROWS / rows, 1.0),
        random_state=seed,
    )
    if rows < _FEWEST_FOR_NETWORK:
        return {"forest": forest}
    return {"network": Network("classes", seed), "forest": forest}


def extended(
    defaults: Attackers, extra: Mapping[str, Any] | Iterable[Any] | None, kind: str
) -> Attackers:
    """The defaults, and those of the user's attackers that suit this kind of secret."""
    attackers = dict(defaults)
    of_other_kind = is_classifier if kind == "number" else is_regressor
    for name, attacker in _named(extra):
        learns = hasattr(attacker, "fit") and hasattr(attacker, "predict")
        if isinstance(attacker, type) or not learns:
            raise DripError(
                f"the attacker {attacker!r} is not an estimator with fit and predict. "
                'Give attackers such as {"forest": RandomForestClassifier()}.'
            )
        if hasattr(attacker, "__sklearn_tags__") and of_other_kind(attacker):
            continue
        numbered = (f"{name} {count}" for count in itertools.count(2))
        labels = itertools.chain([name], numbered)
        attackers[next(label for label in labels if label not in attackers)] = attacker
    return attackers


def _named(extra: Any) -> list[tuple[str, Any]]:
    if extra is None:
        return []
    if isinstance(extra, Mapping):
        return [(str(name), attacker) for name, attacker in extra.items()]
    listed = extra if isinstance(extra, list | tuple) else [extra]
    return [(type(attacker).__name__, attacker) for attacker in listed]


class Lookup(Validated):
    """Boosting that also knows the secrets of other records with the same value in one of `keys`.

    A postcode or a survey weight has too many values for the other attackers, and each value may
    belong to one class.
    """

    def __init__(self, kind: str, seed: int = 0, keys: tuple[int, ...] = ()) -> None:
        super().__init__(kind, seed)
        self.keys = keys

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        if self.kind == "number":
            target = pd.DataFrame(y)
        else:
            target = pd.get_dummies(y, drop_first=y.max() == 1)
        target = target.astype(float) - target.mean()
        keys = X[:, self.keys]
        person = number_people(groups, len(y))
        lots = np.random.default_rng(self.seed).permutation(person.max() + 1)
        part = lots[person] % _LOOKUP_PARTS
        # Each training row is described by the other rows' secrets, as a new row will be.
        known = np.zeros((len(y), len(self.keys) * (target.shape[1] + 1)), dtype=np.float32)
        for index in np.unique(part):
            held = part == index
            tables = _tables(keys[~held], target[~held], person[~held])
            known[held] = _look_up(tables, keys[held])
        self.tables_ = _tables(keys, target, person)
        self.model_ = Boosting(self.kind, self.seed).fit(np.hstack([X, known]), y, groups)
        return self

    def _view(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([X, _look_up(self.tables_, X[:, self.keys])])


def _tables(keys: np.ndarray, target: pd.DataFrame, person: np.ndarray) -> list[pd.DataFrame]:
    """For each key and each of its values, the shrunk mean target and the number of people."""
    tables = []
    for key in keys.T:
        once = ~pd.DataFrame({"key": key, "person": person}).duplicated().to_numpy()
        by_value = target[once].groupby(key[once])
        size = by_value.size()
        tables.append(by_value.sum().div(size + 1, axis=0).assign(rows=size))
    return tables


def _look_up(tables: list[pd.DataFrame], keys: np.ndarray) -> np.ndarray:
    found = [table.reindex(key, fill_value=0) for key, table in zip(keys.T, tables, strict=True)]
    return np.hstack(found, dtype=np.float32)
