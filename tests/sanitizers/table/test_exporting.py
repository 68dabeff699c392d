"""An export's runner reads, decodes and repairs as the package does.

NumPy stands in for the converted model here. `tests/test_export.py` runs the real one.
"""

import datetime
import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from every_type import every_type
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from drip_tf import DripError, load
from drip_tf.cli import run as drip
from drip_tf.data.columns import TYPES
from drip_tf.data.notation.cells import as_text
from drip_tf.data.rules.rulebook import _KINDS
from drip_tf.export import tables
from drip_tf.export.runner import Runner, reading
from drip_tf.export.runner.repair import repaired
from drip_tf.sanitizers.table.exporting import encoding_of
from drip_tf.sanitizers.table.levels.schema import Levels

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
STORED = Path(__file__).parents[2] / "stored"
KEY = bytes(range(32))


def in_numpy(mechanism):
    schema = mechanism.schema

    def run(inputs):
        (raw,) = inputs["raw"]
        sizes = [column.levels for column in schema.secrets]
        parts = np.split(raw[schema.width :], np.cumsum(sizes))[:-1]
        secrets = np.array([[part.argmax() if part.any() else -1 for part in parts]], dtype=int)
        own = np.flatnonzero(raw[: schema.levels]) - schema.starts[:-1]
        rows = Levels(own[None], secrets, raw[None, schema.levels : schema.width])
        level = mechanism.core.choose(rows, inputs["noise"])
        logits = [] if mechanism.decoder is None else [mechanism.decoder.reader.logits(level)]
        return np.float32(np.hstack([level, *logits]))

    return run


def encoding(mechanism):
    return json.loads(json.dumps(encoding_of(mechanism, None), allow_nan=False))


def runner_of(sanitizer):
    return Runner(encoding(sanitizer._mechanism), in_numpy(sanitizer._mechanism), key=KEY)


def as_json(cell):
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    return as_text(cell) if isinstance(cell, bytes) else cell


def json_records(frame):
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return [{name: as_json(cell) for name, cell in record.items()} for record in records]


def values(sanitizer, records):
    """Each record's, as the package reads them."""
    frame = pd.DataFrame(records, dtype=object)
    columns = sanitizer.columns_
    read = {name: columns[name].type.read(frame[name]) for name in frame if columns[name].type}
    return pd.DataFrame(read)


def test_the_runner_reads_every_type_of_column():
    assert set(reading.READERS) == {column_type.name for column_type in TYPES}


@pytest.mark.parametrize("method", ["chain", "game", "provable"])
@pytest.mark.parametrize("version", ["v2", "v3"])
def test_every_type_and_rule_comes_out_as_from_transform(version, method):
    sanitizer = load(STORED / version / f"types-{method}.drip").accept_leak(1)
    rows = every_type(50, seed=2).astype({"height": float}).round({"height": 1})
    if version == "v2":  # which does not know its zone, and goes by that of a pandas column
        rows["seen"] = rows["seen"].dt.tz_convert("UTC").dt.tz_localize(None)
    expected = json_records(sanitizer.transform(rows, key=KEY))
    found = list(map(runner_of(sanitizer), json_records(rows)))
    pd.testing.assert_frame_equal(
        values(sanitizer, found), values(sanitizer, expected), check_exact=True
    )
    assert [record["serial"] for record in found] == [record["serial"] for record in expected]


@pytest.mark.parametrize("kept", [[], ["total", "end", "hours", "shift_late", "band", "grade"]])
def test_records_that_break_every_kind_of_rule_are_repaired_alike(kept):
    mechanism = load(STORED / "v3" / "types-chain.drip")._mechanism
    assert {type(rule) for rule in mechanism.rules.rules} >= set(_KINDS.values()) - {
        _KINDS["never"]
    }
    columns = tuple(
        replace(column, derived_by=None, role="kept" if column.name in kept else column.role)
        for column in mechanism.schema.columns
    )
    mechanism = replace(mechanism, schema=replace(mechanism.schema, columns=columns))
    generator = np.random.default_rng(0)
    raw = mechanism.schema.values(every_type(60, seed=3))
    shuffled = {name: generator.permutation(own) for name, own in raw.items()}
    expected = pd.DataFrame(shuffled | mechanism._repaired(shuffled, {}))
    assert (expected != pd.DataFrame(shuffled)).sum(axis=1).mean() > 3

    described = encoding(mechanism)
    with np.errstate(all="ignore"):
        found = [repaired(described, row) for row in pd.DataFrame(shuffled).to_dict("records")]
    pd.testing.assert_frame_equal(pd.DataFrame(found), expected, check_exact=True)


@pytest.mark.parametrize("name", ["v1/table", "v2/table", "v2/table-game", "v2/table-provable"])
def test_a_model_of_an_earlier_format_passes_the_exports_own_check(name):
    mechanism = load(STORED / f"{name}.drip")._mechanism
    checks = tables.checks(mechanism, encoding(mechanism), in_numpy(mechanism))
    assert len(checks["cases"]) == 100


@pytest.fixture(scope="module")
def spelled(untrained_sanitizer):
    """A model of columns that people spell in many ways, and its runner."""
    generator = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(generator.integers(900, size=300), "D")
    ages = generator.integers(20, 99, 300)
    frame = pd.DataFrame(
        {
            "amount": generator.uniform(-20_000, 20_000, 300).round(2),
            "job": generator.choice(["nurse", "café owner", ">50K", None], 300),
            "zip": generator.choice(["02139", "90210"], 300),
            "owner": generator.random(300) < 0.5,
            "since": days,
            "paid": days.strftime("%Y%m%d").astype(int)[::-1],
            "age": np.where(ages > 89, "> 89", ages.astype(str)),
            "boxes": generator.choice(["2,10", "1,2,3", "4"], 300),
            "share": np.where(ages > 95, ">95%", np.char.add(ages.astype(str), "%")),
            "travel": generator.choice(["Bus", "Car", "Bus; Car", "Car; Tram", "Tram; Bus"], 300),
            "lap": [f"{second // 60}:{second % 60:02}" for second in ages * 31],
            "arrival": [f"{minute // 60}:{minute % 60:02}" for minute in ages * 13],
        }
    )
    sanitizer = untrained_sanitizer(frame)
    vars(sanitizer).update(lambda1_=1.0, hold_=1.0, search_=[], reasons_=[])  # to be saved
    return sanitizer, runner_of(sanitizer)


def spellings(values, *forms):
    return [form(value) for value in values for form in forms]


DAYS = [day.date() for day in pd.date_range("2019-01-01", "2023-01-01", freq="173D")]
TIMES = [datetime.time(hour, 7 * hour % 60) for hour in range(0, 24, 5)]
AMOUNTS = [-30_000, -12_345.6, -0.5, 0, 7, 999.99, 1000, 12_345.6]
CELLS = {
    "amount": spellings(AMOUNTS, float, str, "{:,.2f}".format, " {:+.2f} ".format, "{:e}".format),
    "job": ["nurse", " NURSE", "Cafe\u0301  owner", ">50K.", "pilot"],
    "zip": ["02139", "2139", 2139, 90210, "11111"],
    "owner": [True, False, "yes", "N", "TRUE", 1, "0"],
    "since": spellings(DAYS, str, "{}T00:00:00".format, "{} 00:00".format),
    "paid": spellings([f"{day:%Y%m%d}" for day in DAYS], str, int),
    "age": [0, 33, 120, "41", "> 89", ">89", "95+", "<18"],
    "boxes": ["2,10", "10, 2", "1,2", "4"],
    "share": ["41%", "41 %", ">95%", "<5%"],
    "travel": ["Bus", "car;BUS", "Tram", "Bus, Car, Tram"],
    "lap": ["40:24", "09:10", "0:40:24"],
    "arrival": spellings(TIMES, "{:%H:%M}".format, "{:%I:%M %p}".format),
}


def test_python_the_command_one_record_and_an_export_read_a_cell_alike(spelled, tmp_path):
    sanitizer, runner = spelled
    choose = random.Random(0).choice
    records = [
        {name: choose([*cells, None, "", "?", "N/A"]) for name, cells in CELLS.items()}
        | {"customer_id": f"c{row}"}
        for row in range(60)
    ]
    table = pd.DataFrame(records, dtype=object)
    table.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "key").write_bytes(KEY)
    sanitizer.save(tmp_path / "model.drip")
    files = [tmp_path / "model.drip", tmp_path / "rows.csv", "-o", tmp_path / "release.csv"]
    assert drip([*map(str, ["apply", *files, "--key-file", tmp_path / "key"])]) == 0

    expected = values(sanitizer, sanitizer.transform(table, key=KEY))
    for release in (
        pd.read_csv(tmp_path / "release.csv", dtype=str),
        [sanitizer.transform_record(record, key=KEY) for record in records],
        list(map(runner, records)),
    ):
        pd.testing.assert_frame_equal(values(sanitizer, release), expected, check_exact=True)


ODD_TEXT = st.text("0123456789.,-+()%$€ e:'<>\u00a0−/", max_size=8) | st.text(max_size=3)


@settings(max_examples=40, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    ODD_TEXT | st.floats() | st.integers() | st.booleans() | st.sampled_from([10**400, "\ud800"])
)
def test_the_runner_reads_any_cell_as_the_package_does(spelled, cell):
    sanitizer, runner = spelled
    for name, column in runner._columns.items():
        expected = sanitizer.columns_[name].type.read_cell(cell)
        np.testing.assert_equal(reading.read(column, cell), expected, err_msg=name)


@pytest.mark.parametrize(
    "person", [1007, 1007.0, "001007", "1,007", "1.007e3", "12.345", " Ann  LEE", "0", None, "n/a"]
)
def test_noise_follows_the_person_in_any_spelling_and_else_the_content(spelled, person):
    sanitizer, runner = spelled
    record = dict.fromkeys(CELLS) | {"amount": 12.5, "zip": 2139, "Who": person}
    expected = sanitizer.transform_record(record, key=KEY, groups="who")
    assert values(sanitizer, [runner(record, groups="who")]).equals(values(sanitizer, [expected]))


def test_the_runner_refuses_what_transform_record_refuses(spelled):
    sanitizer, runner = spelled
    empty = dict.fromkeys(CELLS)
    for record, groups, cause in [
        (empty | {"amount": "plenty"}, None, '"amount" is not like'),
        (empty | {"job": ["nurse"]}, None, '"job" is not like'),
        ({"job": "nurse"}, None, "lacks.* amount"),
        (empty, "who", '"who"'),
        ([empty], None, "not list"),
    ]:
        with pytest.raises(ValueError, match=cause):
            runner(record, groups=groups)
        with pytest.raises(DripError, match=cause):
            sanitizer.transform_record(record, groups=groups)


@pytest.mark.parametrize("key", [b"", b"a" * 32, "text of more than sixteen letters", None])
def test_the_runner_never_releases_without_a_real_key(spelled, key):
    mechanism = spelled[0]._mechanism
    with pytest.raises(ValueError, match="the key must be"):
        Runner(encoding(mechanism), in_numpy(mechanism), key=key)
