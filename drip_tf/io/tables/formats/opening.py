"""Opening a table file by its content, since names lie: many a `.xls` file is tabbed text.

A format that is not read is refused by its name, with the way to convert it.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from drip_tf.data.notation.cells import Cells
from drip_tf.data.notation.options import Expected, ReadOptions
from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import Style
from drip_tf.io.tables.formats.decoding import TextFile
from drip_tf.io.tables.formats.delimited import DelimitedFile
from drip_tf.io.tables.formats.json_lines import JsonLinesFile, json_document
from drip_tf.io.tables.formats.parquet import ParquetFile
from drip_tf.io.tables.layout import HeaderLayout

_START = 2**16  # bytes or characters: enough to get past the comments that open an ARFF file
_PARQUET = re.compile(rb"PAR1[^\w,;|\t \r\n]")  # and not a column named PAR1
_ZIP = b"PK\x03\x04"
_JSON_OBJECT = re.compile(r'\s*(?:(?:```|//|#)[^\r\n]*[\r\n]\s*)*\{\s*(?:"(?:[^"\\]|\\.)*"\s*:|\})')
_JSON_ARRAY = re.compile(r"\s*\[\s*[\[{]")


class TableFile(Protocol):
    @property
    def layout(self) -> HeaderLayout: ...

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
    _refuse_foreign(path, start)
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


class _Format(NamedTuple):
    name: str
    signature: bytes  # a pattern for the file's first bytes
    conversion: str


def _by_pandas(call: str) -> str:
    return f'Convert it in Python: pandas.{call}.to_csv("table.csv", index=False).'


_SAS = _by_pandas('read_sas(path, encoding="latin-1")')
_SPSS = "Save it as CSV in SPSS, with File > Export > CSV Data, or in PSPP."
_FORMATS = (
    _Format(
        "an ARFF file",
        rb"(?i)(?:\A|\n|\xef\xbb\xbf)[ \t]*@relation\s",
        "Convert it with Weka: java weka.core.converters.CSVSaver -i table.arff -o table.csv.",
    ),
    _Format("a SAS data set", rb"\A\x00{12}\xc2\xea\x81\x60", _SAS),
    _Format("a SAS transport file", rb"\AHEADER RECORD\*{7}", _SAS),
    _Format(
        "a Stata file",
        rb"\A<stata_dta>|\A[\x66-\x73][\x01\x02]\x01",
        _by_pandas("read_stata(path)"),
    ),
    _Format("an SPSS file", rb"\A\$FL[23]", _SPSS),
    _Format("an SPSS portable file", rb"(?s)\A.{0,200}SPSS PORT FILE", _SPSS),
    _Format(
        "an old xls workbook (.xls), or a workbook with a password",
        rb"\A\xd0\xcf\x11\xe0",
        "Save it as xlsx or CSV, without a password.",
    ),
    _Format(
        "a NumPy .npy array",
        rb"\A\x93NUMPY",
        'Save vectors with numpy.savez("vectors.npz", embedding=numpy.load(path)), and a table '
        "as CSV.",
    ),
    _Format("a Feather file", rb"\AARROW1\x00", _by_pandas("read_feather(path)")),
    _Format("an HDF5 file", rb"\A\x89HDF", _by_pandas("read_hdf(path)")),
    _Format("an SQLite database", rb"\ASQLite format 3\x00", "Export one of its tables as CSV."),
    _Format(
        "a bzip2, xz, Zstandard or 7z archive",
        rb"\A(?:BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf)",
        "Unpack it.",
    ),
    _Format(
        "an HTML or XML file",
        rb"(?i)\A(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|table|\?xml)\b",
        "Open it in a spreadsheet program, and save it as xlsx or CSV.",
    ),
)


def _refuse_foreign(path: Path, start: bytes) -> None:
    """`start` is the file's first bytes."""
    for known in _FORMATS:
        if re.search(known.signature, start):
            raise DripError(f"{path} is {known.name}, which DRIP does not read. {known.conversion}")
