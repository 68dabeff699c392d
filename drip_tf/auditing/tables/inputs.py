"""The arguments of a table audit, checked and brought into one form."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from drip_tf.auditing import training_records
from drip_tf.auditing.features.attack import AttackFeatures
from drip_tf.auditing.informed.oracle import SanitizerOracle
from drip_tf.auditing.proxies import order_leak, order_warning
from drip_tf.auditing.records import AuditedRecords
from drip_tf.auditing.training_records import Training
from drip_tf.data.columns.cells import as_levels
from drip_tf.data.dataset import Dataset
from drip_tf.data.identifiers import find_identifiers
from drip_tf.data.labels import Label
from drip_tf.data.tables import (
    as_frame,
    as_label,
    column_of,
    group_values,
    label_values,
    with_named_index,
)
from drip_tf.errors import DripError
from drip_tf.names import by_caller, listing, match_column, pair_columns

_INDEX = "(index)"


@dataclass(frozen=True)
class AuditedTable(AuditedRecords):
    """Raw rows, the audited ones first, and the labels of each.

    `given` is the same rows as the caller has them, and so as its sanitizer takes them. The
    records of `data` have the named levels of the index as columns too.
    """

    given: pd.DataFrame

    @classmethod
    def of(
        cls,
        raw: pd.DataFrame,
        training: Training | None,
        *,
        private: Any,
        public: Any,
        groups: Any,
        seed: int,
    ) -> Self:
        audited = with_named_index(raw)
        secrets = labels_of(private, raw, "private")
        tasks = labels_of(public, raw, "public")
        if not secrets:
            raise DripError(
                "an audit needs a private column. Name the one that should stay secret."
            )
        if both := [name for name in tasks if name in secrets]:
            raise DripError(f"{listing(both)} cannot be both private and public. Choose one role.")
        more = raw.iloc[:0]
        known: dict[Hashable, Any] = {}
        training_groups = None
        if training is not None:
            more = _training_rows(training, raw, optional=[*secrets, *tasks])
            known = _training_labels(training, with_named_index(more), secrets, tasks)
            more = _with_labels(more, known, raw)
            training_groups = _training_groups(training, with_named_index(more), groups, audited)
        cohort, kept = training_records.joined_cohort(
            len(raw), group_values(groups, audited), len(more), training_groups, seed
        )

        def joined(labels: dict[Hashable, Any]) -> list[Label]:
            columns = training_records.joined_labels(labels, known, len(more))
            return [as_label(values[kept], name) for name, values in columns.items()]

        given = pd.concat([raw, more])[kept] if len(more) else raw
        if len(more) and given.index.names == [None] and raw.index.is_unique:
            # Two tables that each count from 0 would hand the sanitizer an index with repeats.
            given = given if given.index.is_unique else given.reset_index(drop=True)
        records = with_named_index(given).reset_index(drop=True)
        notes = training_records.notes(kept, groups, training, training_groups)
        data = Dataset.of(records, joined(secrets), joined(tasks), cohort.people)
        return cls(data, cohort, notes, given)

    @staticmethod
    def held_out(known: Dataset, unseen: Dataset, seed: int) -> "AuditedTable":
        joined = AuditedRecords.held_out(known, unseen, seed)
        cohort = replace(joined.cohort, cross_fitted=True)
        return AuditedTable(joined.data, cohort, [], joined.data.records)

    @property
    def records(self) -> pd.DataFrame:
        return self.data.records

    def columns_of(self, labels: Sequence[Label]) -> list[Hashable]:
        """The raw table's columns that hold these labels. One that was given apart has none."""
        names = {label.name for label in labels}
        return [column for column in self.records.columns if str(column) in names]

    @property
    def label_columns(self) -> tuple[Hashable, ...]:
        return tuple(self.columns_of([*self.data.private, *self.data.public]))

    @cached_property
    def inputs(self) -> pd.DataFrame:
        """The raw rows without their labels."""
        return self.records.drop(columns=list(self.label_columns), errors="ignore")

    def check(self) -> None:
        """Refuse labels and training rows with which a low leak would mean nothing."""
        self.check_labels()
        audited = self.cohort.audited
        if not audited.all():
            codes = {name: as_levels(column)[0] for name, column in self.inputs.items()}
            hashes = pd.util.hash_pandas_object(pd.DataFrame(codes), index=False).to_numpy()
            training_records.check_unseen(hashes[audited], hashes[~audited])

    def as_release(self, data: Any) -> pd.DataFrame:
        frame = as_frame(data, "the release", like=self.given, without=self.label_columns)
        return with_named_index(frame)

    def oracle(self, sanitizer: Any) -> SanitizerOracle:
        return SanitizerOracle(
            sanitizer, self.given, self.as_release, self.cohort.seed, own=self.cohort.held_out
        )

    def with_telling_index(self, release: pd.DataFrame) -> pd.DataFrame:
        """An unnamed index as a column too, unless it is mere row numbers that tell nothing."""
        for level, name in enumerate(release.index.names):
            values = release.index.get_level_values(level).to_series().reset_index(drop=True)
            if name is None and self._tells(values):
                release = release.assign(**{_INDEX * (level + 1): values.array})
        return release.reset_index(drop=True)

    def _tells(self, index: pd.Series) -> bool:
        if not (pd.api.types.is_integer_dtype(index) and index.is_unique) or index.hasnans:
            return True
        if len(np.unique(np.diff(index))) == 1:  # the audit of row order speaks of that
            return False
        people = self.audited_people()
        if AttackFeatures(index.to_frame(_INDEX), self.audited_secrets(), people).telling:
            return True
        if index.is_monotonic_increasing:
            return False
        return any(
            order_warning(secret.name, order_leak(secret, positions=index, groups=people))
            for secret in self.audited_secrets()
        )


def repeated_person(raw: pd.DataFrame, private: Any, sanitizer: Any) -> Hashable | None:
    """The column of people, if some have several rows: the sanitizer's, or else an identifier."""
    rows = with_named_index(raw)
    labels = labels_of(private, raw, "private")
    person = getattr(sanitizer, "_person", None)
    person = None if person is None else match_column(person, rows.columns)
    if person is None:
        secrets = [as_label(values, name) for name, values in labels.items()]
        others = rows.drop(columns=list(labels), errors="ignore").reset_index(drop=True)
        found = find_identifiers(others, secrets, None)
        person = None if found.people is None else found.person
    return person if person is not None and rows[person].dropna().duplicated().any() else None


def labels_of(given: Any, raw: pd.DataFrame, role: str) -> dict[Hashable, Any]:
    """A label may be a level of the index, but a position counts the columns alone."""
    try:
        return label_values(given, raw, role)
    except DripError:
        return label_values(given, with_named_index(raw), role)


def _with_labels(
    rows: pd.DataFrame, labels: dict[Hashable, Any], raw: pd.DataFrame
) -> pd.DataFrame:
    """Labels that were given apart, in the columns in which the sanitizer may look for them."""
    rows = rows.copy(deep=False)
    for name, values in labels.items():
        if name in raw.columns and name not in rows.columns and len(values) == len(rows):
            rows[name] = np.asarray(values)
    return rows


def _training_rows(training: Training, raw: pd.DataFrame, optional: list[Hashable]) -> pd.DataFrame:
    """With the raw table's columns, in its spelling."""
    rows = as_frame(training.records, "the training data", like=raw)
    found = pair_columns(raw.columns, rows.columns)
    if absent := [name for name in raw.columns if name not in found and name not in optional]:
        raise DripError(
            f"the training data lacks columns that the raw data has: {listing(absent)}. "
            "Give rows with the same columns."
        )
    return rows[list(found.values())].set_axis(list(found), axis=1)


def _training_labels(
    training: Training, rows: pd.DataFrame, secrets: dict[Hashable, Any], tasks: dict[Hashable, Any]
) -> dict[Hashable, Any]:
    known = {name: rows[name] for name in (*secrets, *tasks) if name in rows.columns}
    if training.private is not None:
        known |= training.secrets(list(secrets), "row")
    if absent := [name for name in secrets if name not in known]:
        or_apart = by_caller(command="", python=", or pass train=(rows, private)")
        raise DripError(
            f"the training data lacks {listing(absent)}, which the attacker must learn. "
            f"Add that column{or_apart}."
        )
    return known


def _training_groups(
    training: Training, rows: pd.DataFrame, groups: Any, audited: pd.DataFrame
) -> np.ndarray | None:
    if training.groups is not None:
        return group_values(training.groups, rows)
    if groups is None:
        return None
    if pd.api.types.is_list_like(groups):
        name = getattr(groups, "name", None)
        return group_values(name, rows) if name in rows.columns else None
    return group_values(column_of(groups, audited), rows)
