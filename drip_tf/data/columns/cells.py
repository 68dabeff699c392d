"""Cells as pandas holds them, whatever they mean: as floats, or as codes of their distinct values.

Column types are built on this, and the audit reads a release with it alone.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from drip_tf.names import fold

_HOLDS = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta"), "duration"),
    **{name: name for name in ("boolean", "time", "bytes", "string")},
}
_MOST_CATEGORIES = 100
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def holds(cells: pd.Series) -> str:
    """Return "number", "date", "duration", "boolean", "time", "bytes", "string" or "other".

    A pandas `category` is "other", since its owner has said that it holds categories.
    """
    if isinstance(cells.dtype, pd.ArrowDtype) and not is_dictionary(cells.dtype):
        cells = cells.dropna().head(1).astype(object)
    return _HOLDS.get(types.infer_dtype(cells, skipna=True), "other")


def kind_of(cells: pd.Series) -> str:
    """Return "number" (booleans and durations too), "date" or "text"."""
    held = holds(cells)
    if held == "date":
        return "date"
    return "number" if held in ("number", "boolean", "duration") else "text"


def is_dictionary(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype)


def text_dtype(dtype: Any) -> Any:
    """The type for a column that came as text, and None for any other."""
    if isinstance(dtype, pd.CategoricalDtype):  # as a file's reader gives text
        dtype = dtype.categories.dtype
    is_arrow_text = isinstance(dtype, pd.ArrowDtype) and dtype.type is str
    return dtype if is_arrow_text or isinstance(dtype, pd.StringDtype) else None


def is_stored_as_text(dtype: Any) -> bool:
    """Whether a column of this type may hold text."""
    if isinstance(dtype, pd.CategoricalDtype) or is_dictionary(dtype):
        return True
    return types.is_object_dtype(dtype) or text_dtype(dtype) is not None


def is_gap(cell: object) -> bool:
    if isinstance(cell, str | int):
        return False
    return cell is None or pd.isna(cell) is True or pd.isna(cell) is np.True_


def key_of(cell: object) -> str:
    """What identifies a category: `Male` and ` male` are one, and so are 1, 1.0 and "1"."""
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return fold(int(cell) if whole else cell)  # type: ignore[call-overload]


def as_numbers(cells: pd.Series, kind: str = "number") -> np.ndarray:
    """Floats, with NaN for what is missing or is no number. Dates and durations are seconds."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    if kind == "date":
        if kind_of(cells) == "number" or cells.isna().all():
            return np.full(len(cells), np.nan)
        cells = pd.to_datetime(cells, errors="coerce", utc=True, format="mixed") - _EPOCH
    if holds(cells) == "duration":
        cells = pd.to_timedelta(cells).dt.total_seconds()
    if types.is_numeric_dtype(cells):
        return cells.to_numpy("float64", na_value=np.nan)
    codes, names = as_levels(cells)
    spelled = pd.Series(names, dtype=object).replace({"true": "1", "false": "0"})
    numbers = pd.to_numeric(spelled, errors="coerce").to_numpy("float64")
    return np.append(numbers, np.nan)[codes]


def as_levels(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's code (−1 if missing), and the sorted keys that the codes stand for."""
    codes, spellings = as_spellings(cells)
    keys = np.array([key_of(_without_last_bit(cell)) for cell in spellings], dtype=object)
    merged, names = pd.factorize(keys, sort=True)
    return np.append(merged, -1)[codes], np.asarray(names, dtype=object)


def as_spellings(cells: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's code (−1 if missing), and the distinct cells exactly as they are written."""
    try:
        codes, distinct = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # lists and dictionaries cannot be hashed
        codes, distinct = pd.factorize(cells.map(str, na_action="ignore"))
    return codes, distinct.tolist()


def is_free_text(cells: pd.Series) -> bool:
    """Whether text has too many values, or too many that occur once, to be read as categories."""
    codes, _ = as_spellings(cells)
    counts = np.bincount(codes[codes >= 0])
    singles = int(np.count_nonzero(counts == 1))
    return len(counts) > _MOST_CATEGORIES or singles > len(cells) / 10


def _without_last_bit(cell: object) -> object:
    """A trip through text can move it."""
    return float(f"{cell:.15g}") if isinstance(cell, float | np.floating) else cell
