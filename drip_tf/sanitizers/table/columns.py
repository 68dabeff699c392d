"""One column as levels that a sanitizer chooses between: categories or bins, and one for a gap."""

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
_NEARLY_EMPTY = 0.9  # share of gaps. The few cells of such a column do not make it free text.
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
    blurred: bool = False  # whether even a number that keeps its bin is drawn anew within it

    @classmethod
    def fit(cls, name: Hashable, role: str, cells: pd.Series, *, bins: int) -> Self:
        """A column of identifiers or free text gets no levels."""
        kind = values.kind_of(cells)
        if kind in ("text", "boolean"):
            return cls._of_categories(name, role, kind, cells)
        return cls._of_numbers(name, role, kind, cells, bins)

    @classmethod
    def _of_categories(cls, name: Hashable, role: str, kind: str, cells: pd.Series) -> Self:
        codes, keys, spellings = values.categories_of(cells)
        gaps = int(cells.isna().sum())
        counts = np.bincount(codes[codes >= 0], minlength=len(keys))
        rarest = 1 if kind == "boolean" else RAREST_CATEGORY
        common = [code for code in np.argsort(keys) if counts[code] >= rarest]
        mostly_rare = counts[common].sum() < counts.sum() / 2
        if len(common) > MAX_CATEGORIES or (mostly_rare and gaps < _NEARLY_EMPTY * len(cells)):
            return cls(name, role, kind)
        categories = tuple(spellings[code] for code in common)
        return cls(name, role, kind, _shares(counts[common], gaps), categories, missing=gaps > 0)

    @classmethod
    def _of_numbers(
        cls, name: Hashable, role: str, kind: str, cells: pd.Series, count: int
    ) -> Self:
        unit = values.date_unit(cells) if kind == "date" else 1
        numbers = values.as_numbers(cells, kind, unit)
        numbers = numbers[np.isfinite(numbers)]
        if not len(numbers):
            return cls(name, role, kind, (1.0,), missing=True)
        bins = Bins.fit(numbers, count, single_precision=str(cells.dtype).lower() == "float32")
        if kind == "number" and bins.decimals is not None and bins.decimals <= 0:
            kind = "whole"
        gaps = int(cells.isna().sum())
        shares = _shares(bins.shares * len(numbers), gaps)
        return cls(name, role, kind, shares, bins=bins, missing=gaps > 0, unit=unit)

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
        """A number out of range takes the nearest bin. Another invalid cell takes a drawn level."""
        if self.bins is None:
            level, rank, number, valid = self._encode_categories(cells)
        else:
            level, rank, number, valid = self._encode_numbers(cells, self.bins)
        if self.missing:
            gap = cells.isna().to_numpy()
            level[gap] = self.levels - 1
            valid = valid | gap
        lost = level < 0
        if lost.any():
            low, width = self.rank_range
            level[lost] = self.draw_level(uniform[lost])
            rank[lost] = (low + width / 2)[level[lost]]
        return Cells(level, rank, number, valid)

    @cached_property
    def _keys(self) -> pd.Index:
        return pd.Index([values.key_of(category) for category in self.categories], dtype=object)

    def _encode_categories(self, cells: pd.Series) -> Cells:
        codes, keys, _ = values.categories_of(cells)
        level_of_code = self._keys.get_indexer(pd.Index(keys, dtype=object))
        level = np.append(level_of_code, -1)[codes]
        return Cells(level, np.zeros(len(cells), dtype="float32"), None, level >= 0)

    def _encode_numbers(self, cells: pd.Series, bins: Bins) -> Cells:
        number = bins.rounded(values.as_numbers(cells, self.kind, self.unit))
        known = ~np.isnan(number)
        valid = (number >= bins.edges[0]) & (number <= bins.edges[-1])
        level = np.where(known, bins.level(number), -1)
        rank = np.zeros(len(cells), dtype="float32")
        rank[known] = np.interp(number[known], *bins.rank_curve)
        return Cells(level, rank, number, valid)

    def decode(
        self, level: np.ndarray, uniform: np.ndarray, dtype: Any, kept: np.ndarray | None = None
    ) -> Any:
        """Values for levels, of `dtype` if it can hold them.

        `kept` has the numbers to use, and NaN where one is to be drawn.
        """
        gap = (level == self.levels - 1) & self.missing
        if self.bins is None:
            codes = np.where(gap, -1, level)
            return values.from_categories(self.categories, codes, dtype, self.kind, self.missing)
        number = np.full(len(level), np.nan) if kept is None else kept.copy()
        drawn = np.isnan(number) & ~gap
        number[drawn] = self.bins.draw(level[drawn], uniform[drawn])
        if self.kind == "date":
            return values.from_dates(number, self.unit, dtype)
        return values.from_numbers(number, dtype, self.kind, self.missing, self.bins.edges[[0, -1]])

    def to_manifest(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        entry = {field.name: getattr(self, field.name) for field in fields(self)}
        del entry["bins"]
        if self.bins is None:
            return entry, {}
        arrays = {key: getattr(self.bins, key) for key in _BIN_ARRAYS}
        return {**entry, "decimals": self.bins.decimals}, arrays

    @classmethod
    def from_manifest(
        cls, entry: dict[str, Any], arrays: dict[str, np.ndarray], prefix: str
    ) -> Self:
        entry = dict(entry)
        entry["shares"] = tuple(entry["shares"])
        entry["categories"] = tuple(entry["categories"])
        if "decimals" in entry:
            own = {key: arrays[prefix + key] for key in _BIN_ARRAYS}
            entry["bins"] = Bins(**own, decimals=entry.pop("decimals"))
        return cls(**entry)


def _shares(counts: np.ndarray, gaps: int) -> tuple[float, ...]:
    if gaps:
        counts = np.append(counts, gaps)
    return tuple((counts / counts.sum()).tolist())
