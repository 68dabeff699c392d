"""A private attribute, or any other label, as classes or numbers."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from drip_tf.errors import DripError
from drip_tf.names import fold

FEWEST_IN_CLASS = 10
MOST_CODED_CLASSES = (
    10  # whole numbers with no more distinct values than this are codes, not amounts
)


@dataclass(frozen=True)
class Secret:
    """A private attribute, or any other label. `values` are class indices or numbers, and NaN where unknown."""

    name: str
    values: np.ndarray
    classes: tuple[str, ...] | None  # None for a number
    draws: int = 1  # how often each record appears, with fresh noise

    @classmethod
    def of(cls, values: Any, name: str = "private") -> Self:
        """Read labels of any type. Class names that differ in spaces and letter case alone are one class."""
        if np.ndim(values) != 1:
            raise DripError(
                f'"{name}" must have one value per record, but has the shape {np.shape(values)}.'
            )
        column = pd.Series(
            values.astype("float32") if getattr(values, "dtype", None) == np.float16 else values
        )
        column = column.infer_objects()
        if pd.api.types.is_datetime64_any_dtype(column):
            column = (column - column.min()).dt.total_seconds()
        if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
            numbers = column.to_numpy("float64", na_value=np.nan)
            numbers = np.where(np.isfinite(numbers), numbers, np.nan)
            distinct = np.unique(numbers[~np.isnan(numbers)])
            coded = len(distinct) <= MOST_CODED_CLASSES and (distinct % 1 == 0).all()
            if len(distinct) > 2 and not coded:
                return cls(name, numbers, None)
            codes, spellings = (
                np.searchsorted(distinct, numbers).astype(float),
                [f"{v:.15g}" for v in distinct],
            )
            codes[np.isnan(numbers)] = np.nan
        else:
            found, uniques = pd.factorize(column)
            _, first, merged = np.unique(
                [fold(value) for value in uniques], return_index=True, return_inverse=True
            )
            codes, spellings = (
                np.append(merged, np.nan)[found],
                [str(uniques[index]).strip() for index in first],
            )
        if len(spellings) < 2:
            held = f'only one class, "{spellings[0]}"' if spellings else "no values"
            raise DripError(
                f'"{name}" has {held}, so there is nothing to infer. Give records of two classes or more.'
            )
        return cls(name, codes, tuple(spellings))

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

    def enough_rows(self) -> float:
        """What a class needs to be scored: 100 records, or a twentieth of a small table."""
        return float(np.clip(self.known.sum() / self.draws / 20, FEWEST_IN_CLASS, 100))

    def scored_classes(self) -> np.ndarray:
        """Classes with enough rows. On a rarer one the worst leak is luck."""
        counts = self.counts() / self.draws
        if len(counts) == 2:
            return np.array([1])
        enough = np.flatnonzero(counts >= self.enough_rows())
        return enough if len(enough) else np.argsort(-counts, kind="stable")[:1]
