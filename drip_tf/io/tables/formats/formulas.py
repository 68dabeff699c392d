"""Finding a workbook's formulas that no spreadsheet program has computed.

Libraries that write workbooks compute nothing. They leave a formula's result out, or store 0 and
ask for everything to be computed on opening. openpyxl reads those as an empty cell and as 0.
"""

import re
import string
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

_ASKS_FOR_COMPUTING = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)|calcOnSave=["'](?:0|false)""")


def first_uncomputed(archive: zipfile.ZipFile, sheet_path: str) -> str | None:
    """The address of such a cell in this sheet, or None."""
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
