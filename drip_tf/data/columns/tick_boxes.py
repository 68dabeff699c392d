"""Several ticked boxes in one cell, as a survey tool writes them: `2,10` or `Bus; Train`."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.data.columns.category import Category
from drip_tf.data.columns.cells import as_spellings, holds, key_of

_NUMBERED = re.compile(r"\s*\d{1,3}(\s*[,;|]\s*\d{1,3})*\s*")
_MOST_NAMED = 50  # boxes of one question
_IN_ONE_ORDER = 0.75  # sets for each distinct list


@dataclass(frozen=True, kw_only=True)
class TickBoxes(Category):
    """Each set of boxes that five people ticked is a category. A rarer one reads as the nearest."""

    name = "tick boxes"
    noun = "ticked boxes"
    least_common = 0.1

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if holds(cells) != "string":
            return None
        codes, texts = as_spellings(cells)
        if not _are_boxes(texts):
            return None
        # The order in which the boxes are listed does not count.
        commonest: dict[frozenset[str], str] = {}
        for code in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable"):
            commonest.setdefault(_ticked(texts[code]), texts[code])
        spelled = np.array([*(commonest[_ticked(text)] for text in texts), None], dtype=object)
        return super().learn(pd.Series(spelled[codes]), people)

    def from_text(self, texts: pa.Array) -> np.ndarray:
        return np.array([self._nearest(text) for text in texts.to_pylist()], dtype=float)

    @cached_property
    def _sets(self) -> list[frozenset[str]]:
        return [_ticked(category) for category in self.categories]

    def _nearest(self, text: str) -> float:
        ticked = _ticked(text)
        likeness = [len(ticked & known) / len(ticked | known) for known in self._sets]
        return float(np.argmax(likeness)) if any(likeness) else np.nan


def _are_boxes(texts: list[str]) -> bool:
    """Numbers, or few names of which most come both first and later, as in `Boston, MA` none do."""
    lists = [_listed(text) for text in texts]
    later = {box for boxes in lists for box in boxes[1:]}
    if not later:
        return False
    if all(map(_NUMBERED.fullmatch, texts)):
        return True
    first = {boxes[0] for boxes in lists}
    in_both = first & later
    every = first | later
    sets = len(set(map(frozenset, lists)))
    if sets < _IN_ONE_ORDER * len(set(map(tuple, lists))):  # a ranking, or a route
        return False
    return len(every) <= min(sets - 1, _MOST_NAMED) and len(in_both) > len(every) / 2


def _listed(text: str) -> list[str]:
    return [key_of(box) for box in re.split("[,;|]", text)]


def _ticked(text: str) -> frozenset[str]:
    return frozenset(_listed(text))
