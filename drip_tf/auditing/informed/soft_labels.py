"""What the informed attacker learns to predict.

A label is mostly noise to a model that sees only a release. A model's guess from the raw record has
the same mean for any release that is made from that record alone, and far less noise.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV

from drip_tf.auditing.folds import Rows, Split
from drip_tf.auditing.learners import Boosting, Network
from drip_tf.data.labels import Label
from drip_tf.data.splits import FEWEST_ROWS, assign_folds
from drip_tf.limits import SMALL_TABLE

_FOLDS = 3
_MOST_TAUGHT = 45_000  # records that the guessing model learns from
_MOST_BOOSTED_CLASSES = 4  # boosting grows a tree for each class
_MOST_QUESTIONS = 100


@dataclass(frozen=True)
class SoftLabels:
    """(records, questions) true answers and guesses at them, both scaled as the answers are.

    A question is the rank of a number, or whether a record is of the class in `classes`.
    """

    truth: np.ndarray
    guess: np.ndarray
    classes: np.ndarray
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, raw: np.ndarray, secret: Label, people: np.ndarray, seed: int) -> Self:
        """Every secret must be known. No record is guessed by a model that learned from it."""
        if secret.classes is None:
            secret = secret.ranked()
            classes = np.zeros(1, dtype=int)
            truth = secret.values[:, None]
        else:
            commonest = np.argsort(-secret.counts(), kind="stable")[:_MOST_QUESTIONS]
            classes = np.array([1]) if len(secret.classes) == 2 else np.sort(commonest)
            truth = (secret.values[:, None] == classes).astype(float)
        guess = truth
        if len(np.unique(people)) >= FEWEST_ROWS:
            guess = _out_of_fold(raw, secret, people, seed).reshape(len(secret), -1)[:, classes]
        mean = truth.mean(axis=0)
        scale = np.maximum(truth.std(axis=0), 0.05)  # a handful of records must not rule the loss
        truth, guess = (((part - mean) / scale).astype(np.float32) for part in (truth, guess))
        return cls(truth, guess, classes, mean, scale)

    def mixed(self, share_of_truth: float) -> np.ndarray:
        return self.guess + np.float32(share_of_truth) * (self.truth - self.guess)


def _out_of_fold(raw: np.ndarray, secret: Label, people: np.ndarray, seed: int) -> np.ndarray:
    split = Split(secret, assign_folds(secret, groups=people, seed=seed, count=_FOLDS), people)
    rows = Rows(raw, np.arange(len(secret)))
    taught = rows[np.random.default_rng(seed).permutation(len(secret))[:_MOST_TAUGHT]]
    few_classes = len(secret.classes or ()) <= _MOST_BOOSTED_CLASSES
    models: list[Any] = [(Boosting if few_classes else Network)(secret.kind, seed)]
    if len(secret) < SMALL_TABLE and secret.classes is None:
        models.append(RidgeCV(np.logspace(-1, 4, 11)))
    elif len(secret) < SMALL_TABLE:
        models.append(LogisticRegression(C=0.1, max_iter=300))
    return np.mean([split.predict(model, taught, rows)[0] for model in models], axis=0)
