import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from drip_tf.auditing.proxies import column_leaks, order_leak, order_warning


@pytest.mark.slow
def test_each_columns_leak_matches_its_closed_form():
    generator = np.random.default_rng(0)
    secret = generator.integers(2, size=6000)
    columns = {
        "copy": np.where(secret, "Mr", "Ms"),
        "flipped in a fifth": secret ^ (generator.random(6000) < 0.2),
        "shifted": secret + generator.normal(size=6000),
        "wider": (1 + 2 * secret) * generator.normal(size=6000),
        "noise": generator.normal(size=6000),
        "identifier": [f"id{n}" for n in generator.permutation(6000)],
        "empty": np.nan,
    }
    exact = [1, 0.6, 2 * norm.cdf(0.5**0.5) - 1, 4 / np.pi * np.arctan(3) - 1, 0, 0, 0]
    assert list(column_leaks(pd.DataFrame(columns), secret).values()) == pytest.approx(
        exact, abs=0.04
    )


def test_a_number_in_another_unit_is_a_full_copy():
    age = np.random.default_rng(0).uniform(18, 90, 300)
    assert column_leaks(pd.DataFrame({"born": 2020 - age}), age) == {"born": 1}


@pytest.mark.parametrize(
    "secret",
    [
        np.arange(400) > 150,
        np.arange(400) % 2,
        np.arange(400) // 9 % 2,
        np.arange(400) // 140,
        np.arange(400.0) ** 2,
    ],
    ids=["sorted", "alternating", "blocks", "three classes", "number"],
)
def test_row_order_that_gives_the_secret_away_is_named(secret):
    leak = order_leak(secret)
    assert leak.value > 0.8
    assert "in random order" in order_warning("sex", leak)


def test_random_order_hardly_ever_raises_a_warning():
    secrets = np.random.default_rng(0).integers(2, size=(100, 200))
    assert sum(order_warning("sex", order_leak(secret)) is not None for secret in secrets) <= 2


def test_the_order_of_the_released_file_is_the_one_that_counts():
    positions = np.random.default_rng(0).permutation(400)
    assert order_warning("sex", order_leak(np.arange(400) > 150, positions=positions)) is None
    assert order_leak(positions > 150, positions=positions).value > 0.95
