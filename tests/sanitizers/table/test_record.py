"""`transform_record` gives what `transform` gives."""

import datetime
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from every_type import every_type
from sklearn.exceptions import NotFittedError

from drip_tf import DripError, DripWarning, TableSanitizer, load, noise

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
    return load(STORED / "v3" / "table.drip")


@pytest.mark.parametrize(
    "name", ["v1/table.pickle", "v2/table.drip", "v3/table.drip", "v3/table-provable.drip"]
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


@pytest.mark.parametrize("hold", [0.0, 0.6, 1.0])
def test_a_lone_row_gets_the_levels_that_it_gets_among_others(hold):
    mechanism = load(STORED / "v3" / "types-chain.drip")._mechanism
    core = replace(mechanism.core, hold=hold, kept=np.arange(len(mechanism.core.kept)) == 2)
    rows = mechanism.schema.levels_of(every_type(150, seed=4), np.random.default_rng(0))
    uniform = noise.uniform(150, core.noise_width, seed=0)
    together = core.choose(rows, uniform)
    alone = [core.choose(rows.take(np.array([row])), uniform[[row]]) for row in range(150)]
    assert (together != rows.level).sum(axis=1).mean() > 1
    np.testing.assert_array_equal(np.vstack(alone), together)


def test_with_a_key_threads_get_each_persons_row_of_the_table(chain):
    rows = stored_rows("v2")

    def release(record):
        return chain.transform_record(record, key=KEY, groups="person")

    with ThreadPoolExecutor(8) as pool:
        records = list(pool.map(release, as_records(rows) * 3))
    assert records == as_records(chain.transform(rows, key=KEY, groups="person")) * 3


def test_a_model_with_groups_gives_a_persons_record_the_noise_of_the_table(untrained_sanitizer):
    rows = pd.DataFrame({"who": ["a", "b", None] * 10, "pulse": np.arange(30)})
    sanitizer = untrained_sanitizer(rows)
    records = [
        sanitizer.transform_record(record, seed=1, offset=row, groups="who")
        for row, record in enumerate(as_records(rows))
    ]
    assert records == as_records(sanitizer.transform(rows, seed=1, groups="who"))


ODD_CELLS = {
    "age": [41, 41.0, 41.4, "41", "?", None, -5, 10**400, np.int64(30), np.float32(30), True],
    "job": ["nurse", " NURSE", "astronaut", None, float("nan"), 7, "\ud800"],
    "income": [30_000, 30_000.126, float("inf"), float("nan"), "30,000.10", -(10**400)],
    "bonus": [300, None, pd.NA, 250],
    "owner": [True, "yes", 1, None],
    "since": [
        datetime.date(2020, 5, 1),
        datetime.datetime(2020, 5, 1, 13, 30),
        pd.Timestamp("2020-05-01", tz="Asia/Tokyo"),
        "2020-05-01",
        "2020-05-01T13:30:00",
    ],
}


@pytest.fixture(scope="module")
def keeping(untrained_sanitizer, people):
    """Every cell keeps its level."""
    return untrained_sanitizer(people(300)[list(ODD_CELLS)], keep_logit=99)


@pytest.mark.parametrize("turn", range(11))
def test_odd_cells_come_out_as_from_a_table_of_one_row(keeping, turn):
    record = {name: cells[turn % len(cells)] for name, cells in ODD_CELLS.items()}
    (expected,) = as_records(keeping.transform(pd.DataFrame([record], dtype=object)))
    expected["since"] = pd.Timestamp(expected["since"])
    assert keeping.transform_record(record) == expected


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("age", "forty"),
        ("age", "\ud800"),
        ("job", ["nurse"]),
        ("owner", "perhaps"),
        ("since", "2020-02-30"),
        ("since", 41),
    ],
)
def test_a_cell_that_cannot_be_read_raises_and_is_not_shown(keeping, name, cell):
    with pytest.raises(DripError, match=f'"{name}" is not like') as caught:
        keeping.transform_record(dict.fromkeys(ODD_CELLS) | {name: cell})
    assert str(cell) not in str(caught.value)


@pytest.mark.parametrize(
    ("age", "nearest"),
    [(-5, 0), (-(10**400), 0), (200, -1), (10**400, -1), ("1e999", -1)],
    ids=lambda value: str(value)[:6],
)
def test_a_number_out_of_range_goes_to_the_nearest_bin(keeping, age, nearest):
    edges = keeping.columns_["age"].bins.edges
    for seed in range(5):
        released = keeping.transform_record(dict.fromkeys(ODD_CELLS) | {"age": age}, seed=seed)
        assert edges[:-1][nearest] <= released["age"] <= edges[1:][nearest]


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
        release = chain.transform_record(record, seed=0)
    said = " ".join(str(warning.message) for warning in caught)
    assert "1 in job" in said
    assert "never seen: ssn" in said
    assert "ssn" not in release
    assert release["job"] != "astronaut"
    assert record == given


def test_a_record_without_a_person_has_one_release(untrained_sanitizer):
    sanitizer = untrained_sanitizer(pd.DataFrame({"x": np.linspace(0, 1, 99)}), keep_logit=-99)
    first, again, other = (sanitizer.transform_record({"x": x}) for x in (0.5, "0.50", 0.501))
    assert first == again != other


def test_a_record_that_many_people_share_gets_fresh_noise(untrained_sanitizer):
    sanitizer = untrained_sanitizer(pd.DataFrame({"x": list("abc") * 33}), keep_logit=-99)
    assert len({sanitizer.transform_record({"x": "a"})["x"] for _ in range(60)}) > 1


def test_bad_calls_are_refused(chain):
    record = as_records(stored_rows("v2"))[0]
    with pytest.raises(DripError, match="lacks columns"):
        chain.transform_record({"job": "clerk"}, key=KEY)
    with pytest.raises(DripError, match="as a dict, not list"):
        chain.transform_record([record], key=KEY)
    with pytest.raises(DripError, match="a key and a seed"):
        chain.transform_record(record, key=KEY, groups="person", seed=1)
    with pytest.raises(NotFittedError):
        TableSanitizer().transform_record(record)
