"""A column of any pandas type, as floats or as the codes of its categories."""

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from drip_tf.names import fold

EXACT_WHOLES = 2**53  # a float holds every whole number up to this

_DATES = ("datetime64", "datetime", "date")
_NUMBERS = (
    "integer",
    "floating",
    "mixed-integer-float",
    "decimal",
    "boolean",
    "timedelta64",
    "timedelta",
)
_MOST_CATEGORIES = 100
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def kind_of(column: pd.Series) -> str:
    """Return "number" (booleans and durations too), "date" or "text"."""
    inferred = infer_dtype(column, skipna=True)
    if inferred in _DATES:
        return "date"
    return "number" if inferred in _NUMBERS else "text"


def as_numbers(column: pd.Series, kind: str = "number") -> np.ndarray:
    """Floats, with NaN for what is missing or is no number. Dates and durations are seconds."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if kind == "date":
        if kind_of(column) == "number" or column.isna().all():
            return np.full(len(column), np.nan)
        column = pd.to_datetime(column, errors="coerce", utc=True, format="mixed") - _EPOCH
    if infer_dtype(column, skipna=True).startswith("timedelta"):
        column = pd.to_timedelta(column).dt.total_seconds()
    if is_numeric_dtype(column):
        return column.to_numpy("float64", na_value=np.nan)
    codes, names = as_levels(column)
    spelled = pd.Series(names, dtype=object).replace({"true": "1", "false": "0"})
    numbers = pd.to_numeric(spelled, errors="coerce").to_numpy("float64")
    return np.append(numbers, np.nan)[codes]


def as_levels(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's code (−1 if missing), and the sorted, folded names that the codes stand for."""
    codes, values = as_spellings(column)
    texts = np.array([_folded(value) for value in values], dtype=object)
    merged, names = pd.factorize(texts, sort=True)
    return np.append(merged, -1)[codes], np.asarray(names, dtype=object)


def as_spellings(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Each row's code (−1 if missing), and the values exactly as they are written."""
    try:
        codes, values = pd.factorize(column)
    except (TypeError, NotImplementedError):  # lists and dictionaries cannot be hashed
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    return codes, values.tolist()


def is_free_text(column: pd.Series) -> bool:
    """Whether text has too many values, or too many that occur once, to be read as categories."""
    codes, _ = as_spellings(column)
    counts = np.bincount(codes[codes >= 0])
    singles = int(np.count_nonzero(counts == 1))
    return len(counts) > _MOST_CATEGORIES or singles > len(column) / 10


def _folded(value: object) -> str:
    """1.0 and "1" are one category."""
    if isinstance(value, float | np.floating):
        return fold(f"{value:.15g}")
    return fold(value)
