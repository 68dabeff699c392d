"""Ordinary models of a label, trained on raw rows. They label rows, and stand in for a service."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV

from drip_tf.auditing.features.plain import Features
from drip_tf.auditing.learners import Boosting, Trained
from drip_tf.data.labels import Label
from drip_tf.sanitizers.table import values
from drip_tf.sanitizers.table.parts import SMALL_TABLE

_MOST_CLASSES = 30
_WILD_RANGE = 300  # times that of the middle half of the values
_ROWS_PER_TREE = 10
_FEWEST_TREES = 5
_MOST_TREES = 50
_LEAST_PROBABILITY = 1e-4  # keeps the divergence from a model that is sure finite


class Teacher:
    """Gradient boosting, which on a small table is averaged with a linear model and a forest."""

    def __init__(
        self, frame: pd.DataFrame, label: Label, seed: int, people: np.ndarray | None = None
    ) -> None:
        self.label = label
        self.wild = _wild_columns(frame)
        frame = self._tamed(frame)
        self.features = Features(frame)
        rows = self.features.transform(frame)
        self.members = [Trained(Boosting(label.kind, seed), rows, label, people)]
        self.votes = [1]
        if len(frame) < SMALL_TABLE:
            self.members.append(Trained(_linear_model(label), rows, label))
            self.members.append(Trained(_forest(label, seed), rows, label))
            self.votes = [1, 2, 1]  # the linear model is as steady as the other two together

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, classes) probabilities, or (rows, 1) numbers."""
        rows = self.features.transform(self._tamed(frame))
        scores = [member.predict(rows).reshape(len(frame), -1) for member in self.members]
        return np.repeat(scores, self.votes, axis=0).mean(axis=0)

    def _tamed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With ranks in place of the wild columns."""
        frame = frame.copy(deep=False)
        for name, (kind, distinct) in self.wild.items():
            numbers = values.as_numbers(frame[name], kind)
            frame[name] = np.where(np.isnan(numbers), np.nan, np.searchsorted(distinct, numbers))
        return frame


def _wild_columns(frame: pd.DataFrame) -> dict[Hashable, tuple[str, np.ndarray]]:
    """The kind and distinct values of each column in which extremes, such as a fill value, would
    flatten all the others once it is standardised."""
    wild: dict[Hashable, tuple[str, np.ndarray]] = {}
    for name, cells in frame.items():
        kind = values.kind_of(cells)
        if kind not in ("number", "date"):
            continue
        numbers = values.as_numbers(cells, kind)
        distinct = np.unique(numbers[np.isfinite(numbers)])
        if len(distinct) > 1:
            low, high = np.quantile(distinct, [0.25, 0.75], method="lower")
            if np.ptp(distinct) > _WILD_RANGE * (high - low) > 0:
                wild[name] = (kind, distinct)
    return wild


def _linear_model(label: Label) -> Any:
    if label.classes is None:
        return RidgeCV(np.logspace(-1, 4, 11))
    return LogisticRegression(C=0.1, max_iter=300)


def _forest(label: Label, seed: int) -> Any:
    forest = ExtraTreesRegressor if label.classes is None else ExtraTreesClassifier
    trees = int(np.clip(len(label) // _ROWS_PER_TREE, _FEWEST_TREES, _MOST_TREES))
    return forest(trees, min_samples_leaf=5, max_features=0.3, random_state=seed)


def as_target(label: Label) -> Label:
    """A secret as training sees it: a number by its rank, as the leak does, or a few classes."""
    if label.classes is None:
        rank = pd.Series(label.values).rank(pct=True).to_numpy()
        return Label(label.name, (rank - 0.5) * 12**0.5, None)  # of unit variance
    if len(label.classes) <= _MOST_CLASSES:
        return label
    commonest_first = np.argsort(-label.counts(), kind="stable")
    merged = np.argsort(commonest_first).clip(max=_MOST_CLASSES - 1)
    classes = np.where(label.known, merged[np.nan_to_num(label.values).astype(int)], np.nan)
    return Label(label.name, classes, tuple(map(str, range(_MOST_CLASSES))))


def disagreement(before: np.ndarray, after: np.ndarray, *, probabilities: bool) -> float:
    """Mean Kullback-Leibler divergence of probabilities, or mean squared difference of numbers."""
    if not probabilities:
        return float(np.mean((before - after) ** 2))
    divergence = xlogy(before, before) - xlogy(before, after + _LEAST_PROBABILITY)
    return float(divergence.sum(axis=1).mean())
