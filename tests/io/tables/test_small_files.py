"""In a file of one row, nothing that the writer takes from the input tells of that row's cells."""

import csv
import json
import zipfile
from dataclasses import replace

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.options import Expected, Hint
from drip_tf.data.notation.words import Words
from drip_tf.io.tables import read_table, write_table

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")

JOBS = ("clerk", "nurse", "owner, shop", 'so-called "boss": none')
HINTS = {"id": Hint("text"), "age": Hint("number"), "job": Hint("text", JOBS), "code": Hint("text")}
NOTATIONS = {"id": Words(), "age": Numbers(), "job": Words(), "code": Words()}
RAW_ROWS = [
    ["p1", 41, "nurse", 7],
    ["p1", None, "owner, shop", "> 89"],
    ["p1", 41.5, None, None],
    ["p1", "n/a", JOBS[-1], ""],
]
RELEASE = pd.DataFrame(
    {"age": [38.0, None], "job": ["clerk", None], "code": ["8", None], "filled": ["f", None]}
)


def released(path):
    """The bytes of `RELEASE` in the file's dialect, with the notations that a model would hold."""
    dialect = read_table(path, expected=Expected(HINTS)).dialect
    columns = [
        replace(column, notation=NOTATIONS.get(column.name, Words()), marker="?")
        for column in dialect.columns
    ]
    output = path.with_stem("release")
    write_table(RELEASE, output, replace(dialect, columns=tuple(columns)))
    if path.suffix != ".xlsx":
        return output.read_bytes()
    with zipfile.ZipFile(output) as archive:  # whose other parts hold the time of writing
        return tuple(archive.read(name) for name in archive.namelist() if name.startswith("xl/"))


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
def test_delimited_text(quoting, tmp_path):
    releases = set()
    for row, note in zip(RAW_ROWS, ["", "pregnant", "", ""], strict=True):
        with (tmp_path / "raw.csv").open("w", newline="") as file:
            csv.writer(file, quoting=quoting).writerows([[*HINTS, ""], [*row, note]])
        releases.add(released(tmp_path / "raw.csv"))
    assert len(releases) == 1


def test_json_lines(save):
    lines = [json.dumps(dict(zip(HINTS, row, strict=True)), separators=",:") for row in RAW_ROWS]
    [release] = {released(save(line, "raw.jsonl")) for line in lines}
    assert release.splitlines()[0] == b'{"age":38,"job":"clerk","code":"8","filled":"f"}'


def test_a_sheet(tmp_path):
    releases = set()
    for row, number_format in zip(RAW_ROWS, ["0", "0%", "0.00", "@"], strict=True):
        book = openpyxl.Workbook()
        book.active.append(list(HINTS))
        book.active.append(row)
        book.active["B2"].number_format = number_format
        book.save(tmp_path / "raw.xlsx")
        releases.add(released(tmp_path / "raw.xlsx"))
    assert len(releases) == 1


def test_parquet(tmp_path):
    releases = set()
    for age, job, code in [(41.5, "nurse", 7), (None, "owner, shop", 2**64 - 1)]:
        jobs = pa.DictionaryArray.from_arrays([0], [job], ordered=True)
        columns = [["p1"], [age], jobs, pa.array([code], pa.uint64())]
        pq.write_table(pa.table(columns, list(HINTS)), tmp_path / "raw.parquet")
        releases.add(released(tmp_path / "raw.parquet"))
    assert len(releases) == 1
