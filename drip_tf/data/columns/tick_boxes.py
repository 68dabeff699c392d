"""Several ticked boxes in one cell, as a survey tool writes them: `2,10`."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.data.columns.category import Category
from drip_tf.data.columns.cells import as_spellings, holds

_BOXES = re.compile(r"\s*\d{1,3}(\s*[,;|]\s*\d{1,3})*\s*")


@dataclass(frozen=True, kw_only=True)
class TickBoxes(Category):
    """Each set of boxes that five people ticked is a category. A rarer one reads as the nearest."""

    name = "tick boxes"
    noun = "ticked boxes"

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if holds(cells) != "string":
            return None
        codes, texts = as_spellings(cells)
        if not all(map(_BOXES.fullmatch, texts)) or all(len(_ticked(text)) < 2 for text in texts):
            return None
        # The order in which the boxes are listed does not count.
        commonest: dict[frozenset[int], str] = {}
        for code in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable"):
            commonest.setdefault(_ticked(texts[code]), texts[code])
        spelled = np.array([*(commonest[_ticked(text)] for text in texts), None], dtype=object)
        return super().learn(pd.Series(spelled[codes]), people)

    def from_text(self, texts: pa.Array) -> np.ndarray:
        return np.array([self._nearest(text) for text in texts.to_pylist()], dtype=float)

    @cached_property
    def _sets(self) -> list[frozenset[int]]:
        return [_ticked(category) for category in self.categories]

    def _nearest(self, text: str) -> float:
        if not _BOXES.fullmatch(text):
            return np.nan
        ticked = _ticked(text)
        likeness = [len(ticked & known) / len(ticked | known) for known in self._sets]
        return float(np.argmax(likeness)) if any(likeness) else np.nan


def _ticked(text: str) -> frozenset[int]:
    return frozenset(map(int, re.findall(r"\d+", text)))
