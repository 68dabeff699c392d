"""What rules are learned from: each training column, with its values that are common enough."""

import dataclasses
import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from drip_tf.data.clusters import wide_gaps
from drip_tf.data.columns.base import UNKNOWN, ColumnType
from drip_tf.data.columns.date import DAY
from drip_tf.data.people import count_people
from drip_tf.data.rules.fields import Field, to_step
from drip_tf.limits import FEWEST_PEOPLE, MAX_CATEGORIES

# A rule is learned only if this many rows would break it were its columns independent. That none
# does then has a chance of e^−20, or 2 in a billion, which stays small over millions of tries.
LEAST_EXPECTED = 20

_MOST_PAIRS = 20_000  # all pairs of 200 columns
_MOST_PAIRED_CELLS = 2 * 10**9  # pairs × rows: several seconds of counting

# Up to this many values are listed however thinly the rows are spread over them. More are listed
# only if each has about enough rows to show a rule: otherwise they are measurements or identifiers.
_FEW_VALUES = 50
_SPIKE_SHARE = 0.05  # of the rows: a value this common is listed even among measurements
_CLOSED_SHARE = 0.9  # of the rows: if the listed numbers cover this, repairs write no others

_DATE_STEPS = (DAY, 3600, 60, 1, 1e-3)
_NUMBER_STEPS = tuple(10.0**power for power in range(3, -7, -1))
_SCREEN_ROWS = 200  # enough to reject nearly every step without reading the whole column


@dataclass(frozen=True)
class TrainingColumn:
    """A field with its training cells. It exists only while rules are learned."""

    field: Field
    cells: np.ndarray
    people: np.ndarray | None  # each row's person, as a code
    precision: float  # the relative rounding error of the column's type

    @classmethod
    def survey(
        cls, name: Hashable, column_type: ColumnType, cells: np.ndarray, people: np.ndarray | None
    ) -> Self | None:
        """`cells` are the column's measures. None for a column that no rule may speak of."""
        if column_type.measure is None or len(np.unique(cells)) < 2:
            return None
        if column_type.is_categorical:
            field = _text_field(name, column_type, cells)
        else:
            cells = np.where(np.isinf(cells), UNKNOWN, cells)
            field = _quantity_field(name, column_type, cells, people)
        if field is None:
            return None
        single_precision = getattr(column_type, "single_precision", False)
        precision = float(np.finfo("float32" if single_precision else "float64").eps)
        column = cls(field, cells, people, precision)
        if field.closed:
            return column.cut(())
        gaps = wide_gaps(column.quantities[~np.isnan(column.quantities)])
        return column.cut(to_step(gaps, field.step).tolist())

    @property
    def name(self) -> Hashable:
        return self.field.name

    @cached_property
    def levels(self) -> np.ndarray:
        return np.asarray(self.field.level(self.cells), dtype="int32")

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.levels, minlength=self.field.levels)

    @cached_property
    def quantities(self) -> np.ndarray:
        """The cells, with NaN for sentinels too."""
        return np.where(self.field.is_quantity(self.cells), self.cells, np.nan)

    @cached_property
    def repeats(self) -> float:
        """Measures for each person if the column never varies within a person, or else 1.

        Such rows are copies of one observation, and no further evidence for a rule.
        """
        if self.people is None:
            return 1.0
        distinct, codes = np.unique(self.cells, return_inverse=True)
        observations = count_people(codes, self.people, len(distinct)).sum()
        people = self.people.max() + 1
        return float(len(codes) / people) if observations == people else 1.0

    def cut(self, cuts: Sequence[float]) -> Self:
        """The same column, with its unlisted values divided into ranges at `cuts`."""
        field = dataclasses.replace(self.field, cuts=tuple(sorted(set(cuts))))
        levels = np.asarray(field.level(self.cells))
        writable = count_people(levels, self.people, field.levels) >= FEWEST_PEOPLE
        typical: list[float | None] = []
        for level in range(len(field.values), field.gap_level):
            members = self.quantities[levels == level]
            members = members[~np.isnan(members)]
            writable[level] &= not field.closed and len(members) > 0
            typical.append(_typical(members, field) if writable[level] else None)
        shares = np.bincount(levels, minlength=field.levels) / len(levels) * writable
        rounded_shares = tuple(float(f"{share:.2g}") for share in shares)
        field = dataclasses.replace(field, typical=tuple(typical), shares=rounded_shares)
        return dataclasses.replace(self, field=field)


def least_expected(first: TrainingColumn, second: TrainingColumn) -> float:
    """How many rows must be expected to break a rule between these columns by chance."""
    return LEAST_EXPECTED * min(first.repeats, second.repeats)


def column_pairs(columns: int, rows: int) -> Iterator[tuple[int, int]]:
    """The positions to compare: all pairs, or in a very large table each column and those near it.

    Columns that belong together nearly always stand together.
    """
    budget = min(_MOST_PAIRS, _MOST_PAIRED_CELLS // max(rows, 1))
    if columns * (columns - 1) // 2 <= budget:
        yield from itertools.combinations(range(columns), 2)
        return
    reach = max(budget // columns, 1)
    for first in range(columns):
        for second in range(first + 1, min(first + 1 + reach, columns)):
            yield first, second


def _typical(members: np.ndarray, field: Field) -> float:
    """The mean of the middle half, which far values do not drag and which is no row's own."""
    quarter = len(members) // 4
    middle = np.sort(members)[quarter : len(members) - quarter]
    return float(to_step(middle.mean(), field.step))


def _worth_listing(counts: np.ndarray, common: np.ndarray) -> bool:
    if common.sum() > MAX_CATEGORIES or counts[common].sum() <= counts.sum() / 2:
        return False
    return counts.sum() >= LEAST_EXPECTED * common.sum() or len(counts) <= _FEW_VALUES


def _text_field(name: Hashable, column_type: ColumnType, cells: np.ndarray) -> Field | None:
    labels = column_type.categories
    counts = np.bincount(cells[cells >= 0].astype(int), minlength=len(labels))
    if not _worth_listing(counts, counts > 0):
        return None
    return Field(name, "text", tuple(map(float, range(len(labels)))), labels, closed=True)


def _quantity_field(
    name: Hashable, column_type: ColumnType, floats: np.ndarray, people: np.ndarray | None
) -> Field | None:
    kind = str(column_type.measure)
    filled = floats > UNKNOWN
    sentinels = column_type.sentinels(floats[filled])
    distinct, codes, counts = np.unique(floats[filled], return_inverse=True, return_counts=True)
    owners = None if people is None else people[filled]
    common = count_people(codes, owners, len(distinct)) >= FEWEST_PEOPLE
    is_sentinel = np.isin(distinct, sentinels) & common
    lists_all = _worth_listing(counts, common)
    spike = common & (counts >= max(_SPIKE_SHARE * len(floats), LEAST_EXPECTED))
    listed = common if lists_all else spike | is_sentinel
    quantities = np.repeat(distinct[~is_sentinel], counts[~is_sentinel])
    if len(quantities) < FEWEST_PEOPLE:
        return None
    mostly_listed = lists_all and counts[common].sum() >= _CLOSED_SHARE * counts.sum()
    step = _step(distinct[~is_sentinel], _NUMBER_STEPS if kind == "number" else _DATE_STEPS)
    return Field(
        name,
        kind,
        values=tuple(distinct[listed].tolist()),
        closed=bool(mostly_listed or getattr(column_type, "codes", False)),
        sentinels=tuple(distinct[is_sentinel].tolist()),
        step=step,
        floor=_inner_bound(quantities, distinct[common], step, inwards=1),
        ceiling=_inner_bound(quantities[::-1], distinct[common], step, inwards=-1),
    )


def _inner_bound(ordered: np.ndarray, common: np.ndarray, step: float, *, inwards: int) -> float:
    """The first value if many people have it, or else a mean that is no single person's."""
    if ordered[0] in common:
        return float(ordered[0])
    outermost = np.unique(ordered)[::inwards][:FEWEST_PEOPLE]
    return float(to_step(outermost.mean(), step, inwards))


def _step(distinct: np.ndarray, steps: Sequence[float]) -> float:
    """The coarsest of `steps` of which every value is a multiple, or 0."""

    def fits(values: np.ndarray, step: float) -> bool:
        rounded = to_step(values, step)
        as_single = rounded.astype("float32") == values
        return bool(((rounded == values) | as_single).all())

    screen = distinct[:: max(len(distinct) // _SCREEN_ROWS, 1)]
    with np.errstate(over="ignore"):
        return next((step for step in steps if fits(screen, step) and fits(distinct, step)), 0.0)
