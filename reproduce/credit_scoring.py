"""German credit as in section VI-B: the folds, and how a release of one is scored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.ensemble import (
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVR

from drip_tf.auditing.attackers import default_attackers
from drip_tf.auditing.leak import measure
from drip_tf.datasets.german import as_codes, load_german_credit
from drip_tf.records.learners import Trained
from drip_tf.records.secrets import Secret

FRAME = load_german_credit()
INPUTS = FRAME.drop(columns=["age", "credit"])
LABELS = {
    "age": Secret.of((FRAME["age"] - FRAME["age"].min()) / np.ptp(FRAME["age"]), "age"),
    "credit": Secret.of(FRAME["credit"] == "good", "credit"),
}
CASES = {1: ("age", "credit"), 2: ("credit", "age")}  # private, public
DRAWS = 3

Release = Callable[[np.ndarray, int], np.ndarray]
"""A fitted method: from row numbers and a noise seed to those rows' 19 sanitized columns."""


@dataclass(frozen=True)
class Fold:
    """800 training and 200 test rows."""

    private: str
    public: str
    train: np.ndarray
    test: np.ndarray
    seed: int

    def scale(self, frame: pd.DataFrame) -> np.ndarray:
        """Each column as one number in [0, 1], by the range of the training rows."""
        known = as_codes(INPUTS.iloc[self.train])
        return np.clip((as_codes(frame) - known.min(axis=0)) / np.ptp(known, axis=0), 0, 1)

    @cached_property
    def raw(self) -> np.ndarray:
        return self.scale(INPUTS)

    @cached_property
    def legacy(self) -> Trained:
        return _service_model(self.raw[self.train], LABELS[self.public][self.train])


def folds(case: int, count: int) -> Iterator[Fold]:
    """Five folds use every row once as a test row. More than five shuffle again."""
    for index in range(count):
        splits = StratifiedKFold(5, shuffle=True, random_state=index // 5).split(
            FRAME, FRAME["credit"]
        )
        train, test = list(splits)[index % 5]
        yield Fold(*CASES[case], train, test, seed=index)


def _forest(label: Secret, draws: int) -> RandomForestClassifier | RandomForestRegressor:
    kind = RandomForestRegressor if label.classes is None else RandomForestClassifier
    return kind(100, min_samples_leaf=3, max_features=0.3, max_samples=1 / draws, random_state=0)


def _service_model(features: np.ndarray, label: Secret, draws: int = 1) -> Trained:
    """The average of a linear model and a forest. It is fixed beforehand, not picked by its test score."""
    number = label.classes is None
    linear = (
        LinearSVR(C=0.03 / draws, random_state=0) if number else LogisticRegression(C=0.1 / draws)
    )
    members = [
        ("linear", make_pipeline(StandardScaler(), linear)),
        ("forest", _forest(label, draws)),
    ]
    return Trained(
        VotingRegressor(members) if number else VotingClassifier(members, voting="soft"),
        features,
        label,
    )


def _metrics(label: Secret, prediction: np.ndarray) -> dict[str, float]:
    if label.classes is None:
        correlation = np.corrcoef(label.values, prediction)[0, 1] if np.ptp(prediction) else 0.0
        return {
            "age_mae": np.abs(prediction - label.values).mean(),
            "age_max_corr": max(correlation, 0.0),
        }
    return {
        "credit_auc": roc_auc_score(label.values, prediction[:, 1]),
        "credit_loss": log_loss(label.values, prediction[:, 1].clip(0, 1)),
        "credit_accuracy": np.mean(prediction.argmax(axis=1) == label.values),
    }


def _best(scores: list[dict[str, float]]) -> dict[str, float]:
    """For each metric, the attacker that does best on it."""
    return {
        key: (min if key.endswith(("mae", "loss")) else max)(s[key] for s in scores)
        for key in scores[0]
    }


def score(fold: Fold, release: Release) -> dict[str, float]:
    """Retrain every model on several noise draws of the training rows, and score it on the test rows."""
    train, test = (
        [release(rows, 100 * fold.seed + first + draw) for draw in range(DRAWS)]
        for first, rows in ((0, fold.train), (DRAWS, fold.test))
    )
    draws = 1 if np.array_equal(train[0], train[1]) else DRAWS
    train_x, test_x = np.vstack(train[:draws]), np.vstack(test[:draws])
    train_rows, test_rows = np.tile(fold.train, draws), np.tile(fold.test, draws)
    secret, public = LABELS[fold.private], LABELS[fold.public]

    scaler = StandardScaler().fit(train_x)
    attackers = [*default_attackers(secret.kind).values(), _forest(secret, draws)]
    trained = [
        Trained(attacker, scaler.transform(train_x), secret[train_rows]) for attacker in attackers
    ]
    guesses = [model.predict(scaler.transform(test_x)) for model in trained]
    guesses.append(_service_model(train_x, secret[train_rows], draws).predict(test_x))
    retrained = _service_model(train_x, public[train_rows], draws).predict(test_x)
    legacy = _metrics(public[test_rows], fold.legacy.predict(test_x))
    return {
        "leak": max(measure(secret[test_rows], guess, groups=test_rows).value for guess in guesses),
        **_best([_metrics(secret[test_rows], guess) for guess in guesses]),
        **_metrics(public[test_rows], retrained),
        **{f"legacy_{name}": value for name, value in legacy.items() if name != "age_max_corr"},
    }


def score_guessing(fold: Fold) -> dict[str, float]:
    """Answer with the training rows' median age and their share of good credit, whatever the row."""
    age, credit = LABELS["age"], LABELS["credit"]
    ages = np.full(len(fold.test), np.median(age.values[fold.train]))
    shares = np.tile(credit[fold.train].counts() / len(fold.train), (len(fold.test), 1))
    guess = {"age": ages, "credit": shares}
    scores = {name: _metrics(LABELS[name][fold.test], guess[name]) for name in guess}
    legacy = {
        f"legacy_{name}": value
        for name, value in scores[fold.public].items()
        if name != "age_max_corr"
    }
    leak = measure(LABELS[fold.private][fold.test], guess[fold.private]).value
    return {"leak": leak, **scores["age"], **scores["credit"], **legacy}
