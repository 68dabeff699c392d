"""Which column plays which part, and a table's rows as the levels that a mechanism reads."""

import itertools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from drip_tf.sanitizers.table.levels.column import NO_LEVEL, Column

Values = dict[Hashable, np.ndarray]
"""Each column's cells as its `ColumnType` reads them, by the column's name."""


class Levels(NamedTuple):
    """Rows as a mechanism reads them."""

    level: np.ndarray  # (rows, inputs), in the order of `Schema.inputs`
    secret: np.ndarray  # (rows, secrets that are read): each one's level, or −1 if it is unknown
    rank: np.ndarray | None = None  # (rows, inputs), if the schema has `exact_ranks`

    def take(self, rows: np.ndarray) -> "Levels":
        rank = None if self.rank is None else self.rank[rows]
        return Levels(self.level[rows], self.secret[rows], rank)


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # in the training table's order
    private: tuple[Hashable, ...] = ()  # the secrets' columns, whether left out or filled
    secrets: tuple[Column, ...] = ()  # the private columns with their levels, if they are read
    person: Hashable | None = None  # the column that names each row's person
    # Whether a person's rows share their noise under a seed too, as they did in the model's audit.
    grouped: bool = False
    most_rows_each: int = 1  # of any one person in training
    rows_each: float = 1.0  # a person's different rows in training, on average
    twins: float = 0.0  # the share of training people whose row equals another person's
    exact_ranks: bool = False  # whether the game reads each number's own rank, as in formats 1, 2

    def named(self, *roles: str) -> list[Hashable]:
        return [column.name for column in self.columns if column.role in roles]

    @cached_property
    def by_name(self) -> dict[Hashable, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def filled(self) -> list[Column]:
        return [column for column in self.columns if column.role == "filled"]

    @cached_property
    def read(self) -> list[Column]:
        """The columns whose cells are read: the inputs, and those that rules derive from them."""
        roles = ("sanitized", "kept")
        return [column for column in self.columns if column.role in roles and column.levels]

    @cached_property
    def inputs(self) -> list[Column]:
        """The columns that a network reads, sorted so that those with as many levels adjoin."""
        free = [column for column in self.read if column.derived_by is None]
        return sorted(free, key=lambda column: column.levels)

    @cached_property
    def derived(self) -> list[Column]:
        """In the order in which to compute them."""
        derived = [column for column in self.read if column.derived_by is not None]
        return sorted(derived, key=lambda column: column.derived_by or 0)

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
        """Of a row for the game: every input's level, one-hot, and then every input's rank."""
        return self.levels + len(self.inputs)

    @cached_property
    def shares(self) -> np.ndarray:
        return np.concatenate([column.shares for column in self.inputs]).astype("float32")

    @cached_property
    def middle_ranks(self) -> np.ndarray:
        return np.concatenate([column.middle_ranks for column in self.inputs])

    def values(self, cells: Mapping[Hashable, pd.Series] | pd.DataFrame) -> Values:
        """Read a table that has the model's names. It may lack the secrets."""
        columns = [*self.read, *(secret for secret in self.secrets if secret.name in cells)]
        return {
            column.name: column.type.read(cells[column.name]) for column in columns if column.type
        }

    def encode(self, values: Values, uniform: np.ndarray) -> Levels:
        """`uniform` is (rows, inputs). With it, a cell that has no level takes a drawn one."""
        level = np.array([column.level(values[column.name]) for column in self.inputs])
        for index in (np.minimum.reduce(level, axis=1, initial=0) == NO_LEVEL).nonzero()[0]:
            lost = level[index] == NO_LEVEL
            level[index, lost] = self.inputs[index].draw_level(uniform[lost, index])
        rank = self._ranks(values, level) if self.exact_ranks else None
        return Levels(level.T, self._secret_levels(values, len(uniform)), rank)

    def levels_of(self, frame: pd.DataFrame, generator: np.random.Generator) -> Levels:
        uniform = generator.random((len(frame), len(self.inputs)))
        return self.encode(self.values(frame), uniform)

    def vectors(self, rows: Levels) -> np.ndarray:
        """(rows, `width`), as the game reads them."""
        places = rows.level + self.starts[:-1]
        vectors = np.zeros((len(places), self.width), dtype="float32")
        vectors[np.arange(len(places))[:, None], places] = 1
        vectors[:, self.levels :] = self.middle_ranks[places] if rows.rank is None else rows.rank
        return vectors

    def _ranks(self, values: Values, level: np.ndarray) -> np.ndarray:
        pairs = zip(self.inputs, level, strict=True)
        return np.array([column.rank(values[column.name], own) for column, own in pairs]).T

    def _secret_levels(self, values: Values, rows: int) -> np.ndarray:
        levels = np.full((rows, len(self.secrets)), NO_LEVEL)
        for index, secret in enumerate(self.secrets):
            if (own := values.get(secret.name)) is not None:
                level = secret.level(own)
                known = secret.is_valid(own, level) & ~np.isnan(own)
                levels[known, index] = level[known]
        return levels
