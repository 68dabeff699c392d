"""Which of a great many yes-or-no features go with a secret by far more than luck."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import norm

from drip_tf.data.labels import Label
from drip_tf.data.people import number_people, sample_people

_MOST_ROWS = 20_000
_MOST_CELLS = 1_000_000  # a wider table is screened on fewer rows
_FEWEST_ROWS = 1000
_MOST_CLASSES = 30  # of a secret, the commonest
_FALSE_FINDS = 0.005  # the chance that any feature is kept by luck alone
_TESTS_A_COLUMN = 500  # about as many features as a column's readings have together
_FEWEST_PEOPLE = 10  # with a feature


class Screen:
    """Tests features of `rows`, a sample of whole people, for a table of this many `columns`."""

    def __init__(self, secrets: Sequence[Label], people: np.ndarray | None, columns: int) -> None:
        person = number_people(people, len(secrets[0]))
        most = np.clip(_MOST_CELLS // max(columns, 1), _FEWEST_ROWS, _MOST_ROWS)
        self.rows = sample_people(person, int(most), np.random.default_rng(0))
        person = number_people(person[self.rows], len(self.rows))
        self._person_of_row = one_hot(person)
        self._size = np.bincount(person).astype(float)
        self._targets = np.hstack([_targets(secret[self.rows]) for secret in secrets])
        tests = _TESTS_A_COLUMN * max(columns, 1) * self._targets.shape[1]
        self._clear = norm.isf(_FALSE_FINDS / 2 / tests)

    def evidence(self, features: sparse.csr_array, known: np.ndarray | None = None) -> np.ndarray:
        """For each column of (rows, features), its standard errors from chance, or 0 if too few.

        `known` puts the rows into classes that an attacker sees anyway. Only what a feature tells
        within those counts. The error is by people and not by rows. It is the larger of the one
        that independence implies and the one that is observed, since either alone is too small for
        some rare feature.
        """
        by_person = sparse.csr_array(features.T @ self._person_of_row)
        scores = np.zeros(by_person.shape[0])
        common = np.flatnonzero(np.diff(by_person.indptr) >= _FEWEST_PEOPLE)
        if not len(common):
            return scores
        inside = by_person[common]
        share = (inside.sum(axis=1) / len(self.rows))[:, None]

        def squares(weights: np.ndarray) -> np.ndarray:
            """Σ weight × (a person's rows with the feature − its expected rows)², kept sparse."""
            sized = self._size[:, None] * weights
            crossed = 2 * share * (inside @ sized)
            return inside.power(2) @ weights - crossed + share**2 * (self._size @ sized)

        target = self._targets
        if known is not None:
            target = target - pd.DataFrame(target).groupby(known).transform("mean").to_numpy()
        target = self._person_of_row.T @ target / self._size[:, None]
        observed = squares(target**2)
        implied = squares(np.ones((len(target), 1))) * np.mean(target**2, axis=0)
        error = np.sqrt(np.maximum(np.maximum(observed, implied), 1e-6))
        scores[common] = np.max(np.abs(inside @ target) / error, axis=1)
        return np.where(scores > self._clear, scores, 0)

    def clearest(self, codings: Sequence[np.ndarray]) -> np.ndarray:
        """For each way of putting the rows into classes, the evidence of its clearest class."""
        return np.maximum.reduceat(self.evidence(one_hot(*codings)), _starts(codings))


def one_hot(*codings: np.ndarray) -> sparse.csr_array:
    """(rows, classes), with the classes of each coding side by side."""
    places = np.column_stack(codings) + _starts(codings)
    row_starts = np.arange(len(places) + 1) * len(codings)
    return sparse.csr_array((np.ones(places.size), places.ravel(), row_starts))


def _starts(codings: Sequence[np.ndarray]) -> np.ndarray:
    return np.cumsum([0, *(codes.max() + 1 for codes in codings[:-1])])


def _targets(secret: Label) -> np.ndarray:
    """Centred columns that a feature could go with, and 0 where the secret is unknown."""
    if secret.classes is None:
        rank = secret.ranked().values
        targets = np.column_stack([rank, np.abs(rank - 0.5)])
    else:
        most = 1 if len(secret.classes) == 2 else _MOST_CLASSES
        commonest = np.argsort(-secret.counts(), kind="stable")[:most]
        targets = (secret.values[:, None] == commonest).astype(float)
    if secret.known.any():
        targets = targets - targets[secret.known].mean(axis=0)
    return np.where(secret.known[:, None], targets, 0)


def quantile_bins(numbers: np.ndarray, count: int) -> np.ndarray:
    """Quantile bins from 1 on, and 0 for what is missing."""
    rank = pd.Series(numbers).rank(pct=True).fillna(0).to_numpy()
    return np.ceil(rank * count).astype(int)
