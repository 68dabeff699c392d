"""The last step of writing an xlsx file: a new workbook of one sheet, in which text is never a formula."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import openpyxl
import pyarrow as pa
from openpyxl.cell import Cell, WriteOnlyCell

from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import SheetStyle
from drip_tf.io.tables.formats.sinks import EMPTY_ROW, Field
from drip_tf.io.tables.formats.workbook import SHEET_ROWS
from drip_tf.io.tables.notation.cells import decoded

_CELL_LENGTH = 32_767
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class SheetSink:
    """Unless `all_native`, a column that the input stored as text, be it of numbers, is stored as text again."""

    def __init__(
        self,
        partial: Path,
        path: Path,
        style: SheetStyle,
        fields: Sequence[Field],
        above: Sequence[list[str]],
        below: Sequence[list[str]],
        *,
        all_native: bool,
    ) -> None:
        self._partial, self._path, self._fields, self._all_native = (
            partial,
            path,
            fields,
            all_native,
        )
        self._stored = style.formats
        self._formats = [
            None if field.position is None else style.formats.get(field.position)
            for field in fields
        ]
        self._book = openpyxl.Workbook(write_only=True)
        self._book.properties.creator = None
        self._sheet = self._book.create_sheet(style.title)
        self._rows = 0
        for row in (*above, [field.column.header for field in fields], *below):
            self._append([self._text(text) if text else None for text in row])

    def encode(self, field: Field, values: pa.Array) -> pa.Array:
        values = decoded(values)
        native = self._all_native or field.position is None or field.position in self._stored
        if field.notation.kind == "date" and native:
            return values.cast(pa.timestamp("us"))  # a sheet knows no time zones
        if field.notation.kind == "text" or not native:
            return field.notation.format(values)
        return values

    def encode_verbatim(self, field: Field, cells: pa.Array) -> pa.Array:
        if field.column.notation.kind == "text" or field.position not in self._stored:
            return decoded(cells)
        return self.encode(field, pa.array(field.column.read(cells), from_pandas=True))

    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch:
        return pa.record_batch(columns, [str(position) for position in range(len(columns))])

    def write(self, batch: pa.RecordBatch) -> None:
        first = next(
            position for position, field in enumerate(self._fields) if field.key is not None
        )
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            cells = [self._cell(position, value) for position, value in enumerate(row)]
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
                f"a sheet holds {SHEET_ROWS:,} rows, too few for {self._path}. Write CSV or Parquet."
            )
        self._sheet.append(cells)

    def _cell(self, position: int, value: object) -> Cell | None:
        if value is None:
            value = self._fields[position].column.marker
        # A sheet's numbers are finite and have 15 digits.
        if (isinstance(value, float) and not math.isfinite(value)) or (
            isinstance(value, int) and abs(value) >= 10**15
        ):
            value = str(value)
        if isinstance(value, str):
            return self._text(value) if value else None
        cell = WriteOnlyCell(self._sheet, value)
        if self._formats[position] not in (None, "General"):
            cell.number_format = self._formats[position]
        return cell

    def _text(self, text: str) -> Cell:
        text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        if len(text) > _CELL_LENGTH:
            raise DripError(
                f"a cell of {self._path} would exceed a sheet's {_CELL_LENGTH:,} characters. Write CSV."
            )
        cell = WriteOnlyCell(self._sheet, text)
        cell.data_type = "s"
        return cell
