"""Reading one sheet of an xlsx workbook. Its cells become text, for one reader to type."""

import datetime as dt
import itertools
import re
import string
import warnings
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError

import openpyxl
import pyarrow as pa
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.styles.numbers import is_builtin, is_datetime
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from drip_tf.data.notation.cells import DOUBTFUL_GAPS, GAPS, Cells, strings
from drip_tf.data.notation.options import ReadOptions
from drip_tf.errors import DripError, notice
from drip_tf.io.tables.dialect import SheetStyle
from drip_tf.io.tables.header import HEAD_ROWS, filled, known_names
from drip_tf.io.tables.layout import HeaderLayout, check_width, find_layout
from drip_tf.limits import MAX_WORKBOOK_BYTES
from drip_tf.names import fold, listing

SHEET_ROWS = 1_048_576
_CHUNK_ROWS = 20_000
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # in a number format
_DIGIT_PLACES = re.compile(r"[#0][#0,]*(?:\.[#0]+)?(?:E[+\-]0+)?%?")
_MOMENT_FORMATS = {"date": "yyyy-mm-dd", "time": "hh:mm:ss", "datetime": "yyyy-mm-dd hh:mm:ss"}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    OSError,
)

_ASKS_FOR_COMPUTING = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)|calcOnSave=["'](?:0|false)""")


class _Promise(NamedTuple):
    """How likely a sheet is the one that is meant. Earlier fields count first."""

    known_names: int
    has_table: bool
    has_cells: bool
    visible: bool


class WorkbookFile:
    """Parsing a sheet is slow and a sheet is bounded, so it is parsed once and held."""

    def __init__(self, path: Path, options: ReadOptions, names: Collection[str]) -> None:
        self.path = path
        try:
            with path.open("rb") as file, warnings.catch_warnings():
                # It warns of features that are not read anyway.
                warnings.filterwarnings("ignore", module="openpyxl")
                self._load(file, options, names)
        except DripError:
            raise
        except _DAMAGE as error:
            raise DripError(
                f"{path} is not an xlsx workbook, or is damaged. Save it again as xlsx or CSV."
            ) from error

    def chunks(self) -> Iterator[Cells]:
        return iter(self._chunks)

    def _load(self, file: IO[bytes], options: ReadOptions, names: Collection[str]) -> None:
        archive = zipfile.ZipFile(file)
        self._check_archive(archive)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheet = self._choose(book.worksheets, options.sheet, names)
        address = _first_uncomputed(archive, sheet._worksheet_path)
        if address is not None:
            raise DripError(
                f"{self.path} has formulas without stored results, such as cell {address} of the "
                f'sheet "{sheet.title}". Open it in a spreadsheet program, recalculate and save it.'
            )
        self._read(sheet, find_layout(_head(sheet), self.path, options, names))

    def _check_archive(self, archive: zipfile.ZipFile) -> None:
        if "[Content_Types].xml" not in archive.namelist():
            raise DripError(
                f"{self.path} is an archive but not an xlsx workbook. "
                "Unpack it, or save it as xlsx or CSV."
            )
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise DripError(
                f"{self.path} unpacks to more than {MAX_WORKBOOK_BYTES >> 20} MB, which is the "
                "limit for a workbook. Save the sheet as CSV."
            )

    def _choose(
        self, sheets: list[ReadOnlyWorksheet], wanted: str | None, names: Collection[str]
    ) -> ReadOnlyWorksheet:
        titles = listing(sheet.title for sheet in sheets)
        if wanted is not None:
            for sheet in sheets:
                if fold(sheet.title) == fold(wanted):
                    return sheet
            raise DripError(f'no sheet "{wanted}" in {self.path}. Sheets: {titles}')
        if len(sheets) == 1:
            return sheets[0]
        promises = [_promise(sheet, names) for sheet in sheets]
        best = max(promises)
        if best.has_cells and promises.count(best) > 1:
            raise DripError(
                f"{self.path} has several sheets that could be meant. Choose with --sheet: {titles}"
            )
        sheet = sheets[promises.index(best)]
        notice(
            f'Only the sheet "{sheet.title}" of {self.path} is read. '
            f"--sheet chooses another: {titles}"
        )
        return sheet

    def _read(self, sheet: ReadOnlyWorksheet, layout: HeaderLayout) -> None:
        stored = _StoredTypes()
        chunks = []
        rows = filter(None, itertools.islice(_rows(sheet), layout.start, None))
        while batch := list(itertools.islice(rows, _CHUNK_ROWS)):
            check_width(max(map(len, batch)), self.path)
            for row in batch:
                stored.add(row)
            columns = itertools.zip_longest(*map(_texts, batch), fillvalue="")
            chunks.append(list(map(strings, columns)))
        width = max([len(layout.header), *map(len, chunks)])
        for chunk in chunks:
            chunk += [pa.repeat("", len(chunk[0]))] * (width - len(chunk))
        self._chunks = chunks
        self.style = stored.style()
        padding = ("",) * (width - len(layout.header))
        self.layout = replace(layout, header=layout.header + padding)


def _promise(sheet: ReadOnlyWorksheet, names: Collection[str]) -> _Promise:
    rows = [row for row in _head(sheet) if filled(row)]
    return _Promise(
        known_names=max((known_names(row, names) for row in rows), default=0),
        has_table=sum(len(filled(row)) > 1 for row in rows) > 1,
        has_cells=bool(rows),
        visible=sheet.sheet_state == "visible",
    )


class _StoredTypes:
    """What each column of a sheet stores, gathered row by row."""

    def __init__(self) -> None:
        self._formats: dict[int, Counter[str]] = defaultdict(Counter)
        self._fractional: set[int] = set()
        self._texts: set[int] = set()

    def add(self, row: Sequence[ReadOnlyCell]) -> None:
        for position, cell in enumerate(row):
            value = cell.value
            if isinstance(value, str):
                if value not in GAPS and value not in DOUBTFUL_GAPS:
                    self._texts.add(position)
            elif value is not None:
                self._formats[position][cell.number_format] += 1
            if isinstance(value, float):
                self._fractional.add(position)

    def style(self) -> SheetStyle:
        """Each column gets its commonest number format, so that no one row's is released."""
        formats = {}
        for position, counts in self._formats.items():
            commonest = max(sorted(counts), key=counts.__getitem__)
            formats[position] = _without_text(commonest)
        return SheetStyle(
            formats=formats,
            texts=frozenset(self._texts - set(formats)),
            fractional=frozenset(self._fractional),
        )


def _without_text(number_format: str) -> str:
    """One of the formats that every spreadsheet has, or just the places for digits."""
    if is_builtin(number_format):
        return number_format
    codes = _LITERALS.sub("", number_format).split(";")[0]
    moment = is_datetime(codes.lower())
    if moment is not None:
        return _MOMENT_FORMATS[moment]
    places = _DIGIT_PLACES.search(codes)
    return places[0] if places else "General"


def _rows(sheet: ReadOnlyWorksheet) -> Iterator[tuple[ReadOnlyCell, ...]]:
    """Without the empty cells at each row's end."""
    sheet.reset_dimensions()  # the size that a workbook states is often wrong
    for number, row in enumerate(sheet.iter_rows()):
        if number >= SHEET_ROWS:
            raise ValueError("more rows than a sheet has")
        end = len(row)
        while end and row[end - 1].value is None:
            end -= 1
        yield row[:end]


def _head(sheet: ReadOnlyWorksheet) -> list[list[str]]:
    return list(map(_texts, itertools.islice(_rows(sheet), HEAD_ROWS)))


def _texts(row: Sequence[ReadOnlyCell]) -> list[str]:
    return [cell_text(cell.value) for cell in row]


def cell_text(value: object) -> str:
    """What a sheet stores in a cell, as the text that the reader types."""
    if value is None:
        return ""
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.15g}"  # a spreadsheet's own precision
    return unescape(value) if isinstance(value, str) else str(value)


def _first_uncomputed(archive: zipfile.ZipFile, sheet_path: str) -> str | None:
    """The address of a formula in this sheet that no spreadsheet program has computed, or None.

    Libraries that write workbooks compute nothing. They leave a formula's result out, or store 0
    and ask for everything to be computed on opening. openpyxl reads those as empty and as 0.
    """
    first_cells: dict[str, str] = {}
    computed = set()
    for address, result in _formulas(archive, sheet_path):
        if result is None:
            return address
        column = address.rstrip(string.digits)
        first_cells.setdefault(column, address)
        if result != "0":
            computed.add(column)
    all_zero = [address for column, address in first_cells.items() if column not in computed]
    return all_zero[0] if all_zero and _asks_for_computing(archive) else None


def _formulas(archive: zipfile.ZipFile, sheet_path: str) -> Iterator[tuple[str, str | None]]:
    """The address and the stored result of each formula."""
    with archive.open(sheet_path) as xml:
        for _, element in ElementTree.iterparse(xml):
            if element.tag.endswith("}row"):
                for cell in element.iterfind("{*}c/{*}f/.."):
                    yield cell.get("r", "?"), _result(cell)
                element.clear()


def _result(cell: ElementTree.Element) -> str | None:
    result = cell.findtext("{*}v")
    if cell.get("t") in ("str", "inlineStr"):  # text, which may well be empty
        return result or ""
    return result or None


def _asks_for_computing(archive: zipfile.ZipFile) -> bool:
    parts = [name for name in archive.namelist() if name.endswith("workbook.xml")]
    return any(_ASKS_FOR_COMPUTING.search(archive.read(name)) for name in parts)
