"""What tables bring to an audit."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing import attackers as teams
from drip_tf.auditing.attackers import Attackers
from drip_tf.auditing.attempts import AttackSuite, Attempt
from drip_tf.auditing.features.attack import AttackFeatures
from drip_tf.auditing.folds import Rows
from drip_tf.auditing.informed import search
from drip_tf.auditing.informed.attacker import Informed
from drip_tf.auditing.informed.oracle import SanitizerOracle
from drip_tf.auditing.learners import Boosting
from drip_tf.auditing.report.data import RAW, ColumnChange, Proxy, View
from drip_tf.auditing.subject import Subject, as_column
from drip_tf.auditing.tables.changes import changed_alike, changes
from drip_tf.auditing.tables.inputs import AuditedTable
from drip_tf.auditing.tables.single_columns import SingleColumns
from drip_tf.data.labels import Label
from drip_tf.names import pair_columns

_MOST_KEYS = 20  # columns whose values are looked up
_SHARE_REPEATED = 0.05  # of a column's values, from which looking them up can pay


class TableSubject(Subject):
    """`release` has a row for each of `record`. The audited records' first release comes first."""

    kind = "table"
    noun = "row"

    def __init__(
        self,
        table: AuditedTable,
        release: pd.DataFrame,
        record: np.ndarray,
        oracle: SanitizerOracle | None,
        extra_attackers: Any = None,
    ) -> None:
        self.table = table
        self.cohort = table.cohort
        self.records = table.records
        self.inputs = table.inputs
        self.release = release
        self.oracle = oracle
        self.extra_attackers = extra_attackers
        self.once, first = np.unique(record, return_index=True)
        self.first_release = release.iloc[first]  # of each record in `once`
        self.clues = clues_of(table, self.first_release, self.once)
        self.raw_clues = clues_of(table, self.inputs, np.arange(len(self.inputs)))
        self.released = Rows(self.clues.transform(release), record)
        self.raw = Rows(self.raw_clues.transform(self.inputs), np.arange(len(self.inputs)))
        self.closed = Rows(self.raw_clues.transform(release), record)

    @cached_property
    def audited_release(self) -> pd.DataFrame:
        return self.first_release[self.cohort.audited[self.once]]

    @cached_property
    def changes(self) -> tuple[ColumnChange, ...]:
        return changes(self.inputs[self.cohort.audited], self.audited_release)

    @cached_property
    def made_by_oracle(self) -> bool:
        """Whether the audited release looks like one of the sanitizer's."""
        if self.oracle is None or self.cohort.held_out:
            return self.oracle is not None
        audited = self.cohort.audited
        fresh = self._fresh_release[audited]
        people = len(np.unique(self.cohort.people[audited]))
        return changed_alike(self.inputs[audited], self.audited_release, fresh, people)

    def attackers(self, secret: Label, view: View) -> Attackers:
        clues = self.raw_clues if view == RAW else self.clues
        defaults = teams.default_attackers(secret.kind, seed=self.cohort.seed)
        defaults |= lookup(clues, secret, self.cohort.seed)
        return teams.extended(defaults, self.extra_attackers, secret.kind)

    def band_attackers(self) -> Attackers:
        return teams.band_attackers(len(self.once), seed=self.cohort.seed)

    def informed_suites(self, secret: Label, limit: float) -> list[AttackSuite]:
        oracle = self.oracle
        if oracle is None:
            return []
        clues = self._fresh_clues
        seed = self.cohort.seed
        ensemble = Informed(
            self.raw.features, oracle.is_random, clues.categories(), seed, limit=limit
        )
        taught = search.taught_rows(self.cohort, secret, self._fresh, is_random=oracle.is_random)
        others = teams.extended(lookup(clues, secret, seed), self.extra_attackers, secret.kind)
        return search.informed_suites(ensemble, self.cohort, secret, taught, self._scored, others)

    def stand_in(self, task: Label) -> Any:
        return Boosting(task.kind, self.cohort.seed)

    def fidelity(self) -> dict[str, float]:
        if not self.changes:
            return {}
        return {
            "cells_changed": float(np.mean([entry.changed for entry in self.changes])),
            "marginal_distance": float(np.mean([c.marginal_distance for c in self.changes])),
        }

    def own_findings(self, secret: Label) -> tuple[list[Proxy], list[Attempt]]:
        cohort = self.cohort[self.once]
        columns = SingleColumns(self.first_release, secret[self.once], cohort, self.once)
        proxies = columns.proxies(self.records.iloc[self.once], list(self.inputs.columns))
        return proxies, columns.attempts()

    def traits(self, tasks: Sequence[Label]) -> pd.DataFrame:
        answers = pd.DataFrame({task.name: as_column(task) for task in tasks})
        return pd.concat([answers, self.inputs], axis=1)

    def without_answer(self, task: Label) -> Rows:
        answers = list(pair_columns([task.name], self.release.columns).values())
        if not answers:
            return self.released
        features = self.clues.transform(self.release.drop(columns=answers))
        return Rows(features, self.released.record)

    @cached_property
    def _fresh_release(self) -> pd.DataFrame:
        assert self.oracle is not None
        return self.oracle.release(np.arange(len(self.records)))

    @cached_property
    def _fresh_clues(self) -> AttackFeatures:
        """Those of the sanitizer's own releases. The audited one may have further columns."""
        if self.cohort.held_out:
            return self.clues
        return clues_of(self.table, self._fresh_release, np.arange(len(self.records)))

    def _fresh(self, record: np.ndarray) -> np.ndarray:
        assert self.oracle is not None
        return self._fresh_clues.transform(self.oracle.release(record))

    @cached_property
    def _scored(self) -> Rows:
        """The audited release, and more of the same records where those would be like it.

        A person's several rows may have been released with keyed noise, which fresh noise is not.
        """
        assert self.oracle is not None
        if self.cohort.held_out:
            return self.released
        given = self._fresh_clues.transform(self.release)
        if self.cohort.grouped or not self.made_by_oracle:
            return Rows(given, self.released.record)
        record = search.scored_records(self.cohort, is_random=self.oracle.is_random)
        if len(record) > len(given):
            given = np.vstack([given, self._fresh(record[len(given) :])])
        return Rows(given, record)


def clues_of(table: AuditedTable, frame: pd.DataFrame, records: np.ndarray) -> AttackFeatures:
    """For a frame that has one row for each of these records."""
    secrets = [secret[records] for secret in table.data.private]
    return AttackFeatures(frame, secrets, table.cohort.people[records])


def lookup(clues: AttackFeatures, secret: Label, seed: int) -> Attackers:
    """The attacker who looks up exact values, if any column has many that repeat."""
    repeats = clues.keys()
    keys = [key for key, share in repeats.items() if share > _SHARE_REPEATED]
    if not keys:
        return {}
    keys.sort(key=lambda key: -repeats[key])
    return {"lookup": teams.Lookup(secret.kind, seed, tuple(keys[:_MOST_KEYS]))}
