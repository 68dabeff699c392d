"""Durations and times of day. A value is seconds."""

import datetime
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from drip_tf.data.columns.base import ColumnType
from drip_tf.data.columns.cells import as_spellings, holds, text_dtype
from drip_tf.data.columns.number import stored_numbers
from drip_tf.data.notation.options import Hint

_UNITS = (86_400, 3600, 60)  # seconds
_SECOND = pd.Timedelta(seconds=1)
_MIDNIGHT = pd.Timestamp("1970-01-01")
CLOCKS = (
    *("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%H:%M:%SZ", "%Hh%M"),
    *("%I:%M %p", "%I:%M:%S %p", "%I:%M%p"),
)
MOST_SLOTS = 24  # fewer distinct times are the slots of a schedule, and so categories


@dataclass(frozen=True, kw_only=True)
class Duration(ColumnType):
    name = "duration"
    noun = "duration"

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        return cls()._fitted(cells) if holds(cells) == "duration" else None

    @property
    def hint(self) -> Hint:
        return Hint()  # a number of seconds, or text such as 2 days 01:00:00

    def from_text(self, texts: pa.Array) -> np.ndarray:
        cells = texts.to_pandas()
        seconds = pd.to_numeric(cells, errors="coerce")
        spans = pd.to_timedelta(cells.where(seconds.isna()), errors="coerce")
        return seconds.fillna(spans / _SECOND).to_numpy(float)

    def from_stored(self, cells: pd.Series) -> np.ndarray:
        if holds(cells) != "duration":
            return stored_numbers(cells)
        spans = pd.to_timedelta(cells if cells.dtype.kind == "m" else cells.astype(object))
        return (spans / _SECOND).to_numpy("float64", na_value=np.nan)

    def write(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        return self.to_stored(values, dtype, uniform)

    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        if dtype is not None and types.is_numeric_dtype(dtype):
            return pd.Series(values)
        spans = _spans(values)
        if (as_text := text_dtype(dtype)) is not None:
            return spans.astype("str").astype(as_text)
        if dtype is None or dtype.kind != "m":
            return spans.astype(object) if types.is_object_dtype(dtype) else spans
        stored = getattr(dtype, "numpy_dtype", dtype)
        return spans.dt.round(np.datetime_data(stored)[0]).astype(stored).astype(dtype)

    def _fitted(self, cells: pd.Series) -> Self:
        """With the largest usual unit of which every value is a whole number."""
        seconds = self.read(cells)
        known = seconds[~np.isnan(seconds)]
        unit = next((unit for unit in _UNITS if not (known % unit).any()), 1)
        return replace(self, unit=unit, gaps=len(known) < len(seconds))


@dataclass(frozen=True, kw_only=True)
class TimeOfDay(Duration):
    """Seconds since midnight."""

    name = "time of day"
    noun = "time of day"

    clock: str | None = None  # how training wrote a time, if as text

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if holds(cells) == "time":
            return cls()._fitted(cells)
        if holds(cells) != "string":
            return None
        texts = pd.Series(as_spellings(cells)[1], dtype=object).str.strip()
        if len(texts) <= MOST_SLOTS or not texts.str.match(r"\d\d?[:h]\d\d").all():
            return None
        if np.isnan(_clock_seconds(texts)).any():
            return None
        clock = max(CLOCKS, key=lambda clock: _parsed(texts, clock).count())
        return cls(clock=clock)._fitted(cells)

    @property
    def hint(self) -> Hint:
        return Hint("text")

    def from_text(self, texts: pa.Array) -> np.ndarray:
        return _clock_seconds(texts.to_pandas())

    def from_stored(self, cells: pd.Series) -> np.ndarray:
        times = [cell if isinstance(cell, datetime.time) else None for cell in cells.astype(object)]
        texts = [time and time.replace(tzinfo=None).isoformat() for time in times]
        return _clock_seconds(pd.Series(texts, dtype=object))

    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        moments = _MIDNIGHT + _spans(values).dt.round("us")
        as_text = text_dtype(dtype)
        if self.clock and (as_text is not None or dtype is None or types.is_object_dtype(dtype)):
            texts = moments.dt.strftime(self.clock).astype(as_text or object)
            return self._with_gap_word(texts)
        times = moments.dt.time.where(moments.notna(), None)
        if as_text is not None:
            return times.map(datetime.time.isoformat, na_action="ignore").astype(as_text)
        return times.astype(dtype) if isinstance(dtype, pd.ArrowDtype) else times


def _parsed(texts: pd.Series, clock: str) -> pd.Series:
    return pd.to_datetime(texts, format=clock, errors="coerce")


def _clock_seconds(texts: pd.Series) -> np.ndarray:
    seconds = np.full(len(texts), np.nan)
    for clock in CLOCKS:
        unread = np.isnan(seconds)
        if unread.any():
            moments = _parsed(texts[unread], clock)
            seconds[unread] = (moments - moments.dt.normalize()) / _SECOND
    return seconds


def _spans(seconds: np.ndarray) -> pd.Series:
    # Whole seconds are set apart, since a float has too few digits for many days in nanoseconds.
    whole = np.floor(np.nan_to_num(seconds))
    nanoseconds = np.round((np.nan_to_num(seconds) - whole) * 1e9)
    ticks = whole.astype("int64") * 10**9 + nanoseconds.astype("int64")
    return pd.Series(ticks.view("timedelta64[ns]")).mask(np.isnan(seconds))
