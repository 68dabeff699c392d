"""Between pandas's many types and the plain numbers and category codes that a column works with."""

import numbers
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from drip_tf.names import fold

# In microseconds.
SECOND = 1_000_000
MINUTE = 60 * SECOND
DAY = 24 * 60 * MINUTE
_LAST_MOMENT = 253_402_300_799_999_999  # of the year 9999, which as a float rounds into the next

Kind = Literal["text", "boolean", "whole", "number", "date"]

_KINDS: dict[str, Kind] = {
    "boolean": "boolean",
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "date"),
}


def kind_of(cells: pd.Series) -> Kind:
    """Return "text", "boolean", "number" or "date". A pandas `category` is always text."""
    if _is_arrow(cells.dtype, pa.types.is_decimal):
        return "number"
    if _is_arrow(cells.dtype, pa.types.is_date):
        return "date"
    return _KINDS.get(types.infer_dtype(cells, skipna=True), "text")


def _is_arrow(dtype: Any, is_of_kind: Callable[[pa.DataType], bool]) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and is_of_kind(dtype.pyarrow_dtype)


def key_of(value: Any) -> str:
    """What identifies a category: `Male` and ` male` are one, and so are 1, 1.0 and "1"."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return fold(int(value) if whole else value)


def categories_of(cells: pd.Series) -> tuple[np.ndarray, list[str], list[Any]]:
    """Each cell's code (−1 if missing), and each code's key and commonest spelling."""
    try:
        codes, uniques = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # lists and dicts, which cannot be hashed
        codes, uniques = pd.factorize(cells.map(str, na_action="ignore"))
    spelled = uniques.tolist()
    counts = np.bincount(codes + 1, minlength=len(spelled) + 1)[1:]
    merged = np.full(len(spelled) + 1, -1)  # the last entry serves the code −1
    code_of_key: dict[str, int] = {}
    spellings: list[Any] = []
    for index in np.argsort(-counts, kind="stable"):
        value = spelled[index]
        if isinstance(value, np.generic):
            value = value.item()
        key = key_of(value)
        if key not in code_of_key:
            code_of_key[key] = len(spellings)
            spellings.append(_for_json(value))
        merged[index] = code_of_key[key]
    return merged[codes], list(code_of_key), spellings


def _for_json(value: Any) -> Any:
    if isinstance(value, numbers.Real) and np.isfinite(float(value)):
        return value
    return str(value).strip()


def _microseconds(cells: pd.Series) -> np.ndarray:
    """Of the wall clock, so that midnight stays midnight in any zone."""
    if types.is_numeric_dtype(cells):
        return np.full(len(cells), np.nan)
    if _is_arrow(cells.dtype, pa.types.is_date):
        cells = cells.astype(pd.ArrowDtype(pa.timestamp("us")))
    if not types.is_datetime64_any_dtype(cells):
        cells = pd.to_datetime(cells, errors="coerce", format="ISO8601", utc=True)
    naive = cells.astype("datetime64[us]") if cells.dt.tz is None else cells.dt.tz_localize(None)
    moments = naive.to_numpy("datetime64[us]", na_value=np.datetime64("NaT"))
    return np.where(np.isnat(moments), np.nan, moments.view("int64"))


def date_unit(microseconds: np.ndarray) -> int:
    """The largest step of which every date is a whole number."""
    for unit in (DAY, MINUTE, SECOND):
        if not (microseconds % unit).any():
            return unit
    return 1


def as_numbers(cells: pd.Series, kind: str) -> np.ndarray:
    """NaN for a cell that is missing or is not of this kind. A date is microseconds since 1970."""
    if kind == "date":
        return _microseconds(cells)
    if not types.is_numeric_dtype(cells):
        cells = pd.to_numeric(cells.astype(object), errors="coerce")
    return cells.to_numpy("float64", na_value=np.nan)


def from_numbers(
    number: np.ndarray, dtype: Any, kind: str, missing: bool, bounds: np.ndarray
) -> Any:
    """The type depends on the model and `dtype`, never on the values, so that all chunks agree."""
    whole = kind == "whole" and np.abs(bounds).max() < 2**63
    plain = isinstance(dtype, np.dtype)
    if whole and _holds_whole_numbers(dtype, bounds, missing):
        return number.astype(dtype) if plain else _whole(number).astype(dtype)
    if types.is_float_dtype(dtype):
        return number.astype(dtype) if plain else pd.array(number, dtype=dtype)
    natural = pd.Series(_whole(number) if whole else number)
    if _is_arrow(dtype, pa.types.is_decimal):
        with suppress(pa.ArrowInvalid):
            texts = pa.array(natural, from_pandas=True).cast(pa.string())
            return pd.Series(texts.cast(dtype.pyarrow_dtype), dtype=dtype)
    return natural.astype(object) if types.is_object_dtype(dtype) else natural


def _holds_whole_numbers(dtype: Any, bounds: np.ndarray, missing: bool) -> bool:
    if not types.is_integer_dtype(dtype) or (missing and isinstance(dtype, np.dtype)):
        return False
    limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
    return bool(limits.min <= bounds[0] and bounds[1] <= limits.max)


def _whole(number: np.ndarray) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(np.nan_to_num(number).astype("int64"), np.isnan(number))


def from_dates(microseconds: np.ndarray, unit: int, dtype: Any) -> pd.Series:
    whole = np.minimum(np.nan_to_num(microseconds).astype("int64"), _LAST_MOMENT)
    moments = pd.Series(whole.view("datetime64[us]")).mask(np.isnan(microseconds))
    zone = getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)
    if zone:
        summer_time = np.ones(len(moments), dtype=bool)
        moments = moments.dt.tz_localize(zone, ambiguous=summer_time, nonexistent="shift_forward")
    if types.is_object_dtype(dtype):
        return moments.dt.date if unit == DAY else moments.astype(object)
    if _is_arrow(dtype, pa.types.is_date):
        return pd.Series(pa.array(moments).cast(dtype.pyarrow_dtype, safe=False), dtype=dtype)
    return moments.astype(dtype) if types.is_datetime64_any_dtype(dtype) else moments


def from_categories(
    categories: Sequence[Any], codes: np.ndarray, dtype: Any, kind: str, missing: bool
) -> pd.Series:
    """Code −1 is missing. A category has one spelling, or an odd one would mark a kept cell."""
    if _is_arrow(dtype, pa.types.is_dictionary):
        return _as_dictionary(categories, codes, dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        categories, dtype = _categorical(categories, dtype)
    else:
        dtype = _type_that_holds(categories, dtype, kind, missing)
    choices = pd.array(list(categories), dtype=dtype)
    return pd.Series(choices.take(codes, allow_fill=missing), dtype=dtype)


def _as_dictionary(categories: Sequence[Any], codes: np.ndarray, dtype: pd.ArrowDtype) -> pd.Series:
    indices = pa.array(codes, mask=codes < 0)
    cells = pa.DictionaryArray.from_arrays(indices, pa.array(categories))
    with suppress(pa.ArrowInvalid):
        cells = cells.cast(dtype.pyarrow_dtype)
    return pd.Series(cells, dtype=pd.ArrowDtype(cells.type))


def _categorical(
    categories: Sequence[Any], given: pd.CategoricalDtype
) -> tuple[Sequence[Any], pd.CategoricalDtype]:
    """The model's categories as they are to be spelled, and a type that lists just those.

    pandas and Arrow make a type from the raw cells, so what it lists, how it spells that and in
    which order can all give those cells away. Only an order that was declared is taken over.
    """
    keys = [key_of(category) for category in categories]
    theirs = {key_of(category): category for category in reversed(given.categories)}
    # Intervals and dates are stored as text, and only the given type has them as they were.
    if not types.is_string_dtype(given.categories) and all(key in theirs for key in keys):
        categories = [theirs[key] for key in keys]
    listed = pd.Categorical(list(categories)).categories
    if given.ordered and not given.categories.is_monotonic_increasing:
        place = {key_of(category): index for index, category in enumerate(given.categories)}
        places = [place.get(key_of(category), len(place)) for category in listed]
        listed = listed[np.argsort(places, kind="stable")]
    if listed.inferred_type == given.categories.inferred_type == "string" or listed.empty:
        listed = listed.astype(given.categories.dtype)
    return categories, pd.CategoricalDtype(listed, given.ordered)


def _type_that_holds(categories: Sequence[Any], dtype: Any, kind: str, missing: bool) -> Any:
    """`dtype` itself, where it can."""
    without_gaps = isinstance(dtype, np.dtype) and dtype.kind in "iub"
    if not categories:
        return object if dtype is None or without_gaps else dtype
    if kind == "boolean" and not types.is_object_dtype(dtype):
        fits = types.is_bool_dtype(dtype) and not (missing and without_gaps)
        return dtype if fits else "boolean"
    if not all(isinstance(category, str) for category in categories):
        return object
    return dtype if dtype is not None and types.is_string_dtype(dtype) else "str"
