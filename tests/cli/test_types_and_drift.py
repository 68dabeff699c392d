"""Stored types and drifted rows, through `fit` and `apply`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from drip_tf import TableSanitizer

pytestmark = pytest.mark.slow

ROWS = 90  # too few for an audit


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    small = generator.integers(0, 900, ROWS)
    few = generator.integers(0, 3, ROWS)
    levels = ["low", "middle", "high"]
    return pa.table(
        {
            "day": pa.array(small.astype("int32"), pa.date32()),
            "zoned": pa.array(
                generator.permutation(small) * 10**9, pa.timestamp("us", "Asia/Tokyo")
            ),
            "count": pa.array(generator.permutation(small), pa.uint64()),
            "big": pa.array(2**53 + 1 + 2 * generator.permutation(few)),
            "wait": pa.array(generator.permutation(small) * 250, pa.duration("ms")),
            "opens": pa.array(generator.permutation(small) * 60 * 10**6, pa.time64("us")),
            "token": pa.array([[b"\x00\xff", b"yes", b"no"][index] for index in few]),
            "level": pa.DictionaryArray.from_arrays(
                generator.permutation(few).astype("int32"), levels, ordered=True
            ),
            "sex": generator.choice(["female", "male"], ROWS),
        }
    )


def assert_like(release, table):
    assert release.schema == table.drop_columns("sex").schema
    for name in ("day", "zoned", "count", "wait", "opens"):
        raw = table[name].to_pylist()
        released = release[name].to_pylist()
        assert min(raw) <= min(released) < max(released) <= max(raw)
    for name in ("big", "token", "level"):
        assert set(release[name].to_pylist()) == set(table[name].to_pylist())
    assert release["level"].chunk(0).dictionary.to_pylist() == ["low", "middle", "high"]


@pytest.mark.slow
def test_parquets_types_survive_fit_and_apply(drip, table):
    pq.write_table(table, "raw.parquet")
    quickly = ("--lambda1", 1, "--steps", 1, "--seed", 0)
    assert drip("fit", "raw.parquet", "--private", "sex", *quickly, "-o", "m.drip").status == 0
    for name in ("out.parquet", "out.csv", "out.xlsx"):
        result = drip("apply", "m.drip", "raw.parquet", "--seed", 1, "-o", name)
        assert result.status == 0, result.err
    release = pq.read_table("out.parquet")
    assert_like(release, table)
    for written in (pd.read_csv("out.csv", dtype=str), pd.read_excel("out.xlsx", dtype=str)):
        assert written["zoned"].tolist() == list(map(str, release["zoned"].to_pylist()))
        assert written["big"].tolist() == list(map(str, release["big"].to_pylist()))


@pytest.mark.slow
def test_a_model_from_python_reads_parquets_types_as_python_does(drip, table):
    sanitizer = TableSanitizer(private="sex", lambda1=1, steps=1, random_state=0).fit(table)
    sanitizer.save("m.drip")
    pq.write_table(table, "raw.parquet")
    result = drip("apply", "m.drip", "raw.parquet", "--seed", 1, "-o", "out.parquet")
    assert result.status == 0, result.err
    assert "replaced" not in result.err
    release = pq.read_table("out.parquet")
    assert_like(release, table)
    assert release.to_pydict() == sanitizer.transform(table, seed=1).to_pydict()


def test_apply_warns_once_of_a_column_that_has_drifted(drip, model, people, data):
    assert "drifted" not in drip("apply", model, data, "-o", "same.csv").err
    people.assign(income=people["income"] * 2).to_csv("later.csv", index=False)
    result = drip("apply", model, "later.csv", "-o", "out.csv")
    said = " ".join(result.err.split())
    assert result.status == 0
    assert said.count("drifted from the training rows, in income (") == 1
    assert "drip audit --model" in said


def test_the_files_of_a_folder_are_judged_together(drip, model, people):
    Path("parts").mkdir()
    rows = people.sort_values("income")
    rows[:120].to_csv("parts/0.csv", index=False)
    assert "drifted" in drip("apply", model, "parts", "-o", "half").err
    rows[120:].to_csv("parts/1.csv", index=False)
    assert "drifted" not in drip("apply", model, "parts", "-o", "whole").err
