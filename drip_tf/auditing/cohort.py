"""The records of an audit: whose each is, and which of them are scored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from drip_tf.auditing.folds import TRAINING_ONLY, Split
from drip_tf.data.labels import Label
from drip_tf.data.splits import assign_folds

_AMPLE_TRAINING = 2500  # labelled records, with which an attacker can do without the audited ones
_INFORMED_FOLDS = 3  # each costs a whole training


@dataclass(frozen=True)
class Cohort:
    """The `audited` records are scored. The others are labelled records that the attacker holds.

    In a sanitizer's own audit, the audited records are `held_out`. If it is `cross_fitted`, each
    half of them teaches the informed attacker that is scored on the other. They teach nobody else.
    """

    people: np.ndarray
    audited: np.ndarray
    seed: int
    held_out: bool = False
    cross_fitted: bool = False
    folds: int | None = None  # by default as many as suit a table of this size

    @cached_property
    def grouped(self) -> bool:
        """Whether anyone has several records."""
        return len(np.unique(self.people)) < len(self.people)

    def __getitem__(self, records: np.ndarray) -> Self:
        return replace(self, people=self.people[records], audited=self.audited[records])

    def split(self, label: Label) -> Split:
        """For a model that learns from one release."""
        return self._once(label) if self.held_out else self._folded(label, count=self.folds)

    def informed_split(self, label: Label) -> Split:
        """For an attacker who holds the sanitizer.

        Training evens out the very records that it sees, so those teach an attacker too little.
        """
        if self.cross_fitted:
            return self._folded(label, count=2)
        return self.raw_split(label)

    def raw_split(self, label: Label) -> Split:
        """For a model that learns from the attacker's records, and from audited ones if need be."""
        own = np.count_nonzero(label.known & ~self.audited)
        ample = own >= max(_AMPLE_TRAINING, np.count_nonzero(self.audited) / 2)
        if self.held_out or ample:
            return self._once(label)
        return self._folded(label, count=_INFORMED_FOLDS if own else self.folds)

    def _once(self, label: Label) -> Split:
        return Split(label, np.where(self.audited, 0, TRAINING_ONLY), self.people)

    def _folded(self, label: Label, *, count: int | None) -> Split:
        folds = np.full(len(label), TRAINING_ONLY)
        folds[self.audited] = assign_folds(
            label[self.audited], groups=self.people[self.audited], seed=self.seed, count=count
        )
        return Split(label, folds, self.people)
