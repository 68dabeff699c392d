import json

import numpy as np
import pandas as pd
import pytest

from drip_tf.data.rules import Rules, single

SITES = ["site_north", "site_south", "site_west"]


@pytest.fixture(scope="module")
def rules(staff):
    return Rules.learn(staff())


@pytest.fixture(scope="module")
def release(staff, scrambled):
    return scrambled(staff().iloc[:600]).set_axis(np.arange(600)[::-1] // 2)


def changed_columns(before, after):
    return before.compare(after).columns.get_level_values(0).unique().tolist()


def test_a_mended_release_keeps_every_rule(rules, release):
    assert rules.broken(release).mean() > 0.99
    mended = rules.mend(release)
    assert (mended[SITES].sum(axis=1) == 1).all()
    assert ((mended["age"] < 30) == (mended["band"] == "young")).all()
    assert (mended.groupby("job")["job_code"].nunique() == 1).all()
    assert not ((mended["job"] == "clerk") & (mended["shift"] == "night")).any()
    assert (pd.to_datetime(mended["joined"].astype(str)) <= mended["left"]).all()
    assert np.allclose(mended["pay"] + mended["bonus"], mended["total"])
    assert (mended["car"].isna() == mended["mileage"].isna()).all()
    assert not rules.broken(mended).any()


def test_mended_cells_are_valid(rules, release, staff):
    mended = rules.mend(release)
    train = staff()
    assert mended.dtypes.equals(release.dtypes)
    assert mended.index.equals(release.index)
    assert single.is_compact_date(mended["joined"])
    assert (mended["left"] == mended["left"].dt.normalize()).all()
    assert (mended["left"].dt.year == 9999).equals(release["left"].dt.year == 9999)
    assert mended["total"].equals(mended["total"].round(2))
    for name in ("age", "pay", "bonus", "total", "joined"):
        assert mended[name].between(train[name].min(), train[name].max()).all()


def test_rows_that_keep_the_rules_and_the_input_are_left_alone(rules, release, staff):
    assert rules.mend(staff(seed=2)).equals(staff(seed=2))
    before = release.copy()
    rules.mend(release)
    assert release.equals(before)


@pytest.mark.parametrize(("name", "value"), [("band", "old"), ("total", 2500.0), ("job_code", 22)])
def test_a_derived_column_gives_way_and_nothing_else(rules, staff, name, value):
    rows = staff(200, seed=3)
    rows = rows[rows["total"].between(1200, 4700)]
    assert rules.mend(rows.assign(**{name: value})).equals(rows)


@pytest.mark.parametrize("fixed", [["band", "job_code", "total", "left", "site_west"], ["mileage"]])
def test_fixed_columns_stay_and_the_others_give_way(rules, release, fixed):
    mended = rules.mend(release, fixed=fixed)
    assert mended[fixed].equals(release[fixed])
    assert not rules.broken(mended).any()


def test_a_rule_that_fixed_cells_break_does_not_spoil_the_rest(rules, staff):
    rows = staff(50).assign(job="clerk", shift="day", job_code=22)
    assert rules.mend(rows, fixed=["job", "job_code"]).equals(rows)


def test_a_row_is_mended_alike_in_any_chunk_and_order(rules, release):
    whole = rules.mend(release)
    chunks = [rules.mend(release.iloc[start : start + 250]) for start in (0, 250, 500)]
    assert pd.concat(chunks).equals(whole)
    assert rules.mend(release.iloc[::-1, ::-1]).iloc[::-1, ::-1].equals(whole)


def test_a_record_is_mended_as_its_row_is(rules, release, staff):
    rows = pd.concat([release.iloc[:25], staff(5)], ignore_index=True)
    records = [rules.mend_record(record) for record in rows.to_dict("records")]
    pd.testing.assert_frame_equal(pd.DataFrame(records), rules.mend(rows), check_exact=True)


def test_a_chain_of_orders_is_mended_against_a_fixed_end(scrambled):
    generator = np.random.default_rng(0)
    seconds = np.sort(generator.integers(0, 10**7, (500, 3)), axis=1)
    start = pd.Timestamp("2024-01-01", tz="Europe/Paris")
    steps = ["ordered", "sent", "received"]
    orders = pd.DataFrame(seconds, columns=steps).apply(lambda s: start + pd.to_timedelta(s, "s"))
    release = scrambled(orders)
    mended = Rules.learn(orders).mend(release, fixed=["received"])
    assert mended.dtypes.equals(release.dtypes)
    assert (mended["ordered"] <= mended["sent"]).all()
    assert (mended["sent"] <= release["received"]).all()


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_pandas_types_are_kept(staff, scrambled, backend):
    rows = staff(800).astype(dict.fromkeys(SITES, bool)).convert_dtypes(dtype_backend=backend)
    rows = rows.astype({"band": "category", "pay": "float32"})
    rules = Rules.learn(rows)
    assert len(rules.derived) == 3
    mended = rules.mend(scrambled(rows))
    assert mended.dtypes.equals(rows.dtypes)
    assert not rules.broken(mended).any()


def test_rules_of_absent_columns_are_skipped_and_names_are_folded(rules):
    rows = pd.DataFrame({"Job ": ["CLERK", "clerk", "pilot"], "shift": ["night", "day", "night"]})
    by_rule = rules.broken_by_rule(rows)
    assert list(by_rule) == ['job is never "clerk" when shift is "night".']
    assert rules.broken(rows).tolist() == [True, False, False]
    assert changed_columns(rows, rules.mend(rows, fixed=["Job "])) == ["shift"]


def test_masks_for_a_sampler(rules):
    assert ("job", "shift") in rules.pairs
    mask = rules.forbidden("shift", ["day", "night"], "job", ["cook", "clerk", None])
    assert mask.tolist() == [[False, False, False], [False, True, False]]
    assert rules.derived == {"band": ("age",), "job_code": ("job",), "total": ("pay", "bonus")}
    assert rules.orders == [("joined", "left"), ("pay", "total")]


def test_rules_come_back_from_json(rules):
    stored = json.dumps(rules.to_manifest(), allow_nan=False)
    assert Rules.from_manifest(json.loads(stored)) == rules


def test_damaged_rules_are_refused(rules):
    manifest = json.loads(json.dumps(rules.to_manifest()))
    manifest["rules"][1]["targets"][0] = 99
    with pytest.raises(ValueError, match="do not fit"):
        Rules.from_manifest(manifest)
