"""The informed attacker on a person's whole series: the mean and spread of their releases."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from drip_tf.auditing.attempts import AttackSuite
from drip_tf.auditing.folds import Draw, Rows
from drip_tf.auditing.informed.attacker import Informed
from drip_tf.auditing.report.data import INFORMED
from drip_tf.data.labels import Label
from drip_tf.data.people import number_people

_FEWEST_PEOPLE = 30
_MOST_ROUNDS = 2  # each person costs several releases


@dataclass(frozen=True)
class Series:
    """`people` numbers each record's person. A person's first record stands for them."""

    people: np.ndarray

    def suite(
        self, ensemble: Informed, secret: Label, taught: Rows, scored: Rows
    ) -> AttackSuite | None:
        """`ensemble` as it attacks single records. None if there is nothing to pool."""
        firsts = secret.values[self._first[self.people]]
        is_personal = np.array_equal(firsts, secret.values, equal_nan=True)
        if not is_personal or not _FEWEST_PEOPLE <= len(self._first) < len(self.people):
            return None
        assert taught.fresh is not None
        pooled = replace(
            ensemble,
            raw=_pooled(ensemble.raw, self.people)[self.people],
            categories=(),
            rounds=min(ensemble.rounds, _MOST_ROUNDS),
        )
        source = replace(self._by_person(taught), fresh=self._fresh(taught.fresh))
        return AttackSuite({"series": pooled}, source, {INFORMED: self._by_person(scored)})

    @cached_property
    def _first(self) -> np.ndarray:
        return np.unique(self.people, return_index=True)[1]

    @cached_property
    def _records(self) -> sparse.csr_array:
        """(people, records): whose each record is."""
        count = len(self.people)
        return sparse.csr_array((np.ones(count), (self.people, np.arange(count))))

    def _by_person(self, rows: Rows) -> Rows:
        """One row for each person in each release."""
        person = self.people[rows.record]
        series = number_people(rows.draw * len(self._first) + person, len(person))
        first_rows = np.unique(series, return_index=True)[1]
        return Rows(_pooled(rows.features, series), self._first[person[first_rows]])

    def _fresh(self, fresh: Draw) -> Draw:
        def draw(firsts: np.ndarray) -> np.ndarray:
            records = self._records[self.people[firsts]]
            series = np.repeat(np.arange(len(firsts)), np.diff(records.indptr))
            return _pooled(fresh(records.indices), series)

        return draw


def _pooled(features: np.ndarray, series: np.ndarray) -> np.ndarray:
    """For each series, numbered from 0: the mean and spread of its rows, and their number."""
    size = np.bincount(series).astype("float32")
    averaging = sparse.csr_array((1 / size[series], (series, np.arange(len(series)))))
    mean = averaging @ features
    spread = np.sqrt(averaging @ (features - mean[series]) ** 2)
    return np.column_stack([mean, spread, np.log(size)])
