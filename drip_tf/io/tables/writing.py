"""Writing a table in a dialect, whole or not at all. No index, other sheet or metadata is ever written."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike, atomic_file
from drip_tf.io.tables.dialect import (
    Column,
    Dialect,
    Notation,
    ParquetStyle,
    SheetStyle,
    Style,
    TextStyle,
    Typed,
)
from drip_tf.io.tables.formats.parquet import stored_kind
from drip_tf.io.tables.formats.sinks import Field, ParquetSink, Sink, TextSink
from drip_tf.io.tables.inference.layout import filled
from drip_tf.io.tables.inference.titles import mentions
from drip_tf.io.tables.notation.cells import GAPS, quoted
from drip_tf.io.tables.notation.dates import Dates
from drip_tf.io.tables.notation.numbers import Numbers
from drip_tf.io.tables.notation.words import Booleans, Words
from drip_tf.io.tables.source import Cells
from drip_tf.names import fold

_FORMATS: dict[str, type[Style]] = {
    ".csv": TextStyle,
    ".tsv": TextStyle,
    ".txt": TextStyle,
    ".gz": TextStyle,
    ".xlsx": SheetStyle,
    ".parquet": ParquetStyle,
    ".pq": ParquetStyle,
}
_FOREIGN = {
    ".xls",
    ".ods",
    ".json",
    ".jsonl",
    ".npz",
    ".npy",
    ".zip",
    ".bz2",
    ".xz",
    ".feather",
    ".drip",
}


class TableWriter:
    """`encode` turns rows into a batch of the file's own cells, and `write` appends a batch."""

    def __init__(
        self, path: Path, partial: Path, dialect: Dialect, verbatim: Collection[str], exact: bool
    ) -> None:
        self._path, self._partial, self._dialect, self._exact = path, partial, dialect, exact
        self._style = _style_for(path, dialect.style)
        self._verbatim = verbatim if type(self._style) is type(dialect.style) else ()
        self._sink: Sink | None = None
        self._fields: list[Field] = []
        self._notes: list[str] = []

    def encode(self, frame: pd.DataFrame, cells: Cells | None = None) -> pa.RecordBatch:
        """With `cells`, the rows as they were read, the verbatim columns are copied from there."""
        arrays = {str(name): _to_arrow(column) for name, column in frame.items()}
        if self._sink is None:
            self._sink = self._open(arrays)
        encoded = [
            self._sink.encode_verbatim(field, cells[field.position])
            if cells is not None
            and field.position is not None
            and field.column.name in self._verbatim
            else self._sink.encode(
                field, pa.nulls(len(frame), pa.string()) if field.key is None else arrays[field.key]
            )
            for field in self._fields
        ]
        return self._sink.batch(encoded)

    def write(self, batch: pa.RecordBatch) -> None:
        assert self._sink is not None, "a batch comes from encode"
        self._sink.write(batch)

    def close(self, *, complete: bool) -> None:
        if self._sink is not None:
            self._sink.close(complete=complete)

    def notes(self) -> list[str]:
        """What the user should know of the file that was written."""
        return self._notes + (self._sink.notes() if self._sink else [])

    def _open(self, arrays: dict[str, pa.Array]) -> Sink:
        if not arrays:
            raise DripError(
                f"no column is left to write to {self._path}. Fit a model that releases at least one."
            )
        self._fields = self._arrange(arrays)
        if isinstance(self._style, ParquetStyle):
            return ParquetSink(self._partial, self._style, self._fields)
        above, below = (
            self._surrounding(rows) for rows in (self._dialect.above, self._dialect.below)
        )
        if isinstance(self._style, TextStyle):
            return TextSink(
                self._partial,
                self._path,
                self._style,
                self._fields,
                above,
                below,
                exact=self._exact,
            )
        from drip_tf.io.tables.formats.sheet_sink import SheetSink

        style = (
            replace(self._style, title="Sheet1")
            if self._reveals([self._style.title])
            else self._style
        )
        native = type(self._dialect.style) is not SheetStyle
        return SheetSink(
            self._partial, self._path, style, self._fields, above, below, all_native=native
        )

    def _arrange(self, arrays: dict[str, pa.Array]) -> list[Field]:
        """The frame's columns in the frame's order, between the spacer columns that the file had at its sides."""
        columns = self._dialect.columns
        named = [position for position, column in enumerate(columns) if column.name is not None]
        positions = {fold(columns[p].name): p for p in named} | {
            str(columns[p].name): p for p in named
        }
        fields = []
        for name, array in arrays.items():
            position = positions.get(name, positions.get(fold(name)))
            default = self._default_notation(array)
            marker = self._dialect.marker if self._dialect.marker in GAPS else ""
            column = (
                Column(name=name, header=name, notation=default, marker=marker)
                if position is None
                else columns[position]
            )
            notation = column.notation
            if isinstance(notation, Typed) or _family(notation.kind) != _family(default.kind):
                notation = default
            fields.append(Field(name, column, notation, position))
        if not named or type(self._style) is not type(self._dialect.style):
            return fields
        spacers = [
            Field(None, column, Words(), position) for position, column in enumerate(columns)
        ]
        return [*spacers[: named[0]], *fields, *spacers[named[-1] + 1 :]]

    def _default_notation(self, array: pa.Array) -> Notation:
        kind = stored_kind(array.type)
        if kind in ("whole", "number"):
            return Numbers(decimal=self._dialect.decimal, whole=kind == "whole")
        if kind == "date":
            return Dates(time=None)
        return Booleans() if kind == "boolean" else Words()

    def _reveals(self, texts: list[str]) -> bool:
        written = {field.position for field in self._fields}
        withheld = (
            c.name
            for p, c in enumerate(self._dialect.columns)
            if c.name is not None and p not in written
        )
        return not self._dialect.revealing.isdisjoint(texts) or mentions(texts, withheld)

    def _surrounding(self, rows: Sequence[Sequence[str]]) -> list[list[str]]:
        """Rows of titles or units. One that may tell of the data gives way to a stand-in, so rows stay in place."""
        result = []
        for row in rows:
            texts = [row[position] for position in filled(row)]
            if len(row) != len(self._dialect.columns):
                cells = list(row)
            elif len(texts) == 1 and row not in self._dialect.below:
                cells = texts + [""] * (len(self._fields) - 1)
            else:
                cells = [
                    "" if field.position is None else row[field.position] for field in self._fields
                ]
            if self._reveals(cells):
                self._notes.append(
                    f"The heading {quoted(' '.join(texts))} may tell of the raw data, and is left out."
                )
                cells = ["-" if cell and row in self._dialect.below else "" for cell in cells]
                cells[0] = cells[0] if row in self._dialect.below else "#"
            elif filled(cells):
                self._notes.append(
                    f"The heading {quoted(' '.join(filter(None, cells)))} is copied as it is."
                )
            result.append(cells)
        return result


@contextmanager
def table_writer(
    path: PathLike, dialect: Dialect, *, verbatim: Collection[str] = (), exact: bool = False
) -> Iterator[TableWriter]:
    """The path's suffix chooses the format; without a known one it is the dialect's. `exact` leaves formulas live."""
    with atomic_file(path) as partial:
        writer = TableWriter(Path(path), partial, dialect, verbatim, exact)
        try:
            yield writer
        except BaseException:
            writer.close(complete=False)
            raise
        writer.close(complete=True)


def write_table(
    frame: pd.DataFrame, path: PathLike, dialect: Dialect | None = None, *, exact: bool = False
) -> None:
    with table_writer(path, dialect or Dialect(), exact=exact) as writer:
        writer.write(writer.encode(frame))
    for note in writer.notes():
        notice(note)


def check_table_name(path: PathLike, source: PathLike) -> None:
    """Refuse a name that promises a format which is not written, unless the input is named so too."""
    suffix = Path(path).suffix.lower()
    if suffix in _FOREIGN and suffix != Path(source).suffix.lower():
        raise DripError(
            f"cannot write a table as {suffix}. Name the output .csv, .tsv, .csv.gz, .parquet or .xlsx."
        )


def _style_for(path: Path, style: Style) -> Style:
    wanted = _FORMATS.get(path.suffix.lower(), type(style))
    style = style if isinstance(style, wanted) else wanted()
    if isinstance(style, TextStyle) and path.name.lower().removesuffix(".gz").endswith(".tsv"):
        return replace(style, separator="\t")
    return style


def _family(kind: str) -> str:
    return "number" if kind == "whole" else kind


def _to_arrow(column: pd.Series) -> pa.Array:
    mixed = (
        column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    ).dtype == object
    array = pa.array(column.astype("str") if mixed else column, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
