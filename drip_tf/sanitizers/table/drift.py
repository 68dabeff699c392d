"""Whether released rows are still like the training rows, for which alone a model's audit speaks.

A column's drift is the total variation distance between its levels in the two: the share of rows
that would have to move to another category or bin.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from drip_tf.names import listing
from drip_tf.sanitizers.table.columns import Cells, Column

# A secret's share of the rows, moved by this much, can move a leak by about the usual limit.
_MATTERS = 0.1
_FEWEST_ROWS = 50  # fewer are no batch: a few requests can well be all of one kind
_CHANCE = 3.5  # standard deviations that luck can add, among many columns and many batches
_ROWS_IF_UNKNOWN = 300  # format 1 has no count of the training rows, so assume a small table
_PROBED_ROWS = 1000
_MOST_ROWS_EACH = 20  # an identifier that repeats more often than this may well name no person


@dataclass(frozen=True)
class Counts:
    """Rows in each of a column's levels, and last those that have none or are out of range."""

    column: Column
    rows: np.ndarray

    @classmethod
    def of(cls, column: Column, cells: Cells) -> "Counts":
        level = np.where(cells.valid, cells.level, column.levels)
        return cls(column, np.bincount(level, minlength=column.levels + 1))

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


@dataclass(frozen=True)
class Batch:
    """What is counted of the rows of a release. Batches add up."""

    counts: Mapping[str, Counts] = field(default_factory=dict)
    rows_each: float = 1.0  # of a person, whose rows are much alike

    @classmethod
    def of(cls, columns: Sequence[Column], cells: Sequence[Cells]) -> "Batch":
        pairs = zip(columns, cells, strict=True)
        return cls({str(column.name): Counts.of(column, own) for column, own in pairs})

    def __add__(self, other: "Batch") -> "Batch":
        counts = dict(self.counts)
        for name, theirs in other.counts.items():
            earlier = counts[name].rows if name in counts else 0
            counts[name] = Counts(theirs.column, earlier + theirs.rows)
        return Batch(counts, max(self.rows_each, other.rows_each))

    def drifted(self) -> dict[str, float]:
        """The columns whose drift matters and is beyond luck, the furthest first."""
        distances = {}
        for name, counts in self.counts.items():
            if counts.rows.sum() < _FEWEST_ROWS * self.rows_each:
                continue
            distance, luck = counts.distance(self.rows_each)
            if distance > max(_MATTERS, _MATTERS / 2 + luck):
                distances[name] = distance
        return dict(sorted(distances.items(), key=lambda item: -item[1]))

    def notices(self) -> list[str]:
        drifted = self.drifted()
        if not drifted:
            return []
        columns = listing(f"{name} ({distance:.0%})" for name, distance in drifted.items())
        return [
            f"these rows have drifted from the training rows, in {columns}: that share of them "
            "would have to change to match. The model's audit speaks only for rows like its own. "
            "Check this release with drip audit --model, or fit again on recent rows."
        ]


def rows_each(identifiers: pd.DataFrame) -> float:
    """About how many rows a person has, by the identifier that repeats most in the first rows."""
    most = 1.0
    if len(identifiers) < _FEWEST_ROWS:
        return most
    for _, cells in identifiers.head(_PROBED_ROWS).items():
        names = cells.dropna().map(str)
        if len(names):
            most = max(most, len(names) / names.nunique())
    return min(most, _MOST_ROWS_EACH)
