"""An attacker's predictions, as answers to the questions that it can be scored on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from drip_tf.auditing.bands import Bands
from drip_tf.auditing.statistics import chance_variance, gini, rank_correlation
from drip_tf.data.labels import FEWEST_IN_CLASS, Label
from drip_tf.errors import DripError

_SUREST = 1e-3  # a probability is held this far from 0 and 1, so that no one row outvotes the rest


@dataclass(frozen=True)
class Scored:
    """The rows that are scored: whose each is, in which fold, and from which release."""

    person: np.ndarray
    fold: np.ndarray
    draw: np.ndarray
    record: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.person[rows], self.fold[rows], self.draw[rows], self.record[rows])

    @cached_property
    def parts(self) -> list[np.ndarray]:
        """Each fold's rows."""
        return [np.flatnonzero(self.fold == fold) for fold in np.unique(self.fold)]


@dataclass(frozen=True)
class Guess:
    """Scores for one question: is the secret this class or band, or else how large is it?

    A long shot has too few people to show that it is safe, or is one of a great many that were
    tried. It counts only where it clearly finds more. `long_shots` is the number tried, or 0.
    """

    subject: str | None  # the class or band; None for the size of a number
    truth: np.ndarray
    score: np.ndarray
    rows: Scored
    long_shots: int = 0
    rest: str | None = None  # what to call those who are not of `subject`

    @cached_property
    def value(self) -> float:
        """The mean over the folds. Pooled, the folds' different priors would look like a leak."""
        values = [value for value, _, _ in self._by_fold()]
        return round(float(np.mean(values)), 12) if values else 0.0

    def influence(self, people: int) -> np.ndarray:
        """Each person's influence on `value`."""
        found = list(self._by_fold())
        total = np.zeros(people)
        for _, influence, part in found:
            total += np.bincount(self.rows.person[part], influence, people)
        return total / max(len(found), 1)

    @cached_property
    def sides(self) -> tuple[int, int]:
        """The numbers of people inside and outside the class. For a number, both are everyone."""
        person = self.rows.person
        if self.subject is None:
            return (len(pd.unique(person)),) * 2
        return len(pd.unique(person[self.truth])), len(pd.unique(person[~self.truth]))

    @cached_property
    def chance_error(self) -> float:
        """The standard error of these very scores, if they knew nothing."""
        variances = [
            chance_variance(self.truth[part], self.score[part], self.rows.person[part])
            for part in self._scorable
        ]
        return float(np.sqrt(np.sum(variances)) / max(len(variances), 1))

    @property
    def widest_chance_error(self) -> float:
        """The same for any scores, with one for each person."""
        inside, outside = np.maximum(self.sides, 1)
        if self.subject is None:
            return float(inside**-0.5)
        return float(np.sqrt((1 / inside + 1 / outside) / 3))

    def ranks(self) -> np.ndarray:
        """Each score's rank in its fold, up to 1. The folds' models have scales of their own."""
        return pd.Series(self.score).groupby(self.rows.fold).rank(pct=True).to_numpy()

    def pooled(self) -> Self:
        """Each row scored by the mean over its person's rows in the same release."""
        evidence = self.score
        if self.subject is not None and evidence.min() >= 0 and evidence.max() <= 1:
            evidence = logit(np.clip(evidence, _SUREST, 1 - _SUREST))
        rows = pd.DataFrame({"evidence": evidence, "truth": self.truth})
        by_person = rows.groupby([self.rows.person, self.rows.draw])
        pooled = replace(self, score=by_person["evidence"].transform("mean").to_numpy())
        if by_person["truth"].nunique().max() > 1:
            return pooled
        first = by_person.cumcount().to_numpy() == 0
        return replace(
            pooled, truth=self.truth[first], score=pooled.score[first], rows=self.rows[first]
        )

    @cached_property
    def _scorable(self) -> list[np.ndarray]:
        """The rows of each fold in which the truth varies."""
        parts = self.rows.parts
        return [part for part in parts if (self.truth[part] != self.truth[part[0]]).any()]

    def _by_fold(self) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
        statistic = rank_correlation if self.subject is None else gini
        for part in self._scorable:
            yield *statistic(self.truth[part], self.score[part]), part


def guesses_of(secret: Label, prediction: np.ndarray, rows: Scored) -> list[Guess]:
    """`prediction` is a number, (rows, classes) scores, or the score of the second class of two."""
    secret, prediction, rows = _known(secret, prediction, rows)
    if secret.classes is None:
        return [Guess(None, secret.values, prediction.ravel(), rows)]
    if prediction.ndim == 1:
        prediction = np.column_stack([-prediction, prediction])
    if len(secret.classes) == 2:
        rest, subject = secret.classes
        return [Guess(subject, secret.values == 1, prediction[:, 1], rows, rest=rest)]
    scored = secret.scored_classes()
    guesses = [
        Guess(secret.classes[index], secret.values == index, prediction[:, index], rows)
        for index in scored
    ]
    return guesses + _rare_guesses(secret, prediction, rows, besides=scored)


def band_guesses(bands: Bands, slices: Label, prediction: np.ndarray, rows: Scored) -> list[Guess]:
    """`slices` holds the scored rows' slices, and `prediction` the chance of each."""
    slices, prediction, rows = _known(slices, prediction, rows)
    own = slices.values.astype(int)
    guesses = [Guess(name, inside[own], prediction @ inside, rows) for name, inside in bands]
    return guesses + _rare_guesses(slices, prediction, rows, besides=np.empty(0, dtype=int))


def _rare_guesses(
    secret: Label, prediction: np.ndarray, rows: Scored, *, besides: np.ndarray
) -> list[Guess]:
    assert secret.classes is not None
    rare = np.setdiff1d(np.flatnonzero(secret.counts() / secret.draws >= FEWEST_IN_CLASS), besides)
    return [
        Guess(secret.classes[index], secret.values == index, prediction[:, index], rows, len(rare))
        for index in rare
    ]


def _known(secret: Label, prediction: np.ndarray, rows: Scored) -> tuple[Label, np.ndarray, Scored]:
    known = secret.known
    prediction = np.asarray(prediction, dtype=float)[known]
    if not np.isfinite(prediction).all():
        raise DripError(
            f'an attacker on "{secret.name}" gave scores that are not numbers, '
            "so its leak is unknown."
        )
    return secret[known], prediction, rows[known]
