"""Which column plays which part, and the rows as the vectors that the sanitizer network reads."""

import itertools
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from drip_tf.errors import DripError
from drip_tf.names import listing
from drip_tf.sanitizers.table.columns import Cells, Column
from drip_tf.sanitizers.table.values import kind_of

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|no|nr|number|ssn|phone|account)($|[\W_]))|[a-z]I[Dd]$"
)


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # in the training table's order

    @classmethod
    def fit(cls, frame: pd.DataFrame, roles: Mapping[Hashable, str]) -> Self:
        """A column without a role is sanitized, unless it is an identifier or free text."""
        bins, columns = int(np.clip(600 // frame.shape[1], 5, 8)), []
        for name, cells in frame.items():
            role = roles.get(name, "sanitized")
            if role == "sanitized" and _is_serial_number(name, cells):
                role = "identifier"
            if role not in ("sanitized", "kept", "filled"):
                columns.append(Column(name, role, kind_of(cells)))
                continue
            column = Column.fit(name, role, cells, bins=bins)
            if role == "filled" and not column.levels:
                raise DripError(
                    f'"{name}" holds identifiers or free text, so it cannot be filled with made-up values. '
                    "Pass it through with --keep, or do without it."
                )
            columns.append(
                column
                if column.levels or role == "kept"
                else Column(name, "identifier", column.kind)
            )
        schema = cls(tuple(columns))
        if not schema.named("sanitized"):
            parts = listing(f"{column.name} ({column.role})" for column in columns)
            raise DripError(
                f"no column is left to sanitize: {parts}. Give a table with other columns, or more rows."
            )
        return schema

    def named(self, *roles: str) -> list[Hashable]:
        return [column.name for column in self.columns if column.role in roles]

    @cached_property
    def inputs(self) -> list[Column]:
        """The columns that the network reads, sorted so that those with as many levels form one array."""
        encoded = [
            column
            for column in self.columns
            if column.role in ("sanitized", "kept") and column.levels
        ]
        return sorted(encoded, key=lambda column: column.levels)

    @cached_property
    def groups(self) -> list[tuple[int, slice, slice]]:
        """For each number of levels: that number, its columns among `inputs`, and its part of the one-hot vector."""
        groups, first = [], 0
        for levels, members in itertools.groupby(column.levels for column in self.inputs):
            last = first + len(list(members))
            groups.append(
                (levels, slice(first, last), slice(int(self.starts[first]), int(self.starts[last])))
            )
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
            column.encode(frame[column.name], uniform[:, i]) for i, column in enumerate(self.inputs)
        ]

    def vectors(self, level: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """Encoded rows from (rows, inputs) levels and ranks."""
        rows = np.zeros((len(level), self.width), dtype="float32")
        rows[np.arange(len(level))[:, None], level + self.starts[:-1]] = 1
        rows[:, self.levels :] = rank
        return rows

    def features(self, frame: pd.DataFrame, generator: np.random.Generator) -> np.ndarray:
        return self.vectors(
            *stacked(self.encode(frame, generator.random((len(frame), len(self.inputs)))))
        )


def stacked(cells: Sequence[Cells]) -> tuple[np.ndarray, np.ndarray]:
    """Levels and ranks, each (rows, inputs)."""
    return np.array([part.level for part in cells]).T, np.array([part.rank for part in cells]).T


def _is_serial_number(name: Hashable, cells: pd.Series) -> bool:
    """Whole numbers that never repeat, and that count up or are named like an identifier."""
    if kind_of(cells) != "number":
        return False
    known = pd.to_numeric(cells.dropna()).astype("float64")
    if len(known) < 50 or known.nunique() < 0.98 * len(known) or (known % 1).any():
        return False
    return bool(np.ptp(known) < 2 * len(known) or _IDENTIFIER_NAME.search(str(name)))
