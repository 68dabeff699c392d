"""A private attribute, or any other label, as classes or numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from drip_tf.data.columns.cells import as_numbers, kind_of
from drip_tf.data.notation.cells import GAPS
from drip_tf.data.people import blank_as_missing
from drip_tf.errors import DripError
from drip_tf.names import fold

FEWEST_IN_CLASS = 10
MOST_CODED_CLASSES = 10  # whole numbers with no more distinct values are codes, not amounts
_AMPLE_CLASS = 100  # records, with which a class is scored however large the table is


@dataclass(frozen=True)
class Label:
    """`values` are class indices or numbers, and NaN where unknown."""

    name: str
    values: np.ndarray
    classes: tuple[str, ...] | None  # None for a number
    draws: int = 1  # how often each record appears, with fresh noise

    @classmethod
    def of(cls, values: Any, name: str | None = None) -> Self:
        """Read labels of any type. Names that differ in spaces and case alone are one class.

        A column keeps its own name by default, since an audit finds it in its table by that.
        """
        if name is None:
            name = str(getattr(values, "name", None) or "private")
        if np.ndim(values) != 1:
            raise DripError(
                f'"{name}" must have one value per record, but has the shape {np.shape(values)}.'
            )
        column = _as_column(values)
        if types.is_numeric_dtype(column) and not types.is_bool_dtype(column):
            codes, classes = _read_numbers(column)
        else:
            codes, classes = _read_names(column)
        if classes is not None and len(classes) < 2:
            held = f'only one class, "{classes[0]}"' if classes else "no values"
            raise DripError(
                f'"{name}" has {held}, so there is nothing to infer. '
                "Give records of two classes or more."
            )
        return cls(name, codes, classes)

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @property
    def kind(self) -> str:
        return "number" if self.classes is None else "classes"

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])

    def __len__(self) -> int:
        return len(self.values)

    def counts(self) -> np.ndarray:
        return np.bincount(self.values[self.known].astype(int), minlength=len(self.classes or ()))

    def repeated(self, draws: int) -> Self:
        """The secret of several releases of the same records, one after another."""
        return replace(self, values=np.tile(self.values, draws), draws=self.draws * draws)

    def followed_by(self, other: Self) -> Self:
        """This secret's records, and then those of another part of it."""
        return replace(self, values=np.concatenate([self.values, other.values]))

    def ranked(self) -> Self:
        """A number as its rank, from 0 to 1, which no extreme value can distort."""
        return replace(self, values=pd.Series(self.values).rank(pct=True).to_numpy())

    def enough_rows(self) -> float:
        """What a class needs to be scored: 100 records, or a twentieth of a small table."""
        records = self.known.sum() / self.draws
        return float(np.clip(records / 20, FEWEST_IN_CLASS, _AMPLE_CLASS))

    def scored_classes(self) -> np.ndarray:
        """Classes with enough rows to show that they do not leak."""
        counts = self.counts() / self.draws
        if len(counts) == 2:
            return np.array([1])
        enough = np.flatnonzero(counts >= self.enough_rows())
        return enough if len(enough) else np.argsort(-counts, kind="stable")[:1]


def _as_column(values: Any) -> pd.Series:
    if getattr(values, "dtype", None) == np.float16:
        values = values.astype("float32")
    column = pd.Series(values).infer_objects()
    if types.is_datetime64_any_dtype(column):
        return (column - column.min()).dt.total_seconds()
    if types.infer_dtype(column) in ("date", "datetime", "decimal", "timedelta", "timedelta64"):
        return pd.Series(as_numbers(column, kind_of(column)))
    return column


def _read_numbers(column: pd.Series) -> tuple[np.ndarray, tuple[str, ...] | None]:
    numbers = column.to_numpy("float64", na_value=np.nan)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    distinct = np.unique(numbers[~np.isnan(numbers)])
    coded = len(distinct) <= MOST_CODED_CLASSES and (distinct % 1 == 0).all()
    if len(distinct) > 2 and not coded:
        return numbers, None
    codes = np.where(np.isnan(numbers), np.nan, np.searchsorted(distinct, numbers))
    return codes, tuple(f"{value:.15g}" for value in distinct)


def _read_names(column: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    codes, spellings = pd.factorize(column)
    if gaps := [cell for cell in spellings if isinstance(cell, str) and cell.strip() in GAPS]:
        codes, spellings = pd.factorize(column.mask(column.isin(gaps)))
    folded = [fold(spelling) for spelling in spellings]
    _, first, merged = np.unique(folded, return_index=True, return_inverse=True)
    classes = tuple(str(spellings[index]).strip() for index in first)
    return np.append(merged, np.nan)[codes], classes


def labels_beside(labels: Any, count: int, role: str, *, noun: str = "vector") -> list[Label]:
    """An array, a Series, a DataFrame or a dict of arrays, each with one value per `noun`."""
    secrets = []
    for name, values in named_labels(labels, role, noun).items():
        secret = Label.of(blank_as_missing(values), name)
        if len(secret) != count:
            raise DripError(
                f'"{name}" has {len(secret):,} values for {count:,} {noun}s. Give one for each.'
            )
        secrets.append(secret)
    return secrets


def named_labels(labels: Any, role: str, noun: str) -> dict[str, Any]:
    """Each label's values by its name, which is `role` if it has none."""
    if isinstance(labels, str):
        raise DripError(
            f'{noun}s have no columns, so {role}="{labels}" names nothing. '
            "Pass the labels themselves."
        )
    if not isinstance(labels, Mapping | pd.DataFrame):
        labels = {getattr(labels, "name", None) or role: labels}
    named = {str(name): values for name, values in labels.items()}
    if not named:
        raise DripError(f"{role} is empty. Give one label for each {noun}.")
    return named


def paired(values: Any, index: pd.Index | None, what: str) -> Any:
    """Labels in the order of the rows that have this index.

    Labels that are paired with the wrong rows look perfectly private. So if the two indexes hold
    the same rows in two orders, and one is the plain count that any new table has, this refuses.
    """
    if isinstance(values, Mapping):
        return {name: paired(column, index, what) for name, column in values.items()}
    if index is None or not isinstance(values, pd.Series | pd.DataFrame):
        return values
    own = values.index
    if own.equals(index) or len(own) != len(index) or own.nlevels != index.nlevels:
        return values
    if not (own.isin(index).all() and index.isin(own).all()):
        return values
    count = pd.RangeIndex(len(index))
    if own.is_unique and not own.equals(count) and not index.equals(count):
        return values.loc[index]
    raise DripError(
        f"the index of {what} holds the same rows as the data, in another order. "
        "To pair them by index, pass labels.loc[rows.index]. "
        "To pair them by position, pass labels.to_numpy()."
    )
