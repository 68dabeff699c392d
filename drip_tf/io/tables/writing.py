"""Writing a table in a dialect, whole or not at all.

Of the input's own text, only the column names, a survey tool's headings and the verbatim columns
are written. No title, sheet name, index or metadata is.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.notation.cells import GAPS, Cells, decoded, encoded
from drip_tf.data.notation.column import FileColumn, Nested, Notation, Typed, stored_kind
from drip_tf.data.notation.dates import Dates
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.words import Booleans, Words
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike, atomic_file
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
from drip_tf.io.tables.formats.sinks import OutputColumn, Sink
from drip_tf.io.tables.formats.text_sink import TextSink
from drip_tf.io.tables.header import cell
from drip_tf.names import fold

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
        self._verbatim = verbatim
        self._sink: Sink | None = None
        self._outputs: list[OutputColumn] = []

    def encode(self, frame: pd.DataFrame, cells: Cells | None = None) -> pa.RecordBatch:
        """With `cells`, the rows as they were read, the verbatim columns are copied from there."""
        arrays = {str(name): _to_arrow(column) for name, column in frame.items()}
        if self._sink is None:
            self._sink = self._open(arrays)
        columns = []
        for output in self._outputs:
            if cells is None or output.position is None or not self._is_copied(output):
                columns.append(self._sink.encode(output, _with_zone(arrays[output.key], output)))
            elif self._same_format:
                columns.append(self._sink.encode_verbatim(output, cells[output.position]))
            else:
                columns.append(self._sink.encode(output, self._texts(cells[output.position])))
        return self._sink.batch(columns)

    def write(self, batch: pa.RecordBatch) -> None:
        assert self._sink is not None, "a batch comes from encode"
        self._sink.write(batch)

    def close(self, *, complete: bool) -> None:
        if self._sink is not None:
            self._sink.close(complete=complete)

    def notes(self) -> list[str]:
        """What the user should know of the file that was written."""
        notes = self._sink.notes() if self._sink else []
        if self._dialect.title_rows or () in self._dialect.headings:
            notes.append(
                "The text above or under the header could tell of the raw data, and is left out."
            )
        return notes

    def _is_copied(self, output: OutputColumn) -> bool:
        """Whether a column's raw cells are written. Between formats, numbers go as values."""
        if output.source.name not in self._verbatim:
            return False
        notation = output.source.notation
        if self._same_format or notation.kind == "text":
            return True
        has_offsets = isinstance(notation, Dates) and notation.zoned
        to_text = isinstance(self._style, TextStyle) and not isinstance(notation, Typed)
        return has_offsets or to_text

    def _plain_if_copied(self, output: OutputColumn) -> OutputColumn:
        """Text that is copied to another format changes no spelling, and gets no word for a gap."""
        if self._same_format or not self._is_copied(output):
            return output
        return replace(output, source=replace(output.source, marker=""), notation=Words())

    def _texts(self, cells: pa.Array) -> pa.Array:
        """Raw cells as text, and null where they are empty."""
        texts = decoded(encoded(cells))
        has_nulls = isinstance(self._dialect.style, ParquetStyle)
        return pc.if_else(cells.is_null() if has_nulls else pc.equal(texts, ""), None, texts)

    def _open(self, arrays: dict[str, pa.Array]) -> Sink:
        if not arrays:
            raise DripError(
                f"no column is left to write to {self._path}. "
                "Fit a model that releases at least one."
            )
        types = {name: array.type for name, array in arrays.items()}
        outputs = _output_columns(types, self._dialect, self._verbatim)
        self._outputs = list(map(self._plain_if_copied, outputs))
        if isinstance(self._style, ParquetStyle):
            return ParquetSink(self._partial, self._style, self._outputs)
        if isinstance(self._style, JsonStyle):
            return JsonSink(self._partial, self._path, self._style, self._outputs)
        self._outputs = _with_repeats(self._outputs, self._dialect)
        title_rows, headings = self._around_header()
        if isinstance(self._style, SheetStyle):
            from drip_tf.io.tables.formats.sheet_sink import SheetSink  # openpyxl is slow to import

            top: list[list[str]] = [[] for _ in range(title_rows)]
            if self._dialect.headed:
                top.append([output.source.header for output in self._outputs])
            return SheetSink(self._partial, self._path, self._style, self._outputs, top + headings)
        return TextSink(
            self._partial,
            self._path,
            self._style,
            self._outputs,
            title_rows=title_rows,
            headings=headings,
            headed=self._dialect.headed,
            exact=self._exact,
        )

    def _around_header(self) -> tuple[int, list[list[str]]]:
        """The number of empty rows above the header, and the rows under it.

        In the input's own format an empty row stands for each that is left out, so that a program
        which skips them by their number still finds the header and the first record.
        """
        headings = []
        for row in self._dialect.headings:
            if row:
                positions = [output.position for output in self._outputs]
                headings.append(["" if at is None else cell(row, at) for at in positions])
            elif self._same_format:
                headings.append([])
        return self._dialect.title_rows if self._same_format else 0, headings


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


def _output_columns(
    types: Mapping[str, pa.DataType], dialect: Dialect, verbatim: Collection[str]
) -> list[OutputColumn]:
    """A frame's columns in the frame's order, each in the file's notation if that can write it."""
    names = {at: column.name for at, column in enumerate(dialect.columns) if column.name}
    exact = {name: at for at, name in names.items()}
    folded = {fold(name): at for at, name in names.items()}
    positions = {name: exact.get(name, folded.get(fold(name))) for name in types}
    found = [dialect.columns[at] for at in positions.values() if at is not None]
    marker = _usual_marker([column for column in found if column.name not in verbatim])
    outputs = []
    for name, position in positions.items():
        default = _default_notation(types[name], dialect.decimal or ".")
        if position is None:
            source = FileColumn(name=name, header=name, notation=default, marker=marker)
        else:
            source = dialect.columns[position]
        notation = source.notation
        if isinstance(notation, Typed | Nested) or _family(notation) != _family(default):
            notation = default
        follows_cells = source.name in verbatim or not dialect.few_rows
        outputs.append(OutputColumn(name, source, notation, position, follows_cells))
    return outputs


def _usual_marker(columns: list[FileColumn]) -> str:
    """The commonest word for "missing", among those that no reader takes for a category."""
    markers = Counter(column.marker for column in columns if column.marker in GAPS)
    return max(markers, key=markers.__getitem__, default="")


def _default_notation(given: pa.DataType, decimal: str) -> Notation:
    kind = stored_kind(given)
    if kind in ("whole", "number"):
        return Numbers(decimal=decimal, whole=kind == "whole")
    if kind == "date":
        return Dates(time=None)
    return Booleans() if kind == "boolean" else Words()


def _family(notation: Notation) -> str:
    return "number" if notation.kind == "whole" else notation.kind


def _with_repeats(outputs: list[OutputColumn], dialect: Dialect) -> list[OutputColumn]:
    """A column that the file had twice is written twice, with the same cells."""
    originals = {output.position: output for output in outputs}
    outputs = list(outputs)
    for position, column in enumerate(dialect.columns):
        if column.repeats is not None and column.repeats in originals:
            original = originals[column.repeats]
            renamed = replace(original.source, header=column.header)
            earlier = [at for at, output in enumerate(outputs) if _is_before(output, position)]
            outputs.insert(earlier[-1] + 1, replace(original, source=renamed, position=position))
    return outputs


def _is_before(output: OutputColumn, position: int) -> bool:
    return output.position is not None and output.position < position


def _to_arrow(column: pd.Series) -> pa.Array:
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.cat.categories if is_categorical else column
    if values.dtype == object:  # which may mix types
        column = column.astype("str")
    array = pa.array(column, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _with_zone(values: pa.Array, output: OutputColumn) -> pa.Array:
    """Times that had an offset were read as UTC, and every format is to say so."""
    had_offset = isinstance(output.notation, Dates) and output.notation.zoned
    if had_offset and pa.types.is_timestamp(values.type) and values.type.tz is None:
        return values.cast(pa.timestamp(values.type.unit, "UTC"))
    return values
