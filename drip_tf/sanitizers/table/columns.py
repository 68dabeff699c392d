"""One column as levels that a sanitizer can choose between: categories or bins, and one level for missing."""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from drip_tf.limits import MAX_CATEGORIES
from drip_tf.sanitizers.table import values
from drip_tf.sanitizers.table.bins import Bins

RAREST_CATEGORY = 5  # rows. A rarer one could single out a training row, so it is never stored.
_BIN_ARRAYS = ("edges", "knots", "smooth", "shares")


class Cells(NamedTuple):
    """A column's cells, encoded. A cell that is not `valid` is never released as it is."""

    level: np.ndarray
    rank: np.ndarray  # in [−1, 1] for a number, else 0
    number: np.ndarray | None
    valid: np.ndarray


@dataclass(frozen=True)
class Column:
    name: Hashable
    role: str  # "sanitized", "kept", "filled", "private", "public", "dropped" or "identifier"
    kind: str  # "text", "boolean", "whole", "number" or "date"
    shares: tuple[float, ...] = ()  # of each level; none for a column that is not encoded
    categories: tuple[Any, ...] = ()
    bins: Bins | None = None
    missing: bool = False  # whether the last level stands for a missing value
    unit: int = 1  # of a date: microseconds per step
    blurred: bool = (
        False  # whether exact values leak, so that even a kept number is drawn anew within its bin
    )

    @classmethod
    def fit(cls, name: Hashable, role: str, cells: pd.Series, *, bins: int) -> Self:
        """A column of identifiers or free text gets no levels."""
        kind, gaps = values.kind_of(cells), int(cells.isna().sum())
        if kind in ("text", "boolean"):
            codes, keys, spellings = values.categories_of(cells)
            counts = np.bincount(codes[codes >= 0], minlength=len(keys))
            common = [
                i
                for i in np.argsort(keys)
                if counts[i] >= (1 if kind == "boolean" else RAREST_CATEGORY)
            ]
            if len(common) > MAX_CATEGORIES or (
                counts[common].sum() < counts.sum() / 2 and gaps < 0.9 * len(cells)
            ):
                return cls(name, role, kind)
            shares = _shares(counts[common], gaps)
            return cls(
                name, role, kind, shares, tuple(spellings[i] for i in common), missing=gaps > 0
            )
        unit = values.date_unit(cells) if kind == "date" else 1
        numbers = values.as_numbers(cells, kind, unit)
        numbers = numbers[np.isfinite(numbers)]
        if not len(numbers):
            return cls(name, role, kind, (1.0,), missing=True)
        fitted = Bins.fit(numbers, bins, single_precision=str(cells.dtype).lower() == "float32")
        kind = (
            "whole"
            if kind == "number" and fitted.decimals is not None and fitted.decimals <= 0
            else kind
        )
        return cls(
            name,
            role,
            kind,
            _shares(fitted.shares * len(numbers), gaps),
            (),
            fitted,
            gaps > 0,
            unit,
        )

    @property
    def levels(self) -> int:
        return len(self.shares)

    @cached_property
    def rank_range(self) -> np.ndarray:
        """(2, levels): each level's lowest rank and its width."""
        table = np.zeros((2, self.levels), dtype="float32")
        if self.bins is not None:
            table[:, : len(self.bins.shares)] = self.bins.rank_range
        return table

    def draw_level(self, uniform: np.ndarray) -> np.ndarray:
        """Levels drawn by their frequency in training."""
        return np.searchsorted(np.cumsum(self.shares[:-1]), uniform)

    def encode(self, cells: pd.Series, uniform: np.ndarray) -> Cells:
        """A number out of range takes the nearest bin. Any other invalid cell takes a level drawn with `uniform`."""
        gap, rank, number = cells.isna().to_numpy(), np.zeros(len(cells), dtype="float32"), None
        if self.bins is None:
            codes, keys, _ = values.categories_of(cells)
            known = pd.Index(
                [values.key_of(category) for category in self.categories], dtype=object
            )
            level = np.append(known.get_indexer(pd.Index(keys, dtype=object)), -1)[codes]
            valid = level >= 0
        else:
            exact = values.as_numbers(cells, self.kind, self.unit)
            number, unknown = self.bins.rounded(exact), np.isnan(exact)
            valid = (number >= self.bins.edges[0]) & (number <= self.bins.edges[-1])
            level = np.where(unknown, -1, self.bins.level(number))
            rank[~unknown] = np.interp(number[~unknown], *self.bins.rank_curve)
        if self.missing:
            level[gap], valid = self.levels - 1, valid | gap
        if (lost := level < 0).any():
            level[lost] = self.draw_level(uniform[lost])
            rank[lost] = (self.rank_range[0] + self.rank_range[1] / 2)[level[lost]]
        return Cells(level, rank, number, valid)

    def decode(
        self, level: np.ndarray, uniform: np.ndarray, dtype: Any, kept: np.ndarray | None = None
    ) -> Any:
        """Values for levels, of `dtype` if it can hold them. `kept` has numbers to use, and NaN where to draw one."""
        gap = level == self.levels - 1 if self.missing else np.zeros(len(level), dtype=bool)
        if self.bins is None:
            return values.from_categories(
                self.categories, np.where(gap, -1, level), dtype, self.kind, self.missing
            )
        number = np.full(len(level), np.nan) if kept is None else kept.copy()
        drawn = np.isnan(number) & ~gap
        number[drawn] = self.bins.draw(level[drawn], uniform[drawn])
        if self.kind == "date":
            return values.from_dates(number, self.unit, dtype)
        return values.from_numbers(number, dtype, self.kind, self.missing, self.bins.edges[[0, -1]])

    def to_manifest(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        entry = {
            field.name: getattr(self, field.name) for field in fields(self) if field.name != "bins"
        }
        if self.bins is None:
            return entry, {}
        return {**entry, "decimals": self.bins.decimals}, {
            key: getattr(self.bins, key) for key in _BIN_ARRAYS
        }

    @classmethod
    def from_manifest(
        cls, entry: dict[str, Any], arrays: dict[str, np.ndarray], prefix: str
    ) -> Self:
        entry = {
            **entry,
            "shares": tuple(entry["shares"]),
            "categories": tuple(entry["categories"]),
        }
        if "decimals" in entry:
            entry["bins"] = Bins(
                **{key: arrays[prefix + key] for key in _BIN_ARRAYS}, decimals=entry.pop("decimals")
            )
        return cls(**entry)


def _shares(counts: np.ndarray, gaps: int) -> tuple[float, ...]:
    counts = np.append(counts, gaps) if gaps else counts
    return tuple((counts / counts.sum()).tolist())
