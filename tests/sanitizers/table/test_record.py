"""`transform_record` gives what `transform` gives."""

import datetime
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from drip_tf import DripError, DripWarning, TableSanitizer, load

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
STORED = Path(__file__).parents[2] / "stored"
KEY = bytes(range(32))


def as_records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def stored_rows(version):
    return pd.read_csv(STORED / version / "table-rows.csv", parse_dates=["since"])


@pytest.fixture(scope="module")
def chain():
    """It has rules, compact dates with a sentinel, and kept and filled columns."""
    return load(STORED / "v2" / "table.drip")


@pytest.mark.parametrize(
    "name", ["v1/table.drip", "v1/table.pickle", "v2/table.drip", "v2/table-game.drip"]
)
def test_with_a_seed_a_record_is_its_row_of_the_table(name):
    path = STORED / name
    sanitizer = load(path) if path.suffix == ".drip" else pickle.loads(path.read_bytes())
    rows = stored_rows(path.parent.name)
    records = [
        sanitizer.transform_record(record, seed=5, offset=3 + row)
        for row, record in enumerate(as_records(rows))
    ]
    expected = as_records(sanitizer.transform(rows, seed=5, offset=3))
    assert records == expected
    assert list(records[0]) == list(expected[0])


def test_with_a_key_threads_get_each_persons_row_of_the_table(chain):
    rows = stored_rows("v2")

    def release(record):
        return chain.transform_record(record, key=KEY, groups="person")

    with ThreadPoolExecutor(8) as pool:
        records = list(pool.map(release, as_records(rows) * 3))
    assert records == as_records(chain.transform(rows, key=KEY, groups="person")) * 3


def test_a_model_with_groups_gives_a_persons_record_the_noise_of_the_table(untrained_sanitizer):
    rows = pd.DataFrame({"who": ["a", "b", None] * 10, "pulse": np.arange(30)})
    sanitizer = untrained_sanitizer(rows, {"who": "dropped"}).set_params(groups="who")
    records = [
        sanitizer.transform_record(record, seed=1, offset=row)
        for row, record in enumerate(as_records(rows))
    ]
    assert records == as_records(sanitizer.transform(rows, seed=1))


ODD_CELLS = {
    "age": [41, 41.0, 41.4, "41", "old", None, -5, 10**30, np.int64(30), np.float32(30), True],
    "job": ["nurse", " NURSE", "astronaut", None, float("nan"), 7, ["nurse"]],
    "income": [30_000, 30_000.126, float("inf"), float("nan")],
    "bonus": [300, None, pd.NA, 250],
    "owner": [True, "true", 1, None],
    "since": [
        datetime.date(2020, 5, 1),
        datetime.datetime(2020, 5, 1, 13, 30),
        pd.Timestamp("2020-05-01", tz="Asia/Tokyo"),
        "2020-05-01",
        "2020-05-01T13:30:00",
        "2020-02-30",
        "soon",
    ],
}


@pytest.mark.parametrize("keep_logit", [99, -99])
def test_odd_cells_come_out_as_from_a_table_of_one_row(untrained_sanitizer, people, keep_logit):
    rows = people(300)[list(ODD_CELLS)]
    sanitizer = untrained_sanitizer(rows, keep_logit=keep_logit)
    for turn in range(max(map(len, ODD_CELLS.values()))):
        record = {name: cells[turn % len(cells)] for name, cells in ODD_CELLS.items()}
        expected = as_records(sanitizer.transform(pd.DataFrame([record]), seed=turn))[0]
        assert sanitizer.transform_record(record, seed=turn) == expected


@pytest.mark.parametrize("gap", [None, float("nan"), pd.NA])
def test_the_type_of_a_released_cell_does_not_tell_of_a_gap(untrained_sanitizer, people, gap):
    sanitizer = untrained_sanitizer(people(300)[["age", "income", "since"]])
    filled = {"age": 41.0, "income": 30_000, "since": "2020-05-01"}
    for record in (filled, dict.fromkeys(filled, gap)):
        release = sanitizer.transform_record(record)
        assert list(map(type, release.values())) == [int, float, pd.Timestamp]


def test_nothing_unknown_or_private_is_passed_on(chain):
    record = as_records(stored_rows("v2"))[0] | {"job": "astronaut", "ssn": "000-11-2222"}
    given = dict(record)
    with pytest.warns(DripWarning) as caught:
        release = chain.transform_record(record)
    said = " ".join(str(warning.message) for warning in caught)
    assert "1 in job" in said
    assert "never seen: person, ssn" in said
    assert "ssn" not in release
    assert release["job"] != "astronaut"
    assert record == given


def test_without_a_seed_each_call_has_fresh_noise(untrained_sanitizer):
    sanitizer = untrained_sanitizer(pd.DataFrame({"x": np.linspace(0, 1, 99)}), keep_logit=-99)
    assert sanitizer.transform_record({"x": 0.5}) != sanitizer.transform_record({"x": 0.5})


def test_bad_calls_are_refused(chain):
    record = as_records(stored_rows("v2"))[0]
    with pytest.raises(DripError, match="lacks columns"):
        chain.transform_record({"job": "clerk"})
    with pytest.raises(DripError, match="as a dict, not list"):
        chain.transform_record([record])
    with pytest.raises(DripError, match='"person" is empty'):
        chain.transform_record(record | {"person": None}, key=KEY, groups="person")
    with pytest.raises(DripError, match="a key and a seed"):
        chain.transform_record(record, key=KEY, groups="person", seed=1)
    with pytest.raises(NotFittedError):
        TableSanitizer().transform_record(record)
