import datetime as dt
import re
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from drip_tf import DripError, DripWarning
from drip_tf.data.notation.options import Expected, Hint, ReadOptions
from drip_tf.io.tables import read_table, write_table
from drip_tf.io.tables.formats import workbook
from drip_tf.limits import MAX_CELL_LENGTH

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")

ROWS = [
    ["age", "share", "day", "member", "zip"],
    [41, 0.125, dt.datetime(2024, 1, 31), True, "00501"],
    [None, 1.234, dt.datetime(2023, 2, 5, 8, 30), False, "90210"],
]
VALUES = {name: list(cells) for name, *cells in zip(*ROWS, strict=True)}


@pytest.fixture
def book(tmp_path):
    def book(**sheets):
        made = openpyxl.Workbook()
        made.remove(made.active)
        made.properties.creator = "Ann Label"
        for title, rows in sheets.items():
            sheet = made.create_sheet(title)
            for row in rows:
                sheet.append(row)
        made.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return book


def test_the_table_is_found_behind_notes_and_away_from_the_corner(book, read):
    path = book(
        Notes=[["Read me"], ["Twice"]],
        Loans=[[], [None, "Report"], *([None, *row] for row in ROWS)],
    )
    with pytest.warns(DripWarning, match='Only the sheet "Loans"'):
        assert read(path) == VALUES


def test_two_tables_are_told_apart_by_known_names_or_asked_about(book, read):
    path = book(Codes=[["code", "meaning"], [1, "one"]], Loans=ROWS)
    with pytest.raises(DripError, match="--sheet: Codes, Loans"):
        read(path)
    with pytest.raises(DripError, match='no sheet "Other"'):
        read(path, sheet="Other")
    assert read(path, sheet="loans") == read(path, {"age": Hint()}) == VALUES


def test_a_written_workbook_has_one_sheet_of_native_cells_and_no_metadata(book, tmp_path):
    rows = [ROWS[0], *3 * ROWS[1:]]
    source = openpyxl.load_workbook(book(Females=rows, Hidden=[["Ann Label"]]))
    for cell in source["Females"]["B"]:
        cell.number_format = "0.0%"
    source.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx")
    write_table(table.frame, tmp_path / "out.xlsx", table.dialect)
    written = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert written.sheetnames == ["Sheet1"]
    assert [list(row) for row in written.active.values] == rows
    assert written.active["B3"].number_format == "0.0%"
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert not any(b"Label" in archive.read(name) for name in archive.namelist())


def test_a_stored_fraction_is_not_thousands_beside_text_with_decimal_commas(book, read):
    assert read(book(Loans=[["a", "b"], [1.234, "0,05"]])) == {"a": [1.234], "b": [0.05]}


def test_a_named_missing_value_holds_in_parquet_too(tmp_path, read):
    pq.write_table(pa.table({"a": [-999, 1], "b": [0.5, -999.0]}), tmp_path / "in.parquet")
    assert read(tmp_path / "in.parquet", missing=("-999",)) == {"a": [None, 1], "b": [0.5, None]}


@pytest.mark.parametrize(
    ("value", "number_format", "released"),
    [
        (41, '0 "Female"', "0"),
        (41.5, r"#,##0.00\ \F\e\m;[Red]\M0", "#,##0.00"),
        (41, "[$Female-409]00000", "00000"),
        (41, '[>40]"Female";"Male"', "General"),
        (0.5, "0.00%", "0.00%"),
        (dt.date(2024, 1, 31), 'DD.MM.YYYY "Female"', "yyyy-mm-dd"),
    ],
)
def test_no_title_sheet_name_or_text_of_a_number_format_is_released(
    value, number_format, released, book, tmp_path
):
    source = openpyxl.load_workbook(book(Female=[["Female only"], ["x", "n"], *6 * [[value, 1]]]))
    for cell in source.active["A"][3:]:
        cell.number_format = number_format
    source.active["A3"].number_format = "d-mmm" if isinstance(value, dt.date) else "0.000"
    source.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx")
    write_table(table.frame, tmp_path / "out.xlsx", table.dialect)
    title, header, first, *_ = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert (title.value, header.value, first.number_format) == (None, "x", released)
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert not any(b"Fem" in archive.read(name) for name in archive.namelist())


def test_text_is_never_a_formula_in_a_workbook(tmp_path, read):
    texts = ["=1+1", "#REF", "bell\x07", "_x0041_"]
    write_table(pd.DataFrame({"=head": texts}), tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert {cell.data_type for cell in cells} == {"s"}
    assert read(tmp_path / "out.xlsx") == {"=head": texts}


def test_a_formula_without_a_result_is_not_read_as_missing(book, read):
    with pytest.raises(
        DripError, match=r'formulas without stored results.*B2 of the sheet "Loans"'
    ):
        read(book(Loans=[["a", "b"], [1, "=A2*2"]]))


def with_results(path, results, *, computed):
    """As a library writes a workbook with these results, or as a spreadsheet program saves it."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    for result in results:
        parts[sheet] = re.sub("<v ?/>|<v></v>", f"<v>{result}</v>", parts[sheet], count=1)
    if computed:
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace('fullCalcOnLoad="1"', "")
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def test_a_zero_that_stands_in_for_a_result_is_refused_but_a_computed_one_is_read(book, read):
    rows = [["a", "b"], [0, "=A2*2"], [3, "=A3*2"]]
    with pytest.raises(DripError, match="cell B2"):
        read(with_results(book(Loans=rows), [0, 0], computed=False))
    assert read(with_results(book(Loans=rows), [0, 6], computed=False))["b"] == [0, 6]
    assert read(with_results(book(Loans=rows), [0, 0], computed=True))["b"] == [0, 0]


def test_a_workbook_that_unpacks_past_the_limit_is_refused(book, read, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 2**20)
    path = book(Loans=ROWS)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2**20))
    with pytest.raises(DripError, match="more than 1 MB"):
        read(path)


def test_parquet_keeps_its_types_and_loses_its_index_and_metadata(tmp_path, read):
    table = pa.table(
        {
            "age": pa.array([41, None], pa.int16()),
            "height": pa.array([168.7, 153.0], pa.float32()),
            "pay": pa.array([Decimal("12.50"), Decimal("0.10")], pa.decimal128(8, 2)),
            "day": [dt.date(2024, 1, 31), None],
            "seen": pa.array([0, 10**6], pa.timestamp("ms", "Europe/Amsterdam")),
            "job": pa.array(["nurse", None]).dictionary_encode(),
            "home": pa.array(["own", "rent"], pa.large_string()),
            "member": [True, None],
            "visits": pa.array([2**56 + 1, None], pa.uint64()),
            "hash": pa.array([2**64 - 1, 1], pa.uint64()),
            "cents": pa.array([Decimal(2**56 + 1), None], pa.decimal128(18, 0)),
            "account": pa.array([Decimal(10**25 + 1), None], pa.decimal128(38, 0)),
            "opens": pa.array([dt.time(8, 30), None], pa.time32("ms")),
            "closes": [dt.time(17, 0, 1, 250), dt.time(0, 0)],
            "waited": pa.array([dt.timedelta(days=1, seconds=5), None], pa.duration("us")),
            "token": [b"\xff\x00", b"plain"],
            "digest": pa.array([b"\x80a", None], pa.binary(2)),
        }
    )
    indexed = table.append_column("__index_level_0__", pa.array(["Ann", "Bo"]))
    pq.write_table(indexed.replace_schema_metadata({"who": "Ann"}), tmp_path / "in.parquet")
    values = read(tmp_path / "in.parquet")
    assert values["height"] == [168.7, 153.0]
    assert values["pay"] == [12.5, 0.1]
    assert values["age"] == [41, None]
    loaded = read_table(tmp_path / "in.parquet")
    write_table(loaded.frame, tmp_path / "out.parquet", loaded.dialect)
    assert pq.read_table(tmp_path / "out.parquet").equals(table, check_metadata=False)
    assert pq.read_schema(tmp_path / "out.parquet").metadata is None
    assert b"Ann" not in (tmp_path / "out.parquet").read_bytes()


def test_an_overlong_parquet_cell_is_refused_before_it_is_repeated(tmp_path, read):
    overlong = "x" * (MAX_CELL_LENGTH + 1)
    cells = pa.DictionaryArray.from_arrays([0] * 100_000, [overlong])  # 100 GB if spelled out
    pq.write_table(
        pa.table({"note": cells}),
        tmp_path / "in.parquet",
        store_schema=False,
        write_statistics=False,
        dictionary_pagesize_limit=2**30,
    )
    with pytest.raises(DripError, match=r'"note" .* more than 1,000,000 characters'):
        read(tmp_path / "in.parquet")


def test_parquet_numbers_become_codes_where_the_model_has_codes(tmp_path, read):
    hashes = pa.array([2**64 - 1, 1], pa.uint64())
    table = pa.table({"zip": [501, 90210], "tags": [[1], None], "hash": hashes})
    pq.write_table(table, tmp_path / "in.parquet")
    values = read(tmp_path / "in.parquet", {"zip": Hint("text", ("00501", "90210"))})
    assert values == {
        "zip": ["00501", "90210"],
        "tags": ["[1]", None],
        "hash": [str(2**64 - 1), "1"],
    }


def test_ordered_categories_keep_their_order_but_not_one_that_the_model_replaces(tmp_path):
    grades = pd.Categorical(["high", "rare", "low"], ["low", "mid", "rare", "high"], ordered=True)
    pd.DataFrame({"grade": grades}).to_parquet(tmp_path / "in.parquet")
    expected = Expected({"grade": Hint("text", ("high", "low", "mid"))})
    table = read_table(tmp_path / "in.parquet", expected=expected)
    write_table(table.frame.replace("rare", "low"), tmp_path / "out.parquet", table.dialect)
    written = pd.read_parquet(tmp_path / "out.parquet")["grade"]
    assert written.tolist() == ["high", "low", "low"]
    assert written.dtype == pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    assert pq.read_schema(tmp_path / "out.parquet") == pq.read_schema(tmp_path / "in.parquet")


@pytest.mark.parametrize("index", [pd.Index(["f", "m"]), pd.RangeIndex(10, 30, 10)])
def test_a_named_index_is_a_column(index, tmp_path, read):
    pd.DataFrame({"age": [41, 23]}, index.rename("key")).to_parquet(tmp_path / "in.parquet")
    assert read(tmp_path / "in.parquet") == {"age": [41, 23], "key": list(index)}


def test_an_attacker_gets_lists_as_lists_and_an_unnamed_index_too(tmp_path):
    lists = [[0.5, 1.5], None]
    pd.DataFrame({"embedding": lists}, ["f", "m"]).to_parquet(tmp_path / "in.parquet")
    frame = read_table(tmp_path / "in.parquet", expected=Expected(others=Hint(intact=True))).frame
    assert frame.to_dict("list") == {"embedding": lists, "__index_level_0__": ["f", "m"]}


def test_a_sheet_without_a_header_is_written_without_one(book, read, tmp_path):
    path = book(Loans=[[34, "clerk"], [38, "nurse"]])
    with pytest.raises(DripError, match="--no-header"):
        read(path)
    table = read_table(path, options=ReadOptions(no_header=True))
    write_table(table.frame, tmp_path / "out.xlsx", table.dialect)
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(written.values) == [(34, "clerk"), (38, "nurse")]


HALF = MAX_CELL_LENGTH // 2 + 1


@pytest.mark.parametrize(
    "cells",
    [
        lambda: pa.array([b"a", bytes(2 * HALF)]),
        lambda: pa.array(["a", "é" * 2 * HALF], pa.string_view()),
        lambda: pa.array([None, ["x" * HALF] * 2]),
        lambda: pa.array([None, {"a": bytes(HALF), "b": "x" * HALF}]),
        lambda: pa.array([[], [("x" * HALF, "y" * HALF)]], pa.map_(pa.string(), pa.string())),
    ],
    ids=["bytes", "view", "list", "record", "map"],
)
def test_the_limit_on_a_cell_holds_for_every_type(cells, tmp_path, read):
    pq.write_table(pa.table({"blob": cells()}), tmp_path / "in.parquet")
    with pytest.raises(DripError, match=r'"blob" .* more than 1,000,000 .* data row 2'):
        read(tmp_path / "in.parquet")


def test_a_page_with_a_wrong_checksum_is_refused(tmp_path, read):
    path = tmp_path / "in.parquet"
    plainly = {"compression": "none", "write_statistics": False}
    pq.write_table(pa.table({"job": ["nurse"]}), path, write_page_checksum=True, **plainly)
    assert read(path) == {"job": ["nurse"]}
    path.write_bytes(path.read_bytes().replace(b"nurse", b"purse"))
    with pytest.raises(DripError, match="damaged"):
        read(path)


def test_coded_numbers_and_times_of_day_are_stored_in_a_sheet_as_they_were(book, tmp_path):
    rows = [["age", "arrival"], ["> 89", dt.time(8, 51)], *([age, dt.time(9)] for age in range(30))]
    table = read_table(book(Visits=rows))
    assert table.frame[:2].to_numpy().tolist() == [["> 89", "08:51:00"], ["0", "09:00:00"]]
    write_table(table.frame, tmp_path / "out.xlsx", table.dialect)
    assert list(map(list, openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)) == rows
