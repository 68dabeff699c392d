"""Which column plays which part, and the rows as the vectors that a network reads."""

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

# Bins of a number. A wide table gets fewer, since the networks grow with the levels of all columns.
_FEWEST_BINS = 5
_MOST_BINS = 8
_BINS_IN_ALL = 600

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|no|nr|number|ssn|phone|account)($|[\W_]))|[a-z]I[Dd]$"
)
_FEWEST_SERIALS = 50  # fewer numbers than this can all differ by chance
_NEARLY_ALL = 0.98


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # in the training table's order

    @classmethod
    def fit(cls, frame: pd.DataFrame, roles: Mapping[Hashable, str]) -> Self:
        """A column without a role is sanitized, unless it is an identifier or free text."""
        bins = int(np.clip(_BINS_IN_ALL // frame.shape[1], _FEWEST_BINS, _MOST_BINS))
        columns = [
            _describe(name, cells, roles.get(name, "sanitized"), bins)
            for name, cells in frame.items()
        ]
        schema = cls(tuple(columns))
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


def _describe(name: Hashable, cells: pd.Series, role: str, bins: int) -> Column:
    if role == "sanitized" and _is_serial_number(name, cells):
        role = "identifier"
    if role not in ("sanitized", "kept", "filled"):
        return Column(name, role, kind_of(cells))
    column = Column.fit(name, role, cells, bins=bins)
    if column.levels or role == "kept":
        return column
    if role == "filled":
        raise DripError(
            f'"{name}" holds identifiers or free text, so it cannot be filled with made-up values. '
            "Pass it through with --keep, or do without it."
        )
    return Column(name, "identifier", column.kind)


def _is_serial_number(name: Hashable, cells: pd.Series) -> bool:
    """Whole numbers that never repeat, and that count up or are named like an identifier."""
    if kind_of(cells) != "number":
        return False
    known = pd.to_numeric(cells.dropna()).astype("float64")
    if len(known) < _FEWEST_SERIALS or (known % 1).any():
        return False
    if known.nunique() < _NEARLY_ALL * len(known):
        return False
    counts_up = np.ptp(known) < 2 * len(known)
    return bool(counts_up or _IDENTIFIER_NAME.search(str(name)))
