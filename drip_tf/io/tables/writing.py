"""Writing a table in a dialect, whole or not at all. No index or metadata is ever written."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from drip_tf.data.notation.cells import Cells
from drip_tf.data.notation.dates import Dates
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike, atomic_file
from drip_tf.io.tables.arranging import Headings, fields_for, with_repeats, with_spacers
from drip_tf.io.tables.dialect import (
    Dialect,
    JsonStyle,
    LineStyle,
    ParquetStyle,
    SheetStyle,
    Style,
    TextStyle,
)
from drip_tf.io.tables.formats.json_sink import JsonSink
from drip_tf.io.tables.formats.parquet_sink import ParquetSink
from drip_tf.io.tables.formats.sinks import Field, Sink
from drip_tf.io.tables.formats.text_sink import TextSink

_FORMATS: dict[str, type[Style]] = {
    ".csv": TextStyle,
    ".tsv": TextStyle,
    ".txt": TextStyle,
    ".jsonl": JsonStyle,
    ".ndjson": JsonStyle,
    ".xlsx": SheetStyle,
    ".parquet": ParquetStyle,
    ".pq": ParquetStyle,
}
_STATISTICS = {".arff", ".dta", ".sav", ".sas7bdat", ".xpt"}
_ARCHIVES = {".zip", ".bz2", ".xz"}
_FOREIGN = {".xls", ".ods", ".json", ".npz", ".npy", ".feather", ".drip", *_STATISTICS, *_ARCHIVES}


class TableWriter:
    """`encode` turns rows into a batch of the file's own cells, and `write` appends a batch."""

    def __init__(
        self, path: Path, partial: Path, dialect: Dialect, verbatim: Collection[str], exact: bool
    ) -> None:
        self._path = path
        self._partial = partial
        self._dialect = dialect
        self._exact = exact
        self._style = _style_for(path, dialect.style)
        self._same_format = type(self._style) is type(dialect.style)
        self._verbatim = verbatim if self._same_format else ()
        self._sink: Sink | None = None
        self._fields: list[Field] = []
        self._notes: list[str] = []

    def encode(self, frame: pd.DataFrame, cells: Cells | None = None) -> pa.RecordBatch:
        """With `cells`, the rows as they were read, the verbatim columns are copied from there."""
        arrays = {str(name): _to_arrow(column) for name, column in frame.items()}
        if self._sink is None:
            self._sink = self._open(arrays)
        columns = []
        for field in self._fields:
            if cells and field.position is not None and field.column.name in self._verbatim:
                columns.append(self._sink.encode_verbatim(field, cells[field.position]))
            elif field.key is None:
                columns.append(self._sink.encode(field, pa.nulls(len(frame), pa.string())))
            else:
                columns.append(self._sink.encode(field, _with_zone(arrays[field.key], field)))
        return self._sink.batch(columns)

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
                f"no column is left to write to {self._path}. "
                "Fit a model that releases at least one."
            )
        types = {name: array.type for name, array in arrays.items()}
        self._fields = fields_for(types, self._dialect)
        if isinstance(self._style, ParquetStyle):
            return ParquetSink(self._partial, self._style, self._fields)
        if isinstance(self._style, JsonStyle):
            return JsonSink(self._partial, self._path, self._style, self._fields)
        self._fields = with_repeats(self._fields, self._dialect)
        if self._same_format:
            self._fields = with_spacers(self._fields, self._dialect)
        headings = Headings(self._dialect, self._fields)
        self._notes = headings.notes
        if isinstance(self._style, SheetStyle):
            return self._open_sheet(self._style, headings)
        return TextSink(
            self._partial,
            self._path,
            self._style,
            self._fields,
            headings.above,
            headings.below,
            headed=self._dialect.headed,
            exact=self._exact,
        )

    def _open_sheet(self, style: SheetStyle, headings: Headings) -> Sink:
        from drip_tf.io.tables.formats.sheet_sink import SheetSink  # openpyxl is slow to import

        if headings.reveal([style.title]):
            style = replace(style, title=SheetStyle.title)
        top = list(headings.above)
        if self._dialect.headed:
            top.append([field.column.header for field in self._fields])
        top += headings.below
        return SheetSink(
            self._partial, self._path, style, self._fields, top, all_native=not self._same_format
        )


@contextmanager
def table_writer(
    path: PathLike, dialect: Dialect, *, verbatim: Collection[str] = (), exact: bool = False
) -> Iterator[TableWriter]:
    """The path's suffix chooses the format, or else the dialect. `exact` leaves formulas live."""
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
    """Refuse a name that promises a format which is not written, unless the input's does too."""
    suffix = Path(path).suffix.lower()
    if suffix in _FOREIGN and suffix != Path(source).suffix.lower():
        raise DripError(
            f"cannot write a table as {suffix}. "
            "Name the output .csv, .tsv, .csv.gz, .jsonl, .parquet or .xlsx."
        )


def _style_for(path: Path, style: Style) -> Style:
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    wanted = _FORMATS.get(suffix, type(style))
    if name.endswith(".gz") and not issubclass(wanted, LineStyle):
        wanted = TextStyle
    if not isinstance(style, wanted):
        style = wanted()
    if isinstance(style, TextStyle) and suffix == ".tsv":
        return replace(style, separator="\t")
    return style


def _to_arrow(column: pd.Series) -> pa.Array:
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.cat.categories if is_categorical else column
    if values.dtype == object:  # which may mix types
        column = column.astype("str")
    array = pa.array(column, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _with_zone(values: pa.Array, field: Field) -> pa.Array:
    """Times that had an offset were read as UTC, and every format is to say so."""
    had_offset = isinstance(field.notation, Dates) and field.notation.zoned
    if had_offset and pa.types.is_timestamp(values.type) and values.type.tz is None:
        return values.cast(pa.timestamp(values.type.unit, "UTC"))
    return values
