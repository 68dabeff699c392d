"""Which records an attacker learns from and which it is scored on, when each may be released several times."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drip_tf.auditing.report.data import Attack
from drip_tf.auditing.retrained import score
from drip_tf.records.learners import Trained
from drip_tf.records.secrets import Secret

TRAINING_ONLY = -1


@dataclass(frozen=True)
class Rows:
    """Features, and the record that each of their rows stands for. A record's draws come one release after another."""

    features: np.ndarray
    record: np.ndarray


@dataclass(frozen=True)
class Split:
    """Each record's label, fold and person. Each fold is scored by a model of all the other records."""

    secret: Secret
    folds: np.ndarray
    people: np.ndarray

    def scored(self, record: np.ndarray) -> np.ndarray:
        """Those of the records that are scored."""
        return record[self.folds[record] != TRAINING_ONLY]

    def labels(self, record: np.ndarray) -> Secret:
        draws = len(record) // max(len(np.unique(record)), 1)
        return Secret(
            self.secret.name, self.secret.values[record], self.secret.classes, max(draws, 1)
        )

    def predict(self, attacker: Any, source: Rows, *views: Rows) -> list[np.ndarray]:
        """Train on `source`, and predict the scored rows of each view."""
        shape = () if self.secret.classes is None else (len(self.secret.classes),)
        predictions = [np.zeros((len(view.record), *shape)) for view in views]
        for fold in np.unique(self.folds[self.folds != TRAINING_ONLY]):
            rows = self.folds[source.record] != fold
            record = source.record[rows]
            trained = Trained(
                attacker, source.features[rows], self.labels(record), self.people[record]
            )
            for view, prediction in zip(views, predictions, strict=True):
                held = self.folds[view.record] == fold
                prediction[held] = trained.predict(view.features[held])
        return [
            p[self.folds[view.record] != TRAINING_ONLY]
            for view, p in zip(views, predictions, strict=True)
        ]

    def attack(
        self, name: str, view: tuple[str, str], rows: Rows, prediction: np.ndarray
    ) -> Attack:
        record = self.scored(rows.record)
        return score(
            name,
            view,
            self.labels(record),
            prediction,
            folds=self.folds[record],
            groups=self.people[record],
        )
