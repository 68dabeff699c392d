"""How a file spells its table: all that it takes to read it, and to write a release like it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from drip_tf.data.notation.column import FileColumn

HeadingRows = tuple[tuple[str, ...], ...]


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
    quoted: Mapping[int, bool] = field(default_factory=dict)  # of the columns whose cells show it
    header_quoted: bool = False
    row_names: bool = False  # the header has no cell for the first column


@dataclass(frozen=True, kw_only=True)
class JsonStyle(LineStyle):
    """JSON Lines."""

    paths: tuple[tuple[str, ...], ...] = ()  # the keys that lead to each column
    bare: frozenset[int] = frozenset()  # columns with values that are not strings
    strings: frozenset[int] = frozenset()  # columns with strings, and no other values
    lists: frozenset[int] = frozenset()
    blank: frozenset[int] = frozenset()  # columns that have "" for a missing value, and no null


@dataclass(frozen=True, kw_only=True)
class SheetStyle:
    """A sheet. `formats` has the number format of each column that stores more than text."""

    formats: Mapping[int, str] = field(default_factory=dict)
    texts: frozenset[int] = frozenset()  # columns that store text, and nothing else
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
    columns: tuple[FileColumn, ...] = ()
    headed: bool = True  # the file has a row of names
    title_rows: int = 0  # above the header. Their text is not kept.
    headings: HeadingRows = ()  # under the header; empty unless a survey tool wrote them
    decimal: str | None = None  # the mark, if any cell shows it
    few_rows: bool = False  # so few that what a column's cells show would tell of one person
    notes: tuple[str, ...] = ()  # what the reader decided that the user should know
