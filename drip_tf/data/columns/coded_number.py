"""Numbers with a top or bottom code among them, such as `> 89`, `90+` or `<0.5`."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.data.columns.base import ColumnType
from drip_tf.data.columns.cells import as_spellings, holds, text_dtype
from drip_tf.data.columns.number import Number
from drip_tf.data.notation.cells import cleaned, strings
from drip_tf.data.notation.column import Notation
from drip_tf.data.notation.numbers import Numbers, is_bound
from drip_tf.data.notation.options import Hint
from drip_tf.data.notation.words import Words
from drip_tf.data.people import count_people
from drip_tf.limits import FEWEST_PEOPLE

_MOST_CATEGORIES = 20  # with no more distinct cells, `5+` is one category among others
_FIRST_CODE = 1e15  # the value of the first code, far from any amount
_DIGITS = re.compile(r"-?\d(?:[\d.,]*\d)?")


@dataclass(frozen=True, kw_only=True)
class CodedNumber(Number):
    """A code that five people have stays one. A rarer one reads as the number in it."""

    name = "coded number"
    noun = "number, or a code such as > 89"

    bounds: tuple[str, ...] = ()  # the codes
    decimal: str = "."
    thousands: str = ""
    prefix: str = ""  # the unit, such as $
    suffix: str = ""

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if holds(cells) != "string":
            return None
        codes, spellings = as_spellings(cells)
        texts = cleaned(spellings)
        coded = np.array([is_bound(text) for text in texts], dtype=bool)
        if not coded.any() or np.count_nonzero(~coded) <= _MOST_CATEGORIES:
            return None
        holders = count_people(codes, people, len(texts))
        common = np.flatnonzero(coded & (holders >= FEWEST_PEOPLE))
        bounds = tuple(sorted({_key(texts[code]): texts[code] for code in common}.values()))
        plain = [text for text in texts if not is_bound(text)]
        for own in Numbers.proposals(plain, ".,"):
            learned = cls(
                bounds=bounds,
                decimal=own.decimal,
                thousands=own.styled(plain, whole=False).thousands,
                prefix=own.prefix,
                suffix=own.suffix,
                gaps=bool((codes < 0).any()),
            )
            values = learned.from_text(strings(texts))
            if not np.isnan(values).any():
                amounts = values[values < _FIRST_CODE]
                whole = not (amounts % 1).any()
                return replace(learned, whole=whole, low=amounts.min(), high=amounts.max())
        return None

    @property
    def numbers(self) -> Numbers:
        """How the cells that are no codes are spelled."""
        return Numbers(
            decimal=self.decimal, thousands=self.thousands, prefix=self.prefix, suffix=self.suffix
        )

    @property
    def hint(self) -> Hint:
        return Hint("text")

    def plain_notation(self) -> Notation:
        return Words()

    def sentinels(self, values: np.ndarray) -> list[float]:
        codes = _FIRST_CODE + np.arange(len(self.bounds))
        return [*super().sentinels(values[values < _FIRST_CODE]), *codes.tolist()]

    def from_text(self, texts: pa.Array) -> np.ndarray:
        code_of = {_key(bound): _FIRST_CODE + place for place, bound in enumerate(self.bounds)}
        cells = texts.to_pylist()
        digits = strings(_DIGITS.findall(cell)[0] if is_bound(cell) else cell for cell in cells)
        amounts = self.numbers.parse(digits).to_numpy(zero_copy_only=False)
        codes = np.array([code_of.get(_key(cell), np.nan) for cell in cells])
        return np.where(np.isnan(codes), amounts, codes)

    def write(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        is_code = values >= _FIRST_CODE
        amounts = self.to_stored(np.where(is_code, np.nan, values), None, uniform)
        texts = self.numbers.format(pa.array(amounts, from_pandas=True))
        cells = texts.to_pandas().astype(object)
        cells[is_code] = [self.bounds[int(value - _FIRST_CODE)] for value in values[is_code]]
        return self._with_gap_word(cells.astype(text_dtype(dtype) or "str"))

    def write_cell(self, value: float, dtype: Any, uniform: float) -> Any:
        return ColumnType.write_cell(self, value, dtype, uniform)


def _key(text: str) -> str:
    return "".join(text.split()).casefold()
