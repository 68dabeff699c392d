import math

import pandas as pd
import pytest

from drip_tf import DripError, DripWarning
from drip_tf.data.notation.numbers import is_bound
from drip_tf.data.notation.options import Hint
from drip_tf.io.tables import read_table

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")


def column(*cells, separator="\t"):
    rows = (f"{row}{separator}{cell}\n" for row, cell in enumerate(cells))
    return f"id{separator}x\n" + "".join(rows)


def test_columns_get_nullable_types(save):
    text = "n,x,flag,day,zip,word,none\n41,1.5,TRUE,2024-01-31,01234,a,\n,,,,90210,,\n"
    types = read_table(save(text)).frame.dtypes.astype(str).tolist()
    assert types == ["Int64", "float64", "boolean", "datetime64[us]", "str", "str", "str"]


NUMBERS = [
    (["1,234.5", "-12.25"], [1234.5, -12.25]),
    (["1.234,5", "-12,25"], [1234.5, -12.25]),
    (["1\u00a0234,5", "12,25"], [1234.5, 12.25]),
    (["1'234'567.5", "12.25"], [1234567.5, 12.25]),
    (["1,234,567", "12"], [1234567, 12]),
    (["(12.5)", "3.25"], [-12.5, 3.25]),
    (["12.5-", "3.25"], [-12.5, 3.25]),
    (["−12.5", "3.25"], [-12.5, 3.25]),
    (["-$1,200.50", "$3.00"], [-1200.5, 3.0]),
    (["12,50 €", "-3,00 €"], [12.5, -3.0]),
    (["12.5%", "7%"], [0.125, 0.07]),
    (["+1", "-1", "0"], [1, -1, 0]),
    (["41.0", "7.0"], [41, 7]),
    (["0.00000012", "25000000000.5"], [1.2e-7, 25000000000.5]),
    (["9007199254740993", "1"], [9007199254740993, 1]),
    (["9,007,199,254,740,993", "1"], [9007199254740993, 1]),
    (["9007199254740993.0", "1.0"], [9007199254740993, 1]),
]


@pytest.mark.parametrize(("cells", "values"), NUMBERS)
def test_numbers_are_read_and_written_in_their_notation(cells, values, read, rewritten):
    assert read(column(*cells))["x"] == values
    assert rewritten(column(*cells)).decode() == column(*cells)


def test_odd_numbers_are_numbers(read):
    cells = ["1.5e2", "１２", ".5", "1,23,456.5", "Infinity"]
    assert read(column(*cells))["x"] == [150, 12, 0.5, 123456.5, math.inf]


@pytest.mark.parametrize(
    "cells", [["00501", "90210"], ["12345678901234567890", "1"], ["10²", "3"], ["1", "2", "3+"]]
)
def test_codes_stay_text(cells, read):
    assert read(column(*cells))["x"] == cells


def test_a_mark_before_three_digits_is_asked_about_unless_another_column_shows_it(read):
    text = column("1.234", "12", separator=";")
    with pytest.raises(DripError, match=r'"1\.234" in column "x".*--decimal'):
        read(text)
    assert read(text, decimal=",")["x"] == [1234, 12]
    assert read(text, decimal=".")["x"] == [1.234, 12]
    assert read("x;y\n1.234;0,5\n")["x"] == [1234]
    assert read("x;y\n1.234;0.5\n")["x"] == [1.234]


def test_a_file_with_commas_for_separators_has_points_for_decimals(read):
    assert read("x,y\n1.234,a\n")["x"] == [1.234]
    with pytest.warns(DripWarning, match="read as thousands"):
        assert read('x,y\n"1,234",a\n')["x"] == [1234]


@pytest.mark.parametrize("strays", [["about 7"], ["unknown"] * 40])
def test_a_word_among_numbers_is_named_with_its_row_and_both_ways_out(strays, read):
    text = column(*range(30), *strays)
    with pytest.raises(DripError, match=rf'"{strays[0]}" in data row 31.*--missing.*--text'):
        read(text)
    assert read(text, missing=(strays[0],))["x"][29:31] == [29, None]
    assert read(text, text=("X",))["x"][29:31] == ["29", strays[0]]


DATES = [
    ("2024-01-31", "2023-02-05"),
    ("31/01/2024", "05/02/2023"),
    ("1/31/2024", "2/5/2023"),
    ("31.01.2024", "05.02.2023"),
    ("2024/01/31", "2023/02/05"),
    ("31 Jan 2024", "5 Feb 2023"),
    ("January 31, 2024", "February 5, 2023"),
    ("31-Jan-24", "05-Feb-23"),
    ("2024-01-31T00:00:00Z", "2023-02-05T00:00:00Z"),
    ("2024-01-31 00:00:00.000", "2023-02-05 00:00:00.000"),
    ("2024-01-31T00:00:00.0000000", "2023-02-05T00:00:00.0000000"),
    ("01/31/2024 12:00 AM", "02/05/2023 12:00 AM"),
]


@pytest.mark.parametrize("cells", DATES)
def test_dates_are_read_and_written_in_their_notation(cells, read, rewritten):
    assert read(column(*cells))["x"] == [pd.Timestamp(2024, 1, 31), pd.Timestamp(2023, 2, 5)]
    assert rewritten(column(*cells)).decode() == column(*cells)


def test_times_may_come_and_go_and_zones_become_utc(read):
    cells = ["2024-01-31", "2024-01-31 08:30", "2024-01-31T08:30:15.25+02:00"]
    times = [str(moment.time()) for moment in read(column(*cells))["x"]]
    assert times == ["00:00:00", "08:30:00", "06:30:15.250000"]


def test_an_attacker_gets_times_with_their_offsets(read):
    cells = ["2024-01-31T08:30:15-05:00", "2024-01-31T08:30:15+05:30"]
    assert read(column(*cells), {"x": Hint(intact=True)})["x"] == cells
    assert read(column(*cells), {"x": Hint("date", binding=False, intact=True)})["x"] == cells
    assert read(column("2024-01-31"), {"x": Hint(intact=True)})["x"] == [pd.Timestamp(2024, 1, 31)]


def test_day_or_month_first_is_asked_unless_another_column_shows_it(read):
    with pytest.raises(DripError, match=r'"01/02/2024".*--dates'):
        read(column("01/02/2024"))
    assert read(column("01/02/2024"), day_first=True)["x"] == [pd.Timestamp(2024, 2, 1)]
    assert read(column("01/02/2024"), day_first=False)["x"] == [pd.Timestamp(2024, 1, 2)]
    assert read("x,y\n01/02/2024,01/31/2024\n")["x"] == [pd.Timestamp(2024, 1, 2)]


def test_an_impossible_date_is_refused_not_rolled_over(read):
    with pytest.raises(DripError, match='"2023-02-30" in data row 29'):
        read(column(*(f"2023-02-{day:02}" for day in [*range(1, 29), 30])))


def test_every_usual_word_for_missing_is_missing_among_numbers(read):
    text = column("1", "?", "NA", "n/a", "", "None", "-", "#DIV/0!", "NaN")
    assert read(text)["x"] == [1] + [None] * 8


def test_none_and_a_dash_are_categories_but_na_among_words_is_missing(read):
    with pytest.warns(DripWarning, match="--not-missing NA"):
        values = read(column("nurse", "None", "-", "NA", "?", "n/a"))["x"]
    assert values == ["nurse", "None", "-", None, None, None]
    assert read(column("nurse", "NA"), not_missing=("NA",))["x"] == ["nurse", "NA"]


def test_na_among_codes_is_a_code(read):
    with pytest.warns(DripWarning, match="--missing NA"):
        assert read(column("EU", "NA", "APAC", ""))["x"] == ["EU", "NA", "APAC", None]
    assert read(column("EU", "NA"), missing=("NA",))["x"] == ["EU", None]
    assert read(column("F", "M", "NA"))["x"] == ["F", "M", None]


def test_spellings_of_a_category_are_one_and_the_commonest_is_written(read, rewritten):
    text = column("male", "Male", " MALE", "Male", "Ｍale", "Male.")
    assert read(text)["x"] == ["Male"] * 6
    assert rewritten(text).decode() == column(*["Male"] * 6)


@pytest.mark.parametrize(
    ("cell", "hint", "value"),
    [
        ("90210", Hint("text", ("00501", "90210")), "90210"),
        ("501", Hint("text", ("00501", "90210")), "00501"),
        ("NA", Hint("text", ("Europe", "NA")), "NA"),
        (">50K.", Hint("text", (">50K",)), ">50K"),
        ("a.", Hint("text", ("a", "a.")), "a."),
        ("007", Hint("whole"), 7),
        ("41.5", Hint("whole"), 41.5),
        ("Yes", Hint("boolean"), True),
        ("0", Hint("boolean"), False),
        ("45322.5", Hint("date"), pd.Timestamp(2024, 1, 31, 12)),
        ("20240131", Hint("date"), pd.Timestamp(2024, 1, 31)),
        ("0.25", Hint("text", ("own", "rent"), binding=False), 0.25),
        ("30-39", Hint("whole", binding=False), "30-39"),
    ],
)
def test_a_hint_types_a_file_too_small_to_show_it(cell, hint, value, read):
    assert read(column(cell), {"X": hint})["x"] == [value]


def test_a_cell_that_contradicts_the_model_is_refused(read):
    with pytest.raises(DripError, match=r'"tall" in data row 1.*the model'):
        read(column("tall"), {"x": Hint("number")})


BOUNDS = ["> 89", "<0.5", "90+", "≥1,000", "<= -3", "85 and over", "Under 18", "$100,000 or more"]


def test_top_and_bottom_codes_are_told_from_numbers_and_words():
    assert all(map(is_bound, BOUNDS))
    assert not any(map(is_bound, ["89", "+90", "12-", "18-24", "over", "A+", "<NA>", "1+1", ""]))


@pytest.mark.parametrize(
    "cells",
    [
        *([bound, *map(str, range(30))] for bound in BOUNDS[:3]),
        [*map(str, range(300)), *BOUNDS],
        ["08:51", "8:05", "23:59:59", "12:00 AM"],
        [*map(str, range(30)), "1,2,3"],
        [*map(str, range(30)), "2;10"],
    ],
)
def test_coded_numbers_times_of_day_and_lists_are_text_cell_for_cell(cells, read, rewritten):
    assert read(column(*cells))["x"] == cells
    assert rewritten(column(*cells)).decode() == column(*cells)


def test_a_first_record_of_codes_is_no_heading_and_a_slip_beside_a_code_is_named(read):
    assert read("lead,zinc\n<0.5,<2\n1.5,3\n2.5,4\n")["zinc"] == ["<2", "3", "4"]
    assert list(read("<18,65+\n1,2\n3,4\n")) == ["<18", "65+"]
    with pytest.raises(DripError, match='"old" in data row 32'):
        read(column(*range(30), "> 89", "old"))


def beside(other, *cells, separator=";"):
    return f"y{separator}x\n" + "".join(f'"{other}"{separator}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize("ticks", [["2,10", "4", "2,4"], ["1,2", "2,3", "3", "1,3"]])
def test_ticked_boxes_are_never_read_as_a_decimal_unasked(ticks, read):
    assert read(beside("1.5", *ticks))["x"] == ticks
    for other in ("1,55", "7"):
        with pytest.raises(DripError, match=r'two ticked boxes.*--decimal ",".*--text "x"'):
            read(beside(other, *ticks))
    assert read(beside("7", *ticks), text=("x",))["x"] == ticks
    assert read(beside("7", *ticks), {"x": Hint("text", binding=False)})["x"] == ticks
    numbers = [float(cell.replace(",", ".")) for cell in ticks]
    assert read(beside("7", *ticks), decimal=",")["x"] == numbers
    assert read(beside("7", *ticks), {"x": Hint("number")})["x"] == numbers


def test_decimal_commas_that_are_unlike_boxes_are_numbers_unless_commas_part_the_cells(read):
    assert read(beside("7", "1,65", "1,8", "1,72"))["x"] == [1.65, 1.8, 1.72]
    assert read(beside("7", "2,10", "3,45"))["x"] == [2.1, 3.45]
    with pytest.raises(DripError, match="two ticked boxes"):
        read(beside("7", "2,10", separator=","))
