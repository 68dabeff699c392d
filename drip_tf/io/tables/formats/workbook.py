"""Reading one sheet of an xlsx workbook. Its cells become text, so that one reader types every kind of file."""

import datetime as dt
import itertools
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
import pyarrow as pa
from openpyxl.utils.escape import unescape

from drip_tf.errors import DripError, notice
from drip_tf.io.tables.dialect import SheetStyle
from drip_tf.io.tables.inference.layout import (
    HEAD_ROWS,
    Layout,
    check_width,
    filled,
    find_layout,
    known_names,
)
from drip_tf.io.tables.notation.cells import strings
from drip_tf.io.tables.options import ReadOptions
from drip_tf.limits import MAX_WORKBOOK_BYTES
from drip_tf.names import fold, listing

SHEET_ROWS = 1_048_576
_CHUNK_ROWS = 20_000
_UNCOMPUTED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*(?:</f>|/>)(?:<v ?/>|<v></v>)?</c>')


class WorkbookFile:
    """Parsing a sheet is slow and a sheet is bounded, so it is parsed once and held."""

    def __init__(self, path: Path, options: ReadOptions, names: Collection[str]) -> None:
        self.path = path
        try:
            with path.open("rb") as file, warnings.catch_warnings():
                warnings.filterwarnings(
                    "ignore", module="openpyxl"
                )  # about features that are not read anyway
                self._check_archive(zipfile.ZipFile(file))
                book = openpyxl.load_workbook(
                    file, read_only=True, data_only=True, keep_links=False
                )
                sheet = self._choose(book.worksheets, options.sheet, names)
                self._check_formulas(zipfile.ZipFile(file), sheet)
                self._read(
                    sheet, find_layout(_head(sheet), path, names=names, at=options.header_row)
                )
        except DripError:
            raise
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            ParseError,
            LookupError,
            TypeError,
            ValueError,
            OSError,
        ) as error:
            raise DripError(
                f"{path} is not an xlsx workbook, or is damaged. Save it again as xlsx or CSV."
            ) from error

    def chunks(self) -> Iterator[list[pa.Array]]:
        return iter(self._chunks)

    def _check_archive(self, archive: zipfile.ZipFile) -> None:
        if "[Content_Types].xml" not in archive.namelist():
            raise DripError(
                f"{self.path} is an archive but not an xlsx workbook. Unpack it, or save it as xlsx or CSV."
            )
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise DripError(
                f"{self.path} unpacks to more than {MAX_WORKBOOK_BYTES >> 20} MB, which is the limit for a workbook. "
                "Save the sheet as CSV."
            )

    def _check_formulas(self, archive: zipfile.ZipFile, sheet: Any) -> None:
        """A formula that no spreadsheet program has computed would be read as an empty cell."""
        with archive.open(sheet._worksheet_path) as xml:
            if any(
                b"<f" in block and _UNCOMPUTED.search(block)
                for block in iter(lambda: xml.read(2**22), b"")
            ):
                raise DripError(
                    f"{self.path} has formulas without stored results. Open it in a spreadsheet program and save it."
                )

    def _choose(self, sheets: list[Any], wanted: str | None, names: Collection[str]) -> Any:
        titles = listing(sheet.title for sheet in sheets)
        if wanted is not None:
            for sheet in sheets:
                if fold(sheet.title) == fold(wanted):
                    return sheet
            raise DripError(f'no sheet "{wanted}" in {self.path}. Sheets: {titles}')
        if len(sheets) == 1:
            return sheets[0]

        def promise(sheet: Any) -> tuple[int, bool, bool, bool]:
            rows = [row for row in _head(sheet) if filled(row)]
            known = max((known_names(row, names) for row in rows), default=0)
            return (
                known,
                sum(len(filled(row)) > 1 for row in rows) > 1,
                bool(rows),
                sheet.sheet_state == "visible",
            )

        scores = [promise(sheet) for sheet in sheets]
        if scores.count(max(scores)) > 1 and max(scores)[2]:
            raise DripError(
                f"{self.path} has several sheets that could be meant. Choose with --sheet: {titles}"
            )
        sheet = sheets[scores.index(max(scores))]
        notice(
            f'Only the sheet "{sheet.title}" of {self.path} is read. --sheet chooses another: {titles}'
        )
        return sheet

    def _read(self, sheet: Any, layout: Layout) -> None:
        formats: dict[int, str] = {}
        fractional, chunks = set(), []
        rows = itertools.islice(_rows(sheet), layout.start, None)
        while batch := list(itertools.islice(rows, _CHUNK_ROWS)):
            for row in batch:
                for position, cell in enumerate(row):
                    if (
                        position not in formats
                        and cell.value is not None
                        and not isinstance(cell.value, str)
                    ):
                        formats[position] = cell.number_format
                    if isinstance(cell.value, float):
                        fractional.add(position)
            texts = [[_text(cell.value) for cell in row] for row in batch if row]
            check_width(max(map(len, texts), default=0), self.path)
            chunks.append(
                [strings(list(cells)) for cells in itertools.zip_longest(*texts, fillvalue="")]
            )
        width = max([len(layout.header), *map(len, chunks)])
        self._chunks = [
            chunk + [pa.repeat("", len(chunk[0]))] * (width - len(chunk))
            for chunk in chunks
            if chunk
        ]
        self.style = SheetStyle(
            title=sheet.title, formats=formats, fractional=frozenset(fractional)
        )

        def padded(row: tuple[str, ...]) -> tuple[str, ...]:
            return row + ("",) * (width - len(row))

        self.layout = Layout(
            header=padded(layout.header),
            above=tuple(map(padded, layout.above)),
            below=tuple(map(padded, layout.below)),
        )


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    """Without the empty cells at each row's end."""
    sheet.reset_dimensions()  # the size that a workbook states is often wrong
    for number, row in enumerate(sheet.iter_rows()):
        if number >= SHEET_ROWS:
            raise ValueError("more rows than a sheet has")
        end = len(row)
        while end and row[end - 1].value is None:
            end -= 1
        yield row[:end]


def _head(sheet: Any) -> list[list[str]]:
    return [
        [_text(cell.value) for cell in row] for row in itertools.islice(_rows(sheet), HEAD_ROWS)
    ]


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.15g}"  # a spreadsheet's own precision
    return unescape(value) if isinstance(value, str) else str(value)
