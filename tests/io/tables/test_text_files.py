import gzip

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripError, DripWarning
from drip_tf.data.notation.options import Hint
from drip_tf.io.tables import read_table
from drip_tf.io.tables.formats import decoding
from drip_tf.limits import MAX_CELL_LENGTH, MAX_COLUMNS, MAX_LINE_LENGTH

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")

CLEAN = "age,job,height\n56,café owner,168.7\n23,nurse,153.0\n41,nurse,180.25\n"
VALUES = {
    "age": [56, 23, 41],
    "job": ["café owner", "nurse", "nurse"],
    "height": [168.7, 153.0, 180.25],
}
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

KEPT_EXACTLY = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "bars": CLEAN.replace(",", "|").encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-8 with bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "european": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "sep line": ("sep=;\n" + EUROPEAN).encode(),
    "spaced": CLEAN.replace(",", ", ").encode(),
    "spaced under a plain header": f"{HEADER}\n{BODY.replace(',', ', ')}".encode(),
    "header with spaces": CLEAN.replace("age,job", "age ,job ").encode(),
    "spaces": b'age job height\n56 "caf\xc3\xa9 owner" 168.7\n23 nurse 153.0\n41 nurse 180.25\n',
    "decomposed accent": CLEAN.replace("é", "e\u0301").encode(),
}
ABOVE = {
    "a title": "Female applicants, 2025\n\n",
    "a padded title": "Loans,,\n,,\n",
    "comments": "# Exported: 2024-01-31\n# Source: ledger\n",
    "group names": "Person,Person,Body\n",
}
TIDIED = {
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "leading column": "," + CLEAN.replace("\n", "\n,")[:-1],
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "a title over semicolons": ("Loans, 2025\n\n" + EUROPEAN).encode("cp1252"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN[:-1],
    "blank rows": CLEAN.replace("23,", "\n  \n,,\n23,") + "\n,,\n\x1a",
    "fenced": f"```csv\n{CLEAN}```\n",
    "separator after rows only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "separator after the header only": f"{HEADER},\n{BODY}",
    "separator after one row": CLEAN.replace("168.7", "168.7,"),
    "spaces and case": CLEAN.replace("41,nurse", " 41 ,\u00a0NURSE "),
    "spaces under a title": b"Loans\n" + KEPT_EXACTLY["spaces"],
    "aligned": ' age  job  height \n 56  "café owner"\t168.7\n 23  nurse  153.0\n41 nurse 180.25 ',
    "quotes after spaces": CLEAN.replace(",", ", ").replace("café owner", '"café owner"'),
}


@pytest.mark.parametrize("name", KEPT_EXACTLY)
def test_a_dialect_reads_as_the_clean_file_and_is_written_back_byte_for_byte(name, read, rewritten):
    assert read(KEPT_EXACTLY[name]) == VALUES
    assert rewritten(KEPT_EXACTLY[name]) == KEPT_EXACTLY[name]


@pytest.mark.parametrize("name", ABOVE)
def test_no_title_is_released_and_the_header_stays_on_its_line(name, read, rewritten):
    text = ABOVE[name] + CLEAN
    assert read(text) == VALUES
    with pytest.warns(DripWarning, match="above or under the header .* left out"):
        assert rewritten(text).decode() == "\n" * ABOVE[name].count("\n") + CLEAN


@pytest.mark.parametrize("heading", ["years,,cm", "-,,-"])
def test_a_row_under_the_header_is_no_record_and_is_not_released(heading, read, rewritten):
    text = f"{HEADER}\n{heading}\n{BODY}"
    assert read(text) == VALUES
    assert rewritten(text).decode() == f"{HEADER}\n\n{BODY}"


@pytest.mark.parametrize("name", TIDIED)
def test_an_untidy_file_reads_as_the_clean_one(name, read):
    assert read(TIDIED[name]) == VALUES


def test_gzip_and_other_formats_are_known_by_content_not_name(read, save):
    assert read(save(gzip.compress(CLEAN.encode("utf-16")), "table.xls")) == VALUES


def test_one_column_is_a_table(read):
    assert read('job\nnurse\n"owner, café"\nclerk\n') == {"job": ["nurse", "owner, café", "clerk"]}


def test_a_separator_inside_every_cell_of_a_column_does_not_win(read):
    assert read("id,tags\n1,a|b|c\n2,d|e|f\n") == {"id": [1, 2], "tags": ["a|b|c", "d|e|f"]}


def test_years_can_be_column_names(read):
    values = read("Report\nland,2019,2020\nNL,1,2\nBE,3,4\n")
    assert values == {"land": ["NL", "BE"], "2019": [1, 3], "2020": [2, 4]}


def test_a_title_is_no_header_above_rows_that_are_mostly_empty(read):
    values = read("Report\n\na,b,c\n1,2,x\nNaN,,\nNaN,,\nNaN,,\n")
    assert values["b"] == [2, None, None, None]


@pytest.mark.parametrize("first", ["?,nurse,?", ",astronaut,", "unknown,nurse,170.5"])
def test_a_first_row_without_figures_is_still_data(first, read):
    assert len(read(f"{HEADER}\n{first}\n{BODY}")["job"]) == 4


def test_known_names_or_an_option_find_the_header_of_a_table_of_words(read):
    text = "Filter,all\njob,home\nnurse,own\nclerk,rent\n"
    values = {"job": ["nurse", "clerk"], "home": ["own", "rent"]}
    assert read(text, {"HOME": Hint()}) == read(text, header_row=2) == values


def test_an_unnamed_index_column_is_a_column(read):
    assert read(",age\n0,56\n1,23\n") == {"Unnamed: 0": [0, 1], "age": [56, 23]}


def test_cells_with_line_breaks_survive_any_block_boundary(read, small_blocks):
    notes = [f'line "{row}"\n' * (row % 40) + "end" for row in range(120)]
    cells = [note.replace('"', '""') for note in notes]
    text = "id,note\n" + "".join(f'{row},"{cell}"\n' for row, cell in enumerate(cells))
    assert read(text) == {"id": list(range(120)), "note": notes}


def test_a_line_break_inside_the_header_is_not_the_files_line_end(rewritten):
    assert rewritten(b'"net\npay",n\r\n1,2\r\n') == b'"net\npay",n\r\n1,2\r\n'


def test_the_encoding_may_show_only_in_the_last_row(save, small_blocks, monkeypatch):
    monkeypatch.setattr(decoding, "_SAMPLE_BYTES", 256)
    table = read_table(save(("id,job\n" + "1,nurse\n" * 2000 + "2,café\n").encode("cp1252")))
    assert table.frame["job"].iloc[-1] == "café"
    assert table.dialect.style.encoding == "cp1252"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_short_file_with_one_accent_reads_alike_as_windows_saves_it(encoding, read):
    for word in ["José", "François", "España", "Straße", "è", "it’s", "12 €+", "m²", "Søren"]:
        assert read(f"age,job\r\n1,{word}".encode(encoding))["job"] == [word]


@pytest.mark.parametrize(
    ("word", "encoding"), [("медсестра", "cp1251"), ("カンゴシ", "shift_jis"), ("护士长", "gbk")]
)
def test_another_alphabet_is_not_garbled_in_silence(word, encoding, read):
    content = f"age,job\n1,{word}\n".encode(encoding)
    with pytest.warns(DripWarning, match="read as Windows-1252.*--encoding"):
        read(content)
    assert read(content, encoding=encoding)["job"] == [word]


LONG = "age,job\n" + "1,nurse\n" * 300
FAULTS = {
    "empty": (b"", "is empty"),
    "blank": (b"\n \n", "is empty"),
    "header only": (b"age,job\n", "no rows"),
    "twice the same name": (b"age,age \n1,2\n", '2 columns named "age"'),
    "cut short": (LONG + "2\n", "line 302 .* 1 cells, but the header has 2"),
    "unquoted separator": (LONG + "2,owner,café\n" + LONG[8:], "line 302 .* 3 cells"),
    "cell under no header": ("age,job\n1,a,\n2,b,\n3,c,secret\n", "line 4"),
    "quote never closed": (LONG + '2,"nurse\n3,clerk\n', "line 302 .* opens a quote"),
    "half a gzip file": (gzip.compress(LONG.encode())[:-20], "cut short"),
    "half a parquet file": (b"PAR1\x15\x04\x15\x20", "cut short"),
    "half a workbook": (b"PK\x03\x04\x14\x00", "not an xlsx workbook"),
    "old workbook": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old xls"),
    "arff": ("% Credit\n\n@RELATION credit\n@attribute age real\n@data\n1\n", "ARFF.*CSVSaver"),
    "sas": (bytes(12) + b"\xc2\xea\x81\x60\xb3\x14", "SAS data set.*read_sas"),
    "sas transport": ("HEADER RECORD*******LIBRARY HEADER RECORD", "SAS transport.*read_sas"),
    "spss": (b"$FL2@(#) IBM SPSS STATISTICS\x02\x00", "SPSS file.*as CSV"),
    "json": ('[\n {"age": 1},\n {"age": 2}\n]', "one JSON document.*lines=True"),
    "binary": (bytes(range(256)) * 8, "not a table"),
    "too wide": (
        ",".join(f"c{i}" for i in range(MAX_COLUMNS + 1)) + "\n",
        f"limit is {MAX_COLUMNS:,}",
    ),
    "long cell": (
        LONG + "2," + "x" * (MAX_CELL_LENGTH + 1) + "\n",
        f"more than {MAX_CELL_LENGTH:,} characters.* data row 301",
    ),
    "long cell near the top": (
        "age;job\n1;nurse\n2;" + "x" * (MAX_CELL_LENGTH + 1) + "\n",
        f"more than {MAX_CELL_LENGTH:,} characters.* from line 3 on",
    ),
    "endless line": (gzip.compress(b"x" * 2 * MAX_LINE_LENGTH, 1), "line of more than"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_file_is_refused_with_its_cause(name, read):
    content, message = FAULTS[name]
    with pytest.raises(DripError, match=message):
        read(content)


def test_a_line_in_another_encoding_than_the_one_named_or_found_is_refused(read, monkeypatch):
    content = "job\né\né\né\n".encode() + "é\n".encode("cp1252")
    with pytest.raises(DripError, match=r"line 5 .* mixes encodings"):
        read(content, encoding="utf-8")
    monkeypatch.setattr(decoding, "_SAMPLE_BYTES", 8)
    with pytest.raises(DripError, match=r"line 5 .* mixes encodings"):
        read(content)


def test_line_numbers_hold_across_blocks(read, small_blocks):
    with pytest.raises(DripError, match="line 304 "):
        read("Title\n\n" + LONG + "2\n")


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_is_refused_by_name(version, tmp_path, read):
    pd.DataFrame({"age": [41]}).to_stata(tmp_path / "table", version=version)
    with pytest.raises(DripError, match=r"a Stata file.*read_stata"):
        read(tmp_path / "table")


def test_a_numpy_array_is_refused_by_name(tmp_path, read):
    np.save(tmp_path / "table.npy", np.eye(2))
    with pytest.raises(DripError, match=r"NumPy \.npy.*savez"):
        read(tmp_path / "table.npy")


def test_a_loop_of_links_gets_a_message(tmp_path, read):
    (tmp_path / "loop.csv").symlink_to(tmp_path / "loop.csv")
    with pytest.raises(DripError, match="symbolic links"):
        read(tmp_path / "loop.csv")


def test_an_attribute_list_has_a_count_padding_and_no_name_for_its_first_column(read):
    text = "3\r\nHat Male \r\n1.png -1  1\r\n2.png  1 -1\r\n3.png  1  1\r\n"
    files = ["1.png", "2.png", "3.png"]
    assert read(text) == {"Unnamed: 0": files, "Hat": [-1, 1, 1], "Male": [1, -1, 1]}


@pytest.mark.parametrize("separator", " \t")
def test_row_names_as_r_writes_them_are_written_so_again(separator, read, rewritten):
    text = '"age" "job"\n"1" 56 "nurse"\n"2" NA "clerk"\n'.replace(" ", separator)
    assert read(text) == {"Unnamed: 0": [1, 2], "age": [56, None], "job": ["nurse", "clerk"]}
    text += "".join(f'"{row}" 41 "nurse"\n' for row in "345").replace(" ", separator)
    assert rewritten(text).decode() == text


def test_an_empty_cell_between_single_spaces_keeps_its_place(read, rewritten):
    text = "a b c\n1 2 3\n4  6\n7 8 9\n1 2 3\n4 5 6\n"
    assert read(text)["b"] == [2, None, 8, 2, 5]
    assert rewritten(text).decode() == text.replace("  ", ' "" ')


def test_the_words_of_a_single_column_are_not_columns(read):
    names = ["Ann Lee", "Bo Ray"]
    assert read("name\nAnn Lee\nBo Ray\n") == {"name": names}
    assert read("full name\nAnn Lee\nBo Ray\n", {"full name": Hint()}) == {"full name": names}
    assert list(read("day\n31 Jan 2024\n5 Feb 2023\n")) == ["day"]


def test_columns_of_one_name_and_the_same_cells_are_one_and_are_written_alike(read, rewritten):
    text = "n,job,n,age,job\n1,nurse,1,41,nurse\n2,clerk,2,23, clerk\n"
    assert read(text) == {"n": [1, 2], "job": ["nurse", "clerk"], "age": [41, 23]}
    written = rewritten(text, lambda frame: frame.assign(n=[8, 9]).drop(columns="job"))
    assert written == b"n,n,age\n8,8,41\n9,9,23\n"


def test_columns_of_one_name_that_differ_anywhere_are_all_named_at_once(read, small_blocks):
    text = "a,b,c,a,b,c\n1,1,1,2,1,1\n" + "1,1,1,1,1,1\n" * 100 + "1,1,1,1,1,2\n"
    with pytest.raises(DripError, match='has 2 columns named "a", 2 columns named "c", with'):
        read(text)
