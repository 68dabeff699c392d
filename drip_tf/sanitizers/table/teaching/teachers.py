"""Ordinary models of a label, trained on raw rows. They label rows, and stand in for a service."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV

from drip_tf.auditing.learners import Boosting, Trained
from drip_tf.data.columns.base import UNKNOWN, ColumnType
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label
from drip_tf.limits import SMALL_TABLE

_MOST_CLASSES = 30
_MOST_INDICATORS = 100  # of one column
_MOST_VALUES = 10**8  # rows × indicators
_QUANTILES = 1001
_ROWS_PER_TREE = 10
_FEWEST_TREES = 5
_MOST_TREES = 50


class TeacherFeatures:
    """Indicators of each column's commonest categories, and each number's rank."""

    def __init__(self, types: Mapping[Hashable, ColumnType], frame: pd.DataFrame) -> None:
        self._types = types
        self._common: dict[Hashable, np.ndarray] = {}
        self._quantiles: dict[Hashable, np.ndarray] = {}
        most = int(np.clip(_MOST_VALUES // frame.size, 3, _MOST_INDICATORS))
        for name, own in types.items():
            values = own.read(frame[name])
            values = values[np.isfinite(values) & (values > UNKNOWN)]
            if own.is_categorical:
                counts = np.bincount(values.astype(int))
                self._common[name] = np.argsort(-counts, kind="stable")[:most]
            elif len(values):
                self._quantiles[name] = np.quantile(values, np.linspace(0, 1, _QUANTILES))

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        features = [np.zeros((len(frame), 1), dtype=bool)]
        for name, own in self._types.items():
            values = own.read(frame[name])
            if name in self._common:
                features.append(values[:, None] == self._common[name])
            elif name in self._quantiles:
                quantiles = self._quantiles[name]
                rank = quantiles.searchsorted(values) + quantiles.searchsorted(values, "right")
                scaled = (rank / _QUANTILES - 1) * 3**0.5
                features.append(np.where(values > UNKNOWN, scaled, 0)[:, None])
            if own.gaps:
                features.append(np.isnan(values)[:, None])
        return np.hstack(features, dtype="float32")


class Teacher:
    """Gradient boosting, which on a small table is averaged with a linear model and a forest.

    On a larger one it is the average of `bags` runs.
    """

    def __init__(
        self, features: TeacherFeatures, rows: Dataset, label: Label, seed: int, bags: int = 1
    ) -> None:
        self._features = features
        inputs = features(rows.records)
        seeds = [seed ^ bag for bag in range(1 if len(rows) < SMALL_TABLE else bags)]
        self._members = [
            Trained(Boosting(label.kind, own), inputs, label, rows.people) for own in seeds
        ]
        self._votes = [1] * len(seeds)
        if len(rows) < SMALL_TABLE:
            self._members.append(Trained(_linear_model(label), inputs, label))
            self._members.append(Trained(_forest(label, seed), inputs, label))
            self._votes = [1, 2, 1]  # the linear model is as steady as the other two together

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, classes) probabilities, or (rows, 1) numbers."""
        inputs = self._features(frame)
        scores = [member.predict(inputs).reshape(len(frame), -1) for member in self._members]
        return np.repeat(scores, self._votes, axis=0).mean(axis=0)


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
