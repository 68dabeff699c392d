"""A release keeps the rules of real rows, and passes on nothing beside its bins."""

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripError, DripWarning, TableSanitizer
from drip_tf.data.columns import type_of
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label
from drip_tf.sanitizers.table.teaching.teachers import Teacher, TeacherFeatures

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
ROWS = 2000
START = np.datetime64("2015-01-01")
NEVER = np.datetime64("9999-12-31")


@pytest.fixture
def redrawn(untrained_sanitizer):
    """A column's release, if every cell keeps its level."""

    def release(values, name="x"):
        frame = pd.DataFrame({name: values})
        return untrained_sanitizer(frame, keep_logit=99).transform(frame, seed=0)[name]

    return release


def test_dates_written_as_numbers_stay_real_dates_or_the_sentinel(redrawn):
    days = pd.Series(START + np.random.default_rng(0).integers(3000, size=ROWS))
    raw = days.dt.strftime("%Y%m%d").astype(int).mask(days.index < 7, 0)
    release = redrawn(raw)
    assert (release[:7] == 0).all()
    moved = pd.to_datetime(release[7:].astype(str), format="%Y%m%d") - days[7:]
    assert 0 < moved.abs().mean().days < 400


@pytest.mark.parametrize(("first", "sentinel"), [(START, NEVER), (0, -999), (0.0, 9.97e36)])
def test_a_rare_sentinel_stays_one_and_nothing_is_drawn_on_the_way_to_it(redrawn, first, sentinel):
    values = first + np.random.default_rng(0).integers(3000, size=ROWS)
    values[:9] = sentinel
    raw = pd.Series(values)
    release = redrawn(raw)
    assert (release[:9] == raw[:9]).all()
    assert release[9:].between(raw[9:].min(), raw[9:].max()).all()


def test_codes_stay_known_codes(redrawn):
    rng = np.random.default_rng(0)
    raw = rng.choice(rng.integers(1000, 9999, 900), ROWS)
    release = redrawn(raw, "trade_code")
    assert set(release) <= set(raw)
    assert (release != raw).mean() > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("method", ["chain", "variational"])
def test_rules_across_columns_hold_however_badly_the_model_is_trained(barely_fitted, method):
    rng = np.random.default_rng(0)
    job = rng.integers(3, size=99)
    frame = pd.DataFrame({f"job_{index}": (job == index) * 1 for index in range(3)})
    frame["start"] = START + rng.integers(900, size=99)
    frame["end"] = frame["start"] + pd.to_timedelta(rng.integers(60, size=99), "D")
    frame["sex"] = rng.choice(["f", "m"], 99)
    sanitizer = barely_fitted(frame, method=method, fill="sex", lambda1=50)
    shuffled = frame.apply(rng.permutation)
    release = sanitizer.transform(shuffled, seed=0)
    assert (release.filter(like="job_").sum(axis=1) == 1).all()
    assert (release["start"] <= release["end"]).all()
    assert any("start" in rule and "end" in rule for rule in sanitizer.rules_)


PLANTED = {
    "parity": lambda size, secret: size // 2 * 2 + secret,
    "round numbers": lambda size, secret: np.where(secret, size // 100 * 100, size),
    "cents": lambda size, secret: np.where(secret, size // 100, size / 100),
    "decimals": lambda size, secret: np.where(secret, (size / 7).round(2), size / 7),
    "seconds": lambda size, secret: pd.to_datetime(
        np.where(secret, size // 60 * 60, size), unit="s"
    ),
    "weekday": lambda size, secret: START + size // 7000 * 7 + secret * 5,
}


@pytest.mark.parametrize("plant", PLANTED.values(), ids=list(PLANTED))
def test_a_secret_in_the_digits_is_not_released(untrained_sanitizer, plant):
    """Two rows whose numbers differ in the secret's digits alone come out alike."""
    rng = np.random.default_rng(0)
    size = rng.integers(10**6, size=ROWS)
    frame = pd.DataFrame({"telling": plant(size, rng.integers(2, size=ROWS))})
    sanitizer = untrained_sanitizer(frame, keep_logit=99)
    column = sanitizer.columns_["telling"]
    twins = [pd.DataFrame({"telling": plant(size, np.full(ROWS, secret))}) for secret in (0, 1)]
    first, second = (column.level(column.type.read(twin["telling"])) for twin in twins)
    releases = [sanitizer.transform(twin, seed=0)[first == second] for twin in twins]
    assert len(releases[0]) > 0.9 * ROWS
    pd.testing.assert_frame_equal(*releases, check_dtype=False)


@pytest.mark.slow
def test_fit_hides_round_seconds(barely_fitted):
    rng = np.random.default_rng(0)
    secret = rng.integers(2, size=600)
    booked = PLANTED["seconds"](rng.integers(10**7, size=600), secret)
    frame = pd.DataFrame({"booked": booked, "sex": secret})
    release = barely_fitted(frame, lambda1=8).transform(frame, seed=0)
    round_share = (release["booked"].dt.second == 0).groupby(secret).mean()
    assert round_share[1] == pytest.approx(round_share[0], abs=0.12)


def test_a_fill_value_does_not_blind_the_teacher_of_the_secret():
    rng = np.random.default_rng(0)
    male = rng.integers(2, size=200)
    height = np.append([9.97e36] * 2, 165 + 13 * male[2:] + rng.normal(0, 4, 198))
    frame = pd.DataFrame({"height": height})
    data = Dataset.of(frame, [Label.of(male)])
    features = TeacherFeatures({"height": type_of(frame["height"])}, frame)
    guess = Teacher(features, data, data.private[0], seed=0).scores(frame).argmax(axis=1)
    assert np.mean(guess == male) > 0.9


def test_an_index_that_holds_the_secret_is_not_passed_on(model, people):
    frame = people(30, seed=1)
    unnamed = frame.set_axis(frame["sex"].to_numpy())
    for rows in (frame.set_index("sex"), unnamed):
        with pytest.warns(DripWarning, match="the index holds sex"):
            assert model.transform(rows, offset=5).index.equals(pd.RangeIndex(5, 35))
    both = frame.rename_axis("row").set_index("sex", append=True)
    pd.testing.assert_index_equal(model.transform(both).index, both.index.droplevel("sex"))


def test_an_index_passes_on_neither_people_nor_answers_nor_a_sorted_order(model, people):
    frame = people(400, seed=1).assign(client=lambda rows: "c" + rows.index.astype(str))
    shuffled = frame.sample(frac=1, random_state=0)
    once_sorted = frame.sort_values("sex", ignore_index=True).sample(frac=1, random_state=0)
    for rows in (frame.set_index("client", drop=False), frame.set_index("approved"), once_sorted):
        with pytest.warns(DripWarning, match="the index holds"):
            assert model.transform(rows, pseudonym=True).index.equals(pd.RangeIndex(400))
    assert model.transform(shuffled).index.equals(shuffled.index)


def test_labels_whose_index_has_the_rows_in_another_order_are_refused(people):
    frame = people(90)
    secret = frame.pop("sex")
    with pytest.raises(DripError, match="another order"):
        TableSanitizer(lambda1=1, steps=1).fit(frame.sample(frac=1, random_state=0), secret)
