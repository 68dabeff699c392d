"""Amounts, counts and numeric codes."""

import decimal
import math
import numbers
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from drip_tf.data.columns.base import ColumnType, as_floats
from drip_tf.data.columns.cells import holds
from drip_tf.data.columns.sentinels import number_sentinels
from drip_tf.data.notation.column import Notation
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.options import Hint
from drip_tf.limits import EXACT_WHOLES

_LONGEST_UNPADDED_CODE = 100_000  # longer codes have a fixed width, as weights do not
_CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(code|cd|id|zip|zipcode|postcode|postal|plz|fips|naics|sic|isco|icd|sku|mcc)"
    r"($|[\W_\d]))|[a-z](Code|Id|ID)$"
)


@dataclass(frozen=True, kw_only=True)
class Number(ColumnType):
    name = "number"
    noun = "number"

    whole: bool = False
    low: float = 0.0  # the least and the most that a release can hold
    high: float = 0.0
    codes: bool = False  # whether the numbers name things, so that one between two names nothing
    single_precision: bool = False  # whether training had float32

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if holds(cells) != "number":
            return None
        values = stored_numbers(cells)
        finite = values[np.isfinite(values)]
        whole = len(finite) > 0 and not (finite % 1).any()
        return cls(
            gaps=bool(cells.isna().any()) or not len(finite),
            whole=whole,
            low=float(finite.min()) if len(finite) else 0.0,
            high=float(finite.max()) if len(finite) else 0.0,
            codes=whole and _are_codes(str(cells.name), finite),
            single_precision=_is_single(cells.dtype),
        )

    @property
    def hint(self) -> Hint:
        return Hint("whole" if self.whole else "number")

    def plain_notation(self) -> Notation:
        return Numbers(whole=self.whole)

    def from_text(self, texts: pa.Array) -> np.ndarray:
        """As training spelled numbers, or else as Python does, with any unit that they carry."""
        own = self.notation
        decimal_mark = own.decimal if isinstance(own, Numbers) else "."
        readings = Numbers.proposals(texts.to_pylist(), decimal_mark + ".")
        return as_floats(pc.coalesce(*(reading.parse(texts) for reading in readings)))

    def from_stored(self, cells: pd.Series) -> np.ndarray:
        return stored_numbers(cells)

    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        whole = self.whole and max(-self.low, self.high) < 2**63
        plain = isinstance(dtype, np.dtype)
        if whole and self._fits(dtype):
            return pd.Series(values.astype(dtype) if plain else _nullable(values).astype(dtype))
        if types.is_float_dtype(dtype):
            return pd.Series(values.astype(dtype) if plain else pd.array(values, dtype=dtype))
        natural = pd.Series(_nullable(values) if whole else values)
        if isinstance(dtype, pd.ArrowDtype) and pa.types.is_decimal(dtype.pyarrow_dtype):
            with suppress(pa.ArrowInvalid):
                texts = pa.array(natural, from_pandas=True).cast(pa.string())
                return pd.Series(texts.cast(dtype.pyarrow_dtype), dtype=dtype)
        return natural.astype(object) if types.is_object_dtype(dtype) else natural

    def read_cell(self, cell: Any) -> float:
        if type(cell) is float or (type(cell) is int and abs(cell) <= EXACT_WHOLES):
            return float(cell)
        return super().read_cell(cell)

    def write_cell(self, value: float, dtype: Any, uniform: float) -> Any:
        if type(self) is not Number or self.is_spelled or not abs(value) <= EXACT_WHOLES:
            return super().write_cell(value, dtype, uniform)
        return int(value) if self.whole else value

    def to_measure(self, values: np.ndarray, dtype: Any) -> np.ndarray:
        return values.astype("float32").astype("float64") if _is_single(dtype) else values

    def _fits(self, dtype: Any) -> bool:
        """Whether this type of whole numbers holds whatever a release may have."""
        if not types.is_integer_dtype(dtype) or (self.gaps and isinstance(dtype, np.dtype)):
            return False
        limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
        return bool(limits.min <= self.low and self.high <= limits.max)


def stored_numbers(cells: pd.Series) -> np.ndarray:
    """Floats, with NaN for a gap and for what is no number."""
    if types.is_numeric_dtype(cells) and not types.is_complex_dtype(cells):
        return cells.to_numpy("float64", na_value=np.nan)
    return np.array([_as_float(cell) for cell in cells.astype(object)], dtype=float)


def _as_float(cell: Any) -> float:
    is_number = isinstance(cell, numbers.Real | decimal.Decimal | np.bool_)
    if not is_number:
        return math.nan
    try:
        return float(cell)
    except OverflowError:
        return math.inf if int(cell) > 0 else -math.inf


def _is_single(dtype: Any) -> bool:
    return getattr(dtype, "numpy_dtype", dtype) == np.float32


def _nullable(values: np.ndarray) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(np.nan_to_num(values).astype("int64"), np.isnan(values))


def _are_codes(name: str, wholes: np.ndarray) -> bool:
    wholes = wholes[~np.isin(wholes, number_sentinels(wholes))]
    distinct, counts = np.unique(wholes, return_counts=True)
    if len(distinct) < 3 or np.abs(distinct).max() >= EXACT_WHOLES:
        return False
    if _CODE_NAME.search(name):
        return bool((counts > 1).any())
    return _repeat_and_scatter(distinct.astype("int64"), counts)


def _repeat_and_scatter(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """A quantity that repeats also takes the values next door, or heaps on round ones."""
    repeated = distinct[counts > 1]
    if len(repeated) < 5 or distinct[0] < 0 or distinct[counts.argmax()] == 0:
        return False
    step = np.gcd.reduce(np.diff(distinct))
    has_neighbour = np.isin(repeated + step, distinct) | np.isin(repeated - step, distinct)
    if has_neighbour.mean() > 0.5 or np.mean(repeated % 5 == 0) > 0.8:
        return False
    share_repeated = counts[counts > 1].sum() / counts.sum()
    same_width = len(str(distinct[0])) == len(str(distinct[-1]))
    # Survey weights repeat and scatter too, but many occur once and their widths differ.
    if same_width:
        return bool(share_repeated > 0.5)
    return bool(share_repeated > 0.95 and distinct[-1] < _LONGEST_UNPADDED_CODE)
