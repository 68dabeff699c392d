"""How a file spells its table: all that is needed to read its cells and to write a release in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.io.tables.notation.cells import clean, encoded, strings
from drip_tf.io.tables.notation.dates import Dates, SerialDates
from drip_tf.io.tables.notation.numbers import Numbers
from drip_tf.io.tables.notation.words import Booleans, Words
from drip_tf.io.tables.options import Kind

Rows = tuple[tuple[str, ...], ...]
_PANDAS_TYPES = {
    pa.int64(): pd.Int64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    pa.string(): pd.StringDtype(na_value=np.nan),
}


@dataclass(frozen=True)
class Typed:
    """A column whose file stores values, not text."""

    kind: Kind

    def parse(self, values: pa.Array) -> pa.Array:
        if self.kind == "date":
            return values.cast(pa.timestamp("us", getattr(values.type, "tz", None)), safe=False)
        if pa.types.is_decimal(values.type) or values.type == pa.float32():
            values = values.cast(pa.string())  # so that 168.7 does not become 168.6999969
        return values.cast(
            {"whole": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}[self.kind],
            safe=False,
        )


Notation = Numbers | Dates | SerialDates | Booleans | Words


@dataclass(frozen=True, kw_only=True)
class Column:
    name: str | None  # None for a spacer, which has neither a header nor cells
    header: str
    notation: Notation | Typed
    gaps: frozenset[str] = frozenset()  # the cells that mean "missing"
    marker: str = ""  # the one of them that is written

    def read(self, cells: pa.Array, *, categorical: bool = False) -> pd.Series:
        """Each distinct cell is parsed once. With `categorical`, text is not even spelled out for each row."""
        gaps = strings(list(self.gaps))
        if isinstance(self.notation, Typed):
            values = self.notation.parse(cells)
            values = (
                pc.if_else(pc.is_in(values.cast(pa.string()), gaps), None, values)
                if self.gaps
                else values
            )
            return values.to_pandas(types_mapper=_PANDAS_TYPES.get)
        cells = encoded(cells)
        texts = clean(cells.dictionary)
        values = self.notation.parse(pc.if_else(pc.is_in(texts, gaps), None, texts))
        distinct = values.to_pandas(types_mapper=_PANDAS_TYPES.get).array
        distinct = pd.Categorical(distinct) if categorical else distinct
        return pd.Series(distinct.take(cells.indices.to_numpy()), copy=False)


@dataclass(frozen=True, kw_only=True)
class TextStyle:
    """A delimited text file. Columns are given by position."""

    separator: str = ","
    encoding: str = "utf-8"
    bom: bool = False
    line_end: str = "\n"
    spaced: bool = False  # a space follows each separator
    header_spaced: bool = False
    announced: bool = False  # a first line `sep=;` tells Excel the separator
    quoted: frozenset[int] = frozenset()
    header_quoted: bool = False


@dataclass(frozen=True, kw_only=True)
class SheetStyle:
    """A sheet. `formats` has the number format of each column that stores numbers, dates or booleans as such."""

    title: str = "Sheet1"
    formats: Mapping[int, str] = field(default_factory=dict)
    fractional: frozenset[int] = (
        frozenset()
    )  # columns with stored fractions, whose decimal mark is not in doubt


@dataclass(frozen=True, kw_only=True)
class ParquetStyle:
    types: tuple[pa.DataType, ...] = ()
    compression: str = "snappy"


Style = TextStyle | SheetStyle | ParquetStyle


@dataclass(frozen=True, kw_only=True)
class Dialect:
    style: Style = field(default_factory=TextStyle)
    columns: tuple[Column, ...] = ()
    above: Rows = ()  # title rows
    below: Rows = ()  # further header rows, such as units
    decimal: str = "."
    marker: str = ""
    notes: tuple[str, ...] = ()  # what the reader decided that the user should know
    revealing: frozenset[str] = (
        frozenset()
    )  # those cells of `above` and `below`, or a sheet's title, that quote data
