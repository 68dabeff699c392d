"""Whole numbers over 2^53. Bins are floats, which lack their last digits."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from drip_tf.data.cells import EXACT_WHOLES


def has_large(cells: pd.Series) -> bool:
    filled = cells.dropna()
    if filled.empty or types.infer_dtype(filled) != "integer":
        return False
    return max(int(filled.max()), -int(filled.min())) > EXACT_WHOLES


def kept_digits(rows: int, kept: np.ndarray | None, raw: pd.Series | None) -> list[int | None]:
    """The raw cells where `kept` has a number, and None elsewhere."""
    if kept is None or raw is None:
        return [None] * rows
    pairs = zip(np.isnan(kept).tolist(), raw.tolist(), strict=True)
    return [None if drawn else _whole(cell) for drawn, cell in pairs]


def _whole(cell: Any) -> int | None:
    with suppress(TypeError, ValueError, OverflowError):
        return int(cell)
    return None


def completed(
    number: np.ndarray,
    uniform: np.ndarray,
    exact: Sequence[int | None],
    *,
    frequent: Sequence[int],
    decimals: int,
) -> list[int | None]:
    """Each float with its last digits, which `exact` has for the cells that are kept.

    A drawn value must look like a kept one. So it becomes one of the `frequent` values if it stands
    for any, and otherwise gets last digits that are drawn too.
    """
    standing_for: dict[float, list[int]] = {}
    for value in frequent:
        standing_for.setdefault(float(value), []).append(value)
    step = 10 ** max(-decimals, 0)
    wholes: list[int | None] = []
    for rough, noise, kept in zip(number.tolist(), uniform.tolist(), exact, strict=True):
        if math.isnan(rough):
            wholes.append(None)
        elif kept is not None:
            wholes.append(kept)
        elif rough in standing_for:
            candidates = standing_for[rough]
            wholes.append(candidates[_scrambled(noise) % len(candidates)])
        else:
            spacing = math.ceil(math.ulp(rough))
            drawn = int(rough) - spacing // 2 + _scrambled(noise) % spacing
            wholes.append((drawn + step // 2) // step * step)
    return wholes


def _scrambled(noise: float) -> int:
    """The noise has chosen the first digits already, so the last must not follow it in order."""
    return int.from_bytes(hashlib.blake2b(noise.hex().encode(), digest_size=8).digest())


def as_series(
    wholes: Sequence[int | None], dtype: Any, missing: bool, extremes: Sequence[float]
) -> pd.Series:
    """In `dtype` if that holds the `extremes`, and else in the first type that does."""
    low = min(extremes)
    high = max(extremes)
    for candidate in (dtype, pd.Int64Dtype(), pd.UInt64Dtype()):
        if types.is_object_dtype(candidate):
            break
        if candidate is None or not types.is_integer_dtype(candidate):
            continue
        if missing and isinstance(candidate, np.dtype):
            continue
        limits = np.iinfo(getattr(candidate, "numpy_dtype", candidate))
        # The float of a type's largest number lies just beyond it.
        if float(limits.min) <= low and high <= float(limits.max):
            inside = [_clipped(whole, limits) for whole in wholes]
            return pd.Series(inside, dtype=candidate)
    return pd.Series(wholes, dtype=object)


def _clipped(whole: int | None, limits: np.iinfo) -> int | None:
    return None if whole is None else min(max(whole, limits.min), limits.max)
