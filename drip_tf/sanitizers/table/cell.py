"""`Column.encode` and `Column.decode` for one cell, in plain Python.

Common types take a short cut. Every other cell goes through the column itself, as a Series of one.
"""

import bisect
import datetime
import math
import re
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drip_tf.data.cells import EXACT_WHOLES
from drip_tf.sanitizers.table import values
from drip_tf.sanitizers.table.columns import Column

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
ABSENT = object()  # in place of the cell of a filled column that the record lacks
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d)?")  # as JSON carries a date


class Cell(NamedTuple):
    """One row of `Cells`."""

    level: int
    rank: float
    number: float
    valid: bool


def is_gap(value: object) -> bool:
    if isinstance(value, str | int):
        return False
    return value is None or pd.isna(value) is True or pd.isna(value) is np.True_


class CellCoder:
    """For any column and any cell."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self._running_shares = np.cumsum(column.shares[:-1]).tolist()

    def draw_level(self, uniform: float) -> int:
        return bisect.bisect_left(self._running_shares, uniform)

    def encode(self, value: Any, uniform: float) -> Cell:
        cells = self.column.encode(pd.Series([value]), np.array([uniform], dtype="float32"))
        number = math.nan if cells.number is None else cells.number.item()
        return Cell(cells.level.item(), cells.rank.item(), number, cells.valid.item())

    def decode(self, level: int, uniform: float, raw: Any, kept: Cell | None) -> Any:
        """A value like `raw`, or None for a gap. `kept` is the cell whose number is to be used."""
        # A gap has a type of its own, and a value of that type would tell of the gap.
        given = None if raw is ABSENT or is_gap(raw) else pd.Series([raw])
        cells = self.column.decode(
            np.array([level]),
            np.array([uniform], dtype="float32"),
            None if given is None else given.dtype,
            np.array([math.nan if kept is None else kept.number]),
            given,
        )
        value = pd.Series(cells).tolist()[0]
        return None if is_gap(value) else value

    def fill(self, level: int, uniform: float, record: Mapping[Hashable, Any]) -> Any:
        return self.decode(level, uniform, record.get(self.column.name, ABSENT), None)

    def _gap(self) -> Cell | None:
        """None if the column had no gap in training."""
        return Cell(self.column.levels - 1, 0.0, math.nan, True) if self.column.missing else None


class _Categories(CellCoder):
    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._values = (*column.categories, None)
        self._by_key = {
            values.key_of(category): Cell(level, 0.0, math.nan, True)
            for level, category in enumerate(column.categories)
        }
        texts = [category for category in column.categories if isinstance(category, str)]
        self._by_spelling = {text: self._by_key[values.key_of(text)] for text in texts}

    def encode(self, value: Any, uniform: float) -> Cell:
        if type(value) is str and value in self._by_spelling:
            return self._by_spelling[value]
        cell = self._gap() if is_gap(value) else self._by_key.get(values.key_of(value))
        return cell or Cell(self.draw_level(uniform), 0.0, math.nan, False)

    def decode(self, level: int, uniform: float, raw: Any, kept: Cell | None) -> Any:
        return self._values[level]


class _Numbers(CellCoder):
    def __init__(self, column: Column) -> None:
        super().__init__(column)
        assert column.bins is not None
        self._bins = column.bins
        self._edges = column.bins.edges.tolist()
        self._count = len(column.bins.shares)

    def encode(self, value: Any, uniform: float) -> Cell:
        if is_gap(value):
            return self._gap() or super().encode(value, uniform)
        exact = self._as_number(value)
        if exact is None:
            return super().encode(value, uniform)
        column = self.column
        if exact in column.sentinels:
            return Cell(self._count + column.sentinels.index(exact), 0.0, math.nan, True)
        number = exact / column.unit
        if self._bins.decimals != 0 or not number.is_integer():
            number = float(self._bins.rounded(np.array(number)))
        edges = self._edges
        level = bisect.bisect_right(edges, number, 1, len(edges) - 1) - 1
        rank = float(np.interp(number, *self._bins.rank_curve))
        return Cell(level, rank, number + 0.0, edges[0] <= number <= edges[-1])

    def decode(self, level: int, uniform: float, raw: Any, kept: Cell | None) -> Any:
        column = self.column
        if level >= self._count + len(column.sentinels):
            return None
        if level >= self._count:
            number = column.sentinels[level - self._count]
        elif kept is None:
            number = self._bins.draw(np.array([level]), np.array([uniform])).item() * column.unit
        else:
            number = kept.number * column.unit
        value = self._as_value(number, raw)
        return super().decode(level, uniform, raw, kept) if value is None else value

    def _as_number(self, value: Any) -> float | None:
        """None for a cell that takes no short cut."""
        usual = type(value) in (int, float, np.int64, np.float64)
        return float(value) if usual and abs(value) <= EXACT_WHOLES else None

    def _as_value(self, number: float, raw: Any) -> Any:
        """In the model's type, which tells nothing of `raw`. None if there is no short cut."""
        if abs(number) > EXACT_WHOLES:
            return None
        return int(number) if self.column.kind == "whole" else number


class _Dates(_Numbers):
    def _as_number(self, value: Any) -> float | None:
        if _is_iso_text(value):
            with suppress(ValueError):  # no such day
                value = datetime.datetime.fromisoformat(value)
        if type(value) is datetime.date:
            value = datetime.datetime.combine(value, datetime.time())
        if not _is_naive_moment(value):
            return None
        return float((value - _EPOCH) // _MICROSECOND)

    def _as_value(self, number: float, raw: Any) -> Any:
        as_day = type(raw) is datetime.date and self.column.unit == values.DAY
        usual = as_day or _is_naive_moment(raw) or _is_iso_text(raw)
        if abs(number) > EXACT_WHOLES or not usual:
            return None
        moment = _EPOCH + int(number) * _MICROSECOND
        return moment.date() if as_day else pd.Timestamp(moment)


def _is_iso_text(value: Any) -> bool:
    return isinstance(value, str) and _ISO_MOMENT.fullmatch(value) is not None


def _is_naive_moment(value: Any) -> bool:
    if isinstance(value, pd.Timestamp):
        return value.tzinfo is None and value.unit == "us"
    return type(value) is datetime.datetime and value.tzinfo is None


def coder_for(column: Column) -> CellCoder:
    if column.form != "plain" or column.compact:
        return CellCoder(column)
    if column.bins is None:
        return _Categories(column)
    return _Dates(column) if column.kind == "date" else _Numbers(column)
