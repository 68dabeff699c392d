"""Opening a table file by its content, since names lie: many a `.xls` file is tabbed text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from drip_tf.data.notation.cells import Cells
from drip_tf.data.notation.options import Expected, ReadOptions
from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import Style
from drip_tf.io.tables.formats.decoding import TextFile
from drip_tf.io.tables.formats.delimited import DelimitedFile
from drip_tf.io.tables.formats.foreign import json_document, refuse_foreign
from drip_tf.io.tables.formats.json_lines import JsonLinesFile
from drip_tf.io.tables.formats.parquet import ParquetFile
from drip_tf.io.tables.inference.layout import Layout

_START = 2**16  # bytes or characters: enough to get past the comments that open an ARFF file
_PARQUET = re.compile(rb"PAR1[^\w,;|\t \r\n]")  # and not a column named PAR1
_ZIP = b"PK\x03\x04"
_JSON_OBJECT = re.compile(r'\s*(?:(?:```|//|#)[^\r\n]*[\r\n]\s*)*\{\s*(?:"(?:[^"\\]|\\.)*"\s*:|\})')
_JSON_ARRAY = re.compile(r"\s*\[\s*[\[{]")


class TableFile(Protocol):
    @property
    def layout(self) -> Layout: ...

    @property
    def style(self) -> Style: ...

    def chunks(self) -> Iterator[Cells]:
        """The rows of data, with a column for each cell of the layout's header."""


def open_table(path: Path, options: ReadOptions, expected: Expected) -> TableFile:
    start = _first_bytes(path)
    names = list(expected.hints)
    if _PARQUET.match(start):
        return ParquetFile(path, with_index=expected.others.intact)
    if start.startswith(_ZIP):
        from drip_tf.io.tables.formats.workbook import WorkbookFile  # openpyxl is slow to import

        return WorkbookFile(path, options, names)
    refuse_foreign(path, start)
    text = TextFile(path, options.encoding)
    first_block = next(text.blocks(_START), "")
    if _JSON_OBJECT.match(first_block):
        return JsonLinesFile(text)
    if _JSON_ARRAY.match(first_block):
        raise json_document(path)
    return DelimitedFile(text, options, names)


def _first_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise DripError(
                f"{path} is a folder or a pipe. Give a CSV, TSV, JSON Lines, Parquet or xlsx file."
            )
        with path.open("rb") as file:
            return file.read(_START)
    except OSError as error:
        raise DripError(f"cannot read {path}: {error.strerror}. Check the path.") from error
