"""What is left between columns that nearly follow from each other: end less start, net over gross.

Each column's own spread buries it, so no attacker would find it from the columns one by one.
"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import iqr

from drip_tf.auditing.features.details import FEW_VALUES
from drip_tf.data.columns.cells import as_numbers, kind_of

_MOST_COLUMNS = 300
_CLOSE = 0.9  # the rank correlation from which two columns are compared
_MOST_PAIRS = 40
_NEARLY_FLAT = 0.01  # the variance of a combination of standardized columns
_MOST_SUMS = 10
_LEAST_WEIGHT = 0.02  # of a column in such a combination
_FINE = 0.05  # of the spread of a relation's columns
_ROUNDING = 1e-13  # a variance under this is that of rounding errors


@dataclass(frozen=True)
class Relation:
    """A weighted sum of columns, or of their logarithms."""

    weights: tuple[tuple[Hashable, str, float], ...]  # each column's name, kind and weight
    logarithms: bool = False

    @property
    def columns(self) -> list[Hashable]:
        return [name for name, _, _ in self.weights]

    def is_fine(self, columns: Mapping[Hashable, pd.Series]) -> bool:
        """Whether it is so small beside its columns that only their exact values show it."""
        spread = iqr(self._terms(columns), axis=1, nan_policy="omit").max()
        return bool(iqr(self(columns), nan_policy="omit") < _FINE * spread)

    def _terms(self, columns: Mapping[Hashable, pd.Series]) -> np.ndarray:
        numbers = np.array([as_numbers(columns[name], kind) for name, kind, _ in self.weights])
        with np.errstate(all="ignore"):
            terms = np.log(np.abs(numbers)) if self.logarithms else numbers
            terms = terms * [[weight] for _, _, weight in self.weights]
        return np.where(np.isfinite(terms), terms, np.nan)

    def __call__(self, columns: Mapping[Hashable, pd.Series]) -> np.ndarray:
        total = self._terms(columns).sum(axis=0)
        # Equal ratios differ in their last bits, which tell of the amounts and of nothing more.
        total = total.round(9) if self.logarithms else total
        return np.where(np.isfinite(total), total, np.nan)


def relations(frame: pd.DataFrame) -> Iterator[Relation]:
    kinds = {name: kind_of(column) for name, column in frame.items()}
    numbers = {name: as_numbers(frame[name], k) for name, k in kinds.items() if k != "text"}
    names = [name for name, values in numbers.items() if len(pd.unique(values)) > FEW_VALUES]
    names = names[:_MOST_COLUMNS]
    if len(names) < 2:
        return
    table = pd.DataFrame(np.column_stack([numbers[name] for name in names]))
    table = table.where(np.isfinite(table))
    for first, second, sign in _close_pairs(table):
        a = names[first]
        b = names[second]
        weights = ((a, kinds[a], 1.0), (b, kinds[b], -sign))
        yield Relation(weights)
        yield Relation(weights, logarithms=True)
    for combination in _flat_combinations(table):
        yield Relation(tuple((names[i], kinds[names[i]], w) for i, w in combination.items()))


def _close_pairs(table: pd.DataFrame) -> Iterator[tuple[int, int, float]]:
    correlation = np.triu(table.rank().corr().fillna(0).to_numpy(), 1)
    closest = np.argsort(-np.abs(correlation), axis=None, kind="stable")[:_MOST_PAIRS]
    for first, second in zip(*np.unravel_index(closest, correlation.shape), strict=True):
        if abs(correlation[first, second]) > _CLOSE:
            yield int(first), int(second), float(np.sign(correlation[first, second]))


def _flat_combinations(table: pd.DataFrame) -> Iterator[dict[int, float]]:
    """Such as a total less its parts, or an amount less a fixed share of another."""
    table = table.loc[:, table.notna().mean() > 0.9].dropna()
    with np.errstate(all="ignore"):
        spread = table.std()
    table = table.loc[:, np.isfinite(spread) & (spread > 0)]
    if not 2 <= table.shape[1] < len(table) / 4:
        return
    variances, directions = np.linalg.eigh(np.corrcoef(table.to_numpy().T))
    for index in np.flatnonzero((variances > _ROUNDING) & (variances < _NEARLY_FLAT))[:_MOST_SUMS]:
        members = table.columns[np.abs(directions[:, index]) > _LEAST_WEIGHT]
        if len(members) > 1:
            # Again without the others, whose small weights would only add their noise.
            direction = np.linalg.eigh(np.corrcoef(table[members].to_numpy().T))[1][:, 0]
            yield dict(zip(members, direction / spread[members].to_numpy(), strict=True))
