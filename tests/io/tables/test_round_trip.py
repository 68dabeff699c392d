"""Any table survives being written and read, in any dialect."""

import datetime as dt

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from drip_tf.data.notation.column import FileColumn
from drip_tf.data.notation.dates import Dates
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.options import ReadOptions
from drip_tf.data.notation.words import Booleans, Words
from drip_tf.io.tables import read_table, write_table
from drip_tf.io.tables.dialect import Dialect, TextStyle
from drip_tf.names import fold

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]
quick = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

# A word begins and ends in a way that no number, date or word for "missing" does.
words = st.builds(
    "{}w{}z".format,
    st.sampled_from(["", "", "=", "-", "é"]),
    st.text(",;|\t\"'\n é€$<1", max_size=5),
)
CELLS = {
    "Int64": st.integers(-(10**14), 10**14),
    "float64": st.integers(-(10**9), 10**9).map(lambda number: (2 * number + 1) / 16),
    "boolean": st.booleans(),
    "datetime64[us]": st.dates(dt.date(1910, 1, 1), dt.date(2100, 1, 1)),
    "str": words,
}
NAMES = st.sampled_from(["col", "größe", "a b", "x,y"])
MARKS = st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0")])
NEGATIVES = st.sampled_from(["-{}", "({})", "{}-"])
DAYS = st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
ENCODINGS = st.sampled_from(
    [("utf-8", False), ("utf-8", True), ("utf-16-le", True), ("cp1252", False)]
)


@st.composite
def frames(draw):
    rows = draw(st.integers(0, 6))
    dtypes = draw(st.lists(st.sampled_from(list(CELLS)), min_size=2, max_size=5))
    columns = {}
    for letter, dtype in zip("abcde", dtypes, strict=False):
        later = st.lists(st.none() | CELLS[dtype], min_size=rows, max_size=rows)
        cells = [draw(CELLS[dtype]), *draw(later)]
        if dtype == "str":  # spellings of one category are merged on purpose
            first = {}
            cells = [cell and first.setdefault(fold(cell), cell) for cell in cells]
        columns[f"{draw(NAMES)} {letter}"] = pd.Series(cells, dtype=dtype)
    return pd.DataFrame(columns)


@st.composite
def styles(draw, width):
    encoding, bom = draw(ENCODINGS)
    quoted = draw(st.booleans())
    return TextStyle(
        separator=draw(st.sampled_from(",;\t|")),
        encoding=encoding,
        bom=bom,
        line_end=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoted=dict.fromkeys(range(width), quoted),
        header_quoted=quoted,
    )


@st.composite
def dialects(draw, frame):
    decimal, thousands = draw(MARKS)
    numbers = Numbers(decimal=decimal, thousands=thousands, negative=draw(NEGATIVES))
    dates = Dates(draw(DAYS), padded=draw(st.booleans()))
    notations = {
        "Int64": numbers,
        "float64": numbers,
        "boolean": Booleans("TRUE", "FALSE"),
        "datetime64[us]": dates,
        "str": Words(),
    }
    marker = draw(st.sampled_from(["", "?", "NA", "n/a"]))
    columns = tuple(
        FileColumn(name=name, header=name, notation=notations[str(dtype)], marker=marker)
        for name, dtype in frame.dtypes.items()
    )
    style = draw(styles(frame.shape[1]))
    dialect = Dialect(style=style, columns=columns, title_rows=draw(st.sampled_from([0, 2])))
    return dialect, ReadOptions(decimal=decimal, day_first=not dates.day.startswith("%m"))


@pytest.mark.slow
@settings(quick, max_examples=60)
@given(data=st.data(), frame=frames(), name=st.sampled_from(["t.csv", "t.csv.gz"]))
def test_text_files(data, frame, name, tmp_path):
    dialect, options = data.draw(dialects(frame))
    write_table(frame, tmp_path / name, dialect)
    table = read_table(tmp_path / name, options=options)
    pd.testing.assert_frame_equal(table.frame, frame, check_exact=True)
    assert table.dialect.style.separator == dialect.style.separator
    assert table.dialect.style.line_end == dialect.style.line_end
    write_table(table.frame, tmp_path / name, table.dialect)
    again = read_table(tmp_path / name, options=options)
    pd.testing.assert_frame_equal(again.frame, frame, check_exact=True)


@pytest.mark.slow
@settings(quick, max_examples=25)
@given(frame=frames(), name=st.sampled_from(["t.parquet", "t.xlsx", "t.jsonl"]))
def test_other_formats(frame, name, tmp_path):
    write_table(frame, tmp_path / name)
    pd.testing.assert_frame_equal(read_table(tmp_path / name).frame, frame, check_exact=True)
