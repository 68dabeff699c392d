"""Learning a field from a training column: which of its values are common enough to be named."""

import dataclasses
import math
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from drip_tf.data.rules import single
from drip_tf.data.rules.cells import encode, factorize
from drip_tf.data.rules.evidence import LEAST_EXPECTED, RAREST_VALUE
from drip_tf.data.rules.fields import NOT_A_DAY, Field, key_of, to_step
from drip_tf.limits import MAX_CATEGORIES

# Up to this many values are listed however thinly the rows are spread over them. More are listed
# only if each has about enough rows to show a rule: otherwise they are measurements or identifiers.
_FEW_VALUES = 50
_SPIKE_SHARE = 0.05  # of the rows: a value this common is listed even among measurements
_CLOSED_SHARE = 0.9  # of the rows: if the listed numbers cover this, repairs write no others

# With several rows for each person, an identifier repeats as a category does.
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|ssn|phone|account|iban|passport|mrn|e-?mail|(sur|first|last|user)?name)"
    r"($|[\W_])|[\W_](no|nr|number)$)|[a-z]I[Dd]$"
)
_IDENTIFIER_VALUE = re.compile(r"\S+@\S+\.\w+|\d{3}-\d\d-\d{4}|\+\d[\d ()-]{7,}|[\da-f-]{32,}")

_DATE_STEPS = (single.DAY, 3600, 60, 1, 1e-3)
_NUMBER_STEPS = tuple(10.0**power for power in range(3, -7, -1))
_SCREEN_ROWS = 200  # enough to reject nearly every step without reading the whole column


@dataclass(frozen=True)
class Column:
    """A field with its training cells. It exists only while rules are learned."""

    field: Field
    cells: np.ndarray
    people: np.ndarray | None  # each row's person, as a code
    precision: float  # the relative rounding error of the column's type

    @classmethod
    def survey(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        """None for a column that no rule may speak of: identifiers, and constants."""
        kind = single.kind_of(cells)
        if kind == "text":
            field = _text_field(cells, people)
        else:
            field = _quantity_field(cells, kind, people)
        if field is None:
            return None
        single_precision = str(cells.dtype).lower() in ("float32", "float[pyarrow]")
        precision = float(np.finfo("float32" if single_precision else "float64").eps)
        return cls(field, encode(field, cells), people, precision).cut(())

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
        """Rows for each person if the column never varies within a person, or else 1.

        Such rows are copies of one observation, and no further evidence for a rule.
        """
        if self.people is None:
            return 1.0
        codes, distinct = pd.factorize(self.cells, use_na_sentinel=False)
        observations = count_people(codes, self.people, len(distinct)).sum()
        people = self.people.max() + 1
        return float(len(codes) / people) if observations == people else 1.0

    def cut(self, cuts: Sequence[float]) -> Self:
        """The same column, with its unlisted values divided into ranges at `cuts`."""
        field = dataclasses.replace(self.field, cuts=tuple(sorted(set(cuts))))
        levels = np.asarray(field.level(self.cells))
        writable = count_people(levels, self.people, field.levels) >= RAREST_VALUE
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


def least_expected(first: Column, second: Column) -> float:
    """How many rows must be expected to break a rule between these columns by chance."""
    return LEAST_EXPECTED * min(first.repeats, second.repeats)


def count_people(codes: np.ndarray, people: np.ndarray | None, size: int) -> np.ndarray:
    """How many people have each code. Without `people`, each row is a person."""
    if people is not None:
        codes = pd.unique(people.astype("int64") * size + codes) % size
    return np.bincount(codes, minlength=size)


def _typical(members: np.ndarray, field: Field) -> float:
    """The mean of the middle half, which far values do not drag and which is no row's own."""
    quarter = len(members) // 4
    middle = np.sort(members)[quarter : len(members) - quarter]
    return float(to_step(middle.mean(), field.step))


def _worth_listing(name: Hashable, counts: np.ndarray, common: np.ndarray) -> bool:
    if common.sum() > MAX_CATEGORIES or counts[common].sum() <= counts.sum() / 2:
        return False
    well_filled = counts.sum() >= LEAST_EXPECTED * common.sum()
    if _IDENTIFIER_NAME.search(str(name)):
        # `store_id` with hundreds of rows for each store is a category all the same.
        return well_filled and len(counts) <= _FEW_VALUES
    return well_filled or len(counts) <= _FEW_VALUES


def _text_field(cells: pd.Series, people: np.ndarray | None) -> Field | None:
    codes, spellings = factorize(cells)
    filled = codes >= 0
    if len(spellings) > max(filled.sum() / 2, _FEW_VALUES):
        return None
    merged, keys = pd.factorize(np.array([key_of(value) for value in spellings], dtype=object))
    if len(keys) + (not filled.all()) < 2 or any(map(_IDENTIFIER_VALUE.fullmatch, keys)):
        return None

    categories = merged[codes[filled]]
    owners = None if people is None else people[filled]
    common = count_people(categories, owners, len(keys)) >= RAREST_VALUE
    if not _worth_listing(cells.name, np.bincount(categories), common):
        return None
    commonest_spelling: dict[int, Hashable] = {}
    for code in np.argsort(-np.bincount(codes[filled]), kind="stable").tolist():
        commonest_spelling.setdefault(int(merged[code]), spellings[code])
    listed = sorted(np.flatnonzero(common).tolist(), key=lambda category: keys[category])
    labels = tuple(_plain(commonest_spelling[category]) for category in listed)
    places = tuple(float(place) for place in range(len(labels)))
    return Field(_plain_name(cells.name), "text", places, labels, closed=True)


def _plain(value: object) -> str | float | bool:
    """A category as JSON can hold it."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int | float) and math.isfinite(value):
        return value
    return str(value).strip()


def _plain_name(name: Hashable) -> Hashable:
    return name.item() if isinstance(name, np.generic) else name


def _quantity_field(cells: pd.Series, kind: str, people: np.ndarray | None) -> Field | None:
    name = _plain_name(cells.name)
    floats = encode(Field(name, kind), cells)
    if kind == "date":
        sentinels = single.date_sentinels(floats)
    elif single.spell_dates(floats):
        kind = "compact date"
        sentinels = [value + NOT_A_DAY for value in single.number_sentinels(floats)]
        floats = encode(Field(name, kind), cells)
    else:
        sentinels = single.number_sentinels(floats)

    filled = np.isfinite(floats)
    distinct, codes, counts = np.unique(floats[filled], return_inverse=True, return_counts=True)
    if len(distinct) + (not filled.all()) < 2:
        return None
    owners = None if people is None else people[filled]
    common = count_people(codes, owners, len(distinct)) >= RAREST_VALUE
    is_sentinel = np.isin(distinct, sentinels) & common
    lists_all = _worth_listing(name, counts, common)
    whole_numbers = kind == "number" and not (distinct % 1).any()
    if not lists_all and whole_numbers and _IDENTIFIER_NAME.search(str(name)):
        return None

    spike = common & (counts >= max(_SPIKE_SHARE * len(floats), LEAST_EXPECTED))
    listed = common if lists_all else spike | is_sentinel
    quantities = np.repeat(distinct[~is_sentinel], counts[~is_sentinel])
    if len(quantities) < RAREST_VALUE:
        return None
    mostly_listed = lists_all and counts[common].sum() >= _CLOSED_SHARE * counts.sum()
    step = _step(distinct[~is_sentinel], _NUMBER_STEPS if kind == "number" else _DATE_STEPS)
    return Field(
        name,
        kind,
        values=tuple(distinct[listed].tolist()),
        closed=bool(mostly_listed or (whole_numbers and single.is_code(cells))),
        sentinels=tuple(distinct[is_sentinel].tolist()),
        step=step,
        floor=_inner_bound(quantities, distinct[common], step, inwards=1),
        ceiling=_inner_bound(quantities[::-1], distinct[common], step, inwards=-1),
    )


def _inner_bound(ordered: np.ndarray, common: np.ndarray, step: float, *, inwards: int) -> float:
    """The first value if many people have it, or else a mean that is no single person's."""
    if ordered[0] in common:
        return float(ordered[0])
    outermost = pd.unique(ordered)[:RAREST_VALUE]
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
