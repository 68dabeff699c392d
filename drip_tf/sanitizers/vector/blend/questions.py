"""Secrets as the blend learns and measures them: as classes, and as questions of yes or no."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import erf

from drip_tf.data.labels import Label

# The ranks at which a number is cut. Its tails are thin, since vectors often tell those alone.
_CUTS = (0.1, 0.35, 0.65, 0.9)


def as_classes(secret: Label) -> Label:
    if secret.classes is not None:
        return secret
    known = secret.values[secret.known]
    cuts = np.unique(np.quantile(known, _CUTS, method="lower"))
    cuts = cuts[cuts < known.max()]
    if not len(cuts):  # nearly all have the highest value
        cuts = known[known < known.max()].max(keepdims=True)
    band = np.where(secret.known, np.searchsorted(cuts, secret.values), np.nan)
    return replace(secret, values=band, classes=tuple(map(str, range(len(cuts) + 1))))


def indicators(secret: Label) -> np.ndarray:
    """(records, classes), and NaN where the secret is unknown."""
    is_of_class = secret.values[:, None] == np.arange(len(secret.counts()))
    return np.where(secret.known[:, None], is_of_class, np.nan)


def class_sets(secret: Label, *, ordered: bool) -> np.ndarray:
    """(classes, questions): each class that an audit scores, and for bands their lower ends."""
    count = len(secret.counts())
    if not ordered:
        return np.eye(count)[:, secret.scored_classes()]
    return np.hstack([np.eye(count), np.triu(np.ones((count, count)))[:, 1:-2]])


@dataclass(frozen=True)
class SecretAnswers:
    """Each record's answers. `lean` is the answer, standardised, and 0 where it is unknown."""

    lean: np.ndarray  # (records, questions)
    known: np.ndarray  # (records, questions)
    spread: np.ndarray  # (questions,): of the answers, as 0 and 1
    people: np.ndarray  # each record's person

    @classmethod
    def of(cls, answers: np.ndarray, people: np.ndarray) -> Self:
        known = ~np.isnan(answers)
        share = np.nansum(answers, axis=0) / np.maximum(known.sum(axis=0), 1)
        spread = np.sqrt(np.maximum(share * (1 - share), 1e-6))
        return cls(np.nan_to_num((answers - share) / spread), known, spread, people)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, lean=self.lean[rows], known=self.known[rows], people=self.people[rows])

    @property
    def headcount(self) -> np.ndarray:
        """(questions,): how many people have an answer."""
        return np.array([max(len(np.unique(self.people[own])), 1) for own in self.known.T])

    def correlation(self, scores: np.ndarray) -> np.ndarray:
        """(questions,): of each column of `scores` with its answer."""
        count = np.maximum(self.known.sum(axis=0), 1)
        scores, lean = (
            (own - np.sum(own * self.known, axis=0) / count) * self.known
            for own in (scores, self.lean)
        )
        norms = np.linalg.norm(scores, axis=0) * np.linalg.norm(lean, axis=0)
        return np.sum(scores * lean, axis=0) / np.maximum(norms, 1e-30)

    def gap(self, correlation: np.ndarray) -> np.ndarray:
        """The standard deviations between yes and no, in a score that so correlates."""
        correlation = correlation.clip(0, 1 - 1e-9)
        return correlation / np.sqrt(1 - correlation**2) / self.spread


def leak_of(gaps: np.ndarray) -> float:
    """2·AUC − 1 of the worst question, if scores are normal on both sides."""
    return float(erf(gaps.max() / 2))


def means_by(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(groups, columns), for groups that are numbered from 0 and all have a row."""
    sizes = np.bincount(group)
    rows = np.arange(len(group))
    return csr_array((1 / sizes[group], (group, rows))) @ values
