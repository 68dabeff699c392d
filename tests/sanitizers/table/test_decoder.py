"""Amounts are drawn from their levels alone, and still look like real ones."""

import numpy as np
import pandas as pd
import pytest

from drip_tf.sanitizers.table.decoder.slots import slots_of

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]
TOWNS = np.array([[51.5, -0.1], [53.5, -2.2], [55.9, -3.2], [52.6, 1.3]])


def accounts(rows, seed):
    rng = np.random.default_rng(seed)
    bill = rng.lognormal(8, 1, rows).round()
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=rows), "D")
    place = TOWNS[rng.integers(4, size=rows)] + rng.normal(0, 0.03, (rows, 2))
    stay = np.where(rng.random(rows) < 0.03, -2, rng.integers(1, 15, rows))
    return pd.DataFrame(
        {
            "limit": 10_000 * rng.integers(1, 60, rows) + 1234 * (rng.random(rows) < 0.002),
            "bill": bill,
            "paid": np.where(rng.random(rows) < 0.3, bill, rng.lognormal(7, 1, rows).round(-2)),
            "start": start,
            "end": start + pd.to_timedelta(stay, "D"),
            "lat": place[:, 0].round(4),
            "lon": place[:, 1].round(4),
            "sex": rng.integers(2, size=rows),
        }
    )


@pytest.fixture(scope="module")
def raw():
    return accounts(4000, 1)


@pytest.fixture(scope="module")
def release(trained, raw):
    return trained(accounts(6000, 0), steps=400)(3)(raw)


def test_no_raw_amount_is_passed_on(raw, release):
    assert (release["bill"] == raw["bill"]).mean() < 0.02
    assert release["bill"].rank().corr(raw["bill"].rank()) > 0.9


def test_a_grid_that_nearly_all_values_keep_is_kept(release):
    assert (release["limit"] % 10_000 == 0).mean() > 0.99


def test_bills_are_paid_in_full_as_often_as_they_were(release):
    assert (release["paid"] == release["bill"]).mean() == pytest.approx(0.3, abs=0.04)


def test_a_stay_ends_a_few_days_after_it_begins(release):
    nights = (release["end"] - release["start"]).dt.days
    assert (nights < 0).mean() < 0.06
    assert nights.between(1, 14).mean() > 0.85


def test_points_stay_near_real_places(release):
    offsets = release[["lat", "lon"]].to_numpy()[:, None] - TOWNS
    assert np.mean(np.linalg.norm(offsets, axis=2).min(axis=1) < 0.15) > 0.99


def test_a_value_stands_alone_only_if_five_people_have_it():
    ticks = np.array([*range(100, 10_000, 97), *[5003] * 4, *[7003] * 5], dtype=float)
    first, _, count = slots_of(ticks, 72, rounded=True).T
    assert set(first[count == 1]) == {7003}
