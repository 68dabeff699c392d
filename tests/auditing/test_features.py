import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from drip_tf.auditing.features import plain as features
from drip_tf.auditing.features.plain import Features

ROWS = 600
GENERATOR = np.random.default_rng(0)
SECRET = GENERATOR.integers(2, size=ROWS)
SERIAL = GENERATOR.permutation(10**5)[:ROWS]
MONDAYS = pd.Timestamp("2001-01-01") + pd.to_timedelta(7 * (SERIAL % 900), unit="D")
CARRIERS = {
    "being missing": np.where(SECRET, np.nan, GENERATOR.normal(size=ROWS)),
    "a missing category": np.where(SECRET, None, "x"),
    "a prefix of an identifier": [f"{'FM'[s]}-{n:05}" for s, n in zip(SECRET, SERIAL, strict=True)],
    "the last digit of an identifier": [
        f"{n:05}{n % 5 * 2 + s}" for s, n in zip(SECRET, SERIAL, strict=True)
    ],
    "a word in free text": [
        f"note {n}: {['she', 'the man'][s]} called" for s, n in zip(SECRET, SERIAL, strict=True)
    ],
    "a weekday": MONDAYS + pd.to_timedelta(SECRET, unit="D"),
    "a date with a zone": (MONDAYS + pd.to_timedelta(9000 * SECRET, unit="D")).tz_localize(
        "Asia/Tokyo"
    ),
    "a date object": [
        datetime.date(1950 + 40 * s, 1, 1 + n % 28) for s, n in zip(SECRET, SERIAL, strict=True)
    ],
    "a duration": pd.to_timedelta(SERIAL + 10**5 * SECRET, unit="s"),
    "a fraction on a whole number": SERIAL + 0.25 * SECRET,
    "a spelling": np.where(SECRET, "Yes", " yes"),
    "an infinity": np.where(SECRET, np.inf, SERIAL),
    "huge numbers": 1e300 * (1 + SECRET),
    "decimals": [Decimal(int(s)) / 4 for s in SECRET],
    "lists": [[1, int(s)] for s in SECRET],
    "nullable booleans": pd.array(np.where(SECRET, True, None), dtype="boolean"),
    "categories": pd.Categorical(SECRET + 5),
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_attackers_can_read_a_secret_that_is_carried_by(carrier):
    frame = pd.DataFrame({"column": CARRIERS[carrier]})
    x = Features(frame[:400]).transform(frame)
    assert x.dtype == np.float32
    assert np.abs(x).max() < 30
    assert (
        DecisionTreeClassifier(random_state=0)
        .fit(x[:400], SECRET[:400])
        .score(x[400:], SECRET[400:])
        > 0.97
    )


def test_headers_categories_and_types_match_however_they_are_spelled():
    frame = pd.DataFrame(
        {"Job": ["nurse", "cook"] * 3, "age": [20, 30, 40] * 2, "owns": [True, False] * 3}
    )
    other = pd.DataFrame(
        {
            "OWNS": ["TRUE", "false"] * 3,
            "age ": ["20", "30.0", "40"] * 2,
            " job": ["NURSE ", "Cook"] * 3,
        }
    )
    np.testing.assert_array_equal(
        Features(frame).transform(other), Features(frame).transform(frame)
    )


def test_numbers_are_standardized_and_what_is_unknown_is_zero():
    encoder = Features(pd.DataFrame({"x": [1.0, 3.0] * 2, "job": ["a", "b"] * 2}))
    np.testing.assert_allclose(
        encoder.transform(pd.DataFrame({"x": [4.0], "job": ["b"]})), [[0, 1, 2]]
    )
    np.testing.assert_array_equal(encoder.transform(pd.DataFrame({"job": ["new"]})), [[0, 0, 0]])


@pytest.mark.parametrize(
    "released", ["a word in free text", "a duration", "nullable booleans", "an infinity"]
)
def test_a_date_that_is_released_as_something_else_counts_as_missing(released):
    encoder = Features(pd.DataFrame({"day": MONDAYS}))
    assert not encoder.transform(pd.DataFrame({"day": CARRIERS[released]})).any()


def test_a_table_too_large_for_its_indicators_gets_fewer_and_is_looked_up_instead(monkeypatch):
    frame = pd.DataFrame({name: [f"{name}{n % 80}" for n in SERIAL] for name in "abc"})
    assert (Features(frame).width, Features(frame).keys()) == (240, {})
    monkeypatch.setattr(features, "_MOST_VALUES", 100 * ROWS)
    assert Features(frame).width <= 100
    assert list(Features(frame).keys()) == ["a", "b", "c"]


def test_the_order_of_columns_changes_no_feature():
    frame = pd.DataFrame({"b": SERIAL, "A": np.where(SECRET, "x", "y"), "c": MONDAYS})
    turned = frame[["c", "A", "b"]]
    assert np.array_equal(Features(frame).transform(frame), Features(turned).transform(turned))
