"""Writing xlsx: a new workbook of one sheet, in which text is never a formula."""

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
from drip_tf.io.tables.formats.sinks import EMPTY_ROW, Field, first_with_values
from drip_tf.io.tables.formats.workbook import SHEET_ROWS

_CELL_LENGTH = 32_767
_EXACT_IN_SHEET = 10**15
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class SheetSink:
    """Unless `all_native`, a column that the input stored as text, be it of numbers, stays text."""

    def __init__(
        self,
        partial: Path,
        path: Path,
        style: SheetStyle,
        fields: list[Field],
        top: Sequence[list[str]],
        *,
        all_native: bool,
    ) -> None:
        self._partial = partial
        self._path = path
        self._fields = fields
        self._all_native = all_native
        self._formats = style.formats
        self._book = openpyxl.Workbook(write_only=True)
        self._book.properties.creator = None
        self._sheet = self._book.create_sheet(style.title)
        self._rows = 0
        for row in top:
            self._append(list(map(self._text, row)))

    def encode(self, field: Field, values: pa.Array) -> pa.Array:
        values = decoded(values)
        native = self._all_native or field.position is None or field.position in self._formats
        zoned = getattr(values.type, "tz", None)  # a sheet's own dates know no time zones
        if field.notation.kind == "text" or zoned or not native:
            return field.notation.format(values)
        return values.cast(pa.timestamp("us")) if field.notation.kind == "date" else values

    def encode_verbatim(self, field: Field, cells: pa.Array) -> pa.Array:
        if field.column.notation.kind == "text" or field.position not in self._formats:
            return decoded(cells)
        return self.encode(field, pa.array(field.column.read(cells), from_pandas=True))

    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch:
        return pa.record_batch(columns, [str(position) for position in range(len(columns))])

    def write(self, batch: pa.RecordBatch) -> None:
        first = first_with_values(self._fields)
        columns = [column.to_pylist() for column in batch.columns]
        for row in zip(*columns, strict=True):
            cells = list(map(self._cell, self._fields, row))
            if all(cell is None for cell in cells):
                cells[first] = self._text(EMPTY_ROW)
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

    def _cell(self, field: Field, value: object) -> Cell | None:
        if value is None:
            return self._text(field.column.marker)
        if isinstance(value, str) or _is_beyond_sheet(value):
            return self._text(str(value))
        cell = WriteOnlyCell(self._sheet, value)
        if field.position is not None and self._formats.get(field.position, "General") != "General":
            cell.number_format = self._formats[field.position]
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


def _is_beyond_sheet(value: object) -> bool:
    """A sheet's numbers are finite, and have 15 digits."""
    if isinstance(value, float):
        return not math.isfinite(value)
    return isinstance(value, int) and abs(value) >= _EXACT_IN_SHEET
