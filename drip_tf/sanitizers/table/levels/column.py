"""One column as levels that a sanitizer chooses between: categories or bins, and one for a gap."""

from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from drip_tf.data.columns import type_from_manifest
from drip_tf.data.columns.base import UNKNOWN, ColumnType
from drip_tf.sanitizers.table.levels.bins import Bins

NO_LEVEL = -1  # of a cell that cannot be read, or a gap where training had none

_MOST_CODE_BINS = 50  # neighbouring codes have little in common, so they get more bins
_BIN_ARRAYS = ("edges", "knots", "smooth", "shares")


@dataclass(frozen=True)
class Column:
    """Its levels are its categories, or its bins and then its sentinels. Last comes any gap."""

    name: Hashable
    role: str  # "sanitized", "kept", "filled", "private", "public", "dropped" or "identifier"
    type: ColumnType | None = None  # None for a column that is not read
    shares: tuple[float, ...] = ()  # of each level
    bins: Bins | None = None  # on an axis of `type.unit`
    sentinels: tuple[float, ...] = ()  # values such as −999
    rows: int = 0  # in training. Format 1 does not say.
    rare: float = 0.0  # the share of them whose category was too rare to store
    steady: bool = False  # whether it never changes within a person
    derived_by: int | None = None  # the rule that computes it from other columns, if any does

    @classmethod
    def fit(
        cls,
        name: Hashable,
        role: str,
        column_type: ColumnType,
        values: np.ndarray,
        *,
        bins: int,
        score: np.ndarray | None = None,
    ) -> Self:
        """A number gets about `bins` bins, and more where the service's `score` turns on it."""
        column = cls(name, role, column_type, rows=len(values))
        finite = np.isfinite(values) & (values > UNKNOWN)
        if not column_type.is_categorical and finite.any():
            column = column._binned(values[finite], bins, None if score is None else score[finite])
        count = column._filled_levels + column_type.gaps
        level = column.level(values)
        counts = np.bincount(level[level != NO_LEVEL], minlength=count)
        shares = tuple((counts / max(counts.sum(), 1)).tolist())
        return replace(column, shares=shares, rare=float(np.mean(level == NO_LEVEL)))

    def _binned(self, values: np.ndarray, count: int, score: np.ndarray | None) -> Self:
        assert self.type is not None
        sentinels = self.type.sentinels(values)
        ordinary = ~np.isin(values, sentinels)
        if not ordinary.any():
            ordinary[:] = True
            sentinels = []
        numbers = self.to_axis(values[ordinary])
        codes = getattr(self.type, "codes", False)
        if codes:
            count = int(np.clip(len(np.unique(numbers)), count, _MOST_CODE_BINS))
        bins = Bins.fit(
            numbers,
            count,
            score=None if score is None else score[ordinary],
            single_precision=getattr(self.type, "single_precision", False),
            codes=codes,
        )
        return replace(self, bins=bins, sentinels=tuple(sentinels))

    @property
    def levels(self) -> int:
        return len(self.shares)

    @property
    def kind(self) -> str:
        """Return "text", "boolean", "whole", "number" or "date"."""
        return "text" if self.type is None else self.type.hint.kind or "number"

    @property
    def categories(self) -> tuple[Any, ...]:
        return () if self.type is None else self.type.categories

    @cached_property
    def middle_ranks(self) -> np.ndarray:
        """For each level its rank, on a scale from −1 to 1. Only a bin has one that is not 0."""
        ranks = np.zeros(self.levels, dtype="float32")
        if self.bins is not None:
            low, width = self.bins.rank_range
            ranks[: len(low)] = low + width / 2
        return ranks

    @cached_property
    def level_values(self) -> np.ndarray:
        """The value of each level that has only one, and the lowest of each bin."""
        if self.bins is None:
            values = [*range(len(self.categories))]
        else:
            values = [*self.from_axis(self.bins.knots[:, 0]), *self.sentinels]
        return np.array([*values, np.nan])[: self.levels]

    def to_axis(self, values: np.ndarray) -> np.ndarray:
        assert self.type is not None
        unit = self.type.unit
        if unit == 1:
            return values
        return values / unit if unit > 1 else np.round(values.clip(min=-1e18) * round(1 / unit))

    def from_axis(self, numbers: np.ndarray) -> np.ndarray:
        assert self.type is not None
        unit = self.type.unit
        return numbers * unit if unit >= 1 else numbers / round(1 / unit)

    def level(self, values: np.ndarray) -> np.ndarray:
        """A number out of range takes the nearest bin."""
        if len(values) == 1 and self._is_ordinary(values.item()):  # as most cells of a record are
            if self.bins is None:
                return values.astype(np.intp)
            return self.bins.level(self._rounded(values))
        if self.bins is None:
            level = np.where(values >= 0, values, NO_LEVEL).astype(np.intp)
            level[level >= len(self.categories)] = NO_LEVEL
        else:
            level = self.bins.level(self._rounded(values))
            level[np.isnan(values) | (values == UNKNOWN)] = NO_LEVEL
            for own_level, sentinel in enumerate(self.sentinels, len(self.bins.shares)):
                level[values == sentinel] = own_level
        if self.type is not None and self.type.gaps:
            level[np.isnan(values)] = self._filled_levels
        return level

    def is_valid(self, values: np.ndarray, level: np.ndarray) -> np.ndarray:
        """Whether each cell has a level of its own, and lies within the training range."""
        if self.bins is None:
            return level != NO_LEVEL
        numbers = self._rounded(values)
        inside = (numbers >= self.bins.edges[0]) & (numbers <= self.bins.edges[-1])
        return inside | (level >= len(self.bins.shares))

    def takes(self, value: float) -> bool:
        """`is_valid` for one value, but for the rounding of one at the very end of the range."""
        if value != value:
            return self.type is not None and self.type.gaps
        low, high = self._range
        return low <= value <= high or value in self.sentinels

    def rank(self, values: np.ndarray, level: np.ndarray) -> np.ndarray:
        """That of each exact value, or else the middle of its level."""
        rank = self.middle_ranks[level]
        if self.bins is not None:
            exact = (values > UNKNOWN) & (level < len(self.bins.shares))
            rank[exact] = np.interp(self._rounded(values[exact]), *self.bins.rank_curve)
        return rank

    def canonical(self, values: np.ndarray) -> np.ndarray:
        """Floats that are equal for cells that differ only in their precision."""
        return values if self.bins is None else self._rounded(values)

    def draw_level(self, uniform: np.ndarray) -> np.ndarray:
        """Levels drawn by their frequency in training."""
        return np.searchsorted(self._running_shares, uniform)

    def draw_value(self, level: np.ndarray, uniform: np.ndarray) -> np.ndarray:
        """A value of each level, distributed as that level's training values were."""
        values = self.level_values[level]
        if self.bins is not None:
            binned = level < len(self.bins.shares)
            values[binned] = self.from_axis(self.bins.draw(level[binned], uniform[binned]))
        return values

    def to_manifest(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        entry = {field.name: getattr(self, field.name) for field in fields(self)}
        entry["type"] = None if self.type is None else self.type.to_manifest()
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
        entry["type"] = entry["type"] and type_from_manifest(entry["type"])
        entry["shares"] = tuple(entry["shares"])
        entry["sentinels"] = tuple(entry["sentinels"])
        if "decimals" in entry:
            own = {key: arrays[prefix + key] for key in _BIN_ARRAYS}
            entry["bins"] = Bins(**own, decimals=entry.pop("decimals"))
        return cls(**entry)

    @cached_property
    def _filled_levels(self) -> int:
        if self.bins is None:
            return len(self.categories)
        return len(self.bins.shares) + len(self.sentinels)

    @cached_property
    def _range(self) -> tuple[float, float]:
        if self.bins is None:
            return 0, len(self.categories) - 1
        low, high = self.from_axis(self.bins.edges[[0, -1]]).tolist()
        return low, high

    @cached_property
    def _running_shares(self) -> np.ndarray:
        return np.cumsum(self.shares[:-1])

    def _is_ordinary(self, value: float) -> bool:
        low, high = self._range
        return low <= value <= high and value not in self.sentinels

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        assert self.bins is not None
        return self.bins.rounded(self.to_axis(values))
