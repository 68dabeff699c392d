"""No record becomes a header, and no heading becomes a record."""

import pytest

from drip_tf import DripError
from drip_tf.data.notation.options import Expected, Hint, ReadOptions
from drip_tf.io.tables import read_table
from drip_tf.names import find_column

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")

HEADERLESS = {
    "mixed": "34,clerk,41,Female\n38,nurse,30,Male\n46,clerk,45,Male\n",
    "spaced, with a gap": "39, Private, ?, <=50K\n50, Private, 13, >50K\n38, State, 9, <=50K\n",
    "codes between spaces": "A11 6 A34 1169\nA12 48 A32 5951\nA14 12 A34 2096\n",
    "numbers": "5.1,3.5,0.2\n4.9,3.0,0.2\n4.7,3.2,0.4\n",
    "ratings that count up": "1,2,3\n2,2,1\n1,3,3\n3,2,1\n",
    "categories": "low,own,yes\nhigh,rent,no\nlow,own,yes\nhigh,own,no\n",
    "addresses": "ann@mail.org,Ann Lee\nbo@post.nl,Bo Ray\n",
    "dates": "2024-01-31,clerk\n2024-02-01,nurse\n",
    "a word for its first number": "unknown,clerk,41\n38,nurse,30\n46,clerk,45\n23,nurse,31\n",
}


@pytest.mark.parametrize("name", HEADERLESS)
def test_a_first_line_like_the_others_is_refused_and_not_quoted(name, read):
    text = HEADERLESS[name]
    first_cell = text.replace(" ", ",").split(",")[0]
    for hints in ({}, {"sex": Hint()}, {"3": Hint()}, {first_cell: Hint()}):
        with pytest.raises(DripError, match=r"first line .* like a record.*--no-header") as caught:
            read(text, hints)
        assert not any(cell in str(caught.value) for cell in ("clerk", "Ann", "A11", "5.1"))


@pytest.mark.parametrize("name", HEADERLESS)
def test_without_a_header_every_line_is_a_record_and_none_is_added(name, read, rewritten):
    text = HEADERLESS[name]
    values = read(text, no_header=True)
    assert list(values)[:2] == ["1", "2"]
    assert len(values["1"]) == text.count("\n")
    assert rewritten(text, no_header=True).decode() == text


@pytest.mark.parametrize(
    "text",
    [
        "married,age\nmarried,41\nsingle,23\n",
        "Python,R\nPython,\n,R\nPython,R\n",
        "0,1,2,label\n0,7,5,a\n3,9,4,b\n",
        "400,402,404\n0.1,0.2,0.3\n0.4,0.5,0.6\n",
        "land,1/22/20,1/23/20\nNL,1,2\nBE,3,4\n",
        "land,0-4,5-9\nNL,1,2\nBE,3,4\n",
    ],
)
def test_names_that_are_also_values_are_a_header(text, read):
    assert list(read(text)) == text.splitlines()[0].split(",")


def test_a_header_that_looks_like_a_record_can_be_insisted_on_or_known(read):
    text = "id,17,4\na,15,3\nb,12,5\n"
    names = dict.fromkeys(["id", "17", "4"], Hint())
    assert list(read(text, header_row=1)) == list(read(text, names)) == list(names)


def test_a_note_above_records_without_a_header_is_no_record(read, rewritten):
    text = "|1x3 Folds\n25, Private, <=50K.\n38, Local, >50K.\n"
    with pytest.raises(DripError, match=r"line 2 .* like a record"):
        read(text)
    assert read(text, no_header=True)["1"] == [25, 38]
    assert rewritten(text, no_header=True).decode() == text.replace("|1x3 Folds", "")


def test_a_padded_title_and_a_closing_separator_add_no_row_or_column(read):
    assert read("Loans,,\n34,clerk,\n38,nurse,\n", no_header=True) == {
        "1": [34, 38],
        "2": ["clerk", "nurse"],
    }


def test_a_first_line_that_may_be_a_record_is_not_listed_for_a_missing_column(read):
    with pytest.raises(DripError, match=r'no column "hiv".*--no-header') as caught:
        read("Ann Lee,positive\nBo Ray,negative\n", {"hiv": Hint()})
    assert "Ann" not in str(caught.value)


def test_a_frames_columns_are_listed_unless_they_look_like_a_record():
    for record in (["Ann Lee", "34", "positive"], ["ann@mail.org", "positive"], ["41", "7"]):
        with pytest.raises(DripError, match=r"not shown.*header=None") as caught:
            find_column("hiv", record)
        assert record[0] not in str(caught.value)
    for names in (["age", "job"], ["land", "2019"], ["1", "2", "4"], ["0", "1", "label"]):
        with pytest.raises(DripError, match=f"Columns: {', '.join(names)}$"):
            find_column("hiv", names)


def test_columns_keep_their_numbers_in_a_file_that_lacks_the_labels(save):
    def names(text, *, binding=True):
        expected = Expected(dict.fromkeys("1234", Hint(binding=binding)), withheld=("1", "3"))
        table = read_table(save(text), options=ReadOptions(no_header=True), expected=expected)
        return list(table.frame)

    assert names("f,41,no,clerk\n") == ["1", "2", "3", "4"]
    assert names("41,clerk\n") == ["2", "4"]
    assert names("f,41,clerk\n", binding=False) == ["column 1", "column 2", "column 3"]
    with pytest.raises(DripError, match=r"Give all 4 .* or just columns 2, 4"):
        names("f,41,clerk\n")


QUALTRICS = [
    ["StartDate", "Progress", "Q1", "Q2"],
    ["Start Date", "Progress", "Your sex", "Agree or not: I sleep 8 hours"],
    [f'"{{""ImportId"":""{key}""}}"' for key in ("startDate", "progress", "QID1", "QID2")],
]
SURVEY_MONKEY = [
    ["Start Date", "Collector ID", "Your sex", "I sleep 8 hours"],
    ["", "", "Response", "Response"],
]
QUESTIONS = [["day", "n", "sex", "q2"], ["When?", "How many of 100?", "Sex?", "Do you agree?"]]
ANSWERS = [["2024-03-01", "100", "Male", "Agree"], ["2024-03-02", "50", "Female", "Not"]]


@pytest.mark.parametrize("headings", [QUALTRICS, SURVEY_MONKEY])
def test_a_surveys_heading_rows_are_kept_with_their_columns(headings, read, rewritten):
    def as_text(rows):
        return "".join(",".join(row) + "\n" for row in rows)

    rows = headings + ANSWERS
    private = headings[0][2]
    assert read(as_text(rows))[private] == ["Male", "Female"]
    written = rewritten(as_text(rows), lambda frame: frame.drop(columns=private))
    assert written.decode() == as_text(row[:2] + row[3:] for row in rows)


@pytest.mark.parametrize(
    "under_header",
    [
        QUESTIONS[1],
        ["any", "mean 41.5", "women", "only"],
        ["2024-02-29", "70", "Female", "Open-Ended Response"],
    ],
)
def test_a_heading_that_no_survey_tool_wrote_is_an_empty_line(under_header, rewritten):
    header = QUESTIONS[0]
    written = rewritten("".join(",".join(row) + "\n" for row in [header, under_header, *ANSWERS]))
    assert written.decode().splitlines() == [",".join(row) for row in [header, [], *ANSWERS]]
