"""Which type a column is taken for."""

import numpy as np
import pandas as pd
import pytest

from drip_tf.data.columns import type_of

DAYS = pd.date_range("2019-12-25", periods=200)
COMPACT_DAYS = DAYS.strftime("%Y%m%d").astype(int).tolist()


def test_only_real_days_are_compact_dates():
    column = type_of(pd.Series(COMPACT_DAYS))
    seconds = column.read(pd.Series([19700102, 20240229, 20230229, 20231301, 20230100]))
    assert (seconds[:2] / 86_400).tolist() == [1, 19782]
    assert not set(seconds[2:]) & set(np.arange(0, 30_000) * 86_400.0)
    assert column.write(seconds[:2], None, np.zeros(2)).tolist() == [19700102, 20240229]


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
    assert (type_of(pd.Series(values)).name == "compact date") is expected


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
    column = type_of(cells)
    values = column.read(cells)
    assert column.sentinels(values) == ([values[-1]] if is_sentinel else [])


def test_a_sentinel_that_few_rows_have_is_not_named():
    cells = pd.Series([*range(50), -999, -999])
    assert type_of(cells).sentinels(cells.to_numpy(float)) == []


def test_codes_are_told_from_quantities():
    generator = np.random.default_rng(0)
    trades = generator.choice(generator.integers(1000, 10_000, 300), 600)
    assert type_of(pd.Series(trades, name="trade")).codes
    assert type_of(pd.Series(generator.integers(1, 30, 600), name="region_code")).codes

    quantities = {
        "age": generator.integers(18, 90, 600),
        "income": generator.integers(1000, 10_000, 600),
        "rent": 50 * generator.integers(5, 60, 600),
        "joined": generator.choice(COMPACT_DAYS, 600),
    }
    for name, values in quantities.items():
        assert not getattr(type_of(pd.Series(values, name=name)), "codes", False), name
