"""Ordinary models of a label, trained on raw rows. They label simulated rows and stand in for a legacy model."""

import numpy as np
import pandas as pd
from scipy.special import xlogy
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV

from drip_tf.records.features import Features
from drip_tf.records.learners import Boosting, Trained
from drip_tf.records.secrets import Secret

SMALL_TABLE = (
    5000  # rows. Under this, one model is too erratic, and too few rows are left to validate on.
)
_MOST_CLASSES = 30


class Teacher:
    """Gradient boosting, which on a small table is averaged with a linear model and a forest."""

    def __init__(self, frame: pd.DataFrame, label: Secret, seed: int) -> None:
        self.features, self.label = Features(frame), label
        rows, members = self.features.transform(frame), [Boosting(label.kind, seed)]
        if len(frame) < SMALL_TABLE:
            number = label.classes is None
            linear = (
                RidgeCV(np.logspace(-1, 4, 11))
                if number
                else LogisticRegression(C=0.1, max_iter=300)
            )
            trees = (ExtraTreesRegressor if number else ExtraTreesClassifier)(
                int(np.clip(len(frame) // 10, 5, 50)),
                min_samples_leaf=5,
                max_features=0.3,
                random_state=seed,
            )
            members += [linear, linear, trees]
        trained = {id(member): Trained(member, rows, label) for member in members}
        self.members = [trained[id(member)] for member in members]

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, classes) probabilities, or (rows, 1) numbers."""
        rows = self.features.transform(frame)
        scores = {
            member: member.predict(rows).reshape(len(frame), -1) for member in set(self.members)
        }
        return np.mean([scores[member] for member in self.members], axis=0)


def as_target(label: Secret) -> Secret:
    """A secret as the game sees it: a number by its rank, as the leak does, and at most 30 classes."""
    if label.classes is None:
        return Secret(
            label.name, (pd.Series(label.values).rank(pct=True).to_numpy() - 0.5) * 12**0.5, None
        )
    if len(label.classes) <= _MOST_CLASSES:
        return label
    place = np.argsort(np.argsort(-label.counts(), kind="stable")).clip(max=_MOST_CLASSES - 1)
    values = np.where(label.known, place[np.nan_to_num(label.values).astype(int)], np.nan)
    return Secret(label.name, values, tuple(map(str, range(_MOST_CLASSES))))


def disagreement(before: np.ndarray, after: np.ndarray, *, probabilities: bool) -> float:
    """Mean Kullback-Leibler divergence between probabilities, or mean squared difference between numbers."""
    if probabilities:
        return float((xlogy(before, before) - xlogy(before, after + 1e-4)).sum(axis=1).mean())
    return float(np.mean((before - after) ** 2))
