"""From training rows to a schema: each column's type and levels, and the rules between them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from drip_tf.data.columns import type_of
from drip_tf.data.columns.base import ColumnType
from drip_tf.data.columns.spelling import Spelling
from drip_tf.data.dataset import Dataset
from drip_tf.data.hashing import hash_rows
from drip_tf.data.notation.words import Words
from drip_tf.data.rules import Rules
from drip_tf.errors import DripError
from drip_tf.names import listing, option
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Schema, Values
from drip_tf.sanitizers.table.task import Task

_SECRET_BINS = 8  # of a secret that is read at release
_FEWEST_SERIES = 10  # people with several rows, to tell that a column never changes
_STEADY_SHARE = 0.98  # of those people. A typing slip in a few does not make a column change.


@dataclass(frozen=True)
class Description:
    """What the training rows show of a table, before it is cut into levels."""

    task: Task
    training: Dataset
    types: dict[Hashable, ColumnType]  # of the columns that are read or written
    values: Values

    @classmethod
    def of(cls, task: Task, rows: np.ndarray) -> Self:
        """A column without a role is sanitized, unless it is an identifier or free text."""
        training = task.data.take(rows)
        read_secrets = task.private if task.reads_secret else []
        types = {}
        for name, cells in task.parsed.iloc[rows].items():
            is_used = task.role_of(name) in ("sanitized", "kept", "filled") or name in read_secrets
            if is_used and name not in task.identifiers:
                found = type_of(cells, training.people)
                if found is not None:
                    types[name] = _spelled(found, task.spellings.get(name))
        values = {name: own.read(training.records[name]) for name, own in types.items()}
        description = cls(task, training, types, values)
        description._check()
        return description

    @cached_property
    def inputs(self) -> dict[Hashable, ColumnType]:
        """The types of the columns that a release is made from."""
        roles = ("sanitized", "kept")
        return {name: own for name, own in self.types.items() if self.task.role_of(name) in roles}

    @cached_property
    def rules(self) -> Rules:
        """Filled columns are unrelated to the row on purpose, so no rule ties them to it."""
        dtypes = self.training.records.dtypes
        measures = {
            name: own.to_measure(self.values[name], dtypes[name])
            for name, own in self.inputs.items()
        }
        return Rules.learn(self.inputs, measures, self.training.people)

    def schema(self, bins: int, score: np.ndarray | None) -> Schema:
        """With about `bins` bins for a number. `score` is the service's, for each training row."""
        task = self.task
        steady = self._steady()
        sanitized = [name for name in self.inputs if task.role_of(name) == "sanitized"]
        derivations = self.rules.derivations(sanitized, steady)
        columns = []
        for name in task.parsed.columns:
            role = task.role_of(name)
            if name not in self.types or role == "private":
                columns.append(Column(name, "identifier" if role == "sanitized" else role))
                continue
            values = self.values[name]
            column = Column.fit(name, role, self.types[name], values, bins=bins, score=score)
            columns.append(replace(column, steady=name in steady, derived_by=derivations.get(name)))
        secrets = [
            Column.fit(name, "private", self.types[name], self.values[name], bins=_SECRET_BINS)
            for name in (task.private if task.reads_secret else [])
        ]
        people = self.training.people
        content = hash_rows(self.values[name] for name in self.inputs)
        distinct = pd.DataFrame({"person": people, "content": content}).drop_duplicates()
        return Schema(
            tuple(columns),
            tuple(task.private),
            tuple(secrets),
            person=task.person,
            grouped=task.groups is not None or task.data.grouped,
            most_rows_each=int(np.bincount(people).max()),
            rows_each=len(distinct) / self.training.headcount,
            twins=float(distinct["content"].duplicated(keep=False).mean()),
        )

    def _steady(self) -> list[Hashable]:
        """The columns that never change within a person, where others do."""
        people = self.training.people
        several = np.bincount(people)[people] > 1
        if len(np.unique(people[several])) < _FEWEST_SERIES:
            return []
        cells = pd.DataFrame({name: self.values[name][several] for name in self.inputs})
        unchanged = cells.groupby(people[several]).nunique(dropna=False) == 1
        steady = unchanged.columns[unchanged.mean() >= _STEADY_SHARE].tolist()
        return steady if len(steady) < len(self.inputs) else []

    def _check(self) -> None:
        task = self.task
        for name in task.parsed.columns:
            if task.role_of(name) == "filled" and name not in self.types:
                raise DripError(
                    f'"{name}" holds identifiers or free text, so it cannot be filled with made-up '
                    f"values. Pass it through with {option('keep')}, or do without it."
                )
        if task.reads_secret and (unread := [n for n in task.private if n not in self.types]):
            raise DripError(
                f"too few people share the values of {listing(unread)} for a model to hold "
                f"them. Do without {option('reads_secret')}."
            )
        if not any(task.role_of(name) == "sanitized" for name in self.inputs):
            roles = (f"{name} ({task.roles.get(name, 'identifier')})" for name in task.parsed)
            raise DripError(
                f"no column is left to sanitize: {listing(roles)}. "
                "Give a table with other columns, or more rows."
            )


def _spelled(column_type: ColumnType, spelling: Spelling | None) -> ColumnType:
    """With the spelling of training, which must hold no category that the type does not."""
    plain = column_type.plain_notation()
    if spelling is None:
        return replace(column_type, spelling=Spelling(plain))
    own = spelling.notation
    if isinstance(own, Words) and own.spellings:
        plain = Words(spellings=_only(own.spellings, column_type.categories))
    if isinstance(own, Words) or type(own) is not type(plain):
        spelling = replace(spelling, notation=plain)
    return replace(column_type, spelling=spelling)


def _only(spellings: Mapping[str, str], categories: tuple[object, ...]) -> dict[str, str]:
    return {text: spelling for text, spelling in spellings.items() if text in categories}
