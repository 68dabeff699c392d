"""Dates and times, and dates that are written as numbers: 20240131."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from drip_tf.data.columns.base import ColumnType
from drip_tf.data.columns.cells import holds
from drip_tf.data.columns.number import Number, stored_numbers
from drip_tf.data.columns.sentinels import FIRST_YEAR, LAST_YEAR, date_sentinels, is_filler
from drip_tf.data.notation.column import Notation
from drip_tf.data.notation.dates import Dates
from drip_tf.data.notation.options import Hint

DAY = 86_400  # seconds
# Added to a sentinel among compact dates, such as 99999999, to put it past all real seconds.
NOT_A_DAY = 1e12

_MICROSECOND = 1e-6
_LAST_MOMENT = 253_402_300_799_999_999  # of the year 9999, which as a float rounds into the next
_EPOCH = datetime.datetime(1970, 1, 1)
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d)?")  # as JSON carries a date


@dataclass(frozen=True, kw_only=True)
class Date(ColumnType):
    """A value is seconds since 1970 on the wall clock, so that midnight is midnight in any zone."""

    name = "date"
    noun = "date"
    measure = "date"

    # That of training, or "" for none. Formats 1 and 2 have None, and go by each input's zone.
    zone: str | None = None

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if holds(cells) != "date":
            return None
        date = cls(gaps=bool(cells.isna().any()), zone=_zone_name(_moments(cells).dt.tz))
        seconds = date.from_stored(cells)
        seconds = seconds[~np.isnan(seconds) & ~np.isin(seconds, date_sentinels(seconds))]
        units = (unit for unit in (DAY, 60, 1) if not (seconds % unit).any())
        return replace(date, unit=next(units, _MICROSECOND))

    @property
    def hint(self) -> Hint:
        return Hint("date")

    def plain_notation(self) -> Notation:
        if self.unit == DAY and not self.zone:
            return Dates()
        fraction = ".%f" if self.unit < 1 else ""
        return Dates(time=f" %H:%M:%S{fraction}{'%z' if self.zone else ''}")

    def sentinels(self, values: np.ndarray) -> list[float]:
        return date_sentinels(values)

    def from_text(self, texts: pa.Array) -> np.ndarray:
        own = self.notation
        moments = (own if isinstance(own, Dates) else Dates()).parse(texts).to_pandas()
        # The notation gives a time with an offset in UTC.
        has_offset = texts.to_pandas().str.contains(r":\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)$")
        in_zone = self.from_stored(moments.dt.tz_localize("UTC"))
        return np.where(has_offset, in_zone, _seconds(moments))

    def from_stored(self, cells: pd.Series) -> np.ndarray:
        moments = _moments(cells)
        if self.zone and moments.dt.tz is not None:
            moments = moments.dt.tz_convert(self.zone)
        return _seconds(moments)

    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        moments = self._localized(values, dtype)
        if types.is_object_dtype(dtype):
            return moments.dt.date if self.unit == DAY else moments.astype(object)
        if isinstance(dtype, pd.ArrowDtype) and pa.types.is_date(dtype.pyarrow_dtype):
            return pd.Series(pa.array(moments).cast(dtype.pyarrow_dtype, safe=False), dtype=dtype)
        if not types.is_datetime64_any_dtype(dtype):
            return moments
        if not _zone_of(dtype):
            moments = moments.dt.tz_localize(None)
        return moments.astype(dtype)

    def read_cell(self, cell: Any) -> float:
        if isinstance(cell, str) and _ISO_MOMENT.fullmatch(cell):
            with suppress(ValueError):  # no such day
                cell = datetime.datetime.fromisoformat(cell)
        if isinstance(cell, datetime.datetime) and cell is not pd.NaT and cell.tzinfo is None:
            return (cell - _EPOCH) // datetime.timedelta(microseconds=1) / 1e6
        return super().read_cell(cell)

    def write_cell(self, value: float, dtype: Any, uniform: float) -> Any:
        if self.zone or dtype is not None or self.is_spelled or value % 1 != 0:
            return super().write_cell(value, dtype, uniform)
        return pd.Timestamp(_EPOCH + datetime.timedelta(seconds=value))

    def dtype_of(self, cell: Any) -> Any:
        zone = getattr(cell, "tzinfo", None)
        return pd.DatetimeTZDtype("us", zone) if zone and self.zone is None else None

    def to_measure(self, values: np.ndarray, dtype: Any) -> np.ndarray:
        """Seconds in UTC, so that times in two zones can be compared."""
        if not self._zone_in(dtype):
            return values
        known = np.abs(values) < NOT_A_DAY
        moments = self._localized(np.where(known, values, np.nan), dtype)
        return np.where(known, _seconds(moments.dt.tz_convert("UTC")), values)

    def from_measure(self, measures: np.ndarray, dtype: Any) -> np.ndarray:
        if not (zone := self._zone_in(dtype)):
            return measures
        return _seconds(_naive(measures).dt.tz_localize("UTC").dt.tz_convert(zone))

    def _zone_in(self, dtype: Any) -> Any:
        return _zone_of(dtype) if self.zone is None else self.zone

    def _localized(self, values: np.ndarray, dtype: Any) -> pd.Series:
        moments = _naive(values)
        if not (zone := self.zone or _zone_of(dtype)):
            return moments
        summer_time = np.ones(len(moments), dtype=bool)
        return moments.dt.tz_localize(zone, ambiguous=summer_time, nonexistent="shift_forward")


@dataclass(frozen=True, kw_only=True)
class CompactDate(Number):
    """Whole numbers that spell days as YYYYMMDD. A value is seconds since 1970."""

    name = "compact date"
    noun = "date as a number"
    measure = "compact date"

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if holds(cells) != "number" or not _spell_dates(stored_numbers(cells)):
            return None
        number = super().learn(cells, people)
        assert number is not None
        return replace(number, unit=DAY, codes=False)

    def sentinels(self, values: np.ndarray) -> list[float]:
        """Only stock words for "no date" spell no day, so even a rare one tells of nobody."""
        return np.unique(values[values > NOT_A_DAY / 2]).tolist()

    def from_text(self, texts: pa.Array) -> np.ndarray:
        return _compact_to_seconds(super().from_text(texts))

    def from_stored(self, cells: pd.Series) -> np.ndarray:
        return _compact_to_seconds(super().from_stored(cells))

    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        return super().to_stored(seconds_to_compact(values), dtype, uniform)

    def read_cell(self, cell: Any) -> float:
        if type(cell) is int and abs(cell) < NOT_A_DAY:
            return float(_compact_to_seconds(np.array(float(cell))))
        return ColumnType.read_cell(self, cell)

    def to_measure(self, values: np.ndarray, dtype: Any) -> np.ndarray:
        return values


def seconds_to_compact(seconds: np.ndarray) -> np.ndarray:
    """The numbers that stand in the table for a `CompactDate`'s values."""
    is_sentinel = seconds > NOT_A_DAY / 2
    days = np.where(is_sentinel, 0, seconds) / DAY
    return np.where(is_sentinel, seconds - NOT_A_DAY, _days_to_compact(days))


def _compact_to_seconds(numbers: np.ndarray) -> np.ndarray:
    days = _compact_to_days(numbers)
    return np.where(np.isnan(days), numbers + NOT_A_DAY, days * DAY)


def _compact_to_days(numbers: np.ndarray) -> np.ndarray:
    """Days since 1970 for numbers written YYYYMMDD, and NaN for those that spell no real day."""
    plausible = (numbers >= FIRST_YEAR * 10_000) & (numbers < LAST_YEAR * 10_000)
    digits = np.where(plausible, numbers, 19700101).astype("int64")
    months = (digits // 10_000 - 1970) * 12 + digits // 100 % 100 - 1
    first_of_month = months.astype("datetime64[M]").astype("datetime64[D]").astype("int64")
    days = (first_of_month + digits % 100 - 1).astype("float64")
    # The 30th of February has run on into March, so it is not spelled as it was.
    return np.where(plausible & (_days_to_compact(days) == numbers), days, np.nan)


def _days_to_compact(days: np.ndarray) -> np.ndarray:
    """YYYYMMDD, as floats, for days since 1970. NaN stays NaN."""
    dates = np.floor(np.nan_to_num(days)).astype("int64").astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    years, month = np.divmod(months.astype("int64"), 12)
    day = (dates - months).astype("int64")
    digits = (years + 1970) * 10_000 + (month + 1) * 100 + day + 1
    return np.where(np.isnan(days), np.nan, digits)


def _spell_dates(numbers: np.ndarray) -> bool:
    """Whether the numbers are dates written YYYYMMDD, apart from gaps and sentinels."""
    distinct = np.unique(numbers[np.isfinite(numbers)])
    others = distinct[np.isnan(_compact_to_days(distinct))]
    # Under 4% of eight-digit numbers spell a day, so three that all do are no accident.
    enough_days = len(distinct) - len(others) >= 3
    return enough_days and all(_stands_for_no_date(number) for number in others)


def _stands_for_no_date(number: float) -> bool:
    return number in (0, 10101, 17530101, 29991231, 30000101, 99990101) or is_filler(number)


def _moments(cells: pd.Series) -> pd.Series:
    """As datetime64, with NaT for what is no date."""
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind == "M":
        zone = _zone_of(cells.dtype)
        return pa.array(cells).cast(pa.timestamp("us", zone), safe=False).to_pandas()
    if types.is_datetime64_any_dtype(cells):
        return cells
    cells = cells.astype(object)
    dates = cells.where([isinstance(cell, datetime.date | np.datetime64) for cell in cells])
    zones = {str(getattr(cell, "tzinfo", None)) for cell in dates.dropna()}
    return pd.to_datetime(dates, errors="coerce", utc=len(zones) > 1)


def _seconds(moments: pd.Series) -> np.ndarray:
    """Of the wall clock."""
    ticks = moments.dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.where(np.isnat(ticks), np.nan, ticks.view("int64") / 1e6)


def _naive(seconds: np.ndarray) -> pd.Series:
    ticks = np.minimum(np.round(np.nan_to_num(seconds) * 1e6).astype("int64"), _LAST_MOMENT)
    return pd.Series(ticks.view("datetime64[us]")).mask(np.isnan(seconds))


def _zone_of(dtype: Any) -> Any:
    return getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)


def _zone_name(zone: datetime.tzinfo | None) -> str:
    return "" if zone is None else pa.timestamp("us", zone).tz
