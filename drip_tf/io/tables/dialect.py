"""How a file spells its table: all that it takes to read it, and to write a release like it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.io.tables.notation.cells import clean, encoded, strings
from drip_tf.io.tables.notation.dates import Dates, SerialDates
from drip_tf.io.tables.notation.numbers import Numbers
from drip_tf.io.tables.notation.stored import Nested, Typed
from drip_tf.io.tables.notation.words import Booleans, Words

Rows = tuple[tuple[str, ...], ...]
Notation = Numbers | Dates | SerialDates | Booleans | Words

_PANDAS_TYPES = {
    pa.int64(): pd.Int64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    pa.string(): pd.StringDtype(na_value=np.nan),
}


@dataclass(frozen=True, kw_only=True)
class Column:
    """A column of a file. A spacer, with neither a header nor cells, and a repeat have no name."""

    name: str | None
    header: str
    notation: Notation | Typed | Nested
    gaps: frozenset[str] = frozenset()  # the cells that mean "missing"
    marker: str = ""  # the one of them that is written
    repeats: int | None = None  # the position of the earlier column that this one is a copy of
    levels: tuple[str, ...] = ()  # the categories of an ordered type that a release may list

    def read(self, cells: pa.Array, *, categorical: bool = False) -> pd.Series:
        """Each distinct cell is parsed once. With `categorical`, each text is also held once."""
        if isinstance(self.notation, Nested):
            return pd.Series(self.notation.parse(cells), dtype=object)
        if isinstance(self.notation, Typed):
            values = self.notation.parse(cells)
            if self.gaps:
                values = pc.if_else(self._is_gap(values.cast(pa.string())), None, values)
            return values.to_pandas(types_mapper=_PANDAS_TYPES.get)
        cells = encoded(cells)
        texts = clean(cells.dictionary)
        values = self.notation.parse(pc.if_else(self._is_gap(texts), None, texts))
        distinct = values.to_pandas(types_mapper=_PANDAS_TYPES.get).array
        if categorical:
            distinct = pd.Categorical(distinct)
        return pd.Series(distinct.take(cells.indices.to_numpy()), copy=False)

    def _is_gap(self, texts: pa.Array) -> pa.Array:
        return pc.is_in(texts, strings(self.gaps))


@dataclass(frozen=True, kw_only=True)
class LineStyle:
    """A text file with a row on each line. In every style, columns are given by position."""

    encoding: str = "utf-8"
    bom: bool = False
    line_end: str = "\n"
    spaced: bool = False  # a space follows each separator


@dataclass(frozen=True, kw_only=True)
class TextStyle(LineStyle):
    """Delimited text."""

    separator: str = ","
    header_spaced: bool = False
    announced: bool = False  # a first line `sep=;` tells Excel the separator
    quoted: frozenset[int] = frozenset()
    header_quoted: bool = False
    row_names: bool = False  # the header has no cell for the first column


@dataclass(frozen=True, kw_only=True)
class JsonStyle(LineStyle):
    """JSON Lines."""

    paths: tuple[tuple[str, ...], ...] = ()  # the keys that lead to each column
    bare: frozenset[int] = frozenset()  # columns with values that are not strings
    lists: frozenset[int] = frozenset()
    blank: frozenset[int] = frozenset()  # columns that have "" for a missing value, and no null


@dataclass(frozen=True, kw_only=True)
class SheetStyle:
    """A sheet. `formats` has the number format of each column that stores more than text."""

    title: str = "Sheet1"
    formats: Mapping[int, str] = field(default_factory=dict)
    fractional: frozenset[int] = frozenset()  # columns that store fractions


@dataclass(frozen=True, kw_only=True)
class ParquetStyle:
    types: tuple[pa.DataType, ...] = ()
    compression: str = "snappy"
    levels: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # of ordered categories
    oversized: frozenset[int] = frozenset()  # columns of whole numbers beyond a 64-bit integer


Style = TextStyle | JsonStyle | SheetStyle | ParquetStyle


@dataclass(frozen=True, kw_only=True)
class Dialect:
    style: Style = field(default_factory=TextStyle)
    columns: tuple[Column, ...] = ()
    headed: bool = True  # the file has a row of names
    above: Rows = ()  # title rows
    below: Rows = ()  # further heading rows, such as units
    decimal: str = "."
    marker: str = ""
    notes: tuple[str, ...] = ()  # what the reader decided that the user should know
    revealing: frozenset[str] = frozenset()  # headings, and a sheet's title, that quote data
    questions: frozenset[str] = frozenset()  # headings that were written before there was data
