"""Which column plays which part, and the rows as the vectors that a network reads."""

import itertools
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from drip_tf.errors import DripError
from drip_tf.names import listing
from drip_tf.sanitizers.table.columns import Cells, Column
from drip_tf.sanitizers.table.encoded import Encoded
from drip_tf.sanitizers.table.values import kind_of

_SECRET_BINS = 8  # of a secret that is read at release


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # in the training table's order
    secrets: tuple[Column, ...] = ()  # the private columns with their levels, if they are read
    most_rows_each: int = 1  # of any one person in training

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        roles: Mapping[Hashable, str],
        *,
        bins: int = 8,
        identifiers: Collection[Hashable] = (),
        people: np.ndarray | None = None,
        read: Sequence[Hashable] = (),
    ) -> Self:
        """A column without a role is sanitized, unless it is an identifier or free text."""
        columns = []
        for name, cells in frame.items():
            role = roles.get(name, "sanitized")
            if name in identifiers or role not in ("sanitized", "kept", "filled"):
                column = Column(name, role, kind_of(cells))
            else:
                column = Column.fit(name, role, cells, bins=bins, people=people)
            columns.append(_settled(column))
        secrets = [
            Column.fit(name, "private", frame[name], bins=_SECRET_BINS, people=people)
            for name in read
        ]
        if unreadable := [secret.name for secret in secrets if not secret.levels]:
            raise DripError(
                f"too few people share the values of {listing(unreadable)} for a model to hold "
                "them. Do without --reads-secret."
            )
        most_rows_each = 1 if people is None else int(pd.Series(people).value_counts().max())
        schema = cls(tuple(columns), tuple(secrets), most_rows_each)
        if not schema.named("sanitized"):
            parts = listing(f"{column.name} ({column.role})" for column in columns)
            raise DripError(
                f"no column is left to sanitize: {parts}. "
                "Give a table with other columns, or more rows."
            )
        return schema

    def named(self, *roles: str) -> list[Hashable]:
        return [column.name for column in self.columns if column.role in roles]

    @cached_property
    def filled(self) -> list[Column]:
        return [column for column in self.columns if column.role == "filled"]

    @cached_property
    def inputs(self) -> list[Column]:
        """The columns that a network reads, sorted so that those with as many levels adjoin."""
        read = [column for column in self.columns if column.role in ("sanitized", "kept")]
        encoded = [column for column in read if column.levels]
        return sorted(encoded, key=lambda column: column.levels)

    @cached_property
    def groups(self) -> list[tuple[int, slice, slice]]:
        """For each number of levels: itself, its part of `inputs` and of the one-hot vector."""
        groups = []
        first = 0
        for levels, members in itertools.groupby(column.levels for column in self.inputs):
            last = first + len(list(members))
            one_hot = slice(int(self.starts[first]), int(self.starts[last]))
            groups.append((levels, slice(first, last), one_hot))
            first = last
        return groups

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each input's levels start in the one-hot vector, and where the last one's end."""
        return np.cumsum([0, *(column.levels for column in self.inputs)])

    @property
    def levels(self) -> int:
        return int(self.starts[-1])

    @property
    def width(self) -> int:
        """Of an encoded row: every input's level, one-hot, and then every input's rank."""
        return self.levels + len(self.inputs)

    @cached_property
    def shares(self) -> np.ndarray:
        return np.concatenate([column.shares for column in self.inputs]).astype("float32")

    def encode(self, frame: pd.DataFrame, uniform: np.ndarray) -> list[Cells]:
        """`uniform` is (rows, inputs), for cells that are not valid."""
        return [
            column.encode(frame[column.name], uniform[:, index])
            for index, column in enumerate(self.inputs)
        ]

    def secret_levels(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, secrets that are read), with −1 for a value that is absent or not known."""
        levels = np.full((len(frame), len(self.secrets)), -1)
        for index, secret in enumerate(self.secrets):
            if secret.name in frame.columns:
                values = frame[secret.name]
                cells = secret.encode(values, np.zeros(len(frame)))
                known = cells.valid & values.notna().to_numpy()
                levels[known, index] = cells.level[known]
        return levels

    def encoded(self, frame: pd.DataFrame, generator: np.random.Generator) -> Encoded:
        return Encoded(*self.levels_and_ranks(frame, generator), self.secret_levels(frame))

    def levels_and_ranks(
        self, frame: pd.DataFrame, generator: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each is (rows, inputs)."""
        uniform = generator.random((len(frame), len(self.inputs)))
        return stacked(self.encode(frame, uniform))

    def vectors(self, level: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """Encoded rows from (rows, inputs) levels and ranks."""
        rows = np.zeros((len(level), self.width), dtype="float32")
        rows[np.arange(len(level))[:, None], level + self.starts[:-1]] = 1
        rows[:, self.levels :] = rank
        return rows

    def features(self, frame: pd.DataFrame, generator: np.random.Generator) -> np.ndarray:
        return self.vectors(*self.levels_and_ranks(frame, generator))


def stacked(cells: Sequence[Cells]) -> tuple[np.ndarray, np.ndarray]:
    """Levels and ranks, each (rows, inputs)."""
    levels = np.array([part.level for part in cells])
    ranks = np.array([part.rank for part in cells])
    return levels.T, ranks.T


def _settled(column: Column) -> Column:
    """A column without levels cannot be rewritten."""
    if column.levels or column.role not in ("sanitized", "filled"):
        return column
    if column.role == "filled":
        raise DripError(
            f'"{column.name}" holds identifiers or free text, so it cannot be filled with made-up '
            "values. Pass it through with --keep, or do without it."
        )
    return Column(column.name, "identifier", column.kind)
