"""Between the cells of a DataFrame or a record and the floats that rules work on."""

import datetime
import functools
import math
import numbers
from collections.abc import Hashable

import numpy as np
import pandas as pd
from pandas.api import types

from drip_tf.data.rules.fields import NOT_A_DAY, UNKNOWN, Field, key_of
from drip_tf.data.rules.single import DAY, as_floats, as_seconds, compact_to_days


def factorize(cells: pd.Series) -> tuple[np.ndarray, list[Hashable]]:
    """Each cell's code, or −1 for a gap, and the value behind each code."""
    try:
        codes, distinct = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # lists and dictionaries cannot be hashed
        codes, distinct = pd.factorize(cells.map(str, na_action="ignore"))
    return codes, distinct.tolist()


def encode(field: Field, cells: pd.Series) -> np.ndarray:
    if field.kind == "text":
        codes, distinct = factorize(cells)
        places = [field.places.get(key_of(value), UNKNOWN) for value in distinct]
        return np.array([*places, np.nan])[codes]
    floats = as_seconds(cells) if field.kind == "date" else as_floats(cells)
    if field.kind == "compact date":
        floats = _compact_seconds(floats)
    unreadable = ~np.isfinite(floats) & cells.notna().to_numpy()
    return np.where(unreadable, UNKNOWN, floats)


def _compact_seconds(floats: np.ndarray) -> np.ndarray:
    days = compact_to_days(floats)
    return np.where(np.isnan(days), floats + NOT_A_DAY, days * DAY)


def encode_cell(field: Field, cell: object) -> float:
    """`encode` for one cell. The usual types take a short cut past pandas."""
    if isinstance(cell, str) and field.kind == "text":
        return field.places.get(key_of(cell), UNKNOWN)
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return math.nan
    if isinstance(cell, int | float | np.number) and not math.isinf(cell):
        if field.kind == "number" or math.isnan(cell):
            return float(cell)
        if field.kind == "text":
            return field.places.get(key_of(cell), UNKNOWN)
        if field.kind == "compact date":
            return _compact_cell_seconds(float(cell))
    if field.kind == "date" and isinstance(cell, datetime.date):
        return pd.Timestamp(cell).timestamp()
    return float(encode(field, pd.Series([cell]))[0])


@functools.lru_cache(maxsize=2**15)  # about ninety years of days
def _compact_cell_seconds(number: float) -> float:
    return float(_compact_seconds(np.array(number)))


def decode_cell(field: Field, number: float, like: object) -> object:
    """The plain value for a float. A date takes the type and the zone of the cell `like`."""
    if math.isnan(number):
        return None
    if field.kind == "text":
        return field.labels[int(number)]
    if field.kind != "date":
        written = float(field.as_written(np.array(number)))
        whole = field.step >= 1 if like is None else isinstance(like, numbers.Integral)
        return int(written) if whole and written.is_integer() else written
    moment = _moments(np.array([number]), getattr(like, "tzinfo", None))[0]
    if isinstance(like, str):
        separator = like[len("YYYY-MM-DD") :][:1]
        return moment.isoformat(separator) if separator else moment.date().isoformat()
    if isinstance(like, pd.Timestamp):
        return moment
    return moment.date() if type(like) is datetime.date else moment.to_pydatetime()


def _moments(seconds: np.ndarray, zone: datetime.tzinfo | None) -> pd.DatetimeIndex:
    microseconds = np.round(np.nan_to_num(seconds) * 1e6).astype("int64")
    moments = pd.DatetimeIndex(microseconds.view("datetime64[us]")).where(~np.isnan(seconds))
    return moments.tz_localize("UTC").tz_convert(zone) if zone else moments


def rewrite(field: Field, cells: pd.Series, rows: np.ndarray, floats: np.ndarray) -> pd.Series:
    """`cells` with `floats` written at the positions `rows`. All other cells stay as they are.

    The type stays too, unless it cannot hold what is written.
    """
    if field.kind == "date" and types.is_datetime64_any_dtype(cells):
        values = _moments(floats, cells.dt.tz)
    elif field.kind != "text" and types.is_numeric_dtype(cells):
        values = field.as_written(floats)
        cells = _widened(cells, values)
    else:
        cells, values = _plain_values(field, cells, floats)
    written = cells.array.copy()
    written[rows] = pd.Series(values).astype(cells.dtype).array
    return pd.Series(written, index=cells.index, name=cells.name, dtype=cells.dtype)


def _widened(cells: pd.Series, values: np.ndarray) -> pd.Series:
    if types.is_float_dtype(cells):
        return cells
    known = values[~np.isnan(values)]
    if (known % 1).any() or types.is_bool_dtype(cells):
        return cells.astype("float64")
    limits = np.iinfo(getattr(cells.dtype, "numpy_dtype", cells.dtype))
    overflows = ((known < limits.min) | (known > limits.max)).any()
    needs_gaps = len(known) < len(values) and isinstance(cells.dtype, np.dtype)
    return cells.astype("Int64") if overflows or needs_gaps else cells


def _plain_values(
    field: Field, cells: pd.Series, floats: np.ndarray
) -> tuple[pd.Series, pd.Series]:
    """The values to write, as Python objects, and the column in a type that can hold them."""
    filled = cells.dropna()
    like = filled.iloc[0] if len(filled) else None
    distinct, codes = np.unique(floats, return_inverse=True)
    values = [decode_cell(field, number, like) for number in distinct.tolist()]
    if isinstance(cells.dtype, pd.CategoricalDtype):
        own = {key_of(category): category for category in cells.cat.categories}
        values = [value if value is None else own.get(key_of(value), value) for value in values]
        extra = [value for value in values if value is not None and key_of(value) not in own]
        if extra:
            cells = cells.cat.add_categories(extra)
    elif types.is_numeric_dtype(cells):
        if any(isinstance(value, str) for value in values):
            cells = cells.astype(object)
        elif None in values:
            cells = cells.convert_dtypes()
    return cells, pd.Series(np.array(values, dtype=object)[codes], dtype=object)
