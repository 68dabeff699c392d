"""The one fold loop: who an attacker learns from and who it is scored on, for any kind of data."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from drip_tf.auditing.guesses import Scored
from drip_tf.auditing.learners import Trained
from drip_tf.data.labels import Label
from drip_tf.data.people import times_before

TRAINING_ONLY = -1

Draw = Callable[[np.ndarray], np.ndarray]
"""From record numbers, which may repeat, to the features of a new release of those records."""


@dataclass(frozen=True)
class Rows:
    """Features, and the record that each of their rows stands for.

    A record has a row for each time that it was released. `fresh` is the sanitizer, in the hands
    of an attacker who holds it.
    """

    features: np.ndarray
    record: np.ndarray
    fresh: Draw | None = None

    def __getitem__(self, rows: np.ndarray) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        return replace(self, features=self.features[rows], record=self.record[rows])

    @property
    def draw(self) -> np.ndarray:
        """For each row, how many releases of its record came before it."""
        return times_before(self.record)


class Predictor(Protocol):
    def predict(self, features: np.ndarray) -> np.ndarray:
        """Numbers, or (rows, classes) scores."""


class Learner(ABC):
    """An attacker that needs more than scikit-learn's `fit(X, y)`."""

    @abstractmethod
    def train(self, rows: Rows, split: "Split") -> Predictor:
        """Learn `split.secret` from these rows' records, and from no others."""


@dataclass(frozen=True)
class Split:
    """Each record's label, fold and person. A fold is scored by a model of all other records."""

    secret: Label
    folds: np.ndarray
    people: np.ndarray

    def predict(self, attacker: Any, source: Rows, *views: Rows) -> list[np.ndarray]:
        """Train on `source`, fold by fold, and predict the scored rows of each view."""
        shape = () if self.secret.classes is None else (len(self.secret.classes),)
        views = tuple(view[self.is_scored(view.record)] for view in views)
        predictions = [np.zeros((len(view.record), *shape)) for view in views]
        for fold in np.unique(self.folds[self.folds != TRAINING_ONLY]):
            trained = self._train(attacker, source[self.folds[source.record] != fold])
            for view, prediction in zip(views, predictions, strict=True):
                held = self.folds[view.record] == fold
                if held.any():
                    prediction[held] = trained.predict(view[held].features)
        return predictions

    def is_scored(self, record: np.ndarray) -> np.ndarray:
        return self.folds[record] != TRAINING_ONLY

    def labels(self, record: np.ndarray) -> Label:
        """The label of each of these records, which may repeat."""
        draws = len(record) // max(len(pd.unique(record)), 1)
        return replace(self.secret[record], draws=max(draws, 1))

    def scored(self, rows: Rows) -> tuple[Label, Scored]:
        """The labels and whereabouts of the rows that `predict` predicts."""
        chosen = self.is_scored(rows.record)
        record = rows.record[chosen]
        where = Scored(self.people[record], self.folds[record], rows.draw[chosen], record)
        return self.labels(record), where

    def _train(self, attacker: Any, rows: Rows) -> Predictor:
        if isinstance(attacker, Learner):
            return attacker.train(rows, self)
        return Trained(attacker, rows.features, self.labels(rows.record), self.people[rows.record])
