"""How far a released column is from the raw one."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from drip_tf.auditing.report.data import ColumnChange
from drip_tf.data.columns.cells import as_levels, as_numbers, kind_of
from drip_tf.names import pair_columns

_CLEARLY_OTHER = 5  # standard errors between two releases' shares of changed cells
_LEAST_DIFFERENCE = 0.03


def comparable(raw: pd.Series, release: pd.Series) -> tuple[np.ndarray, np.ndarray, bool]:
    """Both columns as floats that are equal where the values are, and whether they are amounts."""
    kind = kind_of(raw)
    if kind != "text":
        before = as_numbers(raw, kind)
        after = as_numbers(release, kind)
        if np.isnan(after).sum() == release.isna().sum():
            if np.float32 in (raw.dtype, release.dtype):
                return before.astype(np.float32), after.astype(np.float32), True
            return before, after, True
    both = pd.concat([raw.astype(object), release.astype(object)], ignore_index=True)
    codes, _ = as_levels(both)
    values = np.where(codes < 0, np.nan, codes)
    return values[: len(raw)], values[len(raw) :], False


def _same(before: np.ndarray, after: np.ndarray, ordered: bool) -> np.ndarray:
    # A trip through text can move the last bit of an amount.
    return np.isclose(before, after, rtol=1e-14 if ordered else 0, atol=0, equal_nan=True)


def changed_columns(raw: pd.DataFrame, release: pd.DataFrame) -> list[str]:
    """For each row, the names of the raw columns whose released cell is another."""
    twins = pair_columns(raw.columns, release.columns)
    same = [_same(*comparable(raw[name], release[twin])) for name, twin in twins.items()]
    names = np.array(list(map(str, twins)))
    return ["; ".join(names[~row]) for row in np.transpose(same)]


def change(name: Hashable, raw: pd.Series, release: pd.Series) -> ColumnChange:
    before, after, ordered = comparable(raw, release)
    same = _same(before, after, ordered)
    after = np.where(same, before, after)
    _, codes = np.unique(np.concatenate([before, after]), return_inverse=True)
    gap = np.bincount(codes, np.repeat([1, -1], len(before))) / len(before)
    distance = np.abs(np.cumsum(gap)).max() if ordered else np.abs(gap).sum() / 2
    return ColumnChange(str(name), float(1 - same.mean()), float(distance))


def changes(raw: pd.DataFrame, release: pd.DataFrame) -> tuple[ColumnChange, ...]:
    """For each raw column that is in the release."""
    twins = pair_columns(raw.columns, release.columns)
    return tuple(change(name, raw[name], release[twin]) for name, twin in twins.items())


def changed_alike(
    raw: pd.DataFrame, first: pd.DataFrame, second: pd.DataFrame, people: int
) -> bool:
    """Whether two releases could come from one sanitizer, by the columns that they change."""
    if len(pair_columns(second.columns, first.columns)) < second.shape[1]:
        return False
    shares = {entry.column: entry.changed for entry in changes(raw, first)}
    for entry in changes(raw, second):
        mean = (entry.changed + shares[entry.column]) / 2
        luck = _CLEARLY_OTHER * np.sqrt(2 * mean * (1 - mean) / people)
        if abs(entry.changed - shares[entry.column]) > max(luck, _LEAST_DIFFERENCE):
            return False
    return True
