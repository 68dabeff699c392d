"""Between pandas's many types and the plain numbers and category codes that a column model works with."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from drip_tf.names import fold

_DAY, _MINUTE, _SECOND = 86_400_000_000, 60_000_000, 1_000_000  # in microseconds
_KINDS = {
    "boolean": "boolean",
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "date"),
}


def kind_of(cells: pd.Series) -> str:
    """Return "text", "boolean", "number" or "date". A pandas `category` is text, whatever its values."""
    return _KINDS.get(types.infer_dtype(cells, skipna=True), "text")


def key_of(value: Any) -> str:
    """What identifies a category: `Male` and ` male` are one, and so are 1, 1.0 and "1"."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return fold(int(value) if whole else value)


def categories_of(cells: pd.Series) -> tuple[np.ndarray, list[str], list[Any]]:
    """Each cell's code (−1 if missing), and each code's key and commonest spelling, which JSON can hold."""
    try:
        codes, uniques = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # lists and dicts, which cannot be hashed
        codes, uniques = pd.factorize(cells.map(str, na_action="ignore"))
    spelled, merged, first = uniques.tolist(), np.full(len(uniques) + 1, -1), dict[str, int]()
    spellings: list[Any] = []
    for index in np.argsort(-np.bincount(codes + 1, minlength=len(spelled) + 1)[1:], kind="stable"):
        value = spelled[index].item() if isinstance(spelled[index], np.generic) else spelled[index]
        merged[index] = first.setdefault(key_of(value), len(first))
        if len(spellings) < len(first):
            plain = isinstance(value, numbers.Real) and np.isfinite(float(value))
            spellings.append(value if plain else str(value).strip())
    return merged[codes], list(first), spellings


def _microseconds(cells: pd.Series) -> np.ndarray:
    """Of the wall clock, so that midnight stays midnight in any zone."""
    if not types.is_datetime64_any_dtype(cells):
        unreadable = types.is_numeric_dtype(cells)
        cells = pd.to_datetime(
            cells.mask(np.full(len(cells), unreadable)), errors="coerce", format="ISO8601", utc=True
        )
    moments = cells.astype("datetime64[us]") if cells.dt.tz is None else cells.dt.tz_localize(None)
    moments = moments.to_numpy("datetime64[us]", na_value=np.datetime64("NaT"))
    return np.where(np.isnat(moments), np.nan, moments.view("int64"))


def date_unit(cells: pd.Series) -> int:
    known = _microseconds(cells.dropna())
    return next((unit for unit in (_DAY, _MINUTE, _SECOND) if not (known % unit).any()), 1)


def as_numbers(cells: pd.Series, kind: str, unit: int) -> np.ndarray:
    """NaN for a cell that is missing or is not of this kind."""
    if kind == "date":
        return _microseconds(cells) / unit
    if not types.is_numeric_dtype(cells):
        cells = pd.to_numeric(cells.astype(object), errors="coerce")
    return cells.to_numpy("float64", na_value=np.nan)


def from_numbers(
    number: np.ndarray, dtype: Any, kind: str, missing: bool, bounds: np.ndarray
) -> Any:
    """The type depends on the model and `dtype` alone, never on the values, so that all chunks agree."""
    whole = kind == "whole" and np.abs(bounds).max() < 2**63
    if whole and types.is_integer_dtype(dtype):
        limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
        if (
            limits.min <= bounds[0]
            and bounds[1] <= limits.max
            and not (missing and isinstance(dtype, np.dtype))
        ):
            return (
                number.astype(dtype)
                if isinstance(dtype, np.dtype)
                else _whole(number).astype(dtype)
            )
    if types.is_float_dtype(dtype):
        return (
            number.astype(dtype) if isinstance(dtype, np.dtype) else pd.array(number, dtype=dtype)
        )
    natural = pd.Series(_whole(number) if whole else number)
    return natural.astype(object) if types.is_object_dtype(dtype) else natural


def _whole(number: np.ndarray) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(np.nan_to_num(number).astype("int64"), np.isnan(number))


def from_dates(number: np.ndarray, unit: int, dtype: Any) -> pd.Series:
    moments = pd.Series((np.nan_to_num(number) * unit).astype("int64").view("datetime64[us]")).mask(
        np.isnan(number)
    )
    if zone := getattr(dtype, "tz", None) or getattr(
        getattr(dtype, "pyarrow_dtype", None), "tz", None
    ):
        moments = moments.dt.tz_localize(
            zone, ambiguous=np.ones(len(moments), dtype=bool), nonexistent="shift_forward"
        )
    if types.is_object_dtype(dtype):
        return moments.dt.date if unit == _DAY else moments.astype(object)
    return moments.astype(dtype) if types.is_datetime64_any_dtype(dtype) else moments


def from_categories(
    categories: Sequence[Any], codes: np.ndarray, dtype: Any, kind: str, missing: bool
) -> pd.Series:
    """Code −1 is missing. Each category is spelled one way, or an odd spelling would mark a cell as unchanged."""
    if isinstance(dtype, pd.CategoricalDtype):
        own = {key_of(category): category for category in reversed(dtype.categories)}
        categories = [own.get(key_of(category), category) for category in categories]
        if extra := [category for category in categories if category not in dtype.categories]:
            dtype = pd.CategoricalDtype([*dtype.categories, *extra], dtype.ordered)
    elif not categories:
        dtype = (
            object
            if dtype is None or (isinstance(dtype, np.dtype) and dtype.kind in "iub")
            else dtype
        )
    elif kind == "boolean" and not types.is_object_dtype(dtype):
        dtype = (
            dtype
            if types.is_bool_dtype(dtype) and not (missing and isinstance(dtype, np.dtype))
            else "boolean"
        )
    elif not all(isinstance(category, str) for category in categories):
        dtype = object
    elif dtype is None or not types.is_string_dtype(dtype):
        dtype = "str"
    return pd.Series(
        pd.array(list(categories), dtype=dtype).take(codes, allow_fill=missing), dtype=dtype
    )
