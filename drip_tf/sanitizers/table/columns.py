"""One column as levels that a sanitizer chooses between: categories or bins, and one for a gap."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from drip_tf.data.rules import single
from drip_tf.limits import MAX_CATEGORIES
from drip_tf.sanitizers.table import forms, large_numbers, values
from drip_tf.sanitizers.table.bins import Bins

RAREST_CATEGORY = 5  # people. A rarer one could single out a person, so it is never stored.
_MOST_CODE_BINS = 50  # neighbouring codes have little in common, so they get more bins
_MOST_LARGE_CATEGORIES = 50  # whole numbers over 2^53. More of them get bins.
_NEARLY_EMPTY = 0.9  # share of gaps. The few cells of such a column do not make it free text.
_BIN_ARRAYS = ("edges", "knots", "smooth", "shares")


class Cells(NamedTuple):
    """A column's cells, encoded. A cell that is not `valid` is never released as it is."""

    level: np.ndarray
    rank: np.ndarray  # in [−1, 1] for a number, else 0
    number: np.ndarray | None  # on the axis of the bins, and NaN for a gap or a sentinel
    valid: np.ndarray


@dataclass(frozen=True)
class Column:
    name: Hashable
    role: str  # "sanitized", "kept", "filled", "private", "public", "dropped" or "identifier"
    kind: values.Kind
    shares: tuple[float, ...] = ()  # of each level; none for a column that is not encoded
    categories: tuple[Any, ...] = ()
    bins: Bins | None = None
    missing: bool = False  # whether the last level stands for a missing value
    unit: int = 1  # per step: microseconds of a date, or seconds of a duration or time
    blurred: bool = False  # whether even a number that keeps its bin is drawn anew within it
    compact: bool = False  # whether it holds dates written YYYYMMDD, whose bins are of days
    sentinels: tuple[float, ...] = ()  # such as −999: a level for each, after those of the bins
    form: forms.Form = "plain"  # what the cells are, where `kind` says how they are encoded
    frequent: tuple[int, ...] = ()  # of large numbers in bins: those that many people have, exactly
    rows: int = 0  # in training. Format 1 does not say.
    rare: float = 0.0  # the share of them whose category was too rare to store

    @classmethod
    def fit(
        cls,
        name: Hashable,
        role: str,
        cells: pd.Series,
        *,
        bins: int,
        people: np.ndarray | None = None,
    ) -> Self:
        """A column of identifiers or free text gets no levels. `people` has each row's person."""
        form = forms.form_of(cells)
        plain = forms.to_plain(cells, form)
        column = cls(name, role, values.kind_of(plain), form=form, rows=len(cells))
        if large_numbers.has_large(plain):
            return column._with_large_numbers(plain, bins, people)
        if column.kind not in ("text", "boolean"):
            return column._with_bins(plain, bins)
        column = column._with_categories(plain, people)
        if not column.levels and forms.spells_times(cells):
            column = replace(column, kind="number", form="time")
            return column._with_bins(forms.to_plain(cells, "time"), bins)
        return column

    def _with_large_numbers(self, cells: pd.Series, bins: int, people: np.ndarray | None) -> Self:
        """A few that recur are categories, since a float may not even tell them apart."""
        column = replace(self, kind="whole", form="large")
        listed = column._with_categories(cells, people)
        if 0 < listed.levels <= _MOST_LARGE_CATEGORIES and not listed.rare:
            return listed
        codes, _, wholes = values.categories_of(cells)
        holders = _people_in_each(codes, people, len(wholes))
        commonest = np.flatnonzero(holders >= RAREST_CATEGORY)[:MAX_CATEGORIES]
        frequent = tuple(sorted(wholes[code] for code in commonest))
        return replace(column, frequent=frequent)._with_bins(cells, bins)

    def _with_categories(self, cells: pd.Series, people: np.ndarray | None) -> Self:
        codes, keys, spellings = values.categories_of(cells)
        gaps = int(cells.isna().sum())
        counts = np.bincount(codes[codes >= 0], minlength=len(keys))
        holders = _people_in_each(codes, people, len(keys))
        rarest = 1 if self.kind == "boolean" else RAREST_CATEGORY
        common = [code for code in np.argsort(keys) if holders[code] >= rarest]
        mostly_rare = counts[common].sum() < counts.sum() / 2
        if len(common) > MAX_CATEGORIES or (mostly_rare and gaps < _NEARLY_EMPTY * len(cells)):
            return self
        categories = tuple(spellings[code] for code in common)
        shares = _shares(counts[common], gaps)
        rare = float(counts.sum() - counts[common].sum()) / len(cells)
        return replace(self, shares=shares, categories=categories, missing=gaps > 0, rare=rare)

    def _with_bins(self, cells: pd.Series, count: int) -> Self:
        numbers = values.as_numbers(cells, self.kind)
        numbers = numbers[np.isfinite(numbers)]
        if not len(numbers):
            return replace(self, shares=(1.0,), missing=True)
        column = replace(self, compact=single.is_compact_date(cells))
        found = pd.Series(single.sentinels(cells), dtype=cells.dtype)
        sentinels = values.as_numbers(found, self.kind).tolist()
        ordinary = numbers[~np.isin(numbers, sentinels)]
        if not column.compact:
            plain = column._binned(cells, numbers, count)
            assert plain.bins is not None
            apart = all(plain.bins.isolates(value / plain.unit) for value in sentinels)
            if apart or not len(ordinary):
                return plain
        counts = [int(np.sum(numbers == value)) for value in sentinels]
        return replace(column, sentinels=tuple(sentinels))._binned(cells, ordinary, count, counts)

    def _binned(
        self, cells: pd.Series, numbers: np.ndarray, count: int, sentinel_rows: Sequence[int] = ()
    ) -> Self:
        column = replace(self, unit=self._unit_of(numbers))
        numbers = column._on_axis(numbers)
        numbers = numbers[~np.isnan(numbers)]
        codes = single.is_code(cells)
        if codes:
            count = int(np.clip(len(np.unique(numbers)), count, _MOST_CODE_BINS))
        single_precision = str(cells.dtype).lower() == "float32"
        bins = Bins.fit(numbers, count, single_precision=single_precision, codes=codes)
        whole = bins.decimals is not None and bins.decimals <= 0
        if self.kind == "number" and whole and not np.any(np.mod(self.sentinels, 1)):
            column = replace(column, kind="whole")
        gaps = int(cells.isna().sum())
        shares = _shares(np.append(bins.shares * len(numbers), sentinel_rows), gaps)
        return replace(column, shares=shares, bins=bins, missing=gaps > 0)

    def _unit_of(self, numbers: np.ndarray) -> int:
        if self.form in ("duration", "time"):
            return forms.unit_of(numbers)
        return values.date_unit(numbers) if self.kind == "date" else 1

    def _on_axis(self, numbers: np.ndarray) -> np.ndarray:
        """The bins lie on an axis of days for compact dates, and of `unit` for other dates."""
        return single.compact_to_days(numbers) if self.compact else numbers / self.unit

    def _off_axis(self, numbers: np.ndarray) -> np.ndarray:
        return single.days_to_compact(numbers) if self.compact else numbers * self.unit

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
        plain = forms.to_plain(cells, self.form)
        if self.bins is None:
            level, rank, number, valid = self._encode_categories(plain)
        else:
            level, rank, number, valid = self._encode_numbers(plain, self.bins)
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
        exact = values.as_numbers(cells, self.kind)
        number = bins.rounded(self._on_axis(exact))
        level = np.where(np.isnan(number), -1, bins.level(number))
        valid = (number >= bins.edges[0]) & (number <= bins.edges[-1])
        for own_level, sentinel in enumerate(self.sentinels, len(bins.shares)):
            rows = exact == sentinel
            level[rows] = own_level
            valid[rows] = True
            number[rows] = np.nan
        known = ~np.isnan(number)
        rank = np.zeros(len(cells), dtype="float32")
        rank[known] = np.interp(number[known], *bins.rank_curve)
        return Cells(level, rank, number, valid)

    def decode(
        self,
        level: np.ndarray,
        uniform: np.ndarray,
        dtype: Any,
        kept: np.ndarray | None = None,
        raw: pd.Series | None = None,
    ) -> Any:
        """Values for levels, of `dtype` if it can hold them.

        `kept` has the numbers to use, and NaN where one is to be drawn. `raw` has the cells that
        they came from.
        """
        if self.bins is None:
            return self._decode_categories(level, dtype)
        number = np.full(len(level), np.nan) if kept is None else kept.copy()
        bins = len(self.bins.shares)
        drawn = np.isnan(number) & (level < bins)
        number[drawn] = self.bins.draw(level[drawn], uniform[drawn])
        number = self._off_axis(number)
        for own_level, sentinel in enumerate(self.sentinels, bins):
            number[level == own_level] = sentinel
        if self.kind == "date":
            return values.from_dates(number, self.unit, dtype)
        if self.form in ("duration", "time"):
            return forms.from_seconds(number, self.form, dtype)
        extremes = np.append(self._off_axis(self.bins.edges[[0, -1]]), self.sentinels)
        bounds = np.array([extremes.min(), extremes.max()])
        if self.form != "large":
            return values.from_numbers(number, dtype, self.kind, self.missing, bounds)
        exact = large_numbers.kept_digits(len(level), kept, raw)
        wholes = large_numbers.completed(
            number, uniform, exact, frequent=self.frequent, decimals=self.bins.decimals or 0
        )
        return large_numbers.as_series(wholes, dtype, self.missing, bounds.tolist())

    def _decode_categories(self, level: np.ndarray, dtype: Any) -> pd.Series:
        gap = (level == self.levels - 1) & self.missing
        codes = np.where(gap, -1, level)
        if self.form == "plain":
            return values.from_categories(self.categories, codes, dtype, self.kind, self.missing)
        cells = pd.Series([*self.categories, None], dtype=object)
        if self.form == "bytes":
            cells = forms.to_bytes(cells, dtype)
        elif self.form == "large":
            listed = cells.tolist() if self.missing else self.categories
            cells = large_numbers.as_series(listed, dtype, self.missing, self.categories)
        return cells.take(codes).reset_index(drop=True)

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
        entry["sentinels"] = tuple(entry.get("sentinels", ()))
        entry["frequent"] = tuple(entry.get("frequent", ()))
        if "decimals" in entry:
            own = {key: arrays[prefix + key] for key in _BIN_ARRAYS}
            entry["bins"] = Bins(**own, decimals=entry.pop("decimals"))
        return cls(**entry)


def _people_in_each(codes: np.ndarray, people: np.ndarray | None, categories: int) -> np.ndarray:
    if people is None:
        return np.bincount(codes[codes >= 0], minlength=categories)
    pairs = pd.DataFrame({"code": codes, "person": people})[codes >= 0].drop_duplicates()
    return np.bincount(pairs["code"], minlength=categories)


def _shares(counts: np.ndarray, gaps: int) -> tuple[float, ...]:
    if gaps:
        counts = np.append(counts, gaps)
    return tuple((counts / counts.sum()).tolist())
