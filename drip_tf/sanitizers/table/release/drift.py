"""Whether released rows are still like the training rows, for which alone a model's audit speaks.

A column's drift is the total variation distance between its levels in the two: the share of rows
that would have to move to another category or bin.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from drip_tf.names import by_caller, listing
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Values

# A secret's share of the rows, moved by this much, can move a leak by about the usual limit.
_MATTERS = 0.1
_FEWEST_ROWS = 50  # fewer are no batch: a few requests can well be all of one kind
_CHANCE = 3.5  # standard deviations that luck can add, among many columns and many batches
_ROWS_IF_UNKNOWN = 300  # format 1 has no count of the training rows, so assume a small table


@dataclass(frozen=True)
class LevelCounts:
    """Rows in each of a column's levels, and last those that have none or are out of range."""

    column: Column
    rows: np.ndarray

    @classmethod
    def of(cls, column: Column, values: Values) -> Self:
        own = values[column.name]
        level = column.level(own)
        level[~column.is_valid(own, level)] = column.levels
        return cls(column, np.bincount(level, minlength=column.levels + 1))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.column, self.rows + other.rows)

    @property
    def invalid(self) -> int:
        return int(self.rows[-1])

    def distance(self, rows_each: float) -> tuple[float, float]:
        """The drift, and as much of it as luck could explain when a person has `rows_each`."""
        column = self.column
        expected = np.append(np.multiply(column.shares, 1 - column.rare), column.rare)
        rows = self.rows.astype(float)
        if not column.rows and column.bins is None:
            rows[-1] = 0  # format 1 does not say how many cells were too rare to store
        if not rows.sum():
            return 0.0, 0.0
        found = rows / rows.sum()
        trained = column.rows or _ROWS_IF_UNKNOWN
        pooled = (expected * trained + rows) / (trained + rows.sum())
        variance = pooled * (1 - pooled) * rows_each * (1 / trained + 1 / rows.sum())
        # Each level's difference is about normal, so its size is half-normal. Differences that sum
        # to zero move together, which at most doubles the variance of the total.
        mean = np.sqrt(2 / np.pi * variance).sum() / 2
        deviation = np.sqrt(2 * (1 - 2 / np.pi) * variance.sum()) / 2
        return float(np.abs(found - expected).sum() / 2), float(mean + _CHANCE * deviation)


def drift_notices(counts: Mapping[Hashable, LevelCounts], rows_each: float) -> list[str]:
    """Of the columns whose drift matters and is beyond luck, the furthest first.

    A person's `rows_each` rows are much alike, and so count as one.
    """
    drifted = {}
    for name, own in counts.items():
        if own.rows.sum() >= _FEWEST_ROWS * rows_each:
            distance, luck = own.distance(rows_each)
            if distance > max(_MATTERS, _MATTERS / 2 + luck):
                drifted[name] = distance
    if not drifted:
        return []
    furthest = sorted(drifted, key=drifted.__getitem__, reverse=True)
    columns = listing(f"{name} ({drifted[name]:.0%})" for name in furthest)
    audit = by_caller(command="drip audit --model", python="audit(..., sanitizer=)")
    return [
        f"these rows have drifted from the training rows, in {columns}: that share of them "
        "would have to change to match. The model's audit speaks only for rows like its own. "
        f"Check this release with {audit}, or fit again on recent rows."
    ]
