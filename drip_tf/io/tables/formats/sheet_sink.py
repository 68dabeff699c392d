"""Writing xlsx: a new workbook of one sheet, in which text is never a formula."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import openpyxl
import pyarrow as pa
from openpyxl.cell import Cell, WriteOnlyCell

from drip_tf.data.notation.cells import decoded
from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import SheetStyle
from drip_tf.io.tables.formats.sinks import EMPTY_ROW, OutputColumn
from drip_tf.io.tables.formats.workbook import SHEET_ROWS, cell_text

_CELL_LENGTH = 32_767
_EXACT_IN_SHEET = 10**15
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class SheetSink:
    """A column that the input stored as text, be it of numbers, stays text."""

    def __init__(
        self,
        partial: Path,
        path: Path,
        style: SheetStyle,
        outputs: list[OutputColumn],
        top: Sequence[list[str]],
    ) -> None:
        self._partial = partial
        self._path = path
        self._outputs = outputs
        self._style = style
        self._book = openpyxl.Workbook(write_only=True)
        self._book.properties.creator = None
        self._sheet = self._book.create_sheet("Sheet1")
        self._rows = 0
        for row in top:
            self._append(list(map(self._text, row)))

    def encode(self, output: OutputColumn, values: pa.Array) -> pa.Array:
        values = decoded(values)
        as_text = output.notation.kind == "text" or output.styled_as in self._style.texts
        zoned = getattr(values.type, "tz", None)  # a sheet's own dates know no time zones
        if as_text or zoned:
            return output.notation.format(values)
        return values.cast(pa.timestamp("us")) if output.notation.kind == "date" else values

    def encode_verbatim(self, output: OutputColumn, cells: pa.Array) -> pa.Array:
        if output.source.notation.kind == "text" or output.styled_as not in self._style.formats:
            return decoded(cells)
        return self.encode(output, pa.array(output.source.read(cells), from_pandas=True))

    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch:
        return pa.record_batch(columns, [str(position) for position in range(len(columns))])

    def write(self, batch: pa.RecordBatch) -> None:
        columns = [column.to_pylist() for column in batch.columns]
        for row in zip(*columns, strict=True):
            cells = list(map(self._cell, self._outputs, row))
            if all(cell is None for cell in cells):
                cells[0] = self._text(EMPTY_ROW)
            self._append(cells)

    def close(self, *, complete: bool) -> None:
        if complete:
            self._book.save(self._partial)
        else:
            with suppress(OSError):
                self._sheet.close()

    def notes(self) -> list[str]:
        return []

    def _append(self, cells: list[Cell | None]) -> None:
        self._rows += 1
        if self._rows > SHEET_ROWS:
            raise DripError(
                f"a sheet holds {SHEET_ROWS:,} rows, too few for {self._path}. "
                "Write CSV or Parquet."
            )
        self._sheet.append(cells)

    def _cell(self, output: OutputColumn, value: object) -> Cell | None:
        if value is None:
            return self._text(output.source.marker)
        position = output.styled_as
        number_format = None if position is None else self._style.formats.get(position)
        if number_format is not None and isinstance(value, str):
            value = _as_stored(value)
        if isinstance(value, str) or _is_beyond_sheet(value):
            return self._text(str(value))
        cell = WriteOnlyCell(self._sheet, value)
        if number_format not in (None, "General"):
            cell.number_format = number_format
        return cell

    def _text(self, text: str) -> Cell | None:
        if not text:
            return None
        text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        if len(text) > _CELL_LENGTH:
            raise DripError(
                f"a cell of {self._path} would exceed a sheet's {_CELL_LENGTH:,} characters. "
                "Write CSV."
            )
        cell = WriteOnlyCell(self._sheet, text)
        cell.data_type = "s"
        return cell


def _as_stored(text: str) -> object:
    """The number or the time of day that a sheet's reader would turn into just this text."""
    for parse in (int, float, dt.time.fromisoformat):
        with suppress(ValueError):
            value = parse(text)
            if cell_text(value) == text and not getattr(value, "tzinfo", None):
                return value
    return text


def _is_beyond_sheet(value: object) -> bool:
    """A sheet's numbers are finite, and have 15 digits."""
    if isinstance(value, float):
        return not math.isfinite(value)
    return isinstance(value, int) and abs(value) >= _EXACT_IN_SHEET
