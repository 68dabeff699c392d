"""Whole numbers over 2^53, whose last digits a float lacks."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from drip_tf.data.columns.category import Category
from drip_tf.data.columns.cells import as_spellings
from drip_tf.data.columns.number import Number
from drip_tf.data.notation.column import Notation
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.options import Hint
from drip_tf.data.people import count_people
from drip_tf.limits import EXACT_WHOLES, FEWEST_PEOPLE, MAX_CATEGORIES

_MOST_CODES = 50
_COARSEST_STEP = 6  # as a power of ten


@dataclass(frozen=True, kw_only=True)
class LargeCodes(Category):
    """A few that recur are categories, since a float may not even tell them apart."""

    name = "large codes"
    noun = "whole number"
    measure = None

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if not _has_large(cells) or cells.nunique() > _MOST_CODES:
            return None
        codes = super().learn(cells, people)
        return codes if codes is not None and len(codes.categories) == cells.nunique() else None

    @property
    def hint(self) -> Hint:
        return Hint("whole")

    @property
    def is_categorical(self) -> bool:
        return True

    def plain_notation(self) -> Notation:
        return Numbers(whole=True)

    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        listed = [*self.categories, None] if self.gaps else self.categories
        choices = _as_series(listed, dtype, self.gaps, self.categories)
        return choices.take(np.nan_to_num(values, nan=-1).astype(int)).reset_index(drop=True)


@dataclass(frozen=True, kw_only=True)
class LargeNumber(Number):
    """A value becomes one of the `frequent` numbers if it stands for any. Otherwise its last digits
    are drawn, so that it does not look like a float."""

    name = "large number"
    noun = "whole number"
    measure = None

    frequent: tuple[int, ...] = ()  # those that five people have
    step: int = 1  # of which every number is a multiple

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if not _has_large(cells):
            return None
        codes, wholes = as_spellings(cells)
        holders = count_people(codes, people, len(wholes))
        commonest = np.argsort(-holders, kind="stable")[:MAX_CATEGORIES]
        frequent = [int(wholes[code]) for code in commonest if holders[code] >= FEWEST_PEOPLE]
        step = math.gcd(10**_COARSEST_STEP, *map(int, wholes))
        number = super().learn(cells, people)
        assert number is not None
        return replace(number, frequent=tuple(sorted(frequent)), step=step)

    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        standing_for: dict[float, list[int]] = {}
        for whole in self.frequent:
            standing_for.setdefault(float(whole), []).append(whole)
        wholes: list[int | None] = []
        for rough, noise in zip(values.tolist(), uniform.tolist(), strict=True):
            if math.isnan(rough):
                wholes.append(None)
            elif rough in standing_for:
                candidates = standing_for[rough]
                wholes.append(candidates[_scrambled(noise) % len(candidates)])
            else:
                spacing = math.ceil(math.ulp(rough))
                drawn = int(rough) - spacing // 2 + _scrambled(noise) % spacing
                wholes.append((drawn + self.step // 2) // self.step * self.step)
        return _as_series(wholes, dtype, self.gaps, [self.low, self.high])


def _has_large(cells: pd.Series) -> bool:
    filled = cells.dropna()
    if filled.empty or types.infer_dtype(filled) != "integer":
        return False
    return max(int(filled.max()), -int(filled.min())) > EXACT_WHOLES


def _scrambled(noise: float) -> int:
    """The noise has chosen the first digits already, so the last must not follow it in order."""
    return int.from_bytes(hashlib.blake2b(noise.hex().encode(), digest_size=8).digest())


def _as_series(
    wholes: Sequence[int | None], dtype: Any, gaps: bool, extremes: Sequence[float]
) -> pd.Series:
    """In `dtype` if that holds the `extremes`, and else in the first type that does."""
    low = min(extremes)
    high = max(extremes)
    for candidate in (dtype, pd.Int64Dtype(), pd.UInt64Dtype()):
        if types.is_object_dtype(candidate):
            break
        if candidate is None or not types.is_integer_dtype(candidate):
            continue
        if gaps and isinstance(candidate, np.dtype):
            continue
        limits = np.iinfo(getattr(candidate, "numpy_dtype", candidate))
        # The float of a type's largest number lies just beyond it.
        if float(limits.min) <= low and high <= float(limits.max):
            inside = [_clipped(whole, limits) for whole in wholes]
            return pd.Series(inside, dtype=candidate)
    return pd.Series(wholes, dtype=object)


def _clipped(whole: int | None, limits: np.iinfo) -> int | None:
    return None if whole is None else min(max(whole, limits.min), limits.max)
