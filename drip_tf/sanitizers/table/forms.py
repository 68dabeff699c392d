"""Durations and times of day as seconds, and bytes as text, so that they can have levels."""

import datetime
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from drip_tf.data.notation.cells import as_bytes, as_text

Form = Literal["plain", "duration", "time", "bytes", "large"]  # for the last, see `large_numbers`

_FORMS: dict[str, Form] = {
    "timedelta64": "duration",
    "timedelta": "duration",
    "time": "time",
    "bytes": "bytes",
}
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?"
_STEPS = (86_400, 3600, 60)  # seconds
_SECOND = pd.Timedelta(seconds=1)
_MIDNIGHT = pd.Timestamp("1970-01-01")


def form_of(cells: pd.Series) -> Form:
    if isinstance(cells.dtype, pd.ArrowDtype):
        cells = cells.dropna().head(1).astype(object)
    return _FORMS.get(types.infer_dtype(cells, skipna=True), "plain")


def spells_times(cells: pd.Series) -> bool:
    """Whether text is all times of day, as a file's reader leaves them."""
    filled = cells.dropna()
    is_text = len(filled) > 0 and types.infer_dtype(filled) == "string"
    return is_text and bool(filled.str.fullmatch(_CLOCK).all())


def unit_of(seconds: np.ndarray) -> int:
    """The largest usual step of which every value is a whole number."""
    return next((unit for unit in _STEPS if not (seconds % unit).any()), 1)


def to_plain(cells: pd.Series, form: Form) -> pd.Series:
    """A cell that is not of this form becomes a gap, or stays as it is among bytes."""
    if form == "bytes":
        return cells.astype(object).map(_as_text, na_action="ignore")
    if form == "time":
        texts = cells.astype(object).map(str, na_action="ignore").astype("str")
        return pd.to_timedelta(texts.where(texts.str.fullmatch(_CLOCK))) / _SECOND
    if form == "duration" and not types.is_numeric_dtype(cells):
        spans = cells if cells.dtype.kind == "m" else cells.astype(object)
        return (pd.to_timedelta(spans, errors="coerce") / _SECOND).astype("float64")
    return cells


def from_seconds(seconds: np.ndarray, form: Form, dtype: Any) -> pd.Series:
    """Durations or times of day, in `dtype` if that is a type of theirs, text or numbers."""
    # Whole seconds are set apart, since a float has too few digits for many days in nanoseconds.
    whole = np.floor(np.nan_to_num(seconds))
    nanoseconds = np.round((np.nan_to_num(seconds) - whole) * 1e9)
    ticks = whole.astype("int64") * 10**9 + nanoseconds.astype("int64")
    spans = pd.Series(ticks.view("timedelta64[ns]")).mask(np.isnan(seconds))
    if form == "duration":
        if dtype is not None and types.is_numeric_dtype(dtype):
            return pd.Series(seconds)
        if text := _text_type(dtype):
            return spans.astype("str").astype(text)
        is_span = dtype is not None and dtype.kind == "m"
        if not is_span:
            return spans.astype(object) if types.is_object_dtype(dtype) else spans
        unit = getattr(dtype, "numpy_dtype", dtype)
        return spans.dt.round(np.datetime_data(unit)[0]).astype(unit).astype(dtype)
    times = (_MIDNIGHT + spans.dt.round("us")).dt.time.where(spans.notna(), None)
    if text := _text_type(dtype):
        return times.map(datetime.time.isoformat, na_action="ignore").astype(text)
    return times.astype(dtype) if isinstance(dtype, pd.ArrowDtype) else times


def to_bytes(texts: pd.Series, dtype: Any) -> pd.Series:
    """The inverse of `to_plain`, unless the column came as text."""
    if text := _text_type(dtype):
        return texts.astype(text)
    cells = texts.astype(object).map(as_bytes, na_action="ignore").where(texts.notna(), None)
    return cells.astype(dtype) if isinstance(dtype, pd.ArrowDtype) else cells


def _text_type(dtype: Any) -> Any:
    """The type for a column that came as text, and None for any other."""
    if isinstance(dtype, pd.CategoricalDtype):  # as a file's reader gives text
        dtype = dtype.categories.dtype
    is_arrow_text = isinstance(dtype, pd.ArrowDtype) and dtype.type is str
    return dtype if is_arrow_text or isinstance(dtype, pd.StringDtype) else None


def _as_text(cell: object) -> object:
    """As a file's reader spells bytes, so that one model serves Python and the commands."""
    return as_text(cell) if isinstance(cell, bytes) else cell
