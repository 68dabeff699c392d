import gzip

import pytest

from drip_tf import DripError
from drip_tf.io.tables import read_table
from drip_tf.io.tables.options import Hint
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
    "european": ("Loans, 2025\n\n" + EUROPEAN).replace("\n", "\r\n").encode("cp1252"),
    "padded title": ("Loans,,\n,,\n" + CLEAN).encode(),
    "comments": ("# Exported: 2024-01-31\n# Source: ledger\n" + CLEAN).encode(),
    "group names": ("Person,Person,Body\n" + CLEAN).encode(),
    "units": f"{HEADER}\nyears,,cm\n{BODY}".encode(),
    "dashes": f"{HEADER}\n-,,-\n{BODY}".encode(),
    "sep line": ("sep=;\n" + EUROPEAN).encode(),
    "all quoted": ('"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1]).encode(),
    "spaced": CLEAN.replace(",", ", ").encode(),
    "spaced under a plain header": f"{HEADER}\n{BODY.replace(',', ', ')}".encode(),
    "trailing columns": CLEAN.replace("\n", ",,\n").encode(),
    "leading column": ("," + CLEAN.replace("\n", "\n,")[:-1]).encode(),
    "header with spaces": CLEAN.replace("age,job", "age ,job ").encode(),
    "decomposed accent": CLEAN.replace("é", "e\u0301").encode(),
}
TIDIED = {
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN[:-1],
    "blank rows": CLEAN.replace("23,", "\n  \n,,\n23,") + "\n,,\n\x1a",
    "fenced": f"```csv\n{CLEAN}```\n",
    "separator after rows only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "separator after the header only": f"{HEADER},\n{BODY}",
    "separator after one row": CLEAN.replace("168.7", "168.7,"),
    "spaces and case": CLEAN.replace("41,nurse", " 41 ,\u00a0NURSE "),
    "quotes after spaces": CLEAN.replace(",", ", ").replace("café owner", '"café owner"'),
}


@pytest.mark.parametrize("name", KEPT_EXACTLY)
def test_a_dialect_reads_as_the_clean_file_and_is_written_back_byte_for_byte(name, read, rewritten):
    assert read(KEPT_EXACTLY[name]) == VALUES
    assert rewritten(KEPT_EXACTLY[name]) == KEPT_EXACTLY[name]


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
    assert read("Report\nland,2019,2020\nNL,1,2\nBE,3,4\n") == {
        "land": ["NL", "BE"],
        "2019": [1, 3],
        "2020": [2, 4],
    }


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
    text = "id,note\n" + "".join(
        '{},"{}"\n'.format(row, note.replace('"', '""')) for row, note in enumerate(notes)
    )
    assert read(text) == {"id": list(range(120)), "note": notes}


def test_a_line_break_inside_the_header_is_not_the_files_line_end(rewritten):
    assert rewritten(b'"net\npay",n\r\n1,2\r\n') == b'"net\npay",n\r\n1,2\r\n'


def test_the_encoding_may_show_only_in_the_last_row(save, small_blocks):
    table = read_table(save(("id,job\n" + "1,nurse\n" * 2000 + "2,café\n").encode("cp1252")))
    assert (table.frame["job"].iloc[-1], table.dialect.style.encoding) == ("café", "cp1252")


@pytest.mark.parametrize(
    ("word", "encoding"), [("медсестра", "cp1251"), ("カンゴシ", "shift_jis"), ("护士长", "gbk")]
)
def test_another_alphabet_is_asked_about_not_garbled(word, encoding, read):
    content = f"age,job\n1,{word}\n".encode(encoding)
    with pytest.raises(DripError, match="--encoding"):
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
    "mixed encodings": (
        "job\né\né\né\n".encode() + "é\n".encode("cp1252"),
        "line 5 .* mixes encodings",
    ),
    "half a gzip file": (gzip.compress(LONG.encode())[:-20], "cut short"),
    "half a parquet file": (b"PAR1\x15\x04\x15\x20", "cut short"),
    "half a workbook": (b"PK\x03\x04\x14\x00", "not an xlsx workbook"),
    "old workbook": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old xls"),
    "binary": (bytes(range(256)) * 8, "not a table"),
    "too wide": (
        ",".join(f"c{i}" for i in range(MAX_COLUMNS + 1)) + "\n",
        f"limit is {MAX_COLUMNS:,}",
    ),
    "long cell": (
        LONG + "2," + "x" * (MAX_CELL_LENGTH + 1) + "\n",
        f"more than {MAX_CELL_LENGTH:,} characters",
    ),
    "endless line": (gzip.compress(b"x" * 2 * MAX_LINE_LENGTH, 1), "line of more than"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_file_is_refused_with_its_cause(name, read):
    content, message = FAULTS[name]
    with pytest.raises(DripError, match=message):
        read(content)


def test_line_numbers_hold_across_blocks(read, small_blocks):
    with pytest.raises(DripError, match="line 304 "):
        read("Title\n\n" + LONG + "2\n")
