"""`--legacy` and `audit --changes`. The original model, run on the files, is the reference."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exports import by_skl2onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from drip_tf import load
from drip_tf.io.tables import reading

INPUTS = ["hours", "work", "owner"]
AUDIT = ["audit", "raw.csv", "release.csv", "--private", "sex", "--legacy", "service.onnx"]


def as_the_service_reads(path):
    rows = pd.read_csv(path, dtype=str, keep_default_na=False).rename(columns=str.strip)
    return rows.astype({"hours": float})


def write(rows, path):
    """With a space after each comma, as in Adult's files."""
    lines = [rows.columns, *rows.astype(str).to_numpy()]
    Path(path).write_text("".join(", ".join(line) + "\n" for line in lines))


@pytest.fixture(autouse=True)
def briefly(hasty_attackers, monkeypatch):
    monkeypatch.setattr("drip_tf.auditing.tables.audit.realism", lambda *_: None)
    with hasty_attackers():
        yield


@pytest.fixture
def rows():
    generator = np.random.default_rng(0)
    choices = {"work": ["Private", "State", "?"], "owner": ["true", "false"], "sex": ["f", "m"]}
    rows = pd.DataFrame({"hours": generator.integers(10, 60, 300)})
    rows = rows.assign(**{name: generator.choice(own, 300) for name, own in choices.items()})
    merit = rows["hours"] + 20 * (rows["work"] == "Private") + 10 * (rows["owner"] == "true")
    return rows.assign(answer=np.where(merit > 45, "granted", "=declined"))


@pytest.fixture
def service(rows, in_empty_folder):
    """The model in service.onnx. A third of release.csv has lost its work."""
    write(rows, "raw.csv")
    write(rows[INPUTS].assign(work=rows["work"].mask(rows.index % 3 == 0, "?")), "release.csv")
    inputs = as_the_service_reads("raw.csv")[INPUTS]
    encode = make_column_transformer((OneHotEncoder(), INPUTS[1:]), ("passthrough", ["hours"]))
    model = make_pipeline(encode, RidgeClassifier()).fit(inputs, rows["answer"])
    by_skl2onnx(model, "service.onnx", inputs)
    return model


def flipped(service):
    before = service.predict(as_the_service_reads("raw.csv"))
    return np.flatnonzero(before != service.predict(as_the_service_reads("release.csv")))


def test_the_file_lists_the_very_decisions_that_flip(drip, service):
    result = drip(*AUDIT, "--public", "answer", "--changes", "flips.csv", "--json", "a.json")
    assert (result.status, "Wrote flips.csv" in result.out) == (0, True), result.err
    listed = pd.read_csv("flips.csv")
    expected = flipped(service)
    assert listed["raw_row"].tolist() == listed["release_row"].tolist() == list(expected + 1)
    told = listed[["raw_decision", "release_decision", "changed_columns"]].drop_duplicates()
    assert told.to_numpy().tolist() == [["granted", "'=declined", "work"]]
    for name in ("raw", "release"):
        margins = service.decision_function(as_the_service_reads(f"{name}.csv"))
        np.testing.assert_allclose(listed[f"{name}_score"], margins[expected], atol=1e-4)
    report = json.loads(Path("a.json").read_text())
    assert report["services"][0]["flips"][0]["flipped"] == len(expected) / 300
    assert os.name == "nt" or Path("flips.csv").stat().st_mode & 0o077 == 0


def test_every_row_is_listed_though_the_audit_samples_a_shuffled_file(
    drip, service, rows, monkeypatch
):
    expected = flipped(service)
    origins = np.random.default_rng(0).permutation(300)
    header, *lines = Path("release.csv").read_text().splitlines(keepends=True)
    Path("release.csv").write_text("".join([header, *(lines[row] for row in origins)]))
    pairs = pd.DataFrame({"release_row": np.arange(300) + 1, "raw_row": origins + 1})
    pairs.to_csv("map.csv", index=False)
    write(rows.assign(client=[f"c{row}" for row in range(300)]), "raw.csv")
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 130)
    result = drip(*AUDIT, "--map", "map.csv", "--groups", "client", "--changes", "flips.csv")
    assert "a uniform sample of 130" in result.err
    listed = pd.read_csv("flips.csv")
    assert listed["raw_row"].tolist() == list(expected + 1)
    assert origins[listed["release_row"] - 1].tolist() == list(expected)
    assert listed["person"].tolist() == [f"c{row}" for row in expected]


def test_a_release_that_flips_nothing_gives_a_header_alone(drip, service, rows):
    write(rows[INPUTS], "release.csv")
    assert drip(*AUDIT, "--changes", "flips.csv").status == 0
    assert pd.read_csv("flips.csv").shape == (0, 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*AUDIT[:-2], "--public", "answer", "--changes", "flips.csv"], "Give --legacy too"),
        ([*AUDIT, "--changes", "raw.csv"], "is also an input"),
        ([*AUDIT, "--changes", "flips.csv", "--json", "flips.csv"], "cannot both be"),
        ([*AUDIT[:-1], "numbers.onnx", "--changes", "flips.csv"], "Give the --threshold"),
        ([*AUDIT[:2], "less.csv", *AUDIT[3:], "--changes", "flips.csv"], "which the release lacks"),
    ],
)
def test_no_list_is_made_of_decisions_that_no_service_takes(
    drip, service, rows, arguments, message
):
    hours = rows[["hours"]].astype(float)
    by_skl2onnx(LinearRegression().fit(hours, hours), "numbers.onnx", hours)
    write(rows[["hours", "work"]], "less.csv")
    result = drip(*arguments)
    assert (result.status, message in " ".join(result.err.split())) == (2, True), result.err
    assert not Path("flips.csv").exists()


@pytest.mark.slow
def test_fit_reads_the_service_as_it_reads_the_file_and_its_release(drip, service, rows):
    rows["answer"] = service.predict(as_the_service_reads("raw.csv"))
    write(rows, "raw.csv")
    roles = ["--private", "sex", "--public", "answer", "--legacy", "service.onnx"]
    result = drip(
        "fit", "raw.csv", *roles, "--lambda1", 1, "--steps", 2, "--seed", 0, "-o", "a.drip"
    )
    assert result.status == 0, result.err
    accuracy = next(entry for entry in load("a.drip").audit_.utility if entry.metric == "accuracy")
    assert accuracy.raw == 1
    assert drip("apply", "a.drip", "raw.csv", "-o", "release.csv", "--seed", 0).status == 0
    assert drip(*AUDIT, "--changes", "flips.csv").status == 0
    assert pd.read_csv("flips.csv")["raw_row"].tolist() == list(flipped(service) + 1)
