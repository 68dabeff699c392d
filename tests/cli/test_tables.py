import json
import sys
from pathlib import Path

import pandas as pd
import pytest

from drip_tf import load
from drip_tf.io.tables import read_table, reading
from drip_tf.io.tables.formats import delimited

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("in_haste"),
    pytest.mark.filterwarnings("ignore::drip_tf.DripWarning"),
]


def cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_fit_saves_the_best_model_and_exits_3_when_the_limit_is_not_shown(fitted):
    path, result = fitted
    assert result.status == 3
    assert f"Verdict: {load(path).audit_.verdict()}" in result.out
    assert f"Wrote {path}, and its key" in result.out
    assert "name" in result.err and "--keep" in result.err
    assert {file.name for file in path.parent.iterdir()} == {"people.drip", "people.drip.key"}


def test_the_release_is_the_librarys_with_kept_cells_as_they_were(release, model, data):
    expected = load(model).transform(read_table(data).frame, seed=1)
    pd.testing.assert_frame_equal(read_table(release).frame, expected)
    assert list(expected) == ["age", "job", "height", "income", "joined", "zip", "rate", "sex"]
    assert cells(release)["rate"].equals(cells(data)["rate"])
    assert cells(release)["age"].str.fullmatch(r"\d*").all()
    assert "None" in set(cells(release)["job"])


def test_a_seed_is_warned_of_and_without_one_the_key_gives_one_release(drip, model, data):
    assert "seed is a key" in drip("apply", model, data, "-o", "a.csv", "--seed", 1).err
    assert "seed" not in drip("apply", model, data, "-o", "a.csv").err
    drip("apply", model, data, "-o", "b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


def test_chunks_and_threads_change_no_byte(drip, model, data, release, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(3), raising=False)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    drip("apply", model, data, "-o", "out.csv", "--seed", 1)
    assert Path("out.csv").read_bytes() == release.read_bytes()


def test_one_row_without_labels_in_another_column_order_gives_the_same_cells(
    drip, model, people, release
):
    order = ["rate", "zip", "joined", "income", "height", "job", "age"]
    people[order][:1].to_csv("in.csv", index=False)
    assert (
        drip("apply", model, "in.csv", "-o", "out.csv", "--seed", 1).out
        == "Wrote 1 record to out.csv\n"
    )
    assert [name for name in cells("out.csv") if name != "sex"] == order
    assert cells("out.csv").iloc[0].to_dict() == cells(release).iloc[0].to_dict()


def test_a_model_fitted_in_one_spelling_applies_in_another_and_keeps_its_dialect(
    drip, model, people, release
):
    frame = people.assign(
        job=people["job"].str.upper(), rate=people["rate"].str.replace(".", ",")
    ).rename(columns=str.title)
    style = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
    text = frame.to_csv(
        index=False, sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n", na_rep="?"
    )
    Path("in.csv").write_bytes(f"Loan book 2025\r\n\r\n{text}".encode("cp1252"))
    assert drip("apply", model, "in.csv", "-o", "out.csv", "--seed", 1).status == 0
    assert Path("out.csv").read_bytes().startswith(b"\r\n\r\nAge;Job;Height;")
    legacy = pd.read_csv("out.csv", skiprows=2, na_values="?", **style)
    plain = pd.read_csv(release)
    assert legacy["Income"].equals(plain["income"]) and legacy["Age"].equals(plain["age"])
    assert legacy["Job"].equals(plain["job"])  # as training spelled it
    assert pd.to_datetime(legacy["Joined"], format="%d.%m.%Y").equals(
        pd.to_datetime(plain["joined"])
    )


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("in.parquet", "out.parquet"),
        ("in.xlsx", "out.xlsx"),
        ("in.csv.gz", "out.parquet"),
        ("in.parquet", "out.tsv"),
    ],
)
def test_every_format_gives_the_same_release(source, output, drip, model, people, release):
    save = {".parquet": people.to_parquet, ".xlsx": people.to_excel, ".gz": people.to_csv}[
        Path(source).suffix
    ]
    save(source, index=False)
    assert drip("apply", model, source, "-o", output, "--seed", 1).status == 0
    pd.testing.assert_frame_equal(read_table(output).frame, read_table(release).frame)


def test_what_the_model_never_saw_is_counted_and_never_released(drip, model, people):
    odd = people[:3].assign(
        job="astronaut", income=98765432.1, ssn="000-00-0001", approved="01/02/2024"
    )
    odd.to_csv("in.csv", index=False)
    result = drip("apply", model, "in.csv", "-o", "out.csv")
    assert result.status == 0
    assert all(text in result.err for text in ("3 in job", "3 in income", "ssn"))
    assert not any(
        text in Path("out.csv").read_text()
        for text in ("astronaut", "98765432", "000-00", "person")
    )


def test_a_missing_column_is_named_with_the_file(drip, model, people):
    people.drop(columns="job").to_csv("in.csv", index=False)
    assert (
        "in.csv lacks columns that the model was fitted on: job."
        in drip("apply", model, "in.csv", "-o", "o.csv").err
    )


def test_shuffling_hides_a_sorted_secret_and_the_map_lets_the_audit_line_rows_up(
    drip, model, people
):
    people.sort_values("sex").to_csv("in.csv", index=False)
    refused = drip("apply", model, "in.csv", "-o", "plain.csv")
    assert (refused.status, Path("plain.csv").exists()) == (3, False)
    assert "--shuffle" in refused.err
    drip("apply", model, "in.csv", "-o", "plain.csv", "--seed", 1, "--max-leak", 1)
    drip("apply", model, "in.csv", "-o", "mixed.csv", "--seed", 1, "--shuffle", "--map", "map.csv")
    assert sys.platform == "win32" or Path("map.csv").stat().st_mode & 0o777 == 0o600
    origins = pd.read_csv("map.csv")["raw_row"] - 1
    assert cells("mixed.csv").equals(cells("plain.csv").iloc[origins].reset_index(drop=True))

    plain = drip("audit", "in.csv", "plain.csv", "--private", "sex", "--json", "plain.json")
    mixed = drip(
        "audit",
        "in.csv",
        "mixed.csv",
        "--private",
        "sex",
        "--json",
        "mixed.json",
        "--map",
        "map.csv",
    )
    assert "--shuffle" in plain.out and "--shuffle" not in mixed.out
    assert json.loads(Path("plain.json").read_text())["leak"] > 0.95
    assert json.loads(Path("mixed.json").read_text())["leak"] < 0.95
    unmapped = drip("audit", "in.csv", "mixed.csv", "--private", "sex")
    assert "another order" in unmapped.err


def test_audit_exits_3_only_under_a_limit_that_was_given(drip, data):
    plain = drip("audit", data, data, "--private", "sex", "--json", "report.json")
    assert plain.status == 0 and json.loads(Path("report.json").read_text())[
        "leak"
    ] == pytest.approx(1)
    assert drip("audit", data, data, "--private", "sex", "--max-leak", 0.5).status == 3


def test_an_audit_of_large_files_samples_the_same_rows_of_both(drip, data, people, monkeypatch):
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 150)
    people.drop(columns=["sex", "name"]).to_csv("out.csv", index=False)
    result = drip("audit", data, "out.csv", "--private", "sex", "--json", "report.json")
    assert "uniform sample of 150" in result.err and "sample of 150 of the 240 rows" in result.out
    assert json.loads(Path("report.json").read_text())["fidelity"]["cells_changed"] == 0
    people[:239].to_csv("out.csv", index=False)
    assert (
        "has 240 rows and out.csv has 239" in drip("audit", data, "out.csv", "--private", "sex").err
    )


def test_inspect_says_what_becomes_of_each_column(drip, model):
    lines = {
        line.split()[0]: " ".join(line.split())
        for line in drip("inspect", model).out.splitlines()[3:13]
    }
    assert lines["zip"] == "zip text sanitized 00501, 90210"
    assert (
        "released unchanged" in lines["rate"]
        and "filled" in lines["sex"]
        and "left out" in lines["name"]
    )


def test_export_writes_the_model_and_its_encoding(drip, model):
    pytest.importorskip("tf2onnx")
    assert drip("export", model, "--format", "ONNX", "-o", "people.onnx").status == 0
    assert json.loads(Path("people.onnx.json").read_text())["format"] == "onnx"


def test_sweep_prints_a_line_for_each_saved_model(drip, people):
    people[["job", "height", "sex"]].to_csv("in.csv", index=False)
    result = drip("sweep", "in.csv", "--private", "sex", "--steps", 2, "--seed", 0, "-o", "points")
    models = list(Path("points").glob("*.drip"))
    assert len(models) > 2
    assert all(
        f"{path.name} {load(path).audit_.leak:.2f}" in " ".join(result.out.split())
        for path in models
    )
