import numpy as np
import pandas as pd
import pytest

from drip_tf.data.rules import single

DAYS = pd.date_range("2019-12-25", periods=200)
COMPACT_DAYS = DAYS.strftime("%Y%m%d").astype(int).tolist()


def test_compact_dates_go_to_days_and_back():
    numbers = np.array([19700102, 20240229, 20230229, 20231301, 20230100, 99999999, np.nan])
    days = single.compact_to_days(numbers)
    np.testing.assert_array_equal(days, [1, 19782, *[np.nan] * 5])
    np.testing.assert_array_equal(single.days_to_compact(days), [*numbers[:2], *[np.nan] * 5])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (COMPACT_DAYS, True),
        ([*COMPACT_DAYS, None, 0, 99999999, 99991231], True),
        (range(20200101, 20200301), False),
        ([20200101] * 9, False),
    ],
)
def test_compact_dates_are_recognised(values, expected):
    assert single.is_compact_date(pd.Series(values)) is expected


@pytest.mark.parametrize(
    ("ordinary", "suspect", "is_sentinel"),
    [
        (range(18, 90), -999, True),
        (range(18, 90), 999, True),
        (range(400), -1, True),
        (range(1, 6), 9, True),
        (np.linspace(150, 200, 99), 9.97e36, True),
        (COMPACT_DAYS, 99999999, True),
        (DAYS, pd.Timestamp("9999-12-31"), True),
        (DAYS, pd.Timestamp("1900-01-01"), True),
        (range(1, 99), 99, False),
        (range(1, 9), 9, False),
        (range(-20, 20), -1, False),
        (range(18, 90), 500, False),
        (pd.date_range("1969-01-01", periods=800), pd.Timestamp("1970-01-01"), False),
    ],
)
def test_sentinels_are_told_from_quantities(ordinary, suspect, is_sentinel):
    cells = pd.Series([*ordinary, *[suspect] * 6])
    assert single.sentinels(cells) == ([suspect] if is_sentinel else [])


def test_a_sentinel_that_few_rows_have_is_not_named():
    assert single.sentinels(pd.Series([*range(50), -999, -999])) == []


def test_codes_are_told_from_quantities():
    generator = np.random.default_rng(0)
    trades = generator.choice(generator.integers(1000, 10_000, 300), 600)
    assert single.is_code(pd.Series(trades, name="trade"))
    assert single.is_code(pd.Series(generator.integers(1, 30, 600), name="region_code"))

    quantities = {
        "age": generator.integers(18, 90, 600),
        "income": generator.integers(1000, 10_000, 600),
        "rent": 50 * generator.integers(5, 60, 600),
        "joined": generator.choice(COMPACT_DAYS, 600),
    }
    for name, values in quantities.items():
        assert not single.is_code(pd.Series(values, name=name)), name
