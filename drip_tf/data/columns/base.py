"""What every type of column offers: its cells as floats, and floats as its cells."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.columns.cells import as_spellings, is_gap, is_stored_as_text, text_dtype
from drip_tf.data.columns.sentinels import number_sentinels
from drip_tf.data.columns.spelling import Spelling
from drip_tf.data.notation.cells import DOUBTFUL_GAPS, GAPS, clean, strings
from drip_tf.data.notation.column import Notation
from drip_tf.data.notation.options import Hint
from drip_tf.data.notation.words import Words

# The value of a cell that is there, but is not of its column's type or is a category that was not
# stored. It is finite, since JSON has no infinity.
UNKNOWN = -1e300


@dataclass(frozen=True, kw_only=True)
class ColumnType(ABC):
    """Turns one column's cells into *values* and back.

    A value is a float: a number itself, a time in seconds, or a category's place in `categories`.
    It is NaN for a gap. How a value is written depends on this type and on the column's pandas
    type, and never on the raw cell.
    """

    name: ClassVar[str]  # in a model file
    noun: ClassVar[str]  # in a message
    # How rules across columns take the values: "text", "number", "date" or "compact date".
    # No rule speaks of a type that has None.
    measure: ClassVar[str | None] = "number"
    gap_words: ClassVar[frozenset[str]] = GAPS | DOUBTFUL_GAPS

    gaps: bool = False  # whether a release may have gaps
    categories: tuple[Any, ...] = ()
    unit: float = 1.0  # of which times are whole multiples, in seconds
    spelling: Spelling | None = None  # that of training. Formats 1 and 2 have none.

    @classmethod
    @abstractmethod
    def learn(cls, cells: pd.Series, people: np.ndarray | None) -> Self | None:
        """This type as fitted to the cells, or None if they are not of it."""

    @abstractmethod
    def from_text(self, texts: pa.Array) -> np.ndarray:
        """The values of trimmed texts, and NaN for those that are not of this type."""

    @abstractmethod
    def from_stored(self, cells: pd.Series) -> np.ndarray:
        """The values of cells that are not text, and NaN for those that are not of this type."""

    @abstractmethod
    def to_stored(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        """Cells of `dtype` if that can hold every value of the type, and else of one that can.

        `uniform` is noise, for any digits that a float lacks.
        """

    @property
    def hint(self) -> Hint:
        """What a file's reader is to make of the column."""
        return Hint("text")

    @property
    def notation(self) -> Notation:
        """How text spells a value: as in training, if that is known."""
        return self.plain_notation() if self.spelling is None else self.spelling.notation

    def plain_notation(self) -> Notation:
        """How a file spells a column that was not text in training."""
        return Words()

    @property
    def is_categorical(self) -> bool:
        """Whether values are places in `categories`, and not amounts."""
        return self.measure == "text"

    def sentinels(self, values: np.ndarray) -> list[float]:
        """Those of the values that are no amounts, as −999 for "never" is not."""
        return number_sentinels(values)

    def read(self, cells: pd.Series) -> np.ndarray:
        """Each cell's value: NaN for a gap, and `UNKNOWN` for what is not of this type."""
        if not is_stored_as_text(cells.dtype):
            values = self.from_stored(cells)
            return np.where(np.isnan(values) & cells.notna().to_numpy(), UNKNOWN, values)
        codes, distinct = as_spellings(cells)
        return np.append(self._read_distinct(distinct), np.nan)[codes]

    def write(self, values: np.ndarray, dtype: Any, uniform: np.ndarray) -> pd.Series:
        """Cells for a column that came as `dtype`. Text comes back as training spelled it."""
        as_text = text_dtype(dtype)

        if self.is_spelled and (dtype is None or pd.api.types.is_object_dtype(dtype)):
            as_text = np.dtype(object)
        if as_text is None:
            return self.to_stored(values, dtype, uniform)
        stored = pa.array(self.to_stored(values, None, uniform), from_pandas=True)
        texts = self.notation.format(stored).to_pandas().astype(as_text)
        return self._with_gap_word(texts)

    def read_cell(self, cell: Any) -> float:
        """`read` for one cell. A subclass takes its usual cells past pandas."""
        if is_gap(cell):
            return math.nan
        return float(self._read_distinct([cell])[0])

    def write_cell(self, value: float, dtype: Any, uniform: float) -> Any:
        """`write` for one cell, as a plain Python value. A gap is None."""
        cells = self.write(np.array([value]), dtype, np.array([uniform], dtype="float32"))
        cell = cells.tolist()[0]
        return None if is_gap(cell) else cell

    def dtype_of(self, cell: Any) -> Any:
        """The pandas type to take a lone cell for. None leaves it to this type."""
        return None

    def to_measure(self, values: np.ndarray, dtype: Any) -> np.ndarray:
        """The floats that rules compare, in a column of `dtype`."""
        return values

    def from_measure(self, measures: np.ndarray, dtype: Any) -> np.ndarray:
        """The inverse of `to_measure`."""
        return measures

    def to_manifest(self) -> dict[str, Any]:
        entry = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        entry["spelling"] = None if self.spelling is None else self.spelling.to_manifest()
        return {"name": self.name, **entry}

    @classmethod
    def from_manifest(cls, entry: Mapping[str, Any]) -> Self:
        fields = {key: as_tuples(value) for key, value in entry.items() if key != "name"}
        if fields.get("spelling") is not None:
            fields["spelling"] = Spelling.from_manifest(entry["spelling"])
        return cls(**fields)

    @property
    def is_spelled(self) -> bool:
        """Whether Python got the column as text in training, and so gets it back as text."""
        return self.spelling is not None and self.spelling.in_frames

    def _with_gap_word(self, cells: pd.Series) -> pd.Series:
        if self.spelling is None or not self.spelling.in_frames or not self.spelling.marker:
            return cells
        return cells.fillna(self.spelling.marker)

    def _read_distinct(self, cells: list[Any]) -> np.ndarray:
        is_text = np.array([isinstance(cell, str) for cell in cells], dtype=bool)
        values = np.full(len(cells), UNKNOWN)
        if is_text.any():
            values[is_text] = self._read_texts([cell for cell in cells if isinstance(cell, str)])
        if not is_text.all():
            others = pd.Series([cell for cell in cells if not isinstance(cell, str)], dtype=object)
            stored = self.from_stored(others)
            values[~is_text] = np.where(np.isnan(stored), UNKNOWN, stored)
        return values

    def _read_texts(self, cells: list[str]) -> np.ndarray:
        # Arrow refuses a lone surrogate.
        texts = clean(strings(cell.encode(errors="backslashreplace").decode() for cell in cells))
        values = self.from_text(texts)
        marker = "" if self.spelling is None else self.spelling.marker
        gap = pc.is_in(texts, strings([marker, *self.gap_words])).to_numpy(zero_copy_only=False)
        return np.where(np.isnan(values) & ~gap, UNKNOWN, values)


def as_floats(values: pa.Array) -> np.ndarray:
    """With NaN for null."""
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def as_tuples(value: Any) -> Any:
    """JSON gives lists for what was stored as tuples."""
    if isinstance(value, list | tuple):
        return tuple(as_tuples(item) for item in value)
    return value
