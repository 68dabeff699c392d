"""Formats that are not read, each with the way to convert it."""

import re
from pathlib import Path
from typing import NamedTuple

from drip_tf.errors import DripError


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


def refuse_foreign(path: Path, start: bytes) -> None:
    """`start` is the file's first bytes."""
    for known in _FORMATS:
        if re.search(known.signature, start):
            raise DripError(f"{path} is {known.name}, which DRIP does not read. {known.conversion}")


def json_document(path: Path) -> DripError:
    return DripError(
        f"{path} is one JSON document, and DRIP reads JSON Lines, with an object on each line. "
        'Convert it in Python: pandas.read_json(path).to_json("table.jsonl", orient="records", '
        "lines=True)."
    )
