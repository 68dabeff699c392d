"""A batch that is unlike the training rows is named by column, and no other is."""

import functools
import operator
import re
import warnings

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripWarning
from drip_tf.sanitizers.table.release.frames import NoiseSource, TableRelease


def drifted(sanitizer, frame):
    """The shares that the notice of drift gives, by column."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        sanitizer.transform(frame, seed=0)
    return shares(str(warning.message) for warning in caught)


def shares(notices):
    said = "".join(text for text in notices if "drifted" in text)
    return {name: int(share) / 100 for name, share in re.findall(r"(\w+) \((\d+)%\)", said)}


@pytest.fixture(scope="module")
def sanitizer(untrained_sanitizer, people):
    return untrained_sanitizer(people(2000), {"owner": "kept"})


def test_the_distance_is_the_share_of_rows_that_moved(untrained_sanitizer):
    training = pd.DataFrame({"plan": ["basic", "plus"] * 1000})
    batch = pd.DataFrame({"plan": ["basic"] * 800 + ["plus"] * 200})
    assert drifted(untrained_sanitizer(training), batch) == {"plan": pytest.approx(0.3)}


@pytest.mark.parametrize(
    "change",
    [
        {"age": lambda rows: rows["age"] + 15},
        {"income": lambda rows: rows["income"] * 100},
        {"job": lambda rows: rows["job"].replace("nurse", "carer")},
        {"height": lambda rows: rows["height"].where(rows.index % 2 == 0)},
        {"owner": True},
    ],
    ids=["shifted", "other unit", "new category", "new gaps", "kept column"],
)
def test_only_the_column_that_changed_is_named(sanitizer, people, change):
    assert list(drifted(sanitizer, people(1000, seed=1).assign(**change))) == list(change)


@pytest.mark.parametrize("trained", [100, 2000])
def test_rows_like_the_training_rows_never_drift(untrained_sanitizer, people, trained):
    sanitizer = untrained_sanitizer(people(trained))
    for seed, rows in enumerate([50, 60, 200, 5000], 1):
        assert drifted(sanitizer, people(rows, seed)) == {}


def test_a_handful_of_rows_never_drift(sanitizer, people):
    assert drifted(sanitizer, people(12).assign(age=500)) == {}


def test_categories_that_were_rare_in_training_too_are_no_drift(untrained_sanitizer):
    towns = ["Leeds", "York", "Hull"] * 200 + [f"village {index}" for index in range(300)]
    frame = pd.DataFrame({"town": towns})
    assert drifted(untrained_sanitizer(frame), frame) == {}


def test_the_many_rows_of_a_few_people_are_no_drift(untrained_sanitizer):
    ages = np.random.default_rng(0).integers(20, 80, 2020)
    frame = pd.DataFrame({"age": ages, "client": [f"p{index}" for index in range(2020)]})
    sanitizer = untrained_sanitizer(frame[:2000])
    visits = frame[2000:].loc[lambda rows: rows.index.repeat(15)]
    assert drifted(sanitizer, visits) == {}
    assert list(drifted(sanitizer, visits.drop(columns="client"))) == ["age"]


def test_chunks_are_judged_together(sanitizer, people):
    rows = people(600, seed=1).sort_values("age")
    table = TableRelease(sanitizer._mechanism, NoiseSource(seed=0))
    counts = [table.count(table.read(rows[start : start + 200], start)) for start in (0, 200, 400)]
    assert "age" in shares(counts[0].notices())
    assert shares(functools.reduce(operator.add, counts).notices()) == {}


def test_transform_warns_and_names_the_audit(untrained_sanitizer, people):
    sanitizer = untrained_sanitizer(people(2000)[["job", "owner"]])
    rows = people(500, seed=1)[["job", "owner"]]
    with warnings.catch_warnings(action="error"):
        sanitizer.transform(rows)
    with pytest.warns(DripWarning, match=r"drifted .* in job \(8\d%\).* audit"):
        sanitizer.transform(rows.assign(job="clerk"))
