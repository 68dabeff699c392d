"""Times as a stopwatch or a timetable writes them, which no clock shows: `40:24`, `25:30:00`."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.data.columns.cells import as_spellings, holds, text_dtype
from drip_tf.data.columns.times import MOST_SLOTS, Duration
from drip_tf.data.notation.cells import cleaned
from drip_tf.data.notation.options import Hint

_ELAPSED = re.compile(r"\d{1,4}(?::[0-5]\d){1,2}", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Elapsed(Duration):
    """The last part counts as seconds, whatever it means."""

    name = "elapsed time"
    noun = "time such as 40:24"

    hours: bool = False  # whether training had three parts
    digits: int = 1  # to which the first part is padded

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if holds(cells) != "string":
            return None
        texts = cleaned(as_spellings(cells)[1])
        if len(texts) <= MOST_SLOTS or not all(map(_ELAPSED.fullmatch, texts)):
            return None
        hours = any(text.count(":") == 2 for text in texts)
        digits = min(text.index(":") for text in texts)
        return cls(hours=hours, digits=digits)._fitted(cells)

    @property
    def hint(self) -> Hint:
        return Hint("text")

    def from_text(self, texts: pa.Array) -> np.ndarray:
        return np.array([_seconds(text) for text in texts.to_pylist()], dtype=float)

    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        texts = pd.Series(values).map(self._spelled, na_action="ignore")
        return self._with_gap_word(texts.astype(text_dtype(dtype) or "str"))

    def _spelled(self, value: float) -> str:
        minutes, seconds = divmod(round(value), 60)
        if self.hours:
            return f"{minutes // 60:0{self.digits}}:{minutes % 60:02}:{seconds:02}"
        return f"{minutes:0{self.digits}}:{seconds:02}"


def _seconds(text: str) -> float:
    if not _ELAPSED.fullmatch(text):
        return np.nan
    return sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
