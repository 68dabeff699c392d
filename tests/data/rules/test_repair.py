import json

import numpy as np
import pandas as pd
import pytest

from drip_tf.data.rules import Rules

SITES = ["site_north", "site_south", "site_west"]


@pytest.fixture(scope="module")
def rules(learn, staff):
    return learn(staff())


@pytest.fixture(scope="module")
def release(staff, scrambled):
    return scrambled(staff().iloc[:600]).set_axis(np.arange(600)[::-1] // 2)


def test_a_repaired_release_keeps_every_rule(rules, release):
    assert rules.broken(release).mean() > 0.99
    repaired = rules.repaired(release)
    assert (repaired[SITES].sum(axis=1) == 1).all()
    assert ((repaired["age"] < 30) == (repaired["band"] == "young")).all()
    assert (repaired.groupby("job")["job_code"].nunique() == 1).all()
    assert not ((repaired["job"] == "clerk") & (repaired["shift"] == "night")).any()
    assert (pd.to_datetime(repaired["joined"].astype(str)) <= repaired["left"]).all()
    assert np.allclose(repaired["pay"] + repaired["bonus"], repaired["total"])
    assert (repaired["car"].isna() == repaired["mileage"].isna()).all()
    assert not rules.broken(repaired).any()


def test_repaired_cells_are_valid(rules, release, staff):
    repaired = rules.repaired(release)
    train = staff()
    assert repaired.dtypes.equals(release.dtypes)
    assert repaired.index.equals(release.index)
    assert pd.to_datetime(repaired["joined"].astype(str), format="%Y%m%d").notna().all()
    assert (repaired["left"] == repaired["left"].dt.normalize()).all()
    assert (repaired["left"].dt.year == 9999).equals(release["left"].dt.year == 9999)
    assert repaired["total"].equals(repaired["total"].round(2))
    for name in ("age", "pay", "bonus", "total", "joined"):
        assert repaired[name].between(train[name].min(), train[name].max()).all()


def test_rows_that_keep_the_rules_and_the_input_are_left_alone(rules, release, staff):
    assert rules.repaired(staff(seed=2)).equals(staff(seed=2))
    before = release.copy()
    rules.repaired(release)
    assert release.equals(before)


@pytest.mark.parametrize(("name", "value"), [("band", "old"), ("total", 2500.0), ("job_code", 22)])
def test_a_derived_column_gives_way_and_nothing_else(rules, staff, name, value):
    rows = staff(200, seed=3)
    rows = rows[rows["total"].between(1200, 4700)]
    assert rules.repaired(rows.assign(**{name: value})).equals(rows)


@pytest.mark.parametrize("fixed", [["band", "job_code", "total", "left", "site_west"], ["mileage"]])
def test_fixed_columns_stay_and_the_others_give_way(rules, release, fixed):
    repaired = rules.repaired(release, fixed=fixed)
    assert repaired[fixed].equals(release[fixed])
    assert not rules.broken(repaired).any()


def test_a_rule_that_fixed_cells_break_does_not_spoil_the_rest(rules, staff):
    rows = staff(50).assign(job="clerk", shift="day", job_code=22)
    assert rules.repaired(rows, fixed=["job", "job_code"]).equals(rows)


def test_a_row_is_repaired_alike_in_any_chunk_and_order(rules, release):
    whole = rules.repaired(release)
    chunks = [rules.repaired(release.iloc[start : start + 250]) for start in (0, 250, 500)]
    assert pd.concat(chunks).equals(whole)
    assert rules.repaired(release.iloc[::-1, ::-1]).iloc[::-1, ::-1].equals(whole)


def test_a_record_is_repaired_as_its_row_is(rules, release, staff):
    rows = pd.concat([release.iloc[:25], staff(5)], ignore_index=True)
    alone = [rules.repaired(rows.iloc[[row]]) for row in range(len(rows))]
    pd.testing.assert_frame_equal(pd.concat(alone), rules.repaired(rows), check_exact=True)


def test_a_chain_of_orders_is_repaired_against_a_fixed_end(learn, scrambled):
    generator = np.random.default_rng(0)
    seconds = np.sort(generator.integers(0, 10**7, (500, 3)), axis=1)
    start = pd.Timestamp("2024-01-01", tz="Europe/Paris")
    steps = ["ordered", "sent", "received"]
    orders = pd.DataFrame(seconds, columns=steps).apply(lambda s: start + pd.to_timedelta(s, "s"))
    release = scrambled(orders)
    repaired = learn(orders).repaired(release, fixed=["received"])
    assert repaired.dtypes.equals(release.dtypes)
    assert (repaired["ordered"] <= repaired["sent"]).all()
    assert (repaired["sent"] <= release["received"]).all()


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_pandas_types_are_kept(learn, staff, scrambled, backend):
    rows = staff(800).astype(dict.fromkeys(SITES, bool)).convert_dtypes(dtype_backend=backend)
    rows = rows.astype({"band": "category", "pay": "float32"})
    rules = learn(rows)
    assert len(rules.derived) == 3
    repaired = rules.repaired(scrambled(rows))
    assert repaired.dtypes.equals(rows.dtypes)
    assert not rules.broken(repaired).any()


def test_columns_that_follow_from_others_can_be_computed(rules):
    assert rules.derived == {"band", "job_code", "total"}
    assert rules.rules.derivations(["age", "pay"]).keys() == {"pay"}


def test_rules_come_back_from_json(rules):
    stored = json.dumps(rules.rules.to_manifest(), allow_nan=False)
    assert Rules.from_manifest(json.loads(stored)) == rules.rules


def test_damaged_rules_are_refused(rules):
    manifest = json.loads(json.dumps(rules.rules.to_manifest()))
    manifest["rules"][1]["targets"][0] = 99
    with pytest.raises(ValueError, match="do not fit"):
        Rules.from_manifest(manifest)
