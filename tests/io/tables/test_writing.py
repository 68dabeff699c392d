import gzip

import pandas as pd
import pytest

from drip_tf import DripError, DripWarning
from drip_tf.data.notation.options import Hint
from drip_tf.io.tables import read_table, write_table
from drip_tf.io.tables.reading import TableStream
from drip_tf.io.tables.writing import table_writer

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")


def test_new_values_take_the_files_notation_and_are_never_rounded(rewritten):
    def change(frame):
        ages = pd.array([None, 41], "Int64")
        return frame.assign(pay=[1234567.0, 0.125], age=ages, day=frame["day"][::-1].values)

    text = "pay;age;day\r\n1.200,50;?;31.01.2024\r\n3,10;7;01.02.2023\r\n"
    written = rewritten(text, change)
    assert written == b"pay;age;day\r\n1.234.567,00;?;01.02.2023\r\n0,125;41;31.01.2024\r\n"


def test_a_column_without_gaps_gets_the_files_marker(rewritten):
    written = rewritten("a,b\n?,x\n1,y\n", lambda frame: frame.assign(b=["x", None]))
    assert written == b"a,b\n?,x\n1,?\n"


def test_a_models_category_is_written_as_the_file_spells_it(rewritten):
    hints = {"job": Hint("text", ("nurse", "clerk"))}
    written = rewritten(
        "JOB ,n\nNURSE,1\nNURSE,2\n",
        lambda frame: frame.assign(JOB=["clerk", "nurse"]),
        hints=hints,
    )
    assert written == b"JOB ,n\nclerk,1\nNURSE,2\n"


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("school;age;grade\n", '"GP";19;"9"\n"MS";18;"10"\n'),
        ('"town","seen","n"\n', '"New York","2024-01-31 08:30:00","1"\n"Los Angeles","","2"\n'),
        ('"town","n"\n', '"New York",1\n"Los Angeles",2\n'),
    ],
)
def test_quoting_is_kept_column_by_column(header, rows, rewritten):
    assert rewritten(header + 3 * rows).decode() == header + 3 * rows


def test_a_row_of_nothing_is_still_a_row(tmp_path):
    frame = pd.DataFrame({"a": [1.5, None, 2.5], "b": ["x", None, "y"]})
    write_table(frame, tmp_path / "out.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), frame)
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.csv").frame, frame)


def test_formulas_are_defused_with_a_notice_and_read_back_as_they_were(rewritten, read):
    risky = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "+a|b", "\u00a0=2+2", "\u3000\u200b@x"]
    harmless = ["+1", "-", "-5.5%", "+/-", "a=b", "="]
    text = "=head,n\n" + "".join(f"{cell},-1\n" for cell in risky + harmless)
    with pytest.warns(DripWarning, match="--exact"):
        written = rewritten(text)
    cells = [line.split(",")[0] for line in written.decode().splitlines()]
    assert cells == ["'=head", *(f"'{cell}" for cell in risky), *harmless]
    assert read(written) == read(text)
    assert rewritten(text, exact=True).decode() == text


def test_the_index_and_gzips_name_and_time_are_not_written(tmp_path):
    write_table(pd.DataFrame({"a": [1, 2]}, index=["Ann", "Bo"]), tmp_path / "women.tsv.gz")
    content = (tmp_path / "women.tsv.gz").read_bytes()
    assert gzip.decompress(content) == b"a\n1\n2\n"
    assert content[3:8] == bytes(5)


def test_a_category_that_the_encoding_lacks_is_refused_and_nothing_is_left(rewritten, tmp_path):
    with pytest.raises(DripError, match="cp1252"):
        rewritten("job,n\ncafé,1\n".encode("cp1252"), lambda frame: frame.assign(job="护士"))
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl", "a.parquet", "a.xlsx"])
def test_an_interrupted_write_leaves_the_earlier_file_alone(name, save, tmp_path):
    table = read_table(save("a\n1\n"))
    output = save("earlier", name)
    with pytest.raises(KeyboardInterrupt), table_writer(output, table.dialect) as writer:
        writer.write(writer.encode(table.frame))
        raise KeyboardInterrupt
    assert output.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet", "out.xlsx"])
def test_a_whole_number_past_a_floats_digits_keeps_them_all(name, save, read, tmp_path):
    table = read_table(save(f"big,n\n{2**56 + 7},1\n,2\n{-(2**53) - 1},3\n"))
    write_table(table.frame, tmp_path / name, table.dialect)
    assert read(tmp_path / name)["big"] == [2**56 + 7, None, -(2**53) - 1]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.xlsx"])
def test_a_time_zone_is_written_as_each_times_offset(name, read, tmp_path):
    times = ["2024-01-31 08:30:00+01:00", "2024-07-01 00:00:00.250000+02:00"]
    seen = pd.to_datetime(times, format="ISO8601", utc=True).tz_convert("Europe/Amsterdam")
    write_table(pd.DataFrame({"seen": seen}), tmp_path / name)
    assert read(tmp_path / name, text=("seen",)) == {"seen": times}


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet", "out.xlsx"])
def test_a_time_that_had_an_offset_is_written_in_utc_and_says_so(name, save, read, tmp_path):
    table = read_table(save("seen,n\n2024-01-31 08:30:00+05:30,1\n"))
    write_table(table.frame, tmp_path / name, table.dialect)
    [written] = read(tmp_path / name, text=("seen",))["seen"]
    assert pd.Timestamp(written).isoformat() == "2024-01-31T03:00:00+00:00"


KEPT = {
    "code": ["aB3x", "Ab3X", "St.", "St", " St", "n/a", None],
    "seen": ["2024-01-31 08:30:00+05:30"] * 7,
}


def saved(frame, path):
    if path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, "to_" + path.suffix[1:].replace("xlsx", "excel"))(path, index=False)
    return path


def loaded(path):
    as_it_is = {"dtype": str, "keep_default_na": False, "na_values": [""]}
    if path.suffix == ".jsonl":
        return pd.read_json(path, lines=True, dtype=False)
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return (pd.read_csv if path.suffix == ".csv" else pd.read_excel)(path, **as_it_is)


@pytest.mark.parametrize("source", ["csv", "jsonl", "parquet", "xlsx"])
def test_kept_columns_come_out_cell_for_cell_in_every_format(source, tmp_path):
    stream = TableStream(saved(pd.DataFrame(KEPT), tmp_path / f"in.{source}"))
    [chunk] = stream.map(lambda chunk: chunk)
    for suffix in ("csv", "jsonl", "parquet", "xlsx"):
        with table_writer(tmp_path / f"out.{suffix}", stream.dialect, verbatim=KEPT) as writer:
            writer.write(writer.encode(chunk.frame, chunk.cells))
        pd.testing.assert_frame_equal(loaded(tmp_path / f"out.{suffix}"), pd.DataFrame(KEPT))
