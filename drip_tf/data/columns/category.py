"""Categories: text, booleans and bytes."""

import numbers
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from drip_tf.data.columns.base import ColumnType, as_floats
from drip_tf.data.columns.cells import as_spellings, holds, is_dictionary, key_of, text_dtype
from drip_tf.data.notation.cells import GAPS, as_bytes, as_text, strings
from drip_tf.data.notation.column import Notation
from drip_tf.data.notation.options import Hint
from drip_tf.data.notation.words import Booleans, MixedBooleans, Words
from drip_tf.data.people import count_people
from drip_tf.limits import FEWEST_PEOPLE, MAX_CATEGORIES

_NEARLY_EMPTY = 0.9  # share of gaps. The few cells of such a column do not make it free text.


@dataclass(frozen=True, kw_only=True)
class Category(ColumnType):
    """The categories that five people have, each in its commonest spelling, sorted by `key_of`."""

    name = "category"
    noun = "text"
    measure: ClassVar[str | None] = "text"
    gap_words = GAPS | {"NA"}
    fewest_people: ClassVar[int] = FEWEST_PEOPLE
    least_common: ClassVar[float] = 0.5  # the share of the cells that must be categories

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        """None for free text: there are too many categories, or too many cells are rare."""
        codes, keys, spellings = _categories_of(cells)
        counts = np.bincount(codes[codes >= 0], minlength=len(keys))
        holders = count_people(codes, people, len(keys))
        common = [code for code in np.argsort(keys) if holders[code] >= cls.fewest_people]
        gaps = np.mean(codes < 0)
        mostly_rare = counts[common].sum() < cls.least_common * counts.sum()
        if len(common) > MAX_CATEGORIES or (mostly_rare and gaps < _NEARLY_EMPTY):
            return None
        return cls(categories=tuple(spellings[code] for code in common), gaps=bool(gaps))

    @property
    def hint(self) -> Hint:
        return Hint("text", tuple(text for text in self.categories if isinstance(text, str)))

    def plain_notation(self) -> Notation:
        """A file's own style says whether a space follows each separator."""
        padded = [text for text in self.hint.categories if text != text.strip()]
        return Words(spellings={text: text.strip() for text in padded})

    def from_text(self, texts: pa.Array) -> np.ndarray:
        cells = texts.to_pylist()
        places = np.array([self._places.get(key_of(cell), np.nan) for cell in cells])
        unmatched = np.flatnonzero(np.isnan(places))
        if len(unmatched):
            # Looser matches, such as a code that has lost its leading zeros.
            words = Words.learn([cells[index] for index in unmatched], self.hint.categories)
            meant = words.parse(texts.take(unmatched)).to_pylist()
            places[unmatched] = [self._places.get(key_of(cell), np.nan) for cell in meant]
        return places

    def from_stored(self, cells: pd.Series) -> np.ndarray:
        codes, distinct = as_spellings(cells)
        return np.append(self.from_text(strings(map(self._as_text, distinct))), np.nan)[codes]

    def write(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        cells = self.to_stored(values, dtype, uniform)
        is_text = types.is_object_dtype(cells) or isinstance(cells.dtype, pd.StringDtype)
        return self._with_gap_word(cells) if is_text else cells

    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        codes = np.nan_to_num(values, nan=-1).astype(int)
        if is_dictionary(dtype):
            return _as_dictionary(self.categories, codes, dtype)
        categories: Sequence[Any] = self.categories
        if isinstance(dtype, pd.CategoricalDtype):
            categories, dtype = _categorical(categories, dtype)
        else:
            dtype = self._type_that_holds(dtype)
        choices = pd.array(list(categories), dtype=dtype)
        return pd.Series(choices.take(codes, allow_fill=self.gaps), dtype=dtype)

    def read_cell(self, cell: Any) -> float:
        if type(cell) is str and cell in self._exact_places:
            return self._exact_places[cell]
        return super().read_cell(cell)

    def write_cell(self, value: float, dtype: Any, uniform: float) -> Any:
        return self._cells[int(value) if value == value else -1]

    @cached_property
    def _cells(self) -> list[Any]:
        """Each category as a lone cell, and last a gap."""
        values = [*range(len(self.categories)), *([np.nan] if self.gaps else [])]
        cells = self.write(np.array(values, dtype=float), None, np.zeros(len(values)))
        return cells.astype(object).where(cells.notna(), None).tolist()

    @cached_property
    def _places(self) -> dict[str, float]:
        return {key_of(category): float(place) for place, category in enumerate(self.categories)}

    @cached_property
    def _exact_places(self) -> dict[str, float]:
        return {text: self._places[key_of(text)] for text in self.hint.categories}

    def _as_text(self, cell: Any) -> str:
        return key_of(cell)

    def _type_that_holds(self, dtype: Any) -> Any:
        if not self.categories:
            return object if dtype is None or _lacks_gaps(dtype) else dtype
        if not all(isinstance(category, str) for category in self.categories):
            return object
        return dtype if dtype is not None and types.is_string_dtype(dtype) else "str"


@dataclass(frozen=True, kw_only=True)
class Boolean(Category):
    name = "boolean"
    noun = "true or false"
    gap_words = ColumnType.gap_words
    fewest_people = 1

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        return super().learn(cells, people) if holds(cells) == "boolean" else None

    @property
    def hint(self) -> Hint:
        return Hint("boolean")

    def plain_notation(self) -> Notation:
        return Booleans()

    def from_text(self, texts: pa.Array) -> np.ndarray:
        truths = MixedBooleans().parse(texts)
        return as_floats(pc.index_in(truths, pa.array(self.categories, pa.bool_())))

    def write(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        if isinstance(dtype, pd.CategoricalDtype):
            return self.to_stored(values, dtype, uniform)
        return ColumnType.write(self, values, dtype, uniform)

    def read_cell(self, cell: Any) -> float:
        if type(cell) is bool and cell in self.categories:
            return float(self.categories.index(cell))
        return super().read_cell(cell)

    def _type_that_holds(self, dtype: Any) -> Any:
        if types.is_object_dtype(dtype):
            return dtype
        fits = types.is_bool_dtype(dtype) and not (self.gaps and _lacks_gaps(dtype))
        return dtype if fits else "boolean"


@dataclass(frozen=True, kw_only=True)
class Bytes(Category):
    """Its categories are spelled as a file's reader spells bytes."""

    name = "bytes"
    measure = None

    @classmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        if holds(cells) != "bytes":
            return None
        return super().learn(cells.astype(object).map(as_text, na_action="ignore"), people)

    @property
    def is_categorical(self) -> bool:
        return True

    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        if (as_text_type := text_dtype(dtype)) is not None:
            return super().to_stored(values, as_text_type, uniform)
        choices = pd.Series([*map(as_bytes, self.categories), None], dtype=object)
        cells = choices.take(np.nan_to_num(values, nan=-1).astype(int)).reset_index(drop=True)
        return cells.astype(dtype) if isinstance(dtype, pd.ArrowDtype) else cells

    def _as_text(self, cell: Any) -> str:
        return as_text(cell)


def _lacks_gaps(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iub"


def _categories_of(cells: pd.Series) -> tuple[np.ndarray, list[str], list[Any]]:
    """Each cell's code (−1 if missing), and each code's key and commonest spelling."""
    codes, distinct = as_spellings(cells)
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    merged = np.full(len(distinct) + 1, -1)  # the last entry serves the code −1
    code_of_key: dict[str, int] = {}
    spellings: list[Any] = []
    for index in np.argsort(-counts, kind="stable"):
        cell = distinct[index]
        if isinstance(cell, np.generic):
            cell = cell.item()
        key = key_of(cell)
        if key not in code_of_key:
            code_of_key[key] = len(spellings)
            spellings.append(_for_json(cell))
        merged[index] = code_of_key[key]
    return merged[codes], list(code_of_key), spellings


def _for_json(cell: Any) -> Any:
    if isinstance(cell, int) or (isinstance(cell, numbers.Real) and np.isfinite(float(cell))):
        return cell
    return str(cell).encode(errors="backslashreplace").decode()


def _as_dictionary(categories: Sequence[Any], codes: np.ndarray, dtype: pd.ArrowDtype) -> pd.Series:
    indices = pa.array(codes, mask=codes < 0)
    cells = pa.DictionaryArray.from_arrays(indices, pa.array(categories))
    with suppress(pa.ArrowInvalid):
        cells = cells.cast(dtype.pyarrow_dtype)
    return pd.Series(cells, dtype=pd.ArrowDtype(cells.type))


def _categorical(
    categories: Sequence[Any], given: pd.CategoricalDtype
) -> tuple[Sequence[Any], pd.CategoricalDtype]:
    """The model's categories as they are to be spelled, and a type that lists just those.

    pandas and Arrow make a type from the raw cells, so what it lists, how it spells that and in
    which order can all give those cells away. Only an order that was declared is taken over.
    """
    keys = [key_of(category) for category in categories]
    theirs = {key_of(category): category for category in reversed(given.categories)}
    # Intervals and dates are stored as text, and only the given type has them as they were.
    if not types.is_string_dtype(given.categories) and all(key in theirs for key in keys):
        categories = [theirs[key] for key in keys]
    listed = pd.Categorical(list(categories)).categories
    if given.ordered and not given.categories.is_monotonic_increasing:
        place = {key_of(category): index for index, category in enumerate(given.categories)}
        places = [place.get(key_of(category), len(place)) for category in listed]
        listed = listed[np.argsort(places, kind="stable")]
    if listed.inferred_type == given.categories.inferred_type == "string" or listed.empty:
        listed = listed.astype(given.categories.dtype)
    return categories, pd.CategoricalDtype(listed, given.ordered)
