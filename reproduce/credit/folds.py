"""German credit as in section VI-B: its two cases, its folds, and the service's model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVR

from credit.german import load_german_credit
from drip_tf.auditing.learners import Trained
from drip_tf.data.labels import Label

FRAME = load_german_credit()
INPUTS = FRAME.drop(columns=["age", "credit"])
COLUMNS = len(INPUTS.columns)
_SCALED_AGE = (FRAME["age"] - FRAME["age"].min()) / np.ptp(FRAME["age"])
LABELS = {
    "age": Label.of(_SCALED_AGE, "age"),
    "credit": Label.of(FRAME["credit"] == "good", "credit"),
}
_FOLDS = 5

Release = Callable[[np.ndarray, int], np.ndarray | pd.DataFrame]
"""A fitted method: from row numbers and a noise seed to those rows' 19 sanitized columns.

An array is on the scale of `Fold.raw`. A frame has the table's own categories and units.
"""


@dataclass(frozen=True)
class Case:
    """`utility` names the metric by which the public label counts as kept."""

    number: int
    private: str
    public: str
    utility: str


CASES = {
    1: Case(1, private="age", public="credit", utility="credit_auc"),
    2: Case(2, private="credit", public="age", utility="age_mae"),
}


@dataclass(frozen=True)
class Fold:
    """The row numbers to train on and to test on."""

    case: Case
    train: np.ndarray
    test: np.ndarray
    seed: int

    @property
    def private(self) -> Label:
        return LABELS[self.case.private]

    @property
    def public(self) -> Label:
        return LABELS[self.case.public]

    def scale(self, rows: np.ndarray | pd.DataFrame) -> np.ndarray:
        """Each column as one number in [0, 1], by the range of the training rows."""
        if isinstance(rows, np.ndarray):
            return rows
        known = as_codes(INPUTS.iloc[self.train])
        scaled = (as_codes(rows) - known.min(axis=0)) / np.ptp(known, axis=0)
        return scaled.clip(0, 1)

    @cached_property
    def raw(self) -> np.ndarray:
        return self.scale(INPUTS)

    @cached_property
    def legacy(self) -> Trained:
        return Trained(service_model(self.public), self.raw[self.train], self.public[self.train])


Method = Callable[[Fold], Release]


def as_codes(frame: pd.DataFrame) -> np.ndarray:
    """One number per column, as in the paper: a category becomes the rank of its code."""
    columns = []
    for name, values in frame.items():
        if FRAME[name].dtype == "category":
            values = FRAME[name].cat.categories.get_indexer(values)
        columns.append(values)
    return np.column_stack(columns).astype("float32")


def fold_of(case: Case, index: int) -> Fold:
    """800 training and 200 test rows. Five folds test every row once, and more shuffle again."""
    shuffle, place = divmod(index, _FOLDS)
    splitter = StratifiedKFold(_FOLDS, shuffle=True, random_state=shuffle)
    train, test = list(splitter.split(FRAME, FRAME["credit"]))[place]
    return Fold(case, train, test, seed=index)


def _forest(label: Label, draws: int = 1) -> BaseEstimator:
    """With several noise `draws` of each row, a tree still samples one row per person."""
    kind = RandomForestRegressor if label.classes is None else RandomForestClassifier
    return kind(100, min_samples_leaf=3, max_features=0.3, max_samples=1 / draws, random_state=0)


def service_model(label: Label, draws: int = 1) -> BaseEstimator:
    """The average of a linear model and a forest. It was fixed before any test row was scored."""
    is_number = label.classes is None
    if is_number:
        linear = LinearSVR(C=0.03 / draws, random_state=0)
    else:
        linear = LogisticRegression(C=0.1 / draws)
    members = [
        ("linear", make_pipeline(StandardScaler(), linear)),
        ("forest", _forest(label, draws)),
    ]
    return VotingRegressor(members) if is_number else VotingClassifier(members, voting="soft")
